"""The paper's Figures 2 to 4, its elbow, and its Table 1 at a glance."""

import numpy as np

from flowsift.report.charts import Grid, Line, Lines, Panel, Plot
from flowsift.report.comparisons import Shaded
from flowsift.studies.cluster_experts.experiments import ROUTED, UNCLUSTERED
from flowsift.studies.cluster_experts.paper import BALANCING, MODELS
from flowsift.studies.cluster_experts.tables import Trials, confusion_by_cluster, mean_figures
from flowsift.studies.looks import INK, TITLES

_MOST_CLUSTERS = 6


def plots(trials: Trials) -> dict[str, Plot]:
    return {"confusion": _confusion(trials), "models": _models(trials), "elbow": _elbow(trials)}


def _confusion(trials: Trials) -> Plot:
    outcomes = {protocol: among[0].outcomes["whole"] for protocol, among in trials.items()}
    columns = min(_MOST_CLUSTERS, max(len(o.answers[ROUTED].chosen) for o in outcomes.values()))
    panels: list[Panel | None] = []
    for protocol, outcome in outcomes.items():
        names, chosen = outcome.exam.names, outcome.answers[ROUTED].chosen
        grids = [
            Grid(f"Cluster {at}, {protocol}:\n{chosen[at]}", names, counts, "Predicted", "True")
            for at, counts in enumerate(confusion_by_cluster(outcome)[:columns])
        ]
        panels += [*grids, *[None] * (columns - len(grids))]
    side = 2.9 if len(names) == 2 else 5
    title = "Each cluster's chosen model on its test rows, with whole-set balancing"
    return Plot(title, panels, columns, (side, side))


def _models(trials: Trials) -> Plot:
    names, panels = [*MODELS, ROUTED, UNCLUSTERED], []
    for protocol, among in trials.items():
        cells = [[mean_figures(among, mode, n)["macro_f1"] for mode in BALANCING] for n in names]
        panels.append(Shaded(TITLES[protocol], names, [*BALANCING.values()], np.array(cells), 4))
    return Plot("Macro-F1 over all clusters, by model and balancing", panels, 2, (4.2, 3.2))


def _elbow(trials: Trials) -> Plot:
    panels = []
    for protocol, (trial, *_) in trials.items():
        counts, inertias = zip(*trial.inertias.items(), strict=True)
        curve = {"": Line(counts, inertias, INK[protocol], "o-")}
        curve["Clusters used"] = Line([trial.clusters] * 2, [0, inertias[0]], "black", ":")
        title = f"{TITLES[protocol]}: K = {trial.clusters}"
        panels.append(Lines(title, "Clusters", "Inertia", curve))
    return Plot("The elbow, on the balanced training rows", panels)

"""The paper's Figures 2 to 4 and 6 to 9, and the withheld families."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from flowsift.report.charts import BLUE, COLOURS, GREY, Plot
from flowsift.report.comparisons import GroupedBars, Scatter, Series
from flowsift.studies.cbc.experiments import Trial
from flowsift.studies.cbc.paper import MODELS
from flowsift.studies.cbc.tables import Results
from flowsift.studies.looks import INK, TITLES, commonest
from flowsift.studies.models import FOREST
from flowsift.studies.preparation import Protocol
from flowsift.studies.selection import principal_components

_MOST_POINTS = 5000
_JITTER = 0.015  # of the range; ten columns leave thousands of rows on one spot
_WITHHELD = {
    "Caught when seen": ("caught_when_seen", GREY),
    "Withheld: called an attack": ("called_attack", BLUE),
    "Withheld: called unknown": ("unknown", COLOURS[4]),
}


def plots(results: Results, tasks: Mapping[str, pl.Series]) -> dict[str, Plot]:
    shares = [commonest(results.titles[task], classes) for task, classes in tasks.items()]
    found = {
        "accuracy": _accuracy(results),
        "clusters": _clusters(results.trials[Protocol.LEAK_FREE][0], results.titles),
        "shares": Plot("The rows of each class", shares, 2, (4.8, 3)),
    }
    if results.withheld:
        each = list(results.withheld.values())
        series = {
            name: Series([figures[key] for figures in each], colour)
            for name, (key, colour) in _WITHHELD.items()
            if key in each[0]
        }
        bars = GroupedBars("", "Share of the family's test rows", list(results.withheld), series)
        title = "An attack family withheld from training, leak-free"
        found["withheld"] = Plot(title, [bars], 1, (7.4, 1 + 0.55 * len(each)))
    return found


def _accuracy(results: Results) -> Plot:
    panels = []
    for task, title in results.titles.items():
        for how, figures, sources in (
            ("by Equation 1", results.equation_1, results.sources(task)),
            ("pooled", results.pooled, [*Protocol]),
        ):
            series = {
                TITLES[s]: Series([figures(s, task, m).get("accuracy") for m in MODELS], INK[s])
                for s in sources
            }
            panels.append(GroupedBars(f"{title}, {how}", "", MODELS, series))
    return Plot("Accuracy of each classifier", panels, 2, (4.8, 2.9))


def _clusters(trial: Trial, titles: Mapping[str, str]) -> Plot:
    lot = np.random.default_rng(0)
    rows = lot.permutation(len(trial.test))[:_MOST_POINTS]
    points = np.zeros((len(rows), 2))  # a table of one column lies along a line
    components = principal_components(trial.test[rows], np.arange(len(rows)), 2)
    points[:, : components.shape[1]] = components
    points += lot.normal(0, _JITTER * np.ptp(points, axis=0), points.shape)
    axes, panels = ("First component", "Second component"), []
    for task, exam in trial.exams.items():
        homes, truth = trial.answers[task][FOREST].homes[rows], exam.truth[rows]
        clusters = {f"cluster {at}": points[homes == at] for at in np.unique(homes)}
        ranked = np.argsort(-np.bincount(truth), kind="stable")[: len(np.unique(truth))]
        classes = {exam.names[at]: points[truth == at] for at in ranked}
        panels.append(Scatter(f"{len(clusters)} clusters", *axes, clusters))
        panels.append(Scatter(titles[task], *axes, classes))
    title = "Test rows by cluster and by class, leak-free: PCA of the selected columns, jittered"
    return Plot(title, panels, 2, (5.6, 3.8))

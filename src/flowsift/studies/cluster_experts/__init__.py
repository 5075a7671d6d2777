"""The best model for each cluster.

From "A Hybrid Cluster-Based Classification Model for Anomaly Detection in Unbalanced IoT
Networks", sections III and IV.
"""

from collections.abc import Sequence
from dataclasses import replace

from flowsift.datasets import Dataset
from flowsift.datasets.public import BOT_IOT
from flowsift.report.findings import Figures, Findings
from flowsift.schema import ALWAYS_BENIGN, name_key
from flowsift.studies.cluster_experts import experiments, paper, plots, tables
from flowsift.studies.cluster_experts.experiments import UNCLUSTERED, Trial
from flowsift.studies.cluster_experts.tables import Trials, mean_figures
from flowsift.studies.data import Data, Wanted
from flowsift.studies.leaks import single_columns
from flowsift.studies.preparation import Prepared, Protocol, leaking_columns, min_max
from flowsift.studies.request import Request
from flowsift.studies.tasks import attack_or_benign

# An even draw from the whole of Bot-IoT would hold about fifteen benign rows.
FEWEST_BENIGN = 500


def study(
    request: Request,
    *,
    benign: Sequence[str] = (),
    cap: int | None = None,
    clusters: int | None = None,
) -> Findings:
    """Run the study. Classes are balanced at `cap` rows or fewer; `clusters` sets K."""
    effort = experiments.QUICK if request.quick else experiments.FULL
    effort = replace(effort, cap=cap or effort.cap)

    def wanted(dataset: Dataset | None) -> Wanted:
        harmless = [*ALWAYS_BENIGN, "0", *benign, *(dataset.benign if dataset else ())]
        return Wanted(effort.most_rows, dict.fromkeys(harmless, FEWEST_BENIGN))

    data = _without_counters(request.draw(wanted))
    classes, notes = attack_or_benign(data, benign)
    binary, left_out = not notes, leaking_columns(data)

    trials: dict[Protocol, list[Trial]] = {protocol: [] for protocol in Protocol}
    for seed, split in request.splits(classes):
        published, honest = (Prepared(data, classes, split, p, min_max) for p in Protocol)
        for each in (published, honest):
            trials[each.protocol].append(experiments.run_trial(each, seed, effort, clusters))

    is_papers = binary and data.is_from(BOT_IOT)
    if is_papers:
        notes.append("The paper scores no routed model; the models that it picks exceed 0.9999.")
    if added := int((~data.natural).sum()):
        notes.append(f"Benign rows are scarce, so {added:,} more were drawn than is their share.")
    alone, suspects = single_columns(published, left_out)
    task = "Attack or benign" if binary else f"{len(published.names):,} classes"
    found = {str(each): [trial.clusters for trial in trials[each]] for each in Protocol}
    return Findings(
        study="cluster-experts",
        title="The best model for each cluster",
        data=data.describe(),
        headline=f"{task}, the routed model, whole-set balancing",
        published=paper.HEADLINE if is_papers else None,
        as_published=_headline(trials, Protocol.AS_PUBLISHED),
        leak_free=_headline(trials, Protocol.LEAK_FREE),
        settings=request.settings(data, effort, clusters=found),
        left_out=left_out,
        notes=[*notes, _in_words(trials, effort.cap), *suspects],
        tables={**tables.tables(trials, published=is_papers), "single-columns": alone},
        plots=plots.plots(trials),
    )


def _without_counters(data: Data) -> Data:
    """The paper itself drops Bot-IoT's two counters."""
    dropped = set(map(name_key, paper.DROPPED))
    kept = tuple(each for each in data.columns if each.used or name_key(each.name) not in dropped)
    return replace(data, flows=data.flows.select(each.name for each in kept), columns=kept)


def _headline(trials: Trials, protocol: Protocol) -> Figures:
    figures = mean_figures(trials[protocol], "whole")
    return {k: v for k, v in figures.items() if "precision" not in k and "recall" not in k}


def _in_words(trials: Trials, cap: int) -> str:
    honest = trials[Protocol.LEAK_FREE]
    routed, forest = mean_figures(honest, "whole"), mean_figures(honest, "whole", UNCLUSTERED)
    return (
        f"Balancing leaves at most {cap:,} rows of a class. As published, whole-set balancing "
        "comes before the split, so its test rows are balanced and partly synthetic, and each "
        "cluster's model is chosen on the test rows. Leak-free, the routed model has a macro-F1 of "
        f"{routed['macro_f1']:.4f}, and one forest with no clusters {forest['macro_f1']:.4f}."
    )

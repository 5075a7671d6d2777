"""Cluster-based classification (CBC).

From "Hybrid Model for Novel Attack Detection Using a Cluster-Based Machine Learning
Classification Approach for the Internet of Things (IoT)", section 3.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from flowsift.datasets.public import CICIOT2023
from flowsift.errors import InputError
from flowsift.estimators.selection import COLUMN_SCORES
from flowsift.report.findings import Figures, Findings
from flowsift.studies.cbc import experiments, paper, plots, tables
from flowsift.studies.cbc.experiments import MOST_WITHHELD, Bench, Trial
from flowsift.studies.cbc.paper import BINARY, FAMILIES
from flowsift.studies.cbc.tables import Results
from flowsift.studies.data import Wanted
from flowsift.studies.leaks import single_columns
from flowsift.studies.models import FOREST
from flowsift.studies.preparation import Prepared, Protocol, averaged, leaking_columns
from flowsift.studies.request import Request
from flowsift.studies.tasks import attack_or_benign, families


def study(
    request: Request,
    *,
    benign: Sequence[str] = (),
    cap: int | None = None,
    selection: str = "f_classif",
) -> Findings:
    """Run the study. SMOTE grows a class to at most `cap` rows; `selection` ranks the columns."""
    if selection not in COLUMN_SCORES:
        raise InputError(f"{selection!r} is no selection. Choose from: {', '.join(COLUMN_SCORES)}.")
    effort = experiments.QUICK if request.quick else experiments.FULL
    effort = replace(effort, cap=cap or effort.cap)
    data = request.draw(lambda dataset: Wanted(effort.most_rows))
    classes, notes = attack_or_benign(data, benign)
    binary, tasks = not notes, {BINARY: classes, FAMILIES: families(data)}

    trials: dict[Protocol, list[Trial]] = {protocol: [] for protocol in Protocol}
    withheld: dict[str, list[Figures]] = defaultdict(list)
    for seed, split in request.splits(data.classes):
        bench = Bench(data, tasks, *split, selection, effort, seed)
        for protocol in Protocol:
            trials[protocol].append(bench.run(protocol))
        seen = trials[Protocol.LEAK_FREE][-1].answers[BINARY][FOREST]
        for family, figures in bench.withhold(tasks[FAMILIES], seen).items():
            withheld[family].append(figures)

    results = Results(
        {task: paper.overall(data.dataset if binary else None, task) for task in tasks},
        binary and data.is_from(CICIOT2023),
        {
            BINARY: "Attack or benign" if binary else f"{classes.n_unique():,} classes",
            FAMILIES: f"{tasks[FAMILIES].n_unique():,} families",
        },
        trials,
        {family: averaged(runs) for family, runs in withheld.items()},
    )
    left_out = leaking_columns(data)
    every_column = Prepared(data, classes, split, Protocol.AS_PUBLISHED)
    alone, suspects = single_columns(every_column, left_out)
    return Findings(
        study="cbc",
        title="Cluster-based classification",
        data=data.describe(),
        headline=f"{results.titles[BINARY]}, random forest; Equation 1, but pooled when leak-free",
        published=results.published[BINARY].get(FOREST),
        as_published=_headline(results, Protocol.AS_PUBLISHED),
        leak_free=_headline(results, Protocol.LEAK_FREE),
        settings=request.settings(data, effort, selection=selection),
        left_out=left_out,
        notes=[*notes, *_in_words(results, effort.cap, list(left_out)), *suspects],
        tables={**tables.tables(results), "single-columns": alone},
        plots=plots.plots(results, tasks),
    )


def _headline(results: Results, protocol: Protocol) -> Figures:
    pooled = results.pooled(protocol, BINARY, FOREST)
    unweighted = results.equation_1(protocol, BINARY, FOREST)
    main = unweighted if protocol is Protocol.AS_PUBLISHED else pooled
    return {key: main[key] for key in paper.KEYS} | {
        "accuracy_by_equation_1": unweighted["accuracy"],
        "accuracy_pooled": pooled["accuracy"],
        "accuracy_pooled_without_duplicates": pooled["accuracy_without_duplicates"],
    }


def _in_words(results: Results, cap: int, left_out: Sequence[str]) -> list[str]:
    notes = [
        "The paper's Equation 1 is the plain mean over clusters, so a cluster of ten rows counts "
        "as much as one of ten thousand. Pooled scores count every test row alike. Within a "
        f"cluster, SMOTE grows a class to at most {cap:,} rows."
    ]
    picked = [n for n in results.trials[Protocol.AS_PUBLISHED][0].columns if n in left_out]
    if picked:
        notes.append(f"As published, the columns selected include {', '.join(map(repr, picked))}.")
    elif left_out:
        notes.append("No leaking column is among those selected, even as published.")
    if results.withheld:
        means = averaged(list(results.withheld.values()))
        by_forest = (
            f" The forest calls {means['called_attack']:.1%} an attack, against "
            f"{means['caught_when_seen']:.1%} when it has seen the family."
            if "called_attack" in means
            else ""
        )
        cut = f" (the {MOST_WITHHELD} largest)" if len(results.withheld) == MOST_WITHHELD else ""
        notes.append(
            f"Of a withheld family's rows, as a mean over families{cut}, distance marks "
            f"{means['unknown']:.1%} as unknown.{by_forest}"
        )
    return notes

"""Uncertainty sampling with a random forest.

From "Anomaly Detection for IOT Systems Using Active Learning", sections 3 to 5.
"""

from collections.abc import Sequence
from statistics import fmean

from flowsift.datasets.public import UNSW_NB15
from flowsift.errors import InputError
from flowsift.progress import stage
from flowsift.report.findings import Figures, Findings
from flowsift.studies.data import Wanted
from flowsift.studies.leaks import single_columns
from flowsift.studies.preparation import (
    Prepared,
    Protocol,
    averaged,
    leaking_columns,
    standardised,
)
from flowsift.studies.request import Request
from flowsift.studies.tasks import attack_or_benign
from flowsift.studies.uncertainty import experiments, plots, tables
from flowsift.studies.uncertainty.experiments import QUERIES, Trial

# Table 6, and the area under Figure 13's curve.
PUBLISHED = {"accuracy": 0.997, "precision": 0.974, "recall": 0.971, "f1": 0.992, "roc_auc": 1.0}
PUBLISHED_ROWS = 82_332


def study(
    request: Request,
    *,
    benign: Sequence[str] = (),
    targets: Sequence[float] = (0.9, 0.99),
) -> Findings:
    """Run the study. `benign` names harmless classes, and `targets` accuracies to stop at."""
    if not all(0 < target <= 1 for target in targets):
        raise InputError("A target is an accuracy above 0 and at most 1, such as 0.95.")
    effort = experiments.QUICK if request.quick else experiments.FULL
    data = request.draw(lambda dataset: Wanted(effort.most_rows))
    classes, notes = attack_or_benign(data, benign)
    binary, left_out = not notes, leaking_columns(data)

    trials: dict[Protocol, list[Trial]] = {protocol: [] for protocol in Protocol}
    few, without = [], []
    for seed, split in request.splits(classes):
        published, honest = (Prepared(data, classes, split, p, standardised) for p in Protocol)
        for prepared in (published, honest):
            trials[prepared.protocol].append(experiments.run_trial(prepared, seed, effort))
        if left_out:
            without.append(experiments.accuracy_without(published, list(left_out), seed))
        with stage("Starting from a handful of labels", effort.starts) as advance:
            for start in range(seed * effort.starts, (seed + 1) * effort.starts):
                few.append(experiments.run_from_few(honest, start, labels=effort.labels_from_few))
                advance(1)

    alone, suspects = single_columns(published, left_out)
    notes += [*suspects, _account_for_gap(trials, without), tables.from_few_in_words(few, trials)]
    is_papers = binary and data.is_from(UNSW_NB15)
    if is_papers and len(data.flows) != PUBLISHED_ROWS:
        notes.append(f"The paper used all {PUBLISHED_ROWS:,} rows of the smaller partition file.")
    task = "Attack or benign" if binary else f"{len(published.names):,} classes"
    queries = len(trials[Protocol.AS_PUBLISHED][0].main.asked)
    return Findings(
        study="uncertainty",
        title="Uncertainty sampling with a random forest",
        data=data.describe(),
        headline=f"{task}, least confidence, all columns, after {queries} queries",
        published=PUBLISHED if is_papers else None,
        as_published=_headline(trials[Protocol.AS_PUBLISHED]),
        leak_free=_headline(trials[Protocol.LEAK_FREE]),
        settings=request.settings(data, effort, queries=QUERIES),
        left_out=left_out,
        notes=notes,
        tables={"single-columns": alone, **tables.tables(trials, few, targets)},
        plots=plots.plots(data, classes, trials, few, list(left_out)),
    )


def _headline(trials: Sequence[Trial]) -> Figures:
    return averaged([trial.figures(trial.main) for trial in trials])


def _account_for_gap(trials: dict[Protocol, list[Trial]], without: Sequence[float]) -> str:
    first, last, honest = (
        fmean(trial.main.rounds[at].accuracy for trial in trials[protocol])
        for protocol, at in (
            (Protocol.AS_PUBLISHED, 0),
            (Protocol.AS_PUBLISHED, -1),
            (Protocol.LEAK_FREE, -1),
        )
    )
    bare = fmean(without) if without else first
    columns = (
        f"{first - bare:+.4f} from the columns that leak-free leaves out (the first forest scores "
        f"{first:.4f} with them and {bare:.4f} without), "
    )
    return (
        f"Accuracy as published differs from leak-free by {last - honest:+.4f}: "
        f"{columns if without else ''}{last - first:+.4f} from querying test rows and then scoring "
        f"on them, and {bare - honest:+.4f} from the rest (the hidden labels, and chance)."
    )

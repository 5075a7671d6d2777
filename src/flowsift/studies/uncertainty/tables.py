"""The study's runs as tables. Figures are means over seeds."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.report.findings import Table
from flowsift.studies.preparation import Protocol, mean
from flowsift.studies.uncertainty.experiments import (
    COMPARED_STEP,
    DEFAULT_SCORE,
    HANDFUL,
    QUERIES,
    SELECTED,
    Trial,
)
from flowsift.studies.uncertainty.querying import Run

Trials = Mapping[Protocol, Sequence[Trial]]
FromFew = Sequence[Mapping[str, Run]]  # for each start, a run for each score

_LABELS_SHOWN = (10, 20, 30, 60, 100, 200, 300)
_IMPORTANT_SHOWN = 5


def tables(trials: Trials, few: FromFew, targets: Sequence[float]) -> dict[str, Table]:
    starts = " and ".join(f"{among[0].compared_from:,} {name}" for name, among in trials.items())
    rounds = f"{QUERIES} queries in rounds of {COMPARED_STEP}. Labels at the start: {starts}."
    scores = _compared("score", trials, lambda trial: trial.by_score)
    selections = _compared("selection", trials, lambda trial: trial.by_selection)
    confusion, importance = _confusion(trials), _importance(trials)
    two_classes = len(trials[Protocol.LEAK_FREE][0].prepared.names) == 2
    alike = " With two classes, the first three scores pick the same rows." if two_classes else ""
    return {
        "scores": Table("Accuracy by uncertainty score", scores, rounds + alike),
        "selections": Table(
            f"Accuracy by feature selection, keeping {SELECTED}", selections, rounds
        ),
        "few-labels": _from_few(few),
        "stopping": _stopping(trials, few, targets),
        "confusion": Table("Confusion matrix, first seed", confusion, shown=two_classes),
        "top-features": Table("Most important features", _top_features(importance)),
        "importance": Table("Feature importance", importance, shown=False),
        "selected": Table("Selected columns, first seed", _selected(trials), shown=False),
        "queries": Table("Accuracy after each query", _by_query(trials), shown=False),
    }


def few_curves(few: FromFew) -> tuple[list[int], dict[str, NDArray[np.float64]]]:
    """The labels held at each round, and each score's accuracy as [start, round]."""
    labels = [HANDFUL + each.queries for each in few[0][DEFAULT_SCORE].rounds]
    return labels, {
        name: np.array([[each.accuracy for each in runs[name].rounds] for runs in few])
        for name in few[0]
    }


def from_few_in_words(few: FromFew, trials: Trials) -> str:
    labels, curves = few_curves(few)
    at, honest = min(QUERIES // HANDFUL, len(labels) - 1), trials[Protocol.LEAK_FREE]
    before = fmean(trial.main.rounds[0].accuracy for trial in honest)
    return (
        f"Leak-free, the forest has {honest[0].known:,} labels and scores {before:.4f} before its "
        f"first query. From {HANDFUL} labels instead, {labels[at] - HANDFUL} queries reach "
        f"{curves[DEFAULT_SCORE][:, at].mean():.4f}, and as many random picks "
        f"{curves['random'][:, at].mean():.4f}."
    )


def _compared(what: str, trials: Trials, runs: Callable[[Trial], dict[str, Run]]) -> pl.DataFrame:
    honest = trials[Protocol.LEAK_FREE]
    names = list(runs(honest[0]))

    def column(among: Sequence[Trial], key: str) -> list[float | None]:
        return [mean([each.figures(runs(each)[name])[key] for each in among]) for name in names]

    return pl.DataFrame(
        {
            what: names,
            **{str(protocol): column(among, "accuracy") for protocol, among in trials.items()},
            "leak-free, without duplicates": column(honest, "accuracy_without_duplicates"),
        }
    )


def _from_few(few: FromFew) -> Table:
    labels, curves = few_curves(few)
    columns = {
        f"{held} labels": [curve[:, at].mean() for curve in curves.values()]
        for at, held in enumerate(labels)
        if held in _LABELS_SHOWN or held == labels[-1]
    }
    return Table(
        "Accuracy from a handful of labels, leak-free",
        pl.DataFrame({"score": list(curves), **columns}),
        f"Mean of {len(few)} random starts, in rounds of {HANDFUL}.",
    )


def _stopping(trials: Trials, few: FromFew, targets: Sequence[float]) -> Table:
    runs = {str(protocol): [trial.main for trial in among] for protocol, among in trials.items()}
    runs[f"leak-free, from {HANDFUL} labels"] = [start[DEFAULT_SCORE] for start in few]
    rows = []
    for name, among in runs.items():
        for target in (None, *targets):
            met = [run.stopped_at(target) if target else None for run in among]
            ends = [end or run.rounds[-1] for end, run in zip(met, among, strict=True)]
            rows.append(
                {
                    "run": name,
                    "stop at": f"accuracy {target:g}" if target else "the budget",
                    "target met": f"{sum(map(bool, met))} of {len(met)}" if target else None,
                    "queries": round(fmean(end.queries for end in ends)),
                    "accuracy": fmean(end.accuracy for end in ends),
                }
            )
    caption = (
        "A target is checked on the rows that may be queried: the test rows as published, and "
        "training rows leak-free. A run that misses it stops at the budget."
    )
    return Table("Stopping rules, with least confidence", pl.DataFrame(rows), caption)


def _confusion(trials: Trials) -> pl.DataFrame:
    prepared = trials[Protocol.LEAK_FREE][0].prepared
    names, truth = prepared.names, prepared.truth[prepared.test]
    true, called = np.divmod(np.arange(len(names) ** 2), len(names))
    counts = {
        str(protocol): np.bincount(
            truth * len(names) + among[0].main.shares.argmax(axis=0), minlength=len(true)
        )
        for protocol, among in trials.items()
    }
    cells = {"true": pl.Series(names).gather(true), "predicted": pl.Series(names).gather(called)}
    return pl.DataFrame({**cells, **counts})


def importance_of(among: Sequence[Trial]) -> dict[str, float]:
    """Each column's mean decrease in impurity, highest first."""
    shares = np.mean([trial.main.importance for trial in among], axis=0)
    return {among[0].prepared.features[at]: float(shares[at]) for at in np.argsort(-shares)}


def _importance(trials: Trials) -> pl.DataFrame:
    shares = {str(protocol): importance_of(among) for protocol, among in trials.items()}
    names = list(shares[Protocol.AS_PUBLISHED])
    columns = {title: [each.get(name) for name in names] for title, each in shares.items()}
    return pl.DataFrame({"column": names, **columns})


def _top_features(importance: pl.DataFrame) -> pl.DataFrame:
    ranks = (pl.col(str(protocol)).rank("ordinal", descending=True) for protocol in Protocol)
    return importance.filter(pl.min_horizontal(ranks) <= _IMPORTANT_SHOWN)


def _selected(trials: Trials) -> pl.DataFrame:
    return pl.DataFrame(
        {"protocol": str(protocol), "selection": name, "rank": rank, "column": column}
        for protocol, among in trials.items()
        for name, columns in among[0].selected.items()
        for rank, column in enumerate(columns, 1)
    )


def _by_query(trials: Trials) -> pl.DataFrame:
    return pl.DataFrame(
        {"protocol": str(protocol), "seed": seed, **each._asdict()}
        for protocol, among in trials.items()
        for seed, trial in enumerate(among)
        for each in trial.main.rounds
    )

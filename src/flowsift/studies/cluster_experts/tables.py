"""The study's runs as tables. Seeds differ in their clusters, so those are the first seed's."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.report.findings import Figures, Table
from flowsift.studies.cluster_experts import paper
from flowsift.studies.cluster_experts.experiments import ROUTED, UNCLUSTERED, Outcome, Trial
from flowsift.studies.cluster_experts.paper import BALANCING, MODELS
from flowsift.studies.clustered import by_cluster
from flowsift.studies.looks import PUBLISHED
from flowsift.studies.preparation import Protocol, averaged

Trials = Mapping[Protocol, Sequence[Trial]]
Records = Iterator[dict[str, Any]]

_HEADINGS = [name.replace(" ", "\n") for name in MODELS]
_POOLED = {
    "accuracy": "accuracy",
    "macro-F1": "macro_f1",
    "false\nalarms": "false_alarm_rate",
    "attacks\nmissed": "miss_rate",
    "macro-F1 without\nduplicates": "macro_f1_without_duplicates",
}


def mean_figures(among: Sequence[Trial], mode: str, name: str = ROUTED) -> Figures:
    return averaged([trial.outcomes[mode].figures(name) for trial in among])


def tables(trials: Trials, *, published: bool) -> dict[str, Table]:
    caption = "First seed. Clusters are numbered by size, and differ from one source to the next."
    return {
        "routed": Table(
            "The routed model, beside one random forest with no clusters",
            _frame(_pooled(trials, [ROUTED, UNCLUSTERED])),
            "False alarms are a share of the benign rows, and misses a share of the attacks.",
        ),
        **{
            f"clusters-{title.replace(' ', '-')}": Table(
                f"Accuracy in each cluster; balancing: {title}",
                _frame(_per_cluster(trials, mode, published)),
                caption if mode == "none" else "",
                decimals=6,
            )
            for mode, title in BALANCING.items()
        },
        "models": Table(
            "Each model in every cluster", _frame(_pooled(trials, MODELS)), shown=False
        ),
        "validation": Table(
            "Macro-F1 on the validation rows, by which leak-free chooses",
            _frame(_validation(trials[Protocol.LEAK_FREE][0])),
            shown=False,
        ),
        "confusion": Table("Confusion in each cluster", _frame(_confusion(trials)), shown=False),
        "elbow": Table("Inertia by number of clusters", _frame(_inertias(trials)), shown=False),
    }


def _frame(records: Records) -> pl.DataFrame:
    return pl.DataFrame(list(records), infer_schema_length=None)


def _pooled(trials: Trials, names: Sequence[str]) -> Records:
    for mode, title in BALANCING.items():
        for protocol, among in trials.items():
            for name in names:
                figures = mean_figures(among, mode, name)
                yield {"balancing": title, "figures": str(protocol), "model": name} | {
                    heading: figures[key] for heading, key in _POOLED.items() if key in figures
                }


def _per_cluster(trials: Trials, mode: str, published: bool) -> Records:
    def record(source: str, at: int, rows: Any, scores: Any, chosen: Any) -> dict[str, Any]:
        accuracy = dict(zip(_HEADINGS, scores, strict=True))
        return {"figures": source, "#": at, "test\nrows": rows, **accuracy, "chosen": chosen}

    for at, scores in enumerate(paper.ACCURACY[mode] if published else ()):
        yield record(PUBLISHED, at, None, scores, paper.CHOSEN[at] if mode == "cluster" else None)
    for protocol, (trial, *_) in trials.items():
        outcome = trial.outcomes[mode]
        marks = [by_cluster(outcome.exam, outcome.answers[name]) for name in MODELS]
        routed = outcome.answers[ROUTED]
        for at in marks[0]:
            rows, accuracy = int((routed.homes == at).sum()), [m[at]["accuracy"] for m in marks]
            yield record(str(protocol), at, rows, accuracy, routed.chosen[at])


def _validation(trial: Trial) -> Records:
    for mode, outcome in trial.outcomes.items():
        for at, scores in enumerate(outcome.answers[ROUTED].validation):
            yield {"balancing": BALANCING[mode], "cluster": at} | {m: scores.get(m) for m in MODELS}


def _confusion(trials: Trials) -> Records:
    for protocol, (trial, *_) in trials.items():
        for mode, outcome in trial.outcomes.items():
            counts, names = confusion_by_cluster(outcome), outcome.exam.names
            for at, true, called in np.argwhere(counts).tolist():
                yield {
                    "balancing": BALANCING[mode],
                    "figures": str(protocol),
                    "cluster": at,
                    "true": names[true],
                    "predicted": names[called],
                    "rows": int(counts[at, true, called]),
                }


def confusion_by_cluster(outcome: Outcome) -> NDArray[np.int64]:
    """The routed model's test rows, counted as [cluster, true class, predicted class]."""
    routed, size = outcome.answers[ROUTED], len(outcome.exam.names)
    counts = np.zeros((len(routed.chosen), size, size), np.int64)
    np.add.at(counts, (routed.homes, outcome.exam.truth, routed.predicted), 1)
    return counts


def _inertias(trials: Trials) -> Records:
    for protocol, (trial, *_) in trials.items():
        for count, inertia in trial.inertias.items():
            used = count == trial.clusters
            yield {"figures": str(protocol), "clusters": count, "inertia": inertia, "used": used}

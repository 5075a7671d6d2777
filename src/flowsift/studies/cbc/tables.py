"""The study's runs as tables. Seeds differ in their clusters, so those are the first seed's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from flowsift.report.findings import Figures, Table
from flowsift.studies.cbc import paper
from flowsift.studies.cbc.experiments import Trial
from flowsift.studies.cbc.paper import CLUSTERS, KEYS, MODELS
from flowsift.studies.clustered import by_cluster, mean_over_clusters
from flowsift.studies.looks import PUBLISHED
from flowsift.studies.models import FOREST
from flowsift.studies.preparation import Protocol, averaged

_HEADINGS = ("accuracy", "precision", "detection\nrate", "F1")
_POOLED = {
    "pooled\naccuracy": "accuracy",
    "pooled\nF1": "macro_f1",
    "F1 without\nduplicates": "macro_f1_without_duplicates",
}
_WITHHELD = {
    "caught\nwhen seen": "caught_when_seen",
    "called\nan attack": "called_attack",
    "called\nunknown": "unknown",
    "either": "caught",
    "benign rows,\neither": "false_alarms",
    "other rows\nunknown": "others_unknown",
}


@dataclass(frozen=True)
class Results:
    published: Mapping[str, Mapping[str, Figures]]  # by task and model, where the paper has them
    published_in_full: bool  # with its columns and clusters
    titles: Mapping[str, str]  # of the tasks
    trials: Mapping[Protocol, Sequence[Trial]]
    withheld: Mapping[str, Figures]

    def sources(self, task: str) -> list[str]:
        return [PUBLISHED, *Protocol] if self.published[task] else [*Protocol]

    def equation_1(self, source: str, task: str, model: str) -> Figures:
        if source == PUBLISHED:
            return self.published[task].get(model, {})
        among = self.trials[Protocol(source)]
        return averaged([mean_over_clusters(t.exams[task], t.answers[task][model]) for t in among])

    def pooled(self, source: str, task: str, model: str) -> Figures:
        if source == PUBLISHED:
            return {}
        among = self.trials[Protocol(source)]
        return averaged([t.exams[task].scores(t.answers[task][model].predicted) for t in among])


def tables(results: Results) -> dict[str, Table]:
    found = {}
    for task, title in results.titles.items():
        clusters = _by_cluster(results, task)
        found[task] = Table(
            f"{title} in {CLUSTERS[task]} clusters",
            _overall(results, task),
            "The first four figures are by Equation 1. All but accuracy are means over classes.",
        )
        found[f"{task}-clusters"] = Table(f"{title}, each cluster", clusters, shown=False)
        found[f"{task}-forest"] = Table(
            f"{title}: the forest in each cluster, leak-free, first seed",
            clusters.filter(model=FOREST, figures=Protocol.LEAK_FREE).drop("model", "figures"),
        )
    if results.withheld:
        found["withheld"] = _withheld(results.withheld)
    return {**found, "columns": Table("The columns selected, first seed", _columns(results))}


def _headed(figures: Figures) -> dict[str, float | None]:
    return {heading: figures[key] for heading, key in zip(_HEADINGS, KEYS, strict=True)}


def _overall(results: Results, task: str) -> pl.DataFrame:
    records = []
    for model in MODELS:
        for source in results.sources(task):
            if figures := results.equation_1(source, task, model):
                pooled = results.pooled(source, task, model)
                records.append(
                    {"model": model, "figures": str(source), **_headed(figures)}
                    | {heading: pooled.get(key) for heading, key in _POOLED.items()}
                )
    return pl.DataFrame(records)


def _by_cluster(results: Results, task: str) -> pl.DataFrame:
    records: list[dict[str, Any]] = []

    def add(source: str, model: str, at: int, rows: int | None, figures: Figures) -> None:
        place = {"figures": source, "model": model, "cluster": at, "test rows": rows}
        records.append(place | _headed(figures))

    for model in MODELS if results.published_in_full else ():
        for at, figures in paper.by_cluster(task, model).items():
            add(PUBLISHED, model, at, None, figures)
    for protocol, (trial, *_) in results.trials.items():
        for model, answer in trial.answers[task].items():
            for at, figures in by_cluster(trial.exams[task], answer).items():
                add(str(protocol), model, at, int((answer.homes == at).sum()), figures)
    return pl.DataFrame(records, infer_schema_length=None)


def _withheld(withheld: Mapping[str, Figures]) -> Table:
    rows = pl.DataFrame(
        {"family": family, "test\nrows": round(figures["test_rows"] or 0)}
        | {heading: figures[key] for heading, key in _WITHHELD.items() if key in figures}
        for family, figures in withheld.items()
    )
    caption = (
        "'Caught when seen' is the forest that was trained with the family. A row is unknown if it "
        "is farther from its centre than 99% of that cluster's rows. 'Either' is the share called "
        "an attack or unknown; among benign rows, those are false alarms."
    )
    return Table(
        "A family withheld from training: the forest, leak-free", rows, caption, decimals=3
    )


def _columns(results: Results) -> pl.DataFrame:
    picks: dict[str, Sequence[str]] = (
        {PUBLISHED: paper.COLUMNS} if results.published_in_full else {}
    )
    picks |= {str(protocol): among[0].columns for protocol, among in results.trials.items()}
    names = list(dict.fromkeys(name for columns in picks.values() for name in columns))
    marks = {by: ["yes" if name in own else "no" for name in names] for by, own in picks.items()}
    return pl.DataFrame({"column": names, **marks})

"""The study's runs as tables. Figures are means over seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log2

import polars as pl

from flowsift.report.findings import Figures, Table
from flowsift.studies.looks import PUBLISHED
from flowsift.studies.preparation import Protocol, averaged
from flowsift.studies.self_training.experiments import FOLDS, Run
from flowsift.studies.self_training.paper import MODELS

FROM_FEW = "few labels"


@dataclass(frozen=True)
class Results:
    published: Mapping[str, Figures]  # by model; empty beside other data
    runs: Mapping[Protocol, Mapping[str, Sequence[Run]]]
    few: Mapping[str, Sequence[Run]]
    few_labels: int
    totals: Mapping[str, int]  # rows of each class, largest first

    @property
    def sources(self) -> list[str]:
        return [PUBLISHED, *Protocol] if self.published else [*Protocol]

    def figures(self, source: str, model: str) -> Figures:
        if source == PUBLISHED:
            return self.published[model]
        runs = self.few if source == FROM_FEW else self.runs[Protocol(source)]
        return averaged([run.figures for run in runs[model]])

    def column(self, source: str, key: str) -> pl.Series:
        """One figure of every model."""
        return pl.Series([self.figures(source, m).get(key) for m in MODELS], dtype=pl.Float64)

    def by_class(self, protocol: Protocol) -> pl.DataFrame:
        shares = {m: averaged([run.by_class for run in self.runs[protocol][m]]) for m in MODELS}
        names = [name for name in self.totals if name in shares[MODELS[0]]]
        return pl.DataFrame(
            {"class": names, "rows": [self.totals[name] for name in names]}
            | {m: pl.Series([shares[m][name] for name in names], dtype=pl.Float64) for m in MODELS}
        )


def tables(results: Results) -> dict[str, Table]:
    classes = len(results.totals)
    retraining = {
        "pseudo-\nlabels": "pseudo_labels",
        "of them\nright": "pseudo_labels_right",
        "accuracy\nbefore": "accuracy_before_retraining",
        "accuracy\nafter": "accuracy",
        "macro-F1\nbefore": "macro_f1_before_retraining",
        "macro-F1\nafter": "macro_f1",
    }
    entropy = {
        "threshold\nin bits": "threshold",
        "share\ncertain": "share_of_certain_rows",
        "accuracy\non those": "accuracy_on_certain_rows",
    }
    scores = {key: f"weighted_{key.lower()}" for key in ("precision", "recall", "F1")}
    scores |= {
        "macro-F1": "macro_f1",
        "macro-F1 without\nduplicates": "macro_f1_without_duplicates",
    }
    fresh = results.column(Protocol.LEAK_FREE, "accuracy_without_duplicates")
    accuracy = _by_source(results, "accuracy").with_columns(
        fresh.alias("leak-free, without duplicates")
    )
    return {
        "accuracy": Table("Accuracy on all test rows, after retraining", accuracy),
        "entropy": Table(
            "The entropy threshold, and the test rows that are certain by it",
            _by_model(results, results.sources, entropy),
            f"With {classes:,} classes, entropy runs from 0 to {log2(classes):.2f} bits.",
        ),
        "retraining": Table("What retraining changes", _by_model(results, [*Protocol], retraining)),
        "few-labels": Table(
            f"What it changes from {results.few_labels:,} labels, leak-free",
            _by_model(results, [FROM_FEW], retraining).drop("figures"),
            f"The labels are spread evenly over the classes. Draws: {len(results.few[MODELS[0]])}.",
        ),
        "scores": Table(
            "Precision, recall and F1 after retraining",
            _by_model(results, [*Protocol], scores),
            "The first three weigh each class by its rows, as the paper's appear to.",
        ),
        **{
            f"classes-{protocol.replace(' ', '-')}": Table(
                f"Accuracy by class after retraining, {protocol}",
                results.by_class(protocol).rename(lambda name: name.replace(" ", "\n")),
                shown=protocol is Protocol.LEAK_FREE,
                decimals=3,
            )
            for protocol in Protocol
        },
        "cross-validation": Table(
            f"Accuracy in {FOLDS}-fold cross-validation of the training rows",
            _by_source(results, "cross_validation"),
            "As published, folds are cut after SMOTE, so they are balanced and partly synthetic.",
        ),
        "speed": Table(
            "Microseconds to classify a row",
            _by_source(results, "microseconds"),
            "Ours are processor time on one core of this machine.",
            decimals=2,
        ),
    }


def gains_in_words(results: Results) -> str:
    def span(source: str) -> str:
        after, before = (results.column(source, f"accuracy{k}") for k in ("", "_before_retraining"))
        gains = (after - before).to_numpy()
        return f"{gains.min():+.4f} to {gains.max():+.4f}"

    return (
        f"Over the five models, retraining moves accuracy by {span(Protocol.AS_PUBLISHED)} as "
        f"published, by {span(Protocol.LEAK_FREE)} leak-free, and by {span(FROM_FEW)} from "
        f"{results.few_labels:,} labels."
    )


def _by_source(results: Results, key: str) -> pl.DataFrame:
    columns = {str(source): results.column(source, key) for source in results.sources}
    return pl.DataFrame({"model": MODELS} | {n: c for n, c in columns.items() if c.count()})


def _by_model(results: Results, sources: Sequence[str], keys: Mapping[str, str]) -> pl.DataFrame:
    rows = pl.concat(
        pl.DataFrame(
            {"model": MODELS, "figures": str(source)}
            | {title: results.column(source, key) for title, key in keys.items()}
        )
        for source in sources
    )
    counts = [title for title, key in keys.items() if key == "pseudo_labels"]
    in_order = rows.sort(pl.col("model").cast(pl.Enum(MODELS)), maintain_order=True)
    return in_order.with_columns(pl.col(counts).round().cast(pl.Int64))

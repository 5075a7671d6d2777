"""The paper's Figures 2 to 7, and a look at the threshold."""

import numpy as np
import polars as pl

from flowsift.report.charts import BLUE, COLOURS, GREY, Line, Lines, Plot
from flowsift.report.comparisons import GroupedBars, Series, Shaded
from flowsift.studies.looks import INK, TITLES
from flowsift.studies.preparation import Protocol
from flowsift.studies.self_training.paper import MODELS
from flowsift.studies.self_training.tables import FROM_FEW, Results

_MOST_CLASSES = 40


def plots(results: Results) -> dict[str, Plot]:
    def bars(source: str, key: str, colour: str) -> Series:
        return Series(results.column(source, key).to_list(), colour)

    def by_source(title: str, key: str, sources: list[str]) -> GroupedBars:
        return GroupedBars(title, "", MODELS, {TITLES[s]: bars(s, key, INK[s]) for s in sources})

    def from_few(title: str, key: str) -> GroupedBars:
        before = bars(FROM_FEW, f"{key}_before_retraining", GREY)
        series = {"Before retraining": before, "After retraining": bars(FROM_FEW, key, BLUE)}
        return GroupedBars(title, "", MODELS, series)

    accuracy = [
        by_source("On all test rows, after retraining", "accuracy", results.sources),
        by_source("In cross-validation", "cross_validation", results.sources),
    ]
    scores = [
        by_source(f"{name}, {how}", f"{how}_{name.lower()}", [*Protocol])
        for how in ("weighted", "macro")
        for name in ("Precision", "Recall", "F1")
    ]
    few = [from_few("Accuracy", "accuracy"), from_few("Macro-F1", "macro_f1")]
    return {
        "accuracy": Plot("Accuracy", accuracy),
        "scores": Plot("Precision, recall and F1 after retraining", scores, 3, (3.9, 2.8)),
        "classes": _classes(results),
        "entropy": _entropy(results),
        "few-labels": Plot(f"From {results.few_labels:,} labels, leak-free", few, 2, (4.8, 3)),
    }


def _classes(results: Results) -> Plot:
    panels = []
    for protocol in Protocol:
        shares = results.by_class(protocol).head(_MOST_CLASSES)
        cells = shares.select(MODELS).to_numpy()
        panels.append(Shaded(TITLES[protocol], shares["class"].to_list(), MODELS, cells))
    blanks = "; a blank class has no test row" if np.isnan(cells).any() else ""
    title = f"Accuracy by class after retraining, largest classes first{blanks}"
    return Plot(title, panels, 2, (5.8, 1 + 0.25 * len(cells)))


def _entropy(results: Results) -> Plot:
    certain_shares = pl.concat(results.column(each, "share_of_certain_rows") for each in Protocol)
    lowest = max(0, 1 - 2 * (1 - certain_shares.to_numpy().min()) - 0.02)  # where the dots are
    limits, panels = (lowest, 1 + 0.03 * (1 - lowest)), []
    for protocol, runs in results.runs.items():
        lines = {}
        for model, colour in zip(MODELS, COLOURS, strict=False):
            entropy, threshold = (
                np.sort(runs[model][0].entropy),
                runs[model][0].figures["threshold"],
            )
            bits = np.linspace(0, np.log2(len(results.totals)), 400)
            lines[model] = Line(
                bits, np.searchsorted(entropy, bits, "right") / len(entropy), colour
            )
            if threshold is not None:
                certain = runs[model][0].figures["share_of_certain_rows"] or 0
                lines[f"_{model}"] = Line([threshold], [certain], colour, "o")
        panels.append(
            Lines(TITLES[protocol], "Entropy in bits", "Share at or below", lines, limits)
        )
    return Plot("Entropy of the test rows before retraining; dots mark the thresholds", panels)

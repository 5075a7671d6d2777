"""The paper's figures: its look at the data (section 3.2), and its results (section 5)."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import fill

import numpy as np
import polars as pl

from flowsift.features.categories import as_categories
from flowsift.features.frames import as_numbers
from flowsift.report.charts import COLOURS, GREY, Bars, Boxes, Grid, Line, Lines, Plot
from flowsift.schema import Role
from flowsift.studies.data import Data
from flowsift.studies.looks import INK, MOST_BARS, TITLES, commonest
from flowsift.studies.preparation import Protocol
from flowsift.studies.uncertainty.tables import FromFew, Trials, few_curves, importance_of

_MOST_CATEGORIES = 4


def plots(
    data: Data, classes: pl.Series, trials: Trials, few: FromFew, left_out: Sequence[str]
) -> dict[str, Plot]:
    importance = [
        Bars(
            TITLES[protocol],
            "Mean decrease in impurity",
            dict(list(importance_of(among).items())[:MOST_BARS]),
            "{:.3f}",
            left_out,
        )
        for protocol, among in trials.items()
    ]
    marks = "; orange columns are left out when leak-free" if left_out else ""
    return {
        "learning": Plot("What the queries add", [_by_query(trials), _from_few(few)]),
        "confusion": Plot("Test rows after the last query", _confusions(trials), 2, (4.8, 4.2)),
        "roc": Plot("ROC curves after the last query", _roc(trials)),
        "importance": Plot(f"Feature importance{marks}", importance),
        **_exploration(data, classes, trials),
    }


def _by_query(trials: Trials) -> Lines:
    lines = {}
    for protocol, among in trials.items():
        queries, accuracy, _ = np.mean([trial.main.rounds for trial in among], axis=0).T
        lines[TITLES[protocol]] = Line(queries, accuracy, INK[protocol], ".-")
    title = f"From {trials[Protocol.LEAK_FREE][0].known:,} labels or more"
    return Lines(title, "Queries", "Accuracy on the test rows", lines)


def _from_few(few: FromFew) -> Lines:
    labels, curves = few_curves(few)
    alike = defaultdict(list)  # scores that agree throughout would hide each other
    for name, runs in curves.items():
        alike[runs.tobytes()].append(name)
    lines = {}
    for colour, names in zip(COLOURS[2:], alike.values(), strict=False):
        runs, look = curves[names[0]], (GREY, "--") if names == ["random"] else (colour, "-")
        lines[fill(", ".join(names), 26)] = Line(
            labels, runs.mean(0), *look, (runs.min(0), runs.max(0))
        )
    title = f"From {labels[0]} labels, leak-free; bands span {len(few)} starts"
    return Lines(title, "Labels", "Accuracy on the test rows", lines)


def _confusions(trials: Trials) -> list[Grid]:
    grids = []
    for protocol, (trial, *_) in trials.items():
        confusion = trial.prepared.confusion(trial.main.shares.argmax(axis=0))
        grids.append(
            Grid(TITLES[protocol], confusion.classes, confusion.counts, "Predicted", "True")
        )
    return grids


def _roc(trials: Trials) -> list[Lines]:
    whole, corner = {"Chance": Line([0, 1], [0, 1], GREY, ":")}, {}
    for protocol, (trial, *_) in trials.items():
        if curve := trial.roc(trial.main):
            name = f"{TITLES[protocol]}: area {trial.figures(trial.main)['roc_auc']:.4f}"
            whole[name] = Line(*curve, INK[protocol])
            low = np.linspace(0, 0.1, 500)
            corner[name] = Line(low, np.interp(low, *curve), INK[protocol])
    rates = "False positive rate", "True positive rate"
    return [Lines("The whole curve", *rates, whole), Lines("Its top left corner", *rates, corner)]


def _exploration(data: Data, classes: pl.Series, trials: Trials) -> dict[str, Plot]:
    roles = {column.name: column.role for column in data.columns}
    ranked = list(importance_of(trials[Protocol.LEAK_FREE]))
    categories = [name for name in ranked if roles[name] == Role.CATEGORY][:_MOST_CATEGORIES]
    shares = [commonest(f"Classes in '{data.classes.name}'", data.classes)]
    if classes.n_unique() < data.classes.n_unique():
        shares.append(commonest("Attack or benign", classes))
    shares += [commonest(name, as_categories(data.flows[name])) for name in categories]
    found = {"shares": Plot("What the rows are", shares, 3, (4, 3.2))}

    samples = {}
    for name in [name for name in ranked if roles[name] == Role.NUMBER][:MOST_BARS]:
        values = as_numbers(data.flows[name])
        if len(np.unique(finite := values[np.isfinite(values)])) > 1:
            samples[name] = finite
    if len(samples) > 1:
        prepared = trials[Protocol.LEAK_FREE][0].prepared
        columns = [prepared.features.index(name) for name in samples]
        matrix = prepared.matrix(np.arange(len(classes)))[:, columns]
        panels = (
            Grid("Pearson correlation", list(samples), np.asarray(np.corrcoef(matrix.T))),
            Boxes("Range, quartiles and median", "Value (logarithmic beyond 1)", samples),
        )
        found["columns"] = Plot("The most important numeric columns", panels, 2, (6, 5.4))
    return found

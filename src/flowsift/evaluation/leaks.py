"""Columns that give the label away on their own.

A good score is no evidence: packet sizes name many attacks, and honestly so. A column is flagged
for how it predicts. That misses a weak leak which looks like a measurement, and any leak that
takes two columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.compiled import on_all_cores
from flowsift.features import Column

MOST_ROWS, MOST_CLASSES, SMALLEST_CLASS = 30_000, 100, 10
_BIN_COUNTS = (16, 128, 1024, MOST_ROWS)
_CLEAR_LEAD = 0.1  # of the way from guessing to a perfect score
_DEVIATIONS = 4  # so that luck flags no column, even among thousands
_FEWER_ERRORS = 4  # times fewer than the next column makes
_MOST_OUTSTANDING = 5  # any more, and the task is simply easy
_DIGITS_KEPT = 2
_EASY = 0.99


class Sign(StrEnum):
    """What is suspicious about a column."""

    NO_MEASUREMENT = "no-measurement"
    LAST_DIGITS = "last-digits"
    FOLLOWS_CLASS = "follows-class"
    OUTSTANDING = "outstanding"


_EVIDENCE = {
    Sign.NO_MEASUREMENT: "It is no measurement of the traffic, yet it predicts the class.",
    Sign.LAST_DIGITS: "The class hides in its last digits: rounding to two loses much of the "
    "score. Clocks and counters behave so, and measurements do not.",
    Sign.FOLLOWS_CLASS: "It follows the class with no exception, like a copy of the label, or a "
    "coarser or finer one.",
    Sign.OUTSTANDING: "It makes under a quarter of the errors of any ordinary feature.",
}


@dataclass(frozen=True)
class Leak:
    column: str
    score: float
    sign: Sign

    @property
    def evidence(self) -> str:
        return _EVIDENCE[self.sign]


@dataclass(frozen=True)
class Audit:
    """Scores are balanced accuracies on held-out rows, so guessing scores 1 / classes."""

    rows: int
    classes: int
    scores: dict[str, float]  # the best first
    leaks: list[Leak]
    best_ordinary: str | None  # the best feature that is not flagged

    @property
    def chance(self) -> float:
        return 1 / self.classes


def audit_leaks(
    flows: pl.DataFrame, classes: pl.Series, columns: Sequence[Column], *, seed: int = 0
) -> Audit | None:
    """Score each of `columns` alone. None unless two classes have `SMALLEST_CLASS` rows.

    `columns` are the default roles: what a user chose to keep or drop is no evidence.
    """
    rows, truth = _even_sample(classes, seed)
    if len(sizes := np.bincount(truth)) < 2:
        return None
    sample = flows[[column.name for column in columns]][rows]
    scored = on_all_cores(lambda cells: _score(cells, truth), sample.iter_columns())
    scores = dict(sorted(zip(sample.columns, scored, strict=True), key=lambda pair: -pair[1]))
    chance, lead = 1 / len(sizes), _telling_lead(sizes)
    telling = [name for name, score in scores.items() if score >= chance + lead]
    features = {column.name for column in columns if column.used}

    signs = {name: Sign.NO_MEASUREMENT for name in telling if name not in features}
    # Where a measurement is all but perfect too, a service that names the class is no surprise.
    easy = any(scores[name] >= _EASY and sample[name].dtype.is_numeric() for name in features)
    for name in features:
        # The sample first, which spares nearly every column a pass over all rows.
        tables = (sample[name], pl.Series(truth)), (flows[name], classes)
        if all(_follows(*table, finer_too=not easy) for table in tables):
            signs[name] = Sign.FOLLOWS_CLASS
    # The best first, stopping at an ordinary one: a column that it beats gives little away.
    for name in [name for name in telling if name not in signs]:
        if not _hides_in_last_digits(sample[name], truth):
            break
        signs[name] = Sign.LAST_DIGITS
    ordinary = [name for name in scores if name in features and name not in signs]
    count = _outstanding([scores[name] for name in ordinary], lead)
    signs |= dict.fromkeys(ordinary[:count], Sign.OUTSTANDING)

    leaks = [Leak(name, score, signs[name]) for name, score in scores.items() if name in signs]
    return Audit(len(rows), len(sizes), scores, leaks, next(iter(ordinary[count:]), None))


def _even_sample(classes: pl.Series, seed: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Shuffled rows, as many of each class as it has up to an equal share, and their classes."""
    sizes = classes.drop_nulls().rename("class").value_counts().sort("class")
    sizes = sizes.filter(pl.col("count") >= SMALLEST_CLASS)
    names = sizes.sort("count", descending=True, maintain_order=True)["class"].head(MOST_CLASSES)
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    chosen = (
        pl.DataFrame({"row": shuffled, "class": classes.gather(shuffled)})
        .join(names.to_frame().with_row_index("number"), on="class", maintain_order="left")
        .filter(pl.int_range(pl.len()).over("number") < MOST_ROWS // max(1, len(names)))
    )
    return chosen["row"].to_numpy(), chosen["number"].to_numpy().astype(np.int64)


def _telling_lead(sizes: NDArray[np.int64]) -> float:
    """The least difference in score that is both large and more than luck."""
    chance = 1 / len(sizes)
    luck = chance * np.sqrt(chance * (1 - chance) * (1 / sizes).sum())
    return float(max(_CLEAR_LEAD * (1 - chance), _DEVIATIONS * luck))


def _score(cells: pl.Series, truth: NDArray[np.int64]) -> float:
    """Balanced accuracy of a table from bins to classes, learnt on each half for the other."""
    ranks = cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    sizes = np.bincount(truth)
    kinds, distinct = len(sizes), int(ranks.max()) + 1
    half = np.empty(len(truth), np.int64)
    half[np.argsort(truth, kind="stable")] = np.arange(len(truth)) % 2
    hits = np.zeros(len(_BIN_COUNTS))
    for side in (0, 1):
        seen, unseen = half == side, half != side
        ordered, weights = np.sort(ranks[seen]), 1 / sizes[truth[seen]]
        for at, bins in enumerate(_BIN_COUNTS):
            tops = np.unique(ordered[:: -max(1, len(ordered) // bins)])
            places = np.searchsorted(tops[:-1], np.arange(distinct))[ranks]
            table = np.bincount(places[seen] * kinds + truth[seen], weights, len(tops) * kinds)
            right = table.reshape(-1, kinds).argmax(axis=1)[places[unseen]] == truth[unseen]
            hits[at] += (1 / sizes[truth[unseen][right]]).sum()
    return round(float(hits.max() / kinds), 6)


def _hides_in_last_digits(cells: pl.Series, truth: NDArray[np.int64]) -> bool:
    if not cells.dtype.is_numeric():
        return False
    # Each value once for each class, or repeated rows and fixed packet sizes would count too.
    pairs = pl.DataFrame({"value": cells.cast(pl.Float64), "class": truth})
    pairs = pairs.unique(maintain_order=True).filter(pl.len().over("class") >= SMALLEST_CLASS)
    truth = pairs["class"].rank("dense").to_numpy().astype(np.int64) - 1
    if len(sizes := np.bincount(truth)) < 2:
        return False
    exact = _score(pairs["value"], truth)
    rounded = _score(pairs["value"].round_sig_figs(_DIGITS_KEPT), truth)
    return exact - rounded >= _telling_lead(sizes)


def _follows(cells: pl.Series, classes: pl.Series, *, finer_too: bool) -> bool:
    """Whether each class has one value, or each of a few names belongs to one class."""
    rows = pl.DataFrame({"value": cells, "class": classes}).drop_nulls("class")
    pairs = rows.unique()
    values = pairs["value"].n_unique()
    names = cells.dtype == pl.String and values <= min(MOST_CLASSES, len(rows) / SMALLEST_CLASS)
    finer = finer_too and names and values == len(pairs)
    return values > 1 and (finer or pairs["class"].is_unique().all())


def _outstanding(ranked: Sequence[float], lead: float) -> int:
    """How many of the best scores stand far above all the rest. Twin leaks stand together."""
    for count in range(1, min(_MOST_OUTSTANDING, len(ranked) // 2) + 1):
        last, following = ranked[count - 1], ranked[count]
        if last - following >= lead and _FEWER_ERRORS * (1 - last) < 1 - following:
            return count
    return 0

"""What a table holds: its columns, repeats, shares and correlations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.features import Column
from flowsift.features.frames import as_numbers, is_text
from flowsift.readers.cells import MISSING
from flowsift.schema import Role

NEAR_COPY = 0.95
MOST_CORRELATED = 1_000  # columns; the work grows with the square
MOST_DISTINCT = 100_000  # values that are counted exactly, in a table of many batches
_MOST_SHARES, _MOST_PAIRS = 40, 10


class Spread(NamedTuple):
    least: float
    lower_quartile: float
    median: float
    upper_quartile: float
    most: float


@dataclass(frozen=True)
class ColumnFacts:
    column: Column
    missing: int
    infinite: int
    distinct: int
    spread: Spread | None  # of the finite values, if it holds numbers


@dataclass(frozen=True)
class Shares:
    title: str
    column: str
    rows: dict[str, int]  # the commonest values
    other_values: int
    other_rows: int
    blank: int


@dataclass(frozen=True)
class Repeats:
    """Rows that repeat an earlier one."""

    whole: int
    on_features: int


@dataclass(frozen=True)
class Conflicts:
    """Rows that agree on every feature, and differ in their label."""

    rows: int
    groups: int
    best_accuracy: float  # that any model could have on these very rows
    commonest: list[tuple[list[str], int]]  # classes that collide, and in how many rows


@dataclass(frozen=True)
class Correlations:
    """Spearman's, between the numeric features that vary."""

    names: list[str]
    matrix: NDArray[np.float64]

    @property
    def strongest(self) -> list[tuple[str, str, float]]:
        first, second = np.triu_indices(len(self.names), 1)
        values = self.matrix[first, second].round(6)
        order = np.argsort(-np.abs(values), kind="stable")[:_MOST_PAIRS]
        return [(self.names[first[at]], self.names[second[at]], float(values[at])) for at in order]

    @property
    def near_copies(self) -> list[str]:
        """The columns that say much the same as one before them."""
        alike = np.tril(np.abs(self.matrix) >= NEAR_COPY, -1).any(axis=1)
        return [self.names[at] for at in np.flatnonzero(alike)]


@dataclass(frozen=True)
class ColumnTally:
    """A column's counts and ends in some rows. Tallies merge."""

    missing: int
    infinite: int
    present: int
    least: float
    most: float
    hashes: NDArray[np.uint64]  # of the distinct values, rising
    complete: bool = True  # or else `hashes` are only the lowest

    @classmethod
    def of(cls, cells: pl.Series, column: Column) -> Self:
        # "-" or "none" may be the name of a class.
        is_label = column.role == Role.LABEL and is_text(cells)
        present = cells.drop_nulls() if is_label else _present(cells)
        values = finite(present) if cells.dtype.is_numeric() else None
        return cls(
            len(cells) - len(present),
            0 if values is None else len(present) - len(values),
            len(present),
            np.inf if values is None else values.min(initial=np.inf),
            -np.inf if values is None else values.max(initial=-np.inf),
            present.hash().unique().sort().to_numpy(),
        )

    def merged(self, other: Self) -> Self:
        both = np.concatenate([self.hashes[: MOST_DISTINCT + 1], other.hashes[: MOST_DISTINCT + 1]])
        hashes = pl.Series(np.sort(both, kind="stable")).set_sorted().unique(maintain_order=True)
        return type(self)(
            self.missing + other.missing,
            self.infinite + other.infinite,
            self.present + other.present,
            min(self.least, other.least),
            max(self.most, other.most),
            hashes.head(MOST_DISTINCT).to_numpy(),
            self.complete and other.complete and len(hashes) <= MOST_DISTINCT,
        )

    def facts(self, column: Column, sample: pl.Series) -> ColumnFacts:
        """Counts and ends are the tally's, and the quartiles are those of `sample`."""
        distinct, spread = len(self.hashes), None
        if not self.complete:  # hashes are spread evenly, so the lowest show how many there are
            distinct = min(self.present, round((distinct - 1) * 2**64 / int(self.hashes[-1])))
        if self.least <= self.most:
            drawn = finite(sample)
            drawn = drawn if len(drawn) else np.array([self.least, self.most])
            quartiles = np.quantile(bounded(drawn), [0.25, 0.5, 0.75])
            spread = Spread._make(map(float, [self.least, *quartiles, self.most]))
        return ColumnFacts(column, self.missing, self.infinite, distinct, spread)


def finite(cells: pl.Series) -> NDArray[np.float64]:
    values = as_numbers(cells).astype(np.float64, copy=False)
    return values[np.isfinite(values)]


def bounded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Some exporters write the largest float for "unset", on which any arithmetic overflows."""
    return values.clip(-1e100, 1e100)


def _present(cells: pl.Series) -> pl.Series:
    cells = cells.drop_nulls()
    if is_text(cells):
        return cells.filter(~cells.cast(pl.String).str.to_lowercase().is_in(MISSING))
    return cells.drop_nans() if cells.dtype.is_float() else cells


def shares_of(title: str, batches: Iterable[pl.Series]) -> Shares:
    tallies = []
    for cells in batches:
        tallies.append(
            cells.rename("value").value_counts().cast({"value": pl.String, "count": pl.Int64})
        )
    tally = pl.concat(tallies).group_by("value").sum()
    blank = int(tally.filter(pl.col("value").is_null())["count"].sum())
    tally = tally.drop_nulls().sort("count", "value", descending=[True, False])
    rows, rest = dict(tally.head(_MOST_SHARES).iter_rows()), tally["count"][_MOST_SHARES:]
    return Shares(title, cells.name, rows, len(rest), int(rest.sum()), blank)


def correlate(sample: pl.DataFrame, names: Sequence[str]) -> Correlations:
    """Ranks, since a few huge flows would decide Pearson's. A gap takes the middle rank."""
    ranks: dict[str, NDArray[np.float64]] = {}
    for name in names:
        cells = sample[name].cast(pl.Float64).fill_nan(None)
        if len(ranks) < MOST_CORRELATED and cells.drop_nulls().n_unique() > 1:
            ranks[name] = cells.rank().fill_null(strategy="mean").to_numpy()
    matrix = np.corrcoef(list(ranks.values())) if len(ranks) > 1 else np.eye(len(ranks))
    return Correlations(list(ranks), matrix)

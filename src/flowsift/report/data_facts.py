"""What a table holds: its columns, repeats, shares and correlations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.features import Column
from flowsift.features.frames import as_numbers, is_text
from flowsift.readers.cells import MISSING
from flowsift.schema import Role

NEAR_COPY = 0.95
MOST_CORRELATED = 1_000  # columns; the work grows with the square
_MOST_SHARES, _MOST_PAIRS, _MOST_CONFLICTS = 40, 10, 5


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


def describe_column(cells: pl.Series, column: Column, sample: pl.Series) -> ColumnFacts:
    """Counts and ends are exact, and the quartiles are those of `sample`."""
    # "-" or "none" may be the name of a class.
    present = (
        cells.drop_nulls() if column.role == Role.LABEL and is_text(cells) else _present(cells)
    )
    infinite, spread = 0, None
    if cells.dtype.is_numeric():
        values = finite(present)
        infinite = len(present) - len(values)
        if len(values):
            drawn = finite(sample)
            quartiles = np.quantile(bounded(drawn if len(drawn) else values), [0.25, 0.5, 0.75])
            spread = Spread._make(map(float, [values.min(), *quartiles, values.max()]))
    return ColumnFacts(column, len(cells) - len(present), infinite, present.n_unique(), spread)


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


def shares_of(title: str, cells: pl.Series) -> Shares:
    tally = cells.drop_nulls().cast(pl.String).rename("value").value_counts()
    tally = tally.sort("count", "value", descending=[True, False])
    rows, rest = dict(tally.head(_MOST_SHARES).iter_rows()), tally["count"][_MOST_SHARES:]
    return Shares(title, cells.name, rows, len(rest), int(rest.sum()), cells.null_count())


def count_repeats(flows: pl.DataFrame, feature_hashes: pl.Series) -> Repeats:
    rows = len(flows)
    return Repeats(rows - flows.hash_rows().n_unique(), rows - feature_hashes.n_unique())


def find_conflicts(feature_hashes: pl.Series, classes: pl.Series) -> Conflicts:
    labelled = pl.DataFrame({"twins": feature_hashes, "class": classes}).drop_nulls()
    groups = (
        labelled.filter(pl.col("twins").is_duplicated())
        .group_by("twins", "class")
        .len()
        .filter(pl.col("twins").is_duplicated())
        .group_by("twins")
        .agg(pl.col("class").sort(), rows=pl.col("len").sum(), majority=pl.col("len").max())
    )
    rows = int(groups["rows"].sum())
    commonest = groups.group_by("class").agg(pl.col("rows").sum())
    commonest = commonest.sort("rows", pl.col("class").list.join(" "), descending=[True, False])
    return Conflicts(
        rows,
        len(groups),
        1 - (rows - int(groups["majority"].sum())) / len(labelled),
        list(commonest.head(_MOST_CONFLICTS).iter_rows()),
    )


def correlate(sample: pl.DataFrame, names: Sequence[str]) -> Correlations:
    """Ranks, since a few huge flows would decide Pearson's. A gap takes the middle rank."""
    ranks: dict[str, NDArray[np.float64]] = {}
    for name in names:
        cells = sample[name].cast(pl.Float64).fill_nan(None)
        if len(ranks) < MOST_CORRELATED and cells.drop_nulls().n_unique() > 1:
            ranks[name] = cells.rank().fill_null(strategy="mean").to_numpy()
    matrix = np.corrcoef(list(ranks.values())) if len(ranks) > 1 else np.eye(len(ranks))
    return Correlations(list(ranks), matrix)

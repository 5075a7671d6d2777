"""The two ways from a study's rows to numbers: as its paper went, and without leaks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.errors import InputError
from flowsift.evaluation.metrics import Confusion
from flowsift.evaluation.split import Rows
from flowsift.features import Column, assign_roles
from flowsift.features.categories import as_categories
from flowsift.features.frames import as_numbers
from flowsift.schema import Role
from flowsift.studies.data import Data

Matrix = NDArray[np.float32]
Classes = NDArray[np.int64]  # positions in a list of names
Scaling = Callable[[NDArray[np.float64]], tuple[float, float]]  # a column's origin and unit

TEST_SHARE = 0.3
HIDDEN_SHARE = 0.1  # of the training rows, standing in for a paper's "unlabelled" test rows
_LARGEST = 1e30  # leaves room for sums in single precision


class Protocol(StrEnum):
    AS_PUBLISHED = "as published"
    LEAK_FREE = "leak-free"


def unscaled(values: NDArray[np.float64]) -> tuple[float, float]:
    return 0.0, 1.0


def standardised(values: NDArray[np.float64]) -> tuple[float, float]:
    return float(values.mean()), float(values.std()) or 1.0


def min_max(values: NDArray[np.float64]) -> tuple[float, float]:
    return float(values.min()), float(np.ptp(values)) or 1.0


def leaking_columns(data: Data) -> dict[str, str]:
    """The columns that papers keep and flowsift leaves out, each with the reason."""
    return {
        column.name: column.reason
        for column in data.columns
        if not column.used and column.role != Role.LABEL and _holds_values(data.flows[column.name])
    }


def columns_for(data: Data, protocol: Protocol) -> tuple[Column, ...]:
    """The columns' roles. As published, everything but the labels is a feature."""
    if protocol is Protocol.LEAK_FREE:
        return data.columns
    return assign_roles(data.flows, dict.fromkeys(leaking_columns(data), "use"))


def _holds_values(cells: pl.Series) -> bool:
    return cells.count() > 0 and not cells.dtype.is_nested() and cells.dtype != pl.Binary


class Prepared:
    """One split of `data` under one protocol.

    Categories are label-encoded, gaps take the median, and columns are scaled. As published, all
    three are fitted on training and test rows together; leak-free, on the training rows alone.
    `classes` has a name for every row of `data`.
    """

    def __init__(
        self,
        data: Data,
        classes: pl.Series,
        split: tuple[Rows, Rows],
        protocol: Protocol,
        scaling: Scaling = unscaled,
    ) -> None:
        self.protocol, (self.train, self.test) = protocol, split
        self.leaky = protocol is Protocol.AS_PUBLISHED
        self.columns = columns_for(data, protocol)
        self.features = [column.name for column in self.columns if column.used]
        self.names: list[str] = classes.unique().sort().to_list()
        self.truth: Classes = classes.rank("dense").cast(pl.Int64).to_numpy() - 1
        self.fitted_on = np.concatenate(split) if self.leaky else self.train
        self._flows = data.flows
        try:
            self._encoders = [
                _ColumnEncoder(data.flows[column.name], column.role, self.fitted_on, scaling)
                for column in self.columns
                if column.used
            ]
        except InputError as error:
            raise InputError(f"{data.place}: {error}") from error

    def matrix(self, rows: Rows) -> Matrix:
        """These rows of the data, as [row, feature]."""
        matrix = np.empty((len(rows), len(self.features)), np.float32)
        for at, encoder in enumerate(self._encoders):
            matrix[:, at] = encoder.encode(rows)
        return matrix

    def unlabelled(self, seed: int) -> tuple[Rows, Rows]:
        """The rows whose labels are known, and those to query or to pseudo-label.

        Papers take the latter from the test set. Leak-free, they are some of the training rows.
        """
        if self.leaky:
            return self.train, self.test
        shuffled = np.random.default_rng(seed).permutation(self.train)
        hidden = round(HIDDEN_SHARE * len(shuffled))
        return np.sort(shuffled[hidden:]), np.sort(shuffled[:hidden])

    @cached_property
    def fresh(self) -> NDArray[np.bool_]:
        """For each test row, whether no training row has the same features."""
        hashes = self._flows.select(self.features).hash_rows().to_numpy()
        return ~np.isin(hashes[self.test], hashes[self.train])

    @cached_property
    def exam(self) -> "Exam":
        return Exam(self.names, self.truth[self.test], self.fresh)

    def confusion(self, predicted: Classes) -> Confusion:
        return self.exam.confusion(predicted)

    def scores(self, predicted: Classes, positive: str | None = None) -> dict[str, float | None]:
        return self.exam.scores(predicted, positive)


@dataclass(frozen=True)
class Exam:
    """Test rows, against which predictions are marked."""

    names: list[str]
    truth: Classes
    fresh: NDArray[np.bool_]  # no training row has the same features

    def confusion(self, predicted: Classes, among: Any = slice(None)) -> Confusion:
        """Predictions for the test rows, or for some `among` them, against the truth."""
        size = len(self.names)
        cells = (self.truth * size + predicted)[among]
        counts = np.bincount(cells, minlength=size * size).reshape(size, size)
        met = np.flatnonzero(counts.sum(0) + counts.sum(1))
        return Confusion(tuple(self.names[at] for at in met), counts[np.ix_(met, met)])

    def marks(
        self, predicted: Classes, among: Any = slice(None), positive: str | None = None
    ) -> dict[str, float | None]:
        """Accuracy and macro scores, or those of the class `positive`."""
        confusion, prefix = self.confusion(predicted, among), "" if positive else "macro_"
        wanted = [score for score in confusion.per_class if positive in (None, score.name)]
        return {"accuracy": confusion.accuracy if confusion.classes else None} | {
            prefix + key: mean([getattr(score, key) for score in wanted])
            for key in ("precision", "recall", "f1")
        }

    def scores(self, predicted: Classes, positive: str | None = None) -> dict[str, float | None]:
        """The marks of all the rows, and again without twins of training rows."""
        fresh = self.marks(predicted, self.fresh, positive)
        return self.marks(predicted, positive=positive) | {
            f"{key}_without_duplicates": figure for key, figure in fresh.items()
        }


def averaged(runs: Sequence[Mapping[str, float | None]]) -> dict[str, float | None]:
    """The mean of each figure over the runs that have it."""
    return {key: mean([figures[key] for figures in runs]) for key in runs[0]}


def mean(figures: Sequence[float | None]) -> float | None:
    """The mean of those figures that exist."""
    known = [figure for figure in figures if figure is not None]
    return sum(known) / len(known) if known else None


def share(flags: NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if len(flags) else None


class _ColumnEncoder:
    def __init__(self, cells: pl.Series, role: Role, fitted_on: Rows, scaling: Scaling) -> None:
        if role == Role.CATEGORY:
            text = as_categories(cells)
            known = text.gather(fitted_on).unique().sort()
            cells = text.replace_strict(known, range(len(known)), default=-1)
        self._values = as_numbers(cells, port=role == Role.PORT)
        seen = self._values[fitted_on].astype(np.float64)
        finite = seen[np.isfinite(seen)].clip(-_LARGEST, _LARGEST)
        finite = finite if len(finite) else np.zeros(1)
        self._fills = float(np.median(finite)), float(finite.max()), float(finite.min())
        self._origin, self._unit = scaling(self._filled(fitted_on))

    def _filled(self, rows: Rows) -> NDArray[np.float64]:
        gap, highest, lowest = self._fills
        values = self._values[rows].astype(np.float64)
        return np.nan_to_num(values, nan=gap, posinf=highest, neginf=lowest).clip(
            -_LARGEST, _LARGEST
        )

    def encode(self, rows: Rows) -> NDArray[np.float64]:
        return ((self._filled(rows) - self._origin) / self._unit).clip(-_LARGEST, _LARGEST)

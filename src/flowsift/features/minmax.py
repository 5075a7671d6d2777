"""Flows as numbers from 0 to 1: the space that the published methods work in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.compiled import kernel, on_all_cores
from flowsift.errors import InputError
from flowsift.features.encoder import MOST_LEVELS, Encoder
from flowsift.features.frames import as_numbers, find_column
from flowsift.features.profile import Profile

CHUNK_ROWS = 32_768


@dataclass(frozen=True)
class MinMax:
    """Numbers and ports scaled by their range, then a 0/1 column for each common category.

    A missing number becomes 0. Infinities, and values outside the range, go to the nearer end.
    One huge value squeezes the rest of its column towards 0, as it does in the papers.
    """

    numeric: tuple[str, ...]
    ports: tuple[str, ...]
    bounds: NDArray[np.float64]  # [numeric column, (lowest, highest)], finite
    categories: Encoder

    @classmethod
    def of(cls, profile: Profile) -> Self:
        bounds = np.zeros_like(profile.bounds)
        for at, sample in enumerate(profile.values):
            # Where an end is infinite, the sample of distinct values supplies a finite one.
            known = np.concatenate([sample, profile.bounds[at]])
            if len(known := known[np.isfinite(known)]):
                bounds[at] = known.min(), known.max()
        levels = {
            name: list(counts)[:MOST_LEVELS]
            for name, counts in profile.counts.items()
            if name not in profile.ports
        }
        categories = Encoder((), (), np.empty((0, 256)), levels)
        return cls(profile.numeric, profile.ports, bounds, categories)

    @property
    def width(self) -> int:
        return len(self.numeric) + self.categories.width

    def transform(
        self, flows: pl.DataFrame, out: NDArray[np.float32] | None = None
    ) -> NDArray[np.float32]:
        """`flows` as [row, column], written to `out` if that is given."""
        points = np.empty((len(flows), self.width), np.float32) if out is None else out
        columns = [_column(flows, name) for name in self.numeric]
        flags = self.categories.encode(flows)

        def fill(start: int) -> None:
            rows = points[start : start + CHUNK_ROWS]
            # The padding keeps one row's values from all falling in the same cache set.
            scaled = np.empty((self.width, len(rows) + 16), np.float32)
            for at, (name, cells) in enumerate(zip(self.numeric, columns, strict=True)):
                values = as_numbers(cells.slice(start, len(rows)), port=name in self.ports)
                _scale(values, self.bounds[at, 0], self.bounds[at, 1], scaled[at])
            scaled[len(columns) :, : len(rows)] = flags[:, start : start + len(rows)] > 0
            _transpose(scaled, rows)

        on_all_cores(fill, range(0, len(flows), CHUNK_ROWS))
        return points


def _column(flows: pl.DataFrame, name: str) -> pl.Series:
    if (found := find_column(flows.columns, name)) is None:
        raise InputError(f"The flows lack the column {name!r}. Give flows of the same kind.")
    return flows[found]


@kernel
def _scale(
    values: NDArray[np.float64 | np.int64], lowest: float, highest: float, out: NDArray[np.float32]
) -> None:
    span = highest / 2 - lowest / 2  # halved, since the whole may overflow
    for row in range(len(values)):
        share = (values[row] / 2 - lowest / 2) / span
        out[row] = min(share, 1.0) if share > 0 else 0.0


@kernel
def _transpose(columns: NDArray[np.float32], rows: NDArray[np.float32]) -> None:
    for row in range(len(rows)):
        for column in range(len(columns)):
            rows[row, column] = columns[column, row]

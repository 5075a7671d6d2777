"""What the encoder needs to know of a pool's columns, gathered batch by batch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.compiled import kernel, on_all_cores
from flowsift.features.categories import as_categories
from flowsift.features.frames import as_numbers
from flowsift.features.roles import Column
from flowsift.schema import Role
from flowsift.storage import Section

SLOT_BITS = 12
MOST_COUNTED = 1000  # categories per column; far more than the encoder keeps
_EMPTY = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Profile:
    """A sample of each numeric column's distinct values, and each category's count.

    A value is kept if it has the lowest hash in its slot, so a flood of one value takes one
    slot, and the sample is the same however the rows were ordered or cut into batches.
    """

    numeric: tuple[str, ...]
    ports: tuple[str, ...]  # these are both numeric and counted
    hashes: NDArray[np.uint64]  # [column, slot]
    values: NDArray[np.float64]  # [column, slot]; NaN in an empty slot
    bounds: NDArray[np.float64]  # [column, (lowest, highest)], infinities included
    counts: dict[str, Counter[str]]

    @classmethod
    def of(cls, batch: pl.DataFrame, columns: Sequence[Column]) -> Self:
        used = [column for column in columns if column.used]
        numeric = tuple(column.name for column in used if column.role != Role.CATEGORY)
        ports = tuple(column.name for column in used if column.role == Role.PORT)
        shape = (len(numeric), 1 << SLOT_BITS)
        hashes, values = np.full(shape, _EMPTY), np.full(shape, np.nan)

        def sample(at: int) -> tuple[float, float]:
            cells = as_numbers(batch[numeric[at]], port=numeric[at] in ports)
            return _sample_distinct(cells, hashes[at], values[at])

        bounds = np.array(on_all_cores(sample, range(len(numeric)))).reshape(-1, 2)
        counts = {
            column.name: _count(batch[column.name], port=column.role == Role.PORT)
            for column in used
            if column.role != Role.NUMBER
        }
        return cls(numeric, ports, hashes, values, bounds, counts)

    def merged(self, other: Self) -> Self:
        lowest = np.minimum(self.bounds[:, 0], other.bounds[:, 0])
        highest = np.maximum(self.bounds[:, 1], other.bounds[:, 1])
        return type(self)(
            self.numeric,
            self.ports,
            np.minimum(self.hashes, other.hashes),
            np.where(self.hashes <= other.hashes, self.values, other.values),
            np.column_stack([lowest, highest]),
            {name: _commonest(seen + other.counts[name]) for name, seen in self.counts.items()},
        )

    def to_section(self) -> Section:
        return Section(
            {"numeric": self.numeric, "ports": self.ports, "counts": self.counts},
            {"hashes": self.hashes, "values": self.values, "bounds": self.bounds},
        )

    @classmethod
    def from_section(cls, section: Section) -> Self:
        settings = section.settings
        counts = {name: Counter(seen) for name, seen in settings["counts"].items()}
        hashes, values, bounds = (section.arrays[name] for name in ("hashes", "values", "bounds"))
        return cls(
            tuple(settings["numeric"]), tuple(settings["ports"]), hashes, values, bounds, counts
        )


def _count(cells: pl.Series, *, port: bool) -> Counter[str]:
    if port:
        cells = pl.Series(as_numbers(cells, port=True))
    tally = cells.rename("value").value_counts(name="rows")
    tally = tally.with_columns(as_categories(tally["value"])).group_by("value").sum()
    tally = tally.sort("rows", "value", descending=[True, False]).head(MOST_COUNTED)
    return Counter(dict(tally.iter_rows()))


def _commonest(counts: Counter[str]) -> Counter[str]:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return Counter(dict(ranked[:MOST_COUNTED]))


@kernel
def _sample_distinct(
    cells: NDArray[np.float64 | np.int64], hashes: NDArray[np.uint64], values: NDArray[np.float64]
) -> tuple[float, float]:
    lowest, highest = np.inf, -np.inf
    for row in range(len(cells)):
        value = np.float64(cells[row] + 0.0)
        mixed = value.view(np.uint64)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        slot = mixed >> np.uint64(64 - SLOT_BITS)
        if mixed < hashes[slot] and np.isfinite(value):
            hashes[slot], values[slot] = mixed, value
        if value < lowest:
            lowest = value
        if value > highest:
            highest = value
    return lowest, highest

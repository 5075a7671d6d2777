"""Whether each column holds numbers, times or text.

A column's first `EVIDENCE` values decide, in whichever batches and files they come, so the
answer does not depend on how the input is cut.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import polars as pl

from flowsift.readers.batch import Batch, Request
from flowsift.readers.spelling import AMBIGUOUS, UNIT, as_numbers, as_times, is_missing
from flowsift.schema import name_key

EVIDENCE = 1000
_FEW = 30
# These are refused as numbers, since as text they would pass for categories.
_WITH_UNIT = rf"^[-+]?\d[\d.,]*\s{UNIT}$"
_WIDENING = (pl.Int64(), pl.Float64(), pl.String())

# Such columns mix codes with words, as 0 for benign beside the names of attacks.
_LABEL_LIKE = re.compile(
    r"label|(^|[^a-z])(answer|attack|cat|(sub)?category|class|comments?|family|flags|name|notes?"
    r"|proto|protocol|service|state|tag|target|type|verdict|y)$"
)


@dataclass
class _Evidence:
    rows: int = 0
    values: int = 0
    numbers: int = 0
    times: int = 0

    def add(self, cells: pl.Series, decimal: str | None) -> None:
        self.rows += len(cells)
        values = cells.drop_nulls()
        wanted = EVIDENCE - self.values
        if is_missing(values.head(wanted)).any():
            values = values.filter(~is_missing(values))
        values = values.head(wanted)
        strays = values.filter(as_numbers(values, decimal)[1])
        self.values += len(values)
        self.numbers += len(values) - len(strays)
        if len(strays):
            self.numbers += int(strays.str.contains(f"{AMBIGUOUS}|{_WITH_UNIT}").sum())
            self.times += int((~as_times(strays)[1]).sum())

    def add_labels(self, cells: pl.Series, decimal: str | None) -> None:
        """For a label-like column every value counts, and so does the word None."""
        if self.numbers == self.values:
            distinct = cells.unique()
            numbers, bad = as_numbers(distinct, decimal)
            self.numbers += numbers.count()
            self.values = self.numbers + (bad | (distinct.str.to_lowercase() == "none")).any()

    def plainly(self, fitting: int) -> bool:
        strays = self.values - fitting
        sparse = self.values < min(_FEW, self.rows / 2)
        return fitting > strays and strays <= (0 if sparse else max(2, self.values // 10))


class Kinds:
    """Learns from batches with `observe`, and gives them their types with `convert`."""

    def __init__(self) -> None:
        self._evidence: defaultdict[str, _Evidence] = defaultdict(_Evidence)
        self.numeric: dict[str, pl.DataType] = {}
        """For each column that is numbers for good, the type in which a reader can parse it."""

    def observe(self, batch: Batch) -> None:
        for cells in batch.frame.drop(batch.settled):
            key = name_key(cells.name)
            seen = self._evidence[key]
            if cells.dtype != pl.String or batch.declared:
                if cells.dtype.is_numeric() and not seen.values:
                    seen.values = seen.numbers = EVIDENCE
            elif _LABEL_LIKE.search(key):
                seen.add_labels(cells, batch.decimal)
            else:
                if seen.values < EVIDENCE:
                    seen.add(cells, batch.decimal)
                if seen.values >= EVIDENCE and self._kind(key) == "number":
                    self._offer(key, cells)

    def _offer(self, key: str, cells: pl.Series) -> None:
        # A type that fails costs a second parse of a whole block, so types only ever widen.
        for dtype in _WIDENING[_WIDENING.index(self.numeric.get(key, pl.Int64())) :]:
            if cells.cast(dtype, strict=False).null_count() == cells.null_count():
                self.numeric[key] = dtype
                return

    def _kind(self, key: str) -> Literal["number", "time", "text"]:
        seen = self._evidence[key]
        if _LABEL_LIKE.search(key):
            return "number" if 0 < seen.numbers == seen.values else "text"
        if seen.plainly(seen.numbers):
            return "number"
        return "time" if seen.plainly(seen.times) else "text"

    def convert(self, batch: Batch, request: Request) -> pl.DataFrame:
        columns = []
        faults: list[pl.Series] = []
        for cells in batch.frame:
            kind = self._kind(name_key(cells.name))
            if cells.dtype != pl.String or cells.name in batch.settled or kind == "text":
                columns.append(cells)
                continue
            values, bad = as_numbers(cells, batch.decimal) if kind == "number" else as_times(cells)
            columns.append(values.alias(cells.name))
            if bad.any():
                refuse_cells(batch, request, cells, first_faults(bad, faults), kind)
                faults.append(bad)
        frame = pl.DataFrame(columns)
        return frame.filter(~pl.any_horizontal(faults)) if faults else frame


def first_faults(bad: pl.Series, earlier: list[pl.Series]) -> pl.Series:
    """The `bad` rows that have no earlier fault, so that each is reported once."""
    return reduce(lambda new, known: new & ~known, earlier, bad)


def refuse_cells(
    batch: Batch, request: Request, cells: pl.Series, bad: pl.Series, kind: str
) -> None:
    """Refuse the `bad` ones among `cells`, which should have been of this `kind`."""
    unclear = bad & cells.cast(pl.String).str.contains(AMBIGUOUS).fill_null(False)
    fix = "Write it year first, as 2024-03-01 10:00:00," if kind == "time" else "Fix the cell"
    fault = f"not a {kind}. {fix} or leave it empty, or delete the {batch.unit}"
    batch.refuse(request, cells, bad & ~unclear, fault)
    fault = "where the comma may mark decimals or thousands. Export plain numbers"
    batch.refuse(request, cells, unclear, fault)

"""Segments read as one table. A flow's id is its position, and never changes."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from flowsift.pool.segments import (
    FrameSegment,
    Rows,
    Segment,
    SievedSegment,
    common_schema,
    conformed,
)

FLOW_ID = "flow_id"
BATCH_ROWS = 262_144
BATCH_CELLS = 64 * BATCH_ROWS  # a wider table is read from disk in shorter batches
HELD_CELLS = 40_000_000
REMEMBERED = 4096  # rows
# Runs of neighbouring rows, since only neighbours reveal a row counter.
SAMPLE_RUNS, RUN_ROWS = 64, 2048


class Table:
    """Every frame that comes out has one schema, however the segments differ."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = tuple(segments)
        self._starts = np.cumsum([0, *(len(segment) for segment in segments)])
        self._recent: tuple[Rows, pl.DataFrame] = np.empty(0, np.int64), pl.DataFrame()

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def schema(self) -> pl.Schema:
        common = common_schema(segment.schema for segment in self.segments)
        return pl.Schema(
            {n: pl.String() if kind == pl.Null else kind for n, kind in common.items()}
        )

    @cached_property
    def typed(self) -> set[str]:
        """The columns whose type is known. Any other is blank, and is given out as text."""
        schemas = (segment.schema for segment in self.segments)
        return {name for schema in schemas for name, kind in schema.items() if kind != pl.Null}

    @property
    def in_memory(self) -> bool:
        return all(isinstance(segment, FrameSegment) for segment in self.segments)

    @property
    def rows_held(self) -> int:
        """How many rows of this width may be held in memory at once."""
        return max(1, HELD_CELLS // len(self.schema))

    def scan(self) -> pl.LazyFrame:
        """All flows, after a first column `flow_id`. One of that name becomes `input_flow_id`."""
        parts = []
        for start, segment in zip(self._starts.tolist(), self.segments, strict=False):
            flows = segment.scan()
            if segment.schema != self.schema:
                blank = pl.LazyFrame(schema=self.schema)
                flows = pl.concat([blank, flows], how="diagonal_relaxed")
            # Numbered part by part, since Polars counts rows in 32 bits.
            flows = flows.rename({FLOW_ID: f"input_{FLOW_ID}"}, strict=False).with_row_index(
                FLOW_ID
            )
            parts.append(flows.with_columns(pl.col(FLOW_ID).cast(pl.Int64) + start))
        return pl.concat(parts)

    def slice(self, start: int, length: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Up to `length` neighbouring flows, with all their columns or only these."""
        schema = self._schema_of(columns)
        stop, parts = min(start + length, len(self)), []
        while start < stop:
            home = int(np.searchsorted(self._starts, start, side="right")) - 1
            segment, end = self.segments[home], min(stop, int(self._starts[home + 1]))
            row = start - int(self._starts[home])
            flows = segment.slice(row, end - start, _stored(schema, segment))
            parts.append(conformed(flows, schema))
            start = end
        return pl.concat(parts) if parts else pl.DataFrame(schema=schema)

    def _schema_of(self, columns: Sequence[str] | None) -> pl.Schema:
        return self.schema if columns is None else pl.Schema({c: self.schema[c] for c in columns})

    def stretches(self, first: int = 0) -> list[range]:
        """The ids from `first` on, in batches that do not depend on where segments end."""
        rows = BATCH_ROWS
        if not self.in_memory:
            rows = min(rows, BATCH_CELLS // len(self.schema))
        return [range(at, min(at + rows, len(self))) for at in range(first, len(self), rows)]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        for ids in self.stretches():
            yield self.slice(ids.start, len(ids), columns)

    def take(self, ids: ArrayLike, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """These flows, with all their columns or only these, in the order given."""
        wanted, order = np.unique(np.asarray(ids, np.int64), return_inverse=True)
        if columns or self.in_memory or not 0 < len(wanted) <= REMEMBERED:
            return self._read(wanted, columns)[order]
        # Each round asks again for every labelled flow, and each costs the reading of a row group.
        held, flows = self._recent
        if len(lacking := np.setdiff1d(wanted, held)):
            if len(held) + len(lacking) > 2 * REMEMBERED:
                still = np.isin(held, wanted)
                held, flows = held[still], flows.filter(still)
            fresh = self._read(lacking)
            flows = pl.concat([flows, fresh], rechunk=True) if len(held) else fresh
            held = np.concatenate([held, lacking])
            self._recent = held, flows  # in one step, for other threads
        places = np.argsort(held)
        return flows[places[np.searchsorted(held, wanted, sorter=places)][order]]

    def _read(self, ids: Rows, columns: Sequence[str] | None = None) -> pl.DataFrame:
        schema, cuts = self._schema_of(columns), np.searchsorted(ids, self._starts)
        if cuts[0] or cuts[-1] < len(ids):
            raise IndexError(f"The ids of these flows run from 0 to {len(self) - 1}.")

        def read(home: int) -> pl.DataFrame:
            rows = ids[cuts[home] : cuts[home + 1]] - self._starts[home]
            segment = self.segments[home]
            return conformed(segment.take(rows, _stored(schema, segment)), schema)

        parts = [read(home) for home in np.flatnonzero(np.diff(cuts)).tolist()]
        return pl.concat(parts) if parts else pl.DataFrame(schema=schema)

    def where(self, kept: NDArray[np.bool_]) -> "Table":
        """The flows that are `kept`, numbered afresh. None is copied from disk."""
        masks = np.split(kept, self._starts[1:-1])
        return Table(
            [
                FrameSegment(segment.take(np.flatnonzero(mask), segment.schema.names()))
                if isinstance(segment, FrameSegment)
                else SievedSegment(segment, mask)
                for segment, mask in zip(self.segments, masks, strict=True)
                if mask.any()
            ]
        )

    def sample(self) -> pl.DataFrame:
        """Rows from end to end to judge columns by, with values of every column that has any."""
        run = max(1, min(RUN_ROWS, BATCH_CELLS // (SAMPLE_RUNS * len(self.schema))))
        if self.in_memory or len(self) <= SAMPLE_RUNS * run:
            return self.slice(0, len(self))
        starts = np.linspace(0, len(self), SAMPLE_RUNS, endpoint=False, dtype=np.int64)
        sample = pl.concat([self.slice(start, run) for start in starts.tolist()])
        # A column that only a rare class fills in is the last one to lose.
        unseen = {cells.name for cells in sample if not cells.count()} & self.typed
        for at, name in enumerate(self.schema, 1):
            if name in unseen and not sample[name].count():
                filled = self.scan().filter(pl.nth(at).is_not_null()).select(FLOW_ID).head(run)
                ids = filled.collect(engine="streaming").to_series()
                sample = pl.concat([sample, self.take(ids)])
        return sample


def _stored(schema: pl.Schema, segment: Segment) -> list[str]:
    """The wanted columns that `segment` has; or any, for the number of rows to come with it."""
    present = segment.schema
    return [name for name in schema if name in present] or present.names()[:1]

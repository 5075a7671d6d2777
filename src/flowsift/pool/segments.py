"""The pieces that a pool is made of: in memory, or on disk."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.errors import InputError

Rows = NDArray[np.int64]

_ROW = "\0row"  # no reader lets a column have this name


class Segment(Protocol):
    """Rows numbered from 0. A column of type Null has no value here, and so no type yet."""

    def __len__(self) -> int: ...

    @property
    def schema(self) -> pl.Schema: ...

    def scan(self) -> pl.LazyFrame: ...

    def take(self, rows: Rows, columns: Sequence[str]) -> pl.DataFrame:
        """`rows` are distinct and rising."""

    def slice(self, start: int, length: int, columns: Sequence[str]) -> pl.DataFrame: ...


class FrameSegment:
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __len__(self) -> int:
        return len(self._frame)

    @property
    def schema(self) -> pl.Schema:
        return self._frame.schema

    def scan(self) -> pl.LazyFrame:
        return self._frame.lazy()

    def take(self, rows: Rows, columns: Sequence[str]) -> pl.DataFrame:
        return self.slice(0, len(self), columns)[rows]

    def slice(self, start: int, length: int, columns: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame([self._frame[name] for name in columns]).slice(start, length)


class ParquetSegment:
    """Given its number of `rows`, it leaves the file unopened until flows are wanted."""

    def __init__(self, path: Path, rows: int | None = None) -> None:
        self.path = path
        with self._reading():
            self._rows: int = (
                self.scan().select(pl.len()).collect().item() if rows is None else rows
            )

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def schema(self) -> pl.Schema:
        with self._reading():
            return self.scan().collect_schema()

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)

    def take(self, rows: Rows, columns: Sequence[str]) -> pl.DataFrame:
        # A filter on the row's number lets Polars pass over whole row groups.
        wanted = pl.col(_ROW).is_in(pl.Series(rows, dtype=pl.get_index_type()).implode())
        with self._reading():
            found = self.scan().with_row_index(_ROW).filter(wanted).select(columns)
            # Text is copied, or a few rows would keep that of their whole row groups in memory.
            return found.with_columns(pl.col(pl.String) + "").collect()

    def slice(self, start: int, length: int, columns: Sequence[str]) -> pl.DataFrame:
        with self._reading():
            return self.scan().select(columns).slice(start, length).collect()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(
                f"{self.path}, a part of the pool, is missing or damaged. Restore it from a copy."
            ) from error


class SievedSegment:
    """Some of another segment's rows, at the cost of one bit for each."""

    def __init__(self, whole: Segment, kept: NDArray[np.bool_]) -> None:
        self._whole, self._bits, self._count = whole, np.packbits(kept), int(kept.sum())

    def __len__(self) -> int:
        return self._count

    @property
    def schema(self) -> pl.Schema:
        return self._whole.schema

    def scan(self) -> pl.LazyFrame:
        return self._whole.scan().select(pl.all().gather(self._rows()))

    def take(self, rows: Rows, columns: Sequence[str]) -> pl.DataFrame:
        return self._whole.take(self._rows()[rows], columns)

    def slice(self, start: int, length: int, columns: Sequence[str]) -> pl.DataFrame:
        rows = self._rows()[start : start + length]
        first, last = int(rows[0]), int(rows[-1])
        return self._whole.slice(first, last - first + 1, columns)[rows - first]

    def _rows(self) -> Rows:
        return np.flatnonzero(np.unpackbits(self._bits))


def common_schema(schemas: Iterable[pl.Schema]) -> pl.Schema:
    """Every column of any of these, in the narrowest type that holds it in all of them."""
    distinct = {repr(schema): schema for schema in schemas}
    if len(distinct) == 1:
        return distinct.popitem()[1]
    return joined([pl.DataFrame(schema=schema) for schema in distinct.values()]).schema


def joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The rows of frames whose columns may differ in order, number and type."""
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except (pl.exceptions.SchemaError, pl.exceptions.InvalidOperationError) as error:
        raise InputError(
            f"The flows give one column types that do not mix ({str(error).splitlines()[0]}). "
            "Give only files of one layout."
        ) from error


def conformed(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """`frame` with the columns and types of `schema`. Columns that it lacks are null."""
    if frame.schema == schema:
        return frame
    blank = pl.Series([None]).new_from_index(0, len(frame))
    cells = {column.name: column for column in frame}
    return pl.DataFrame({name: cells.get(name, blank).cast(kind) for name, kind in schema.items()})

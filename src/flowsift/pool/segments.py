"""The pieces that a pool is made of: in memory, or on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.errors import InputError

BATCH_ROWS = 262_144


class Segment(Protocol):
    def __len__(self) -> int: ...

    def take(self, rows: NDArray[np.int64]) -> pl.DataFrame: ...

    def batches(self) -> Iterator[pl.DataFrame]: ...


class FrameSegment:
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __len__(self) -> int:
        return len(self._frame)

    def take(self, rows: NDArray[np.int64]) -> pl.DataFrame:
        return self._frame[rows]

    def batches(self) -> Iterator[pl.DataFrame]:
        return self._frame.iter_slices(BATCH_ROWS)


class ParquetSegment:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._scan() as flows:
            self._rows: int = flows.select(pl.len()).collect().item()

    def __len__(self) -> int:
        return self._rows

    def take(self, rows: NDArray[np.int64]) -> pl.DataFrame:
        first, last = (int(rows.min()), int(rows.max())) if len(rows) else (0, -1)
        with self._scan() as flows:
            return flows.slice(first, last - first + 1).collect()[rows - first]

    def batches(self) -> Iterator[pl.DataFrame]:
        for start in range(0, self._rows, BATCH_ROWS):
            with self._scan() as flows:
                batch = flows.slice(start, BATCH_ROWS).collect()
            yield batch

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        try:
            yield pl.scan_parquet(self._path, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(
                f"{self._path}, a part of the pool, is missing or damaged. Restore it from a copy."
            ) from error

"""Parquet files, which declare their own types."""

import re
from collections.abc import Iterator

import polars as pl

from flowsift.readers.batch import Batch, Request, line_numbers, trimmed
from flowsift.readers.header import check_width
from flowsift.readers.nested import flat_frame
from flowsift.readers.streams import Source, damaged

_CELLS_PER_BATCH = 4_000_000


def recognises(source: Source) -> bool:
    return bool(re.match(rb"PAR1(?![\w,;\t|])", source.head))  # not a CSV column called PAR1


def batches(source: Source, request: Request) -> Iterator[Batch]:
    with source.on_disk() as path:
        try:
            table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            width = len(table.collect_schema())
            check_width(source.name, width)
            height = table.select(pl.len()).collect().item()
            step = _CELLS_PER_BATCH // max(width, 1)
            # Slices, because collect_batches reads far ahead of a slow caller.
            for start in range(0, height, step):
                frame = flat_frame(source.name, table.slice(start, step).collect())
                frame = pl.DataFrame([_widened(cells) for cells in frame])
                frame = trimmed(frame.cast(pl.String) if request.text else frame)
                rows = line_numbers(start + 1, frame.height)
                yield Batch(source.name, frame, rows, "row", declared=True)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise damaged(source.name, error) from error


def _widened(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_integer():
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == cells.null_count():
            return whole
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64)
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return cells.cast(pl.String)
    return cells

"""Batches of flows on their way to disk, as Parquet files of one size."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from flowsift.pool import table
from flowsift.pool.segments import FrameSegment, ParquetSegment, joined
from flowsift.progress import stage
from flowsift.storage import replacing

ROW_GROUP = 8192  # what one flow costs to fetch; smaller groups make whole passes slower


@contextmanager
def spooled(batches: Iterable[pl.DataFrame]) -> Iterator[table.Table]:
    """The batches as a table: in memory while they are few, and otherwise in a temporary folder."""
    held, cells = [], 0
    with TemporaryDirectory(prefix="flowsift-") as folder:
        stored: list[ParquetSegment] = []
        with stage("Reading the flows") as advance:
            for part in in_parts(batches):
                held.append(part)
                cells += part.height * part.width
                while cells > table.HELD_CELLS and held:
                    stored.append(write_part(held.pop(0), Path(folder, f"{len(stored)}.parquet")))
                advance(len(part))
        yield table.Table(stored or [FrameSegment(joined(held))])


def in_parts(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same rows, cut or gathered to the length of a pool's batches."""
    held: list[pl.DataFrame] = []
    rows = 0
    for batch in batches:
        if batch.is_empty():
            continue
        held.append(untyped_blanks(batch))
        rows += len(batch)
        size = min(table.BATCH_ROWS, table.BATCH_CELLS // batch.width)
        while rows >= size:
            flows = joined(held)
            yield flows.head(size)
            rows -= size
            held = [flows.slice(size)] if rows else []
    if rows:
        yield joined(held)


def untyped_blanks(batch: pl.DataFrame) -> pl.DataFrame:
    """Readers call a column text until it has had a value, and text would win over any type."""
    blank = [c.name for c in batch if c.dtype == pl.String and c.null_count() == len(c)]
    nothing = pl.Series([None]).new_from_index(0, len(batch))
    return batch.with_columns(nothing.alias(name) for name in blank) if blank else batch


def write_part(flows: pl.DataFrame, path: Path) -> ParquetSegment:
    with replacing(path) as scratch:
        flows.write_parquet(
            scratch, compression="zstd", compression_level=1, row_group_size=ROW_GROUP
        )
    return ParquetSegment(path, len(flows))

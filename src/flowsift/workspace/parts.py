"""Writing a workspace's flows."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import polars as pl

from flowsift.pool import ParquetSegment
from flowsift.pool.parts import in_parts, write_part
from flowsift.progress import stage
from flowsift.workspace.manifest import Part, part_path


def store_parts(
    batches: Iterable[pl.DataFrame], folder: Path, *, first: int
) -> list[ParquetSegment]:
    """Write `batches` as the parts numbered from `first`."""
    writes: list[Future[ParquetSegment]] = []
    # One part is written while the next is read, since neither keeps every core busy.
    with ThreadPoolExecutor(1) as writer, stage("Copying the flows") as advance:
        for number, flows in enumerate(in_parts(batches), first):
            if writes:
                writes[-1].result()
            writes.append(writer.submit(write_part, flows, part_path(folder, number)))
            advance(len(flows))
    return [write.result() for write in writes]


def parts_of(segments: Sequence[ParquetSegment]) -> tuple[Part, ...]:
    return tuple(Part(len(segment), segment.path.stat().st_size) for segment in segments)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":  # elsewhere a folder cannot be opened
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

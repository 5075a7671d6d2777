"""Starting a workspace, here or on a Dask cluster."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import polars as pl

from flowsift.jobs.cluster import Cluster
from flowsift.jobs.distribute import stream_flows
from flowsift.pool import ParquetSegment
from flowsift.pool.parts import in_parts, write_part
from flowsift.progress import stage
from flowsift.workspace import Settings, Workspace, create_workspace
from flowsift.workspace.manifest import part_path

if TYPE_CHECKING:
    from distributed import Client


def start_workspace(
    folder: str | Path,
    sources: Sequence[str | Path],
    settings: Settings | None = None,
    roles: Mapping[str, str] | None = None,
    *,
    client: "Client | None" = None,
) -> Workspace:
    """`create_workspace`. With a `client`, its workers read, store and summarise the flows."""
    folder, settings = Path(folder), settings or Settings()
    if client is None:
        return create_workspace(folder, sources, settings, roles)
    cluster = Cluster(client)
    return create_workspace(
        folder, sources, settings, roles, copy=partial(_copy, cluster), mapper=cluster.map
    )


def _copy(cluster: Cluster, files: Sequence[str], draft: Path) -> list[ParquetSegment]:
    segments: list[ParquetSegment] = []
    # Apart from the pool, since a worker that dies leaves files behind.
    with TemporaryDirectory(dir=draft.parent, ignore_cleanup_errors=True) as scratch:
        cluster.require_folder(scratch, shown=draft.parents[1])
        with stage("Copying the flows") as advance:
            for part in stream_flows(partial(_stored, Path(scratch)), files, cluster):
                path = part.path.rename(part_path(draft, len(segments)))
                segments.append(ParquetSegment(path, len(part)))
                advance(len(part))
    return segments


def _stored(folder: Path, batches: Iterator[pl.DataFrame]) -> Iterator[ParquetSegment]:
    for flows in in_parts(batches):
        yield write_part(flows, folder / f"{secrets.token_hex(8)}.parquet")

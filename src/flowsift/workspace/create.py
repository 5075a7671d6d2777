"""Starting a workspace, which appears whole or not at all."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from flowsift.errors import InputError
from flowsift.features import assign_roles
from flowsift.features.intake import read_batches
from flowsift.learning import Learner
from flowsift.pool import ParquetSegment, Pool, Segment
from flowsift.progress import stage
from flowsift.readers.paths import STDIN, expand
from flowsift.storage import replacing
from flowsift.workspace.manifest import (
    LABELS,
    MANIFEST,
    POOL,
    SUMMARY,
    Manifest,
    Part,
    Settings,
    is_workspace,
    part_path,
)
from flowsift.workspace.store import SqliteStore
from flowsift.workspace.workspace import Workspace

SCRATCH_PREFIX = ".flowsift-init-"
# Roles are judged on runs of neighbouring rows, since only neighbours reveal a row counter.
SAMPLE_RUNS, RUN_ROWS = 64, 2048


def create_workspace(
    folder: Path,
    sources: Sequence[str | Path],
    settings: Settings,
    roles: Mapping[str, str] | None = None,
) -> Workspace:
    """Copy the flows of `sources` into a new or empty `folder`, one batch at a time."""
    _refuse_if_taken(folder)
    files = expand(sources)
    with _appearing(folder) as draft:
        paths = _copy_flows(files, draft)
        segments = [ParquetSegment(path) for path in paths]
        pool = Pool(segments, assign_roles(_sample(segments), roles), seed=settings.seed)
        # Settings that a learner would refuse must not make it into a workspace.
        Learner(pool, settings.strategy, settings.benign, settings.budget, settings.seed)
        pool.summary.save(draft / SUMMARY)
        fingerprint = _fingerprint(paths)
        SqliteStore.create(draft / LABELS, fingerprint)
        Manifest(
            fingerprint,
            settings,
            tuple(str(Path(file).absolute()) for file in files if file != STDIN),
            tuple(
                Part(len(segment), path.stat().st_size)
                for segment, path in zip(segments, paths, strict=True)
            ),
            pool.columns,
        ).save(draft)
    return Workspace(folder)


def _refuse_if_taken(folder: Path) -> None:
    if is_workspace(folder):
        raise InputError(
            f"{folder} is a workspace already, and may hold labels. Go on with `flowsift ask`, "
            "or name a new folder."
        )
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name the new workspace first, then the flows.")
    if folder.exists() and any(not f.name.startswith(SCRATCH_PREFIX) for f in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the workspace.")


@contextmanager
def _appearing(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose content becomes that of `folder` once the block succeeds."""
    existed = folder.exists()
    home = folder if existed else folder.parent
    home.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=home) as scratch:
        draft = Path(scratch, "workspace")
        (draft / POOL).mkdir(parents=True)
        yield draft
        _sync(draft / POOL)
        _sync(draft)
        _refuse_if_taken(folder)
        # A rename never replaces a folder that holds something, so of two rivals one fails.
        if existed:  # it may be a mount point or a shell's working folder, so it has to stay
            for name in (POOL, SUMMARY, MANIFEST, LABELS):
                (draft / name).rename(folder / name)
        else:
            draft.rename(folder)
        _sync(home)


def _sync(folder: Path) -> None:
    if os.name == "posix":  # elsewhere a folder cannot be opened
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _copy_flows(files: Sequence[str], draft: Path) -> list[Path]:
    paths: list[Path] = []
    with stage("Copying the flows") as advance:
        for batch in read_batches(files):
            paths.append(part_path(draft, len(paths)))
            with replacing(paths[-1]) as scratch:
                batch.write_parquet(scratch)
            advance(len(batch))
    return paths


def _sample(segments: Sequence[Segment]) -> pl.DataFrame:
    flows = Pool(segments, ())
    starts = np.linspace(0, len(flows), SAMPLE_RUNS, endpoint=False, dtype=np.int64)
    ids = np.unique(starts[:, None] + np.arange(RUN_ROWS))
    return flows.take(ids[ids < len(flows)])


def _fingerprint(paths: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as part:
            digest.update(hashlib.file_digest(part, "sha256").digest())
    # The letters keep a spreadsheet from taking it for a number.
    return f"pool-{digest.hexdigest()[:10]}"

"""Starting a workspace, which appears whole or not at all."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from flowsift.errors import InputError
from flowsift.features import assign_roles
from flowsift.features.intake import read_batches
from flowsift.learning import Learner
from flowsift.pool import ParquetSegment, Pool, Table
from flowsift.pool.survey import Mapper, Survey
from flowsift.readers.paths import expand
from flowsift.workspace.inputs import identified
from flowsift.workspace.manifest import (
    LABELS,
    MANIFEST,
    POOL,
    Manifest,
    Settings,
    is_workspace,
    summary_path,
)
from flowsift.workspace.parts import parts_of, store_parts, sync_folder
from flowsift.workspace.store import SqliteStore
from flowsift.workspace.workspace import Workspace

SCRATCH_PREFIX = ".flowsift-init-"


def _copy(files: Sequence[str], draft: Path) -> list[ParquetSegment]:
    return store_parts(read_batches(files), draft, first=0)


def create_workspace(
    folder: Path,
    sources: Sequence[str | Path],
    settings: Settings,
    roles: Mapping[str, str] | None = None,
    *,
    copy: Callable[[Sequence[str], Path], list[ParquetSegment]] = _copy,
    mapper: Mapper = map,
) -> Workspace:
    """Copy the flows of `sources` into a new or empty `folder`, one batch at a time.

    `copy` and `mapper` are where a cluster takes over the work.
    """
    _refuse_if_taken(folder)
    files = expand(sources)
    inputs = tuple(identified(files).values())
    with _appearing(folder) as draft:
        segments = copy(files, draft)
        table = Table(segments)
        sample = table.sample()
        columns = assign_roles(sample, roles)
        # Settings that a learner would refuse must not make it into a workspace.
        pool = Pool(segments, columns, seed=settings.seed)
        Learner(pool, settings.strategy, settings.benign, settings.budget, settings.seed)
        summary = Survey(table, columns, settings.seed).summary(mapper=mapper)
        summary.save(summary_path(draft, len(segments)))
        fingerprint = _fingerprint(sample, len(table))
        SqliteStore.create(draft / LABELS, fingerprint)
        Manifest(fingerprint, settings, inputs, parts_of(segments), columns).save(draft)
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
        draft = Path(scratch, "workspace").absolute()
        (draft / POOL).mkdir(parents=True)
        yield draft
        sync_folder(draft / POOL)
        sync_folder(draft)
        _refuse_if_taken(folder)
        # A rename never replaces a folder that holds something, so of two rivals one fails.
        if existed:  # it may be a mount point or a shell's working folder, so it has to stay
            for name in (POOL, MANIFEST, LABELS):
                (draft / name).rename(folder / name)
        else:
            draft.rename(folder)
        sync_folder(home)


def _fingerprint(sample: pl.DataFrame, rows: int) -> str:
    digest = hashlib.sha256(f"{rows} {sample.columns}".encode())
    digest.update(sample.hash_rows().to_numpy().tobytes())
    # The letters keep a spreadsheet from taking it for a number.
    return f"pool-{digest.hexdigest()[:10]}"

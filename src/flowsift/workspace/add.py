"""Growing a workspace. The new flows appear whole or not at all, and every id and label stays."""

import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from flowsift.errors import InputError, InputWarning
from flowsift.features import Column, find_column
from flowsift.features.intake import read_batches
from flowsift.pool import Pool
from flowsift.pool.parts import untyped_blanks
from flowsift.progress import stage
from flowsift.readers.log_folders import sort_out
from flowsift.readers.paths import expand
from flowsift.schema import Role
from flowsift.workspace.inputs import Input, identified, seen_before
from flowsift.workspace.manifest import POOL, Manifest, part_path, summary_path
from flowsift.workspace.parts import parts_of, store_parts, sync_folder
from flowsift.workspace.workspace import Workspace

_LOCK = ".adding"
_NAMES_SHOWN = 8


def add_flows(
    folder: Path, frames: pl.DataFrame | Iterable[pl.DataFrame], *, urgent: bool = False
) -> range:
    """Put flows at the end of the pool, and return their ids. `urgent` ones are asked about first.

    They need every column that is a feature, and lose those that the pool does not have.
    """
    with _alone(folder) as workspace:
        batches = [frames] if isinstance(frames, pl.DataFrame) else frames
        return _add(workspace, batches, "The new flows", (), urgent)


def add_files(folder: Path, sources: Sequence[str | Path], *, again: bool = False) -> range:
    """`add_flows` for files. Those already in the pool are left out, unless `again`."""
    files = expand(sources)
    with _alone(folder) as workspace:
        flows = sort_out(files).flows
        inputs = identified(flows)
        old = {} if again else seen_before(inputs, workspace.manifest.sources)
        if old:
            message = _repeated(old, inputs)
            if len(old) == len(flows):
                raise InputError(f"{message} Nothing was added. To add it anyway, pass --again.")
            warnings.warn(f"{message} Only the other files were added.", InputWarning, stacklevel=2)
        files = [file for file in files if file not in old]
        fresh = [each for file, each in inputs.items() if file not in old]
        place = next((file for file in flows if file not in old), files[0])
        return _add(workspace, read_batches(files), f"The flows of {place}", fresh, urgent=False)


def check_columns(columns: Sequence[Column], names: Sequence[str], what: str = "The flows") -> None:
    """Refuse flows that lack a feature of the pool."""
    if lacking := [repr(c.name) for c in columns if c.used and find_column(names, c.name) is None]:
        rest = len(lacking) - _NAMES_SHOWN
        raise InputError(
            f"{what} lack {', '.join(lacking[:_NAMES_SHOWN])}{f' and {rest} more' * (rest > 0)}, "
            "which the workspace learns from. Add flows of the same kind, or start another "
            "workspace with `flowsift init`."
        )


def _repeated(old: dict[str, Input], inputs: dict[str, Input]) -> str:
    file, then = next(iter(old.items()))
    alias = "" if then.path == inputs[file].path else f" (as {then.path})"
    fault = (
        f"{file} is already in the pool{alias}"
        if then.size == inputs[file].size
        else f"{file} starts with flows already in the pool{alias}, though its size differs"
    )
    return f"{fault}{f', as are {len(old) - 1:,} more files' * (len(old) > 1)}."


@contextmanager
def _alone(folder: Path) -> Iterator[Workspace]:
    """One adder at a time. SQLite's lock works on every system, and ends with its process."""
    Manifest.load(folder)  # so that no lock file is left in some other folder
    try:
        with closing(sqlite3.connect(folder / POOL / _LOCK, 1, isolation_level=None)) as lock:
            if not _locked(lock):
                with stage("Waiting for another program that is adding flows"):
                    while not _locked(lock):
                        pass
            yield Workspace(folder)
    except sqlite3.Error as error:
        raise InputError(
            f"{folder} cannot be written to ({error}). Check its permissions."
        ) from error


def _locked(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
    return lock.in_transaction


def _add(
    workspace: Workspace,
    batches: Iterable[pl.DataFrame],
    what: str,
    inputs: Sequence[Input],
    urgent: bool,
) -> range:
    folder, pool, manifest = workspace.folder, workspace.pool, workspace.manifest
    try:
        segments = store_parts(_fitted(batches, pool, what), folder, first=len(manifest.parts))
        if not segments:
            return range(len(pool), len(pool))
        grown = pool.extended(segments, urgent=urgent)
        grown.summary.save(summary_path(folder, len(grown.segments)))
        sync_folder(folder / POOL)
        parts, sources = manifest.parts + parts_of(segments), (*manifest.sources, *inputs)
        replace(manifest, parts=parts, sources=sources).save(folder)
        sync_folder(folder)
        return range(len(pool), len(grown))
    finally:
        _sweep(folder, len(manifest.parts))


def _sweep(folder: Path, parts_before: int) -> None:
    """Remove what a failed or killed adder wrote, and all summaries but the last two.

    Another process may be just about to open the last but one.
    """
    parts = len(Manifest.load(folder).parts)
    kept = {part_path(folder, number) for number in range(parts)}
    kept |= {summary_path(folder, parts), summary_path(folder, parts_before)}
    for pattern in ("*[0-9].parquet", "*summary-*.safetensors"):
        for path in set((folder / POOL).glob(pattern)) - kept:
            path.unlink()


def _fitted(batches: Iterable[pl.DataFrame], pool: Pool, what: str) -> Iterator[pl.DataFrame]:
    """The batches with the pool's columns alone, in its spelling."""
    seen: set[str] = set()
    for batch in batches:
        if batch.is_empty():
            continue
        if not seen and not any(find_column(batch.columns, c.name) for c in pool.columns if c.used):
            check_columns(pool.columns, batch.columns, what)
        batch = untyped_blanks(batch)
        found = {}
        for column in pool.columns:
            if (name := find_column(batch.columns, column.name)) is not None:
                found[column.name] = batch[name]
                if column.name in pool.typed:
                    _check_type(batch[name], pool.schema[column.name], column, what)
        seen |= found.keys()
        yield pl.DataFrame(found)
    if seen:  # only now, since JSON lines may bring a column late
        check_columns(pool.columns, list(seen), what)


def _check_type(cells: pl.Series, held: pl.DataType, column: Column, what: str) -> None:
    """The pool's type may widen, but its numbers and times must not turn into something else."""
    if cells.dtype in (held, pl.Null) or column.role in (Role.CATEGORY, Role.LABEL):
        return
    if (held.is_numeric() and not cells.dtype.is_numeric()) or held.is_temporal():
        raise InputError(
            f"{what} have {cells.dtype} values in {column.name!r}, where the workspace has {held}. "
            "Add flows of the same kind."
        )

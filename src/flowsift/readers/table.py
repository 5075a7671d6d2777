"""Many files as one table."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from flowsift.errors import InputError
from flowsift.readers import formats
from flowsift.readers.batch import Batch, Request
from flowsift.readers.header import check_width
from flowsift.readers.kinds import Kinds
from flowsift.readers.path_labels import PathLabels
from flowsift.readers.paths import STDIN, Sources, expand
from flowsift.readers.streams import opened
from flowsift.schema import name_key

_NAMES_SHOWN = 8


def read(sources: Sources) -> pl.DataFrame:
    """Read a path, a folder, a glob, "-" for standard input, or a list of these, as one table.

    Columns match by name, in any order or letter case, and are named as in the first file.
    Datasets that are published with the class in the file's path gain a `label` column.
    Raises `InputError` for input that cannot be read exactly.
    """
    kinds = Kinds()
    batches = list(_batches(sources, kinds, text=False))  # Convert once all the evidence is in.
    frames = [kinds.convert(batch) for batch in batches]
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except (pl.exceptions.SchemaError, pl.exceptions.InvalidOperationError) as error:
        raise InputError(
            f"The files from {batches[0].source} to {batches[-1].source} give one column types "
            f"that do not mix ({str(error).splitlines()[0]}). Read them separately."
        ) from error


def read_batches(sources: Sources, *, text: bool = False) -> Iterator[pl.DataFrame]:
    """The rows of `read`, in bounded memory. No batch is empty.

    A batch is typed by what has been read so far: a column can be Int64 in one batch and Float64
    in the next, and is String until it has had a value. JSON lines can gain columns.
    With `text`, every cell is a trimmed string or null, and short rows are padded.
    """
    kinds = Kinds()
    for batch in _batches(sources, kinds, text=text):
        yield batch.frame if text else kinds.convert(batch)


def _batches(sources: Sources, kinds: Kinds, *, text: bool) -> Iterator[Batch]:
    files = expand(sources)
    request = Request(text, kinds.numeric)
    columns, path_labels = _Columns(), PathLabels()
    for file in files:
        for source in opened(file):
            for batch in formats.batches(source, request):
                if batch.frame.height:
                    batch = columns.aligned(path_labels.added(batch))
                    if not text:
                        kinds.observe(batch)
                    yield batch
    if not columns.names:
        name = "standard input" if files[0] == STDIN else files[0]
        others = ", and nor have the other files" if len(files) > 1 else ""
        raise InputError(f"{name} has no rows of data{others}. Export the flows again.")


class _Columns:
    """Gives every batch the columns of the first, in the same order and spelling."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._first = self._latest = ""
        self._optional = True

    def aligned(self, batch: Batch) -> Batch:
        found = {name_key(cells.name): cells for cells in batch.frame}
        self._optional &= batch.optional_columns
        if self.names and batch.source != self._latest:
            self._check(batch, found)
        self._first, self._latest = self._first or batch.source, batch.source
        for key, cells in found.items():
            self.names.setdefault(key, cells.name)
        check_width(batch.source, len(self.names))
        blank = pl.repeat(None, batch.frame.height, dtype=pl.String, eager=True)
        frame = pl.DataFrame({name: found.get(key, blank) for key, name in self.names.items()})
        return replace(batch, frame=frame)

    def _check(self, batch: Batch, found: dict[str, pl.Series]) -> None:
        lacking = [name for key, name in self.names.items() if key not in found]
        added = [cells.name for key, cells in found.items() if key not in self.names]
        mostly_shared = 2 * (len(found) - len(added)) > max(len(found), len(self.names))
        excused = mostly_shared and batch.optional_columns and (self._optional or not added)
        if (lacking or added) and not excused:
            differences = [
                f"{verb} {_listed(names)}"
                for verb, names in (("lacks", lacking), ("adds", added))
                if names
            ]
            raise InputError(
                f"{batch.source} does not have the columns of {self._first}: it "
                f"{' and '.join(differences)}. Give only files of one layout."
            )


def _listed(names: list[str]) -> str:
    rest = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + rest

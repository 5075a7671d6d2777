"""Many files as one table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import polars as pl

from flowsift.errors import InputError
from flowsift.readers import capture, formats, sensors
from flowsift.readers.batch import Batch, OnBad, Request
from flowsift.readers.gathering import gathered
from flowsift.readers.header import check_width
from flowsift.readers.kinds import Kinds
from flowsift.readers.log_folders import flow_sources, sort_out
from flowsift.readers.names import Names
from flowsift.readers.path_labels import PathLabels
from flowsift.readers.paths import STDIN, Sources, expand
from flowsift.readers.streams import Source
from flowsift.schema import name_key

_NAMES_SHOWN = 8


def read(
    sources: Sources, *, columns: Iterable[str] | None = None, on_bad: OnBad | None = None
) -> pl.DataFrame:
    """Read a path, a folder, a glob, "-" for standard input, or a list of these, as one table.

    A sensor's logs come out in the flow schema. If `columns` names the ones that are needed, the
    sensor's other columns are left out, which is quicker.
    Columns match by name, in any order or letter case, and are named as in the first file.
    Datasets that are published with the class in the file's path gain a `label` column.
    Raises `InputError` for input that cannot be read exactly. Given `on_bad`, it skips each bad
    line instead, and calls that with the message.
    """
    table = Table(text=False, columns=columns, on_bad=on_bad)
    batches = list(_batches(sources, table))  # Convert once all the evidence is in.
    frames = [table.typed(batch) for batch in batches]
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except (pl.exceptions.SchemaError, pl.exceptions.InvalidOperationError) as error:
        raise InputError(
            f"The files from {batches[0].source} to {batches[-1].source} give one column types "
            f"that do not mix ({str(error).splitlines()[0]}). Read them separately."
        ) from error


def read_batches(
    sources: Sources,
    *,
    text: bool = False,
    columns: Iterable[str] | None = None,
    on_bad: OnBad | None = None,
) -> Iterator[pl.DataFrame]:
    """The rows of `read`, in bounded memory. No batch is empty.

    A batch is typed by what has been read so far: a column can be Int64 in one batch and Float64
    in the next, and is String until it has had a value. JSON lines and sensor logs can gain
    columns. With `text`, every cell is a trimmed string or null, and short rows are padded.
    """
    table = Table(text=text, columns=columns, on_bad=on_bad)
    frames = map(table.typed, _batches(sources, table))
    yield from (frame for frame in frames if frame.height)


def _batches(sources: Sources, table: "Table") -> Iterator[Batch]:
    files = sort_out(expand(sources))
    request = table.request
    path_labels, names = PathLabels(), Names(files.names, request)
    empty = True
    for batch in _parsed(gathered(flow_sources(files.flows)), request):
        if batch.frame.height:
            empty = False
            yield table.observed(names.added(path_labels.added(batch)))
    if empty:
        name = "standard input" if files.flows[0] == STDIN else files.flows[0]
        others = ", and nor have the other files" if len(files.flows) > 1 else ""
        raise InputError(f"{name} has no rows of data{others}. Export the flows again.")


def _parsed(sources: Iterable[Source], request: Request) -> Iterator[Batch]:
    for are_captures, run in groupby(sources, capture.recognises):
        if are_captures:
            yield from capture.series(run)  # Flows go on from one rotated file into the next.
            continue
        for source in run:
            batches = formats.batches(source, request)
            yield from batches if request.text else sensors.Translator(request).translated(batches)


class Table:
    """Gives batches, in whatever format they came, the same columns and types."""

    def __init__(self, *, text: bool, columns: Iterable[str] | None, on_bad: OnBad | None) -> None:
        self._kinds, self._columns = Kinds(), _Columns()
        wanted = None if columns is None else frozenset(map(name_key, columns))
        self.request = Request(text, self._kinds.numeric, wanted, on_bad)

    def observed(self, batch: Batch) -> Batch:
        batch = self._columns.aligned(batch)
        if not self.request.text:
            self._kinds.observe(batch)
        return batch

    def typed(self, batch: Batch) -> pl.DataFrame:
        if self.request.text:
            return batch.frame.cast(pl.String)
        return self._kinds.convert(batch, self.request)


class _Columns:
    """Gives every batch the columns of the first, in the same order and spelling."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._first = self._latest = ""
        self._optional = self._sensors = True
        self._final_types: dict[str, pl.DataType] = {}

    def aligned(self, batch: Batch) -> Batch:
        found = {name_key(cells.name): cells for cells in batch.frame}
        self._optional &= batch.optional_columns
        self._sensors &= bool(batch.settled)  # They share the columns that matter.
        if self.names and batch.source != self._latest and not self._sensors:
            self._check(batch, found)
        self._first, self._latest = self._first or batch.source, batch.source
        for key, cells in found.items():
            self.names.setdefault(key, cells.name)
            if batch.declared or cells.name in batch.settled:
                self._final_types[key] = cells.dtype
        check_width(batch.source, len(self.names))
        frame = pl.DataFrame(
            {
                name: found[key] if key in found else self._blank(key, batch.frame.height)
                for key, name in self.names.items()
            }
        )
        settled = frozenset(self.names[name_key(name)] for name in batch.settled)
        return replace(batch, frame=frame, settled=settled)

    def _blank(self, key: str, height: int) -> pl.Series:
        dtype = self._final_types.get(key, pl.String())
        return pl.Series(self.names[key], dtype=dtype).extend_constant(None, height)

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

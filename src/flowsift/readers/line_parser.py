"""A text file in chunks that the caller cuts: for following a log, or sharing one out."""

import codecs
from collections.abc import Iterable

import polars as pl

from flowsift.readers import formats, sensors
from flowsift.readers.batch import OnBad, Origin
from flowsift.readers.blocks import count, with_line_feeds
from flowsift.readers.path_labels import PathLabels
from flowsift.readers.streams import Source
from flowsift.readers.table import Table


class LineParser:
    """Parses chunks of whole lines as `read_batches` would. It can be pickled.

    The first chunk must be the start of the file, which fixes the format and gives the header.
    Any later part of the file can follow it.

    >>> parser = LineParser("flows.csv")
    >>> parser.parse(b"proto,bytes\\ntcp,60\\n").rows(), parser.parse(b"udp,76\\n").rows()
    ([('tcp', 60)], [('udp', 76)])
    """

    def __init__(
        self, name: str, *, columns: Iterable[str] | None = None, on_bad: OnBad | None = None
    ) -> None:
        self._origin, self._line = Origin(name), 1
        self._table = Table(text=False, columns=columns, on_bad=on_bad)
        self._parser: formats.TextParser | None = None
        self._translator = sensors.Translator(self._table.request)

    @property
    def splittable(self) -> bool:
        """Whether the flows are the same wherever the chunks are cut."""
        return not self._translator.joins_rows

    def parse(self, chunk: bytes, first_line: int | None = None) -> pl.DataFrame | None:
        """The flows in `chunk`, if any. Messages count lines from `first_line`, or else on."""
        chunk = with_line_feeds(chunk.removeprefix(codecs.BOM_UTF8))
        line = self._line if first_line is None else first_line
        self._line = line + count(chunk, b"\n")
        if not chunk or chunk.isspace():
            return None
        table = self._table
        if self._parser is None:
            source = Source(self._origin.name, iter([chunk]))
            self._parser = formats.text_parser(source, table.request)
        batches = self._translator.translated(self._parser.parse(chunk, line))
        observed = [table.observed(PathLabels().added(batch)) for batch in batches]
        frames = [frame for frame in map(table.typed, observed) if frame.height]
        return pl.concat(frames, how="diagonal_relaxed") if frames else None

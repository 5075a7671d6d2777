"""Zeek's own log format: lines of `#` that describe the columns, then rows with no quoting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from flowsift.datasets.zeek_log import CONN_FIELDS
from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Origin, Request, line_numbers, trimmed, warn
from flowsift.readers.blocks import as_text, count
from flowsift.readers.header import column_names
from flowsift.readers.sensors import zeek
from flowsift.readers.sensors.fields import Fields
from flowsift.readers.streams import Source

_START = re.compile(r"(\s*#.*\n)*?\s*#(separator |fields\W)")
# A conn log without its header, as `tail` gives it.
_BARE_ROW = re.compile(
    r"\d+\.\d{6}\tC\w+(\t[\da-f.:]+\t\d+){2}\t[a-z_]+(\t[^\t\r\n]+){14,15}$", re.M
)
# A log that was cut and then appended to has a header in the middle of a line.
_COMMENT = re.compile(rb"^[ \t]*(?:\xef\xbb\xbf)?(#.*)\n?|(#separator \\x\w\w)\n", re.MULTILINE)
_ESCAPE = re.compile(r"\\x([0-9a-fA-F]{2})")


def recognises(source: Source) -> bool:
    return bool(_START.match(source.opening) or _BARE_ROW.match(source.opening))


@dataclass(frozen=True)
class _Header:
    separator: str = "\t"
    unset_field: str = "-"
    empty_field: str = "(empty)"
    path: str = ""
    fields: tuple[str, ...] = ()
    types: tuple[str, ...] = ()

    def after(self, comment: str) -> "_Header":
        if comment.startswith("#separator "):
            written = comment.removeprefix("#separator ").strip()
            return _Header(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), written) or "\t")
        key, *values = comment[1:].rstrip().split(self.separator)
        match key, values:
            case "fields", _:
                return replace(self, fields=tuple(values), types=())
            case "types", _ if len(values) == len(self.fields):
                return replace(self, types=tuple(values))
            case "path", [value, *_]:
                return replace(self, path=value)
            case "unset_field", [value, *_]:
                return replace(self, unset_field=value)
            case "empty_field", [value, *_]:
                return replace(self, empty_field=value)
        return self


@dataclass
class _Run:
    """Rows under one header, which copies of that header may interrupt."""

    header: _Header
    pieces: list[bytes]
    first_lines: list[int]

    def lines(self) -> pl.Series:
        spans = zip(self.first_lines, map(_height, self.pieces), strict=True)
        return pl.Series(np.concatenate([np.arange(at, at + height) for at, height in spans]))


class Parser:
    """Reads conn logs and passes over any other that is joined to them, or with `any_log`, all."""

    quoted = False

    def __init__(self, origin: Origin, request: Request, *, any_log: bool = False) -> None:
        self._origin, self._request, self._any_log = origin, request, any_log
        self._header = _Header()

    def parse(self, block: bytes, line: int) -> Iterator[Batch]:
        for run in self._runs(block, line):
            header = run.header if run.header.fields else self._assumed(run)
            if not self._any_log and not zeek.describes_connections(header.fields):
                warn(f"{self._origin.name} holds Zeek's {header.path} log too, which is left out.")
                continue
            yield self._rows(run, header)

    def _runs(self, block: bytes, line: int) -> list[_Run]:
        runs: list[_Run] = []
        start = 0
        for comment in [*_comments(block), None]:
            rows = block[start : comment.start() if comment else None]
            if rows and not rows.isspace():
                if not runs or runs[-1].header != self._header or runs[-1].pieces[-1][-1] != 10:
                    runs.append(_Run(self._header, [], []))
                runs[-1].pieces.append(rows)
                runs[-1].first_lines.append(line)
            if comment:
                self._header = self._header.after(as_text(comment[1] or comment[2]))
                line, start = line + (count(rows, b"\n") if rows else 0) + 1, comment.end()
        return runs

    def _assumed(self, run: _Run) -> _Header:
        row = _BARE_ROW.match(as_text(run.pieces[0][:4096]))
        if row is None:
            raise InputError(
                f"{self._origin.place(run.first_lines[0])}: no #fields line comes before this row. "
                "Give the log with its header."
            )
        fields, types = zip(*list(CONN_FIELDS.items())[: row[0].count("\t") + 1], strict=True)
        self._header = self._header if self._header.fields else _Header(fields=fields, types=types)
        return _Header(fields=fields, types=types)

    def _rows(self, run: _Run, header: _Header) -> Batch:
        names = column_names(self._origin.name, header.fields)
        types = header.types or ("string",) * len(names)
        schema = {
            n: zeek.DTYPES.get(kind, pl.String()) for n, kind in zip(names, types, strict=True)
        }
        wanted = [name for name in names if zeek.is_needed(name, self._request)]
        data = b"".join(run.pieces)
        frame = _parse_regular(data, header, schema, wanted)
        origin = self._origin
        if frame is not None and len(run.pieces) == 1:
            lines = line_numbers(run.first_lines[0], frame.height)
        else:
            lines = run.lines()
        if frame is not None:
            return Batch(origin.name, frame, lines, declared=bool(header.types), parts=origin.parts)
        frame, lines = self._split(data, header, lines)
        frame = trimmed(frame.rename(dict(zip(frame.columns, names, strict=True))).select(wanted))
        frame = frame.select(pl.all().replace([header.unset_field, header.empty_field], None))
        batch = Batch(origin.name, frame, lines, declared=bool(header.types), parts=origin.parts)
        fields = Fields(batch, self._request)
        # Times stay text, because they may be written in other ways than as numbers.
        numeric = [name for name in wanted if schema[name].is_numeric() and name != "ts"]
        return fields.sound(
            frame.with_columns(fields.typed(name, schema[name]) for name in numeric)
        )

    def _split(
        self, data: bytes, header: _Header, lines: pl.Series
    ) -> tuple[pl.DataFrame, pl.Series]:
        """Text cells of the lines that have the right number of them."""
        width = len(header.fields)
        texts = pl.Series(as_text(data).removesuffix("\n").split("\n"))
        texts = texts.str.strip_chars_end(header.separator + " ").str.strip_chars("\0\x1a")
        widths = texts.str.count_matches(header.separator, literal=True) + 1
        if not data.endswith(b"\n") and _is_cut(data, header):
            if texts[-1]:
                self._origin.warn_of_cut(lines[-1])
            texts, widths, lines = texts[:-1], widths[:-1], lines[:-1]
        whole = widths == width
        for row in (~whole & (texts != "")).arg_true():
            self._request.refuse(
                f"{self._origin.place(lines[row])}: {widths[row]} fields where #fields has "
                f"{width}. Fix or delete the line."
            )
        cells = texts.filter(whole).str.split_exact(header.separator, width - 1).struct.unnest()
        return cells, lines.filter(whole)


def _comments(block: bytes) -> Iterator[re.Match[bytes]]:
    """Searching for one byte is far quicker than for a pattern, and rows rarely hold that byte."""
    at = 0
    while (at := block.find(b"#", at)) >= 0:
        start, at = block.rfind(b"\n", 0, at) + 1, block.find(b"\n", at) + 1 or len(block)
        if comment := _COMMENT.search(block, start, at):
            yield comment


def _height(rows: bytes) -> int:
    return count(rows, b"\n") + (not rows.endswith(b"\n"))


def _is_cut(data: bytes, header: _Header) -> bool:
    """Whether the last line, which has no line break, lacks some of its fields."""
    last = as_text(data[data.rfind(b"\n") + 1 :]).rstrip().split(header.separator)
    labels = header.fields[-1].count(zeek.LABEL_GAP)
    return len(last) < len(header.fields) or last[-1].count(zeek.LABEL_GAP) < labels


def _parse_regular(
    data: bytes, header: _Header, schema: dict[str, pl.DataType], wanted: list[str]
) -> pl.DataFrame | None:
    separator = header.separator.encode()
    if len(separator) > 1 or (not data.endswith(b"\n") and _is_cut(data, header)):
        return None
    if data[0] not in b"0123456789":  # Polars would take some first bytes for a zlib stream.
        return None
    if b" " in data and (b" \n" in data or data.endswith(b" ")):
        return None
    try:
        rows = pl.scan_csv(
            data,
            has_header=False,
            separator=header.separator,
            quote_char=None,
            schema=schema,
            null_values=[header.unset_field, header.empty_field],
        )
        frame = rows.select(wanted).collect()
    except pl.exceptions.PolarsError:
        return None
    # Polars pads a short line without a word, and does not look past the last wanted column.
    return frame if count(data, separator) == frame.height * (len(schema) - 1) else None

"""CSV and its relatives. Polars parses regular blocks, and the csv module the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import polars as pl

from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Origin, Request, line_numbers
from flowsift.readers.blocks import as_text
from flowsift.readers.header import SAMPLE_ROWS, Header, find_header
from flowsift.readers.sensors import nfdump
from flowsift.readers.spelling import decimal_mark
from flowsift.readers.streams import Source
from flowsift.schema import name_key

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([,;\t|])"?[,;\t|]*(?=\n)', re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")

Records = list[tuple[int, list[str]]]


def recognises(source: Source) -> bool:
    marked = source.encoding in ("utf-16", "utf-32")
    text = source.head.decode(source.encoding if marked else "latin-1", "replace")
    return len(_CONTROL.findall(text)) <= max(1, len(text) // 50)


class Parser:
    """Finds the header in the first block, and holds every later block to it."""

    quoted = True

    def __init__(self, origin: Origin, request: Request) -> None:
        self._origin, self._request = origin, request
        self._grid: _Grid | None = None

    def parse(self, block: bytes, line: int) -> Iterator[Batch]:
        text = as_text(block)
        if self._grid is None:
            hint = _EXCEL_HINT.match(text)
            text = text[hint.end() :] if hint else text
            self._grid, skipped = self._laid_out(text, hint[1] if hint else _SEPARATORS)
            text, line = "".join(text.split("\n", skipped)[skipped:]), line + skipped
        header = self._grid.header
        if nfdump.recognises(header.names):
            text = nfdump.without_summary(text)
        yield header.rows_of(self._grid.parse(text, line), self._request)

    def _laid_out(self, start: str, separators: str) -> "tuple[_Grid, int]":
        """How the file is laid out, and the number of lines before its data."""
        name = self._origin.name
        samples = {separator: _sample(start, separator) for separator in separators}
        separator = max(samples, key=lambda sep: _evenness(samples[sep]))
        sample = samples[separator]
        header = find_header(name, [row for _, row in sample])
        if len(header.names) == 1 and " " in header.names[0]:
            raise InputError(
                f"{name} is not a table: no comma, semicolon, tab or | separates its columns. "
                "Export it as CSV, or leave it out."
            )
        width = len(header.names)
        if len(sample) > header.rows and not any((first := sample[header.rows][1])[width:]):
            width = max(width, len(first))  # Rows that end in separators stay on the fast path.
        decimal = decimal_mark(row for _, row in sample) or ("." if separator == "," else None)
        grid = _Grid(self._origin, separator, decimal, header, width, self._request)
        return grid, sample[header.rows - 1][0] if header.rows else 0


def _sample(text: str, separator: str) -> Records:
    """The first rows, each with the line that it ends on."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    records: Records = []
    with suppress(csv.Error):  # A wrong separator can cause it, and real faults come up again.
        for row in islice(reader, SAMPLE_ROWS):
            records.append((reader.line_num, row))
    return records


def _evenness(sample: Records) -> tuple[int, int]:
    """How many rows have the commonest number of fields, and that number."""
    widths = Counter(len(row) for _, row in sample if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


@dataclass(frozen=True)
class _Grid:
    origin: Origin
    separator: str
    decimal: str | None
    header: Header
    width: int
    request: Request

    def parse(self, block: str, line: int) -> Batch:
        ended = block.endswith("\n")
        block = block.rstrip("\n") + "\n"
        text: dict[str, pl.DataType] = {str(index): pl.String() for index in range(self.width)}
        typed = text | {
            str(index): dtype
            for index, name in enumerate(self.header.names)
            if (dtype := self.request.numeric.get(name_key(name)))
            and not (self.decimal == "," and dtype.is_float())  # Polars takes 1.200 for 1.2.
        }
        # A header of our own also keeps Polars from taking the first bytes for a zlib stream.
        data = f"{self.separator.join(text)}\n{block}".encode()
        for schema in [text] if typed == text else [typed, text]:
            try:
                frame = pl.read_csv(data, separator=self.separator, schema=schema)
            except pl.exceptions.PolarsError:
                continue
            if self._is_regular(block, frame):
                return self._batch(frame, line_numbers(line, frame.height))
            break
        return self._parse_irregular(block, line, ended)

    def _batch(self, frame: pl.DataFrame, lines: pl.Series) -> Batch:
        return Batch(self.origin.name, frame, lines, decimal=self.decimal, parts=self.origin.parts)

    def _is_regular(self, block: str, frame: pl.DataFrame) -> bool:
        """Whether each row came from one whole line. Polars pads a short line without a word."""
        quoted = '"' in block
        if quoted and (f'{self.separator} "' in block or block.count("\n") != frame.height):
            return False
        if not frame.to_series(-1).has_nulls():
            return True
        separators = block.count(self.separator)
        for cells in frame.select(pl.col(pl.String)) if quoted else ():
            separators -= int(cells.str.count_matches(self.separator, literal=True).sum())
        return separators == (frame.height - block.count("\n\n")) * (self.width - 1)

    def _parse_irregular(self, block: str, first_line: int, ended: bool) -> Batch:
        width = len(self.header.names)
        unfinished = None if ended or self.request.text else first_line + block.count("\n") - 1
        rows, lines = [], []
        for line, row in self._records(block, first_line, unfinished):
            if len(row) < width and self.request.text:
                row += [""] * (width - len(row))
            if len(row) >= width and not "".join(row[width:]).strip():
                rows.append(row[:width])
                lines.append(line)
            elif len(row) < width and line == unfinished:
                self.origin.warn_of_cut(line)
            else:
                self._refuse_width(len(row), line)
        frame = pl.DataFrame(rows, {str(index): pl.String for index in range(width)}, orient="row")
        return self._batch(frame, pl.Series(lines, dtype=pl.Int64))

    def _records(
        self, block: str, first_line: int, unfinished: int | None
    ) -> Iterator[tuple[int, list[str]]]:
        texts = io.StringIO(block).readlines()
        at = 0
        while at < len(texts):
            start, rest = at, map(texts.__getitem__, range(at, len(texts)))
            reader = csv.reader(rest, delimiter=self.separator, skipinitialspace=True, strict=True)
            try:
                for row in reader:
                    if "".join(row).strip():
                        yield first_line + at, row
                    at = start + reader.line_num
            except csv.Error as error:
                if first_line + at == unfinished:
                    self.origin.warn_of_cut(first_line + at)
                else:
                    self.request.refuse(
                        f"{self.origin.place(first_line + at)}: a quoted cell does not end "
                        f"properly ({error}). Fix the quotes, or copy the file again if it was "
                        "cut short."
                    )
                at += 1  # One stray quote must not cost the lines after it.

    def _refuse_width(self, fields: int, line: int) -> None:
        width = len(self.header.names)
        if fields > width:
            remedy = f"Put quotes around a cell that holds {self.separator!r}, or name its column."
        else:
            remedy = "If it is a footer, or the file was cut short there, delete the line."
        self.request.refuse(
            f"{self.origin.place(line)}: {fields} field{'s' * (fields > 1)} where the header "
            f"has {width}. {remedy}"
        )

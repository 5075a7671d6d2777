"""CSV and its relatives. Polars parses regular blocks, and the csv module the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import polars as pl

from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Request, line_numbers
from flowsift.readers.header import SAMPLE_ROWS, Header, find_header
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


def batches(source: Source, request: Request) -> Iterator[Batch]:
    blocks = source.blocks(quoted=True)
    _, start = next(blocks, (1, ""))
    hint = _EXCEL_HINT.match(start)
    start = start[hint.end() :] if hint else start
    samples = {sep: _sample(start, sep) for sep in (hint[1] if hint else _SEPARATORS)}
    separator = max(samples, key=lambda sep: _evenness(samples[sep]))
    sample = samples[separator]
    header = find_header(source.name, [row for _, row in sample])
    if len(header.names) == 1 and " " in header.names[0]:
        raise InputError(
            f"{source.name} is not a table: no comma, semicolon, tab or | separates its columns. "
            "Export it as CSV, or leave it out."
        )
    skipped = sample[header.rows - 1][0] if header.rows else 0
    width = len(header.names)
    if len(sample) > header.rows and not any((first := sample[header.rows][1])[width:]):
        width = max(width, len(first))  # Rows that end in separators stay on the fast path.
    decimal = decimal_mark(row for _, row in sample) or ("." if separator == "," else None)
    grid = _Grid(source.name, separator, decimal, header, width, request)
    start = "".join(start.split("\n", skipped)[skipped:])
    for line, block in chain([(skipped + 1, start)], blocks):
        yield header.rows_of(grid.parse(block.rstrip("\n") + "\n", line))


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
    source: str
    separator: str
    decimal: str | None
    header: Header
    width: int
    request: Request

    def parse(self, block: str, line: int) -> Batch:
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
                lines = line_numbers(line, frame.height)
                return Batch(self.source, frame, lines, decimal=self.decimal)
            break
        return self._parse_irregular(block, line)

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

    def _parse_irregular(self, block: str, first_line: int) -> Batch:
        reader = csv.reader(
            io.StringIO(block), delimiter=self.separator, skipinitialspace=True, strict=True
        )
        width = len(self.header.names)
        rows, lines, line = [], [], first_line
        try:
            for row in reader:
                if "".join(row).strip():
                    rows.append(row if len(row) == width else self._fitted(row, width, line))
                    lines.append(line)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.source}, line {line}: a quoted cell does not end properly ({error}). "
                "Fix the quotes, or copy the file again if it was cut short."
            ) from error
        frame = pl.DataFrame(rows, {str(index): pl.String for index in range(width)}, orient="row")
        return Batch(self.source, frame, pl.Series(lines), decimal=self.decimal)

    def _fitted(self, row: list[str], width: int, line: int) -> list[str]:
        if "".join(row[width:]).strip():
            remedy = f"Put quotes around a cell that holds {self.separator!r}, or name its column."
        elif len(row) < width and not self.request.text:
            remedy = "If it is a footer, or the file was cut short there, delete the line."
        else:
            return row[:width] + [""] * (width - len(row))
        raise InputError(
            f"{self.source}, line {line}: {len(row)} field{'s' * (len(row) > 1)} where the header "
            f"has {width}. {remedy}"
        )

"""One JSON object on each line. Nested keys are joined with dots, and lists become text."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Request, line_numbers, trimmed
from flowsift.readers.header import check_width
from flowsift.readers.nested import flat_frame
from flowsift.readers.streams import Source
from flowsift.schema import name_key

# An object may follow a comment or a code fence; the message then names that line.
_START = re.compile(r'((//|```).*\n)?\s*(\[\s*)?\{\s*["}]')


def recognises(source: Source) -> bool:
    return bool(_START.match(source.head.decode(source.encoding, "replace")))


def batches(source: Source, request: Request) -> Iterator[Batch]:
    for line, block in source.blocks():
        if not (block := block.rstrip()):
            continue
        frame = _parse_regular(source.name, block)
        if frame is None:
            frame, lines = _parse_irregular(source.name, block, line)
        else:
            lines = line_numbers(line, frame.height)
        # JSON types belong to values, not to columns, so columns are judged as in a CSV file.
        columns = [
            cells
            if cells.dtype == request.numeric.get(name_key(cells.name))
            else cells.cast(pl.String)
            for cells in flat_frame(source.name, frame)
        ]
        yield Batch(source.name, trimmed(pl.DataFrame(columns)), lines, optional_columns=True)


def _parse_regular(source: str, block: str) -> pl.DataFrame | None:
    if not block.startswith("{"):
        return None
    data = block.encode()
    try:
        schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        check_width(source, len(schema))
        frame = pl.read_ndjson(data, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return frame if frame.height == block.count("\n") + 1 else None


def _parse_irregular(source: str, block: str, first_line: int) -> tuple[pl.DataFrame, pl.Series]:
    """For blank lines, NaN and mixed types, and to find the line that is at fault."""
    records = {}
    for line, text in enumerate(block.split("\n"), first_line):
        if not (text := text.strip(" \t\ufeff")):
            continue
        try:
            record = json.loads(text)
            if not isinstance(record, dict):
                raise ValueError("a list or a single value")
            records[line] = dict(_cells(record))
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{source}, line {line}: not one whole JSON object. Fix or delete the line. "
                "A JSON array must be rewritten with one object on each line (jq -c '.[]')."
            ) from error
    schema = {key: pl.String for record in records.values() for key in record}
    check_width(source, len(schema))
    return pl.DataFrame(list(records.values()), schema), pl.Series(list(records))


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif value is None or isinstance(value, str):
            # JSON can spell half of a surrogate pair, which no column can hold.
            yield prefix + key, value and value.encode(errors="backslashreplace").decode()
        else:
            yield prefix + key, json.dumps(value, separators=(",", ":"), ensure_ascii=False)

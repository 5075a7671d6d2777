"""One JSON object on each line. Nested keys are joined with dots, and lists become text."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from flowsift.readers.batch import Batch, Origin, Request, line_numbers, trimmed
from flowsift.readers.blocks import as_text, count
from flowsift.readers.header import check_width
from flowsift.readers.nested import flat_frame
from flowsift.readers.sensors import zeek
from flowsift.readers.streams import Source
from flowsift.schema import name_key

# An object may follow a comment or a code fence; the message then names that line.
_START = re.compile(r'((//|```).*\n)?\s*(\[\s*)?\{\s*["}]')


def recognises(source: Source) -> bool:
    return bool(_START.match(source.opening))


class Parser:
    quoted = False

    def __init__(self, origin: Origin, request: Request) -> None:
        self._origin, self._request = origin, request

    def parse(self, block: bytes, line: int) -> Iterator[Batch]:
        name = self._origin.name
        frame = _parse_regular(name, block)
        if frame is None:
            frame, lines = self._parse_irregular(block, line)
        else:
            lines = line_numbers(line, frame.height)
        frame = flat_frame(name, frame)
        # JSON types belong to values, not to columns, so columns are judged as in a CSV file.
        # Zeek's are known, and need no judging.
        known = zeek.JSON_DTYPES if zeek.Zeek.wrote(frame.columns) else {}
        frame = frame.cast(
            {
                column: pl.String
                for column, dtype in frame.schema.items()
                if dtype != (known.get(column) or self._request.numeric.get(name_key(column)))
            }
        )
        frame = trimmed(frame)
        yield Batch(name, frame, lines, optional_columns=True, parts=self._origin.parts)

    def _parse_irregular(self, block: bytes, line: int) -> tuple[pl.DataFrame, pl.Series]:
        """For blank lines, NaN and mixed types, and to find the line that is at fault."""
        texts = as_text(block).split("\n")
        numbered = enumerate(texts, line)
        records = dict(objects(numbered, line + len(texts) - 1, self._origin, self._request))
        schema = {key: pl.String for record in records.values() for key in record}
        check_width(self._origin.name, len(schema))
        rows = list(records.values()) if schema else []
        return pl.DataFrame(rows, schema), pl.Series(list(records), dtype=pl.Int64)


def _parse_regular(source: str, block: bytes) -> pl.DataFrame | None:
    if not block.startswith(b"{"):
        return None
    try:
        schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
        check_width(source, len(schema))
        frame = pl.read_ndjson(block, schema=schema)
        # Polars loses the order of an object's keys once there are many.
        first = json.loads(block[: block.find(b"\n") + 1 or None])
        frame = frame[list(dict.fromkeys([*first, *frame.columns]))]
    except (pl.exceptions.PolarsError, ValueError, RecursionError):
        return None
    return frame if frame.height == count(block, b"\n") + (block[-1:] != b"\n") else None


def objects(
    texts: Iterable[tuple[int, str]], unfinished: int, origin: Origin, request: Request
) -> Iterator[tuple[int, dict[str, str | None]]]:
    """Each numbered line as flat text cells. Line `unfinished` has no line break after it."""
    for line, text in texts:
        if not (text := text.strip(" \t\ufeff\0\x1a")):
            continue
        try:
            record = json.loads(text)
            if not isinstance(record, dict):
                raise ValueError("a list or a single value")
            yield line, dict(_cells(record))
        except (ValueError, RecursionError):
            if line == unfinished and text[0] == "{" and text.count("{") > text.count("}"):
                origin.warn_of_cut(line)
            else:
                request.refuse(
                    f"{origin.place(line)}: not one whole JSON object. Fix or delete the line. "
                    "A JSON array must be rewritten with one object on each line (jq -c '.[]')."
                )


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif value is None or isinstance(value, str):
            # JSON can spell half of a surrogate pair, which no column can hold.
            yield prefix + key, value and value.encode(errors="backslashreplace").decode()
        else:
            yield prefix + key, json.dumps(value, separators=(",", ":"), ensure_ascii=False)

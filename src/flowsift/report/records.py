"""Batches of records written as JSON lines, CSV or Parquet, one batch in memory at a time."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from flowsift.errors import InputError
from flowsift.report.spreadsheet import spreadsheet_safe
from flowsift.storage import replacing

Batch = pl.DataFrame | list[dict[str, Any]]  # the second for records that nest, or differ
Batches = Iterable[Batch]

# JSON lets these through, but a terminal obeys them.
_CONTROLS = re.compile("[\x80-\x9f\u202a-\u202e\u2066-\u2069]")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".txt", "")


def write_json_lines(batches: Batches, stream: BinaryIO) -> None:
    """Write and flush each batch as it comes. JSON has no NaN or infinity: they become null."""
    for batch in batches:
        stream.write(json_lines(batch))
        stream.flush()


def json_lines(batch: Batch) -> bytes:
    if isinstance(batch, list):
        return "".join(f"{json.dumps(each, separators=(',', ':'))}\n" for each in batch).encode()
    lines = _as_text(batch, lambda dtype: dtype in (pl.Binary, pl.Datetime)).write_ndjson()
    if not lines.isascii():
        lines = _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", lines)
    return lines.encode()


def is_table_name(path: Path) -> bool:
    """Whether `path` names a CSV or Parquet file, as against JSON lines."""
    suffix = path.suffix.lower()
    if suffix not in (*_JSON_SUFFIXES, ".csv", ".parquet"):
        raise InputError(
            f"{path}: flowsift does not write {suffix} files. End the name in .jsonl, .csv or "
            ".parquet."
        )
    return suffix not in _JSON_SUFFIXES


def write_records(batches: Batches, path: Path) -> None:
    """Write `path` whole or not at all, in the format that its suffix names.

    There must be a batch, if only an empty one. Batches may differ in columns and types.
    """
    table = is_table_name(path)
    with replacing(path) as scratch, scratch.open("wb") as stream:
        if not table:
            write_json_lines(batches, stream)
            return
        # A table's columns are known only after the last batch, so batches wait on disk: beside
        # the output, since the system's temporary folder may be held in memory.
        with TemporaryDirectory(prefix=".flowsift-", dir=scratch.parent) as folder:
            parts = _spool(batches, Path(folder))
            schema = _common_schema(map(pl.read_parquet_schema, parts))
            if path.suffix.lower() == ".csv":
                _write_csv(parts, list(schema), stream)
            else:
                _write_parquet(parts, schema, stream)


def _spool(batches: Batches, folder: Path) -> list[Path]:
    parts: list[Path] = []
    for batch in batches:
        parts.append(folder / f"{len(parts)}.parquet")
        pl.DataFrame(batch).write_parquet(parts[-1], compression="lz4")
    return parts


def _common_schema(schemas: Iterable[dict[str, pl.DataType]]) -> dict[str, pl.DataType]:
    """Every column met, as text where no number type holds all that it has been."""
    seen: dict[str, set[pl.DataType]] = defaultdict(set)
    for schema in schemas:
        for name, dtype in schema.items():
            seen[name].update({dtype} - {pl.Null()})

    def common(dtypes: set[pl.DataType]) -> pl.DataType:
        if dtypes and all(dtype.is_numeric() for dtype in dtypes):
            empties = [pl.DataFrame(schema={"number": dtype}) for dtype in dtypes]
            return pl.concat(empties, how="vertical_relaxed").dtypes[0]
        return next(iter(dtypes)) if len(dtypes) == 1 else pl.String()

    return {name: common(dtypes) for name, dtypes in seen.items()}


def _write_csv(parts: list[Path], columns: list[str], stream: BinaryIO) -> None:
    for part in parts:
        batch = _with_columns(pl.read_parquet(part, glob=False), columns)
        flat = _as_text(batch, lambda dtype: dtype.is_nested() or dtype in (pl.Binary, pl.Duration))
        stream.write(spreadsheet_safe(flat).write_csv(include_header=part == parts[0]).encode())


def _write_parquet(parts: list[Path], schema: dict[str, pl.DataType], stream: BinaryIO) -> None:
    for part in parts:
        if list(pl.read_parquet_schema(part).items()) != list(schema.items()):
            batch = _with_columns(pl.read_parquet(part, glob=False), list(schema))
            conformed = [
                _text(column) if dtype == pl.String else column.cast(dtype)
                for column, dtype in zip(batch, schema.values(), strict=True)
            ]
            pl.DataFrame(conformed).write_parquet(part, compression="lz4")
    pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(stream)


def _with_columns(batch: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """`batch` with exactly these columns in this order, those it lacks being null."""
    template = pl.DataFrame(schema=dict.fromkeys(columns, pl.Null))
    return pl.concat([template, batch], how="diagonal_relaxed")


def _as_text(batch: pl.DataFrame, unwritable: Callable[[pl.DataType], bool]) -> pl.DataFrame:
    return batch.with_columns(_text(column) for column in batch if unwritable(column.dtype))


def _text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype in (pl.Datetime, pl.Duration):
        return column.dt.to_string("iso:strict")
    if column.dtype.is_nested():
        wrapped = column.alias("v").to_frame().to_struct(column.name).struct.json_encode()
        return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)
    return column.cast(pl.String)

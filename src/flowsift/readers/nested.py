"""Nested columns of JSON and Parquet as flat ones."""

from collections.abc import Iterator

import polars as pl

from flowsift.readers.header import check_name, column_names


def flat_frame(source: str, frame: pl.DataFrame) -> pl.DataFrame:
    """`frame` with a dotted column for each field of a struct, lists as JSON, and clean names."""
    columns = [flat for cells in frame for flat in _flat(source, cells)]
    names = column_names(source, [cells.name for cells in columns])
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _flat(source: str, cells: pl.Series) -> Iterator[pl.Series]:
    check_name(source, cells.name)
    if isinstance(cells.dtype, pl.Struct):
        for field in cells.dtype.fields:
            yield from _flat(source, cells.struct[field.name].alias(f"{cells.name}.{field.name}"))
    elif cells.dtype.is_nested():
        # Polars encodes only structs, so each list is wrapped in one and then unwrapped.
        wrapped = cells.to_frame("v").to_struct(cells.name).struct.json_encode()
        yield wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)
    else:
        yield cells

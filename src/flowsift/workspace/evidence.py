"""Flows laid out for a person to judge."""

from collections.abc import Sequence

import polars as pl

from flowsift.features import Column
from flowsift.schema import Role

# The years 2001 to 2049 in seconds since 1970. Sensors also count in thousandths and finer.
_EPOCH_RANGE, _EPOCH_UNITS = (1e9, 2.5e9), (1, 1e3, 1e6, 1e9)
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.3f"
_PLACE = {Role.TIME: 0, Role.ADDRESS: 1, Role.PORT: 1, Role.CATEGORY: 2, Role.NUMBER: 3}


def evidence(flows: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    """`flows` with when and who first and identifiers last, and without any label column."""
    # Columns without a role are left out too: nothing has checked that they are not labels.
    shown = [c for c in columns if c.role is not Role.LABEL and c.name in flows.columns]
    shown.sort(key=lambda column: _PLACE.get(column.role, len(_PLACE)))
    return pl.DataFrame([_readable(flows[column.name], column.role) for column in shown])


def instants(flows: pl.LazyFrame, column: str | None) -> pl.Expr:
    """The times in `column`, or nulls where it is not plain what its cells mean."""
    nothing = pl.lit(None, pl.Datetime("us"))
    kind = flows.collect_schema()[column] if column else pl.Null()
    cells = pl.col(column or "")
    if kind == pl.Datetime:
        return cells
    if kind == pl.String:  # only year first, since 03/07 is a day in March or in July
        stamp = cells.str.replace("T", " ").str.strip_suffix("Z")
        return stamp.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    return _from_epoch(cells) if kind.is_numeric() else nothing


def _readable(cells: pl.Series, role: Role) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):  # CSV has no such cells
        text = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, text, pl.String)
    if role is Role.TIME and cells.dtype.is_numeric():
        return _as_times(cells)
    if role is Role.PORT and cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    return cells


def _as_times(cells: pl.Series) -> pl.Series:
    times = pl.select(_from_epoch(pl.lit(cells))).to_series().alias(cells.name)
    if times.null_count() == len(times):
        return cells
    return times.dt.to_string(f"{_TIME_FORMAT}Z").fill_null(cells.cast(pl.String))


def _from_epoch(cells: pl.Expr) -> pl.Expr:
    readings = [cells.cast(pl.Float64) / unit for unit in _EPOCH_UNITS]
    seconds = pl.coalesce(pl.when(each.is_between(*_EPOCH_RANGE)).then(each) for each in readings)
    return (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))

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
    for unit in _EPOCH_UNITS:
        seconds = cells.cast(pl.Float64) / unit
        dated = seconds.is_between(*_EPOCH_RANGE)
        if dated.any():
            instants = (seconds * 1e6).round().cast(pl.Int64, strict=False).set(~dated, None)
            text = instants.cast(pl.Datetime("us")).dt.to_string(f"{_TIME_FORMAT}Z")
            return text.fill_null(cells.cast(pl.String))
    return cells

"""Who talked to whom, and when, in whatever words a table has for it."""

import re
from collections.abc import Sequence
from functools import lru_cache

import polars as pl

from flowsift.features.roles import NAMED, PORT, PROTOCOL, SOURCE_PORT, words
from flowsift.readers.protocols import PROTOCOL_NAMES
from flowsift.schema import COUNTERS, Role, is_sensor_table

_FROM = re.compile(r"(^|_)(s(ip|addr)|src|source|orig|client|sender|local)")
_HARDWARE = re.compile(r"mac|oui|eth")
_START = re.compile(r"ts|date_?time|(\w+_)?time_?stamp|(s|start_?)?time|first_?seen|flow_start\w*")
_FIRST_PLAUSIBLE, _LAST_PLAUSIBLE = 1e9, 2.5e9  # seconds since 1970: the years 2001 and 2049
_LAST_SECOND, _LONGEST_FLOW = 2e11, 4e7  # well within what a `datetime` can hold


def endpoints(flows: pl.DataFrame) -> pl.DataFrame:
    """Addresses, ports, `proto`, `service`, counters, and `start` and `end` in seconds since 1970.

    The names are those of the flow schema. Whatever the table does not say is null.
    """
    sensor = is_sensor_table(flows.columns)
    found = {name: name for name in flows.columns} if sensor else _guessed(tuple(flows.columns))

    def cells(name: str, dtype: type[pl.DataType]) -> pl.Expr:
        usable = name in found and not flows[found[name]].dtype.is_nested()
        return (pl.col(found[name]) if usable else pl.lit(None)).cast(dtype, strict=False)

    start = _seconds(flows[found["ts"]]) if "ts" in found else pl.lit(None, pl.Float64)
    start = pl.when(start.is_between(0, _LAST_SECOND)).then(start)
    duration = cells("duration", pl.Float64).fill_nan(0).fill_null(0).clip(0, _LONGEST_FLOW)
    proto, ports = (
        cells("proto", pl.String),
        {n: cells(n, pl.Int64) for n in ("src_port", "dst_port")},
    )
    if not sensor:
        names = {str(number): name for number, name in PROTOCOL_NAMES.items()}
        proto = proto.str.to_lowercase().replace(names)
        # Only sensors are known to put ICMP's type and code in the ports.
        ports = {n: pl.when(proto.ne_missing("icmp")).then(port) for n, port in ports.items()}
    columns = {
        "start": start,
        "end": start + duration,
        **{name: cells(name, pl.String) for name in ("src_ip", "dst_ip", "service")},
        "proto": proto,
        **ports,
        **{name: cells(name, pl.Float64) for name in COUNTERS},
    }
    return flows.with_columns(**columns).select(*columns)


@lru_cache(16)
def _guessed(columns: Sequence[str]) -> dict[str, str]:
    """The first column whose name says that it holds each part."""
    found: dict[str, str] = {}
    for column in columns:
        spelling = words(column)
        if NAMED[Role.ADDRESS].fullmatch(spelling) and not _HARDWARE.search(spelling):
            found.setdefault("src_ip" if _FROM.search(spelling) else "dst_ip", column)
        parts = {"src_port": SOURCE_PORT, "dst_port": PORT, "proto": PROTOCOL, "ts": _START}
        for name, pattern in parts.items():
            # Figures about ports, such as `same_src_port_rate`, have longer names.
            if pattern.fullmatch(spelling) and spelling.count("_") < 3:
                found.setdefault(name, column)
    return found


def _seconds(cells: pl.Series) -> pl.Expr:
    # No division, whose last bit in Polars depends on the length of the batch.
    column = pl.col(cells.name)
    if cells.dtype == pl.Datetime:
        return column.dt.epoch("us") * 1e-6
    if cells.dtype.is_numeric():
        readings = (column.cast(pl.Float64) * unit for unit in (1, 1e-3, 1e-6, 1e-9))
        return pl.coalesce(
            pl.when(each.is_between(_FIRST_PLAUSIBLE, _LAST_PLAUSIBLE)).then(each)
            for each in readings
        )
    if cells.dtype == pl.String:  # only ISO 8601: in any other form, day and month can be swapped
        text = column.str.replace(" ", "T", literal=True)
        forms = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f")
        times = (text.str.to_datetime(form, time_unit="us", strict=False) for form in forms)
        return pl.coalesce(time.dt.epoch("us") for time in times) * 1e-6
    return pl.lit(None, pl.Float64)

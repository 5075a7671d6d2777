"""Finding the flows that meet a filter."""

import ipaddress
from collections.abc import Callable, Sequence
from datetime import datetime

import polars as pl

from flowsift.errors import InputError
from flowsift.features import Column, find_column
from flowsift.features.frames import is_opaque
from flowsift.learning.events import Ids
from flowsift.pool import Pool
from flowsift.pool.table import FLOW_ID
from flowsift.readers.cells import parse_numbers
from flowsift.readers.protocols import protocol_names
from flowsift.workspace.card.ends import Ends
from flowsift.workspace.evidence import instants
from flowsift.workspace.filters import FIELDS, Filter, Network, Ports

__all__ = ["Filter", "fields", "find"]


def fields(columns: Sequence[Column]) -> list[str]:
    """The conditions of a filter, beside `equals`, that flows with these columns can meet."""
    return [name for name, found in _columns_for(columns).items() if found]


def find(pool: Pool, wanted: Filter) -> Ids:
    """The ids of all flows that meet the filter, ascending. It reads the columns that it names."""
    flows, columns = pool.scan(), _columns_for(pool.columns)
    for name in FIELDS:
        if getattr(wanted, name) and not columns[name]:
            raise InputError(f"These flows have no column for {name}. Name a column of theirs.")
    tests: dict[str, Callable[[pl.Series], pl.Series]] = {
        "src_ip": lambda cells: _in_networks(cells, wanted.src_ip),
        "dst_ip": lambda cells: _in_networks(cells, wanted.dst_ip),
        "host": lambda cells: _in_networks(cells, wanted.host),
        "src_port": lambda cells: _in_ranges(cells, wanted.src_port),
        "dst_port": lambda cells: _in_ranges(cells, wanted.dst_port),
        "proto": lambda cells: protocol_names(as_text(cells)).is_in(wanted.proto),
    }
    conditions = [
        pl.any_horizontal(_passing(flows, column, test) for column in columns[name])
        for name, test in tests.items()
        if getattr(wanted, name)
    ]
    conditions += [_equal(flows, name, value) for name, value in wanted.equals]
    if wanted.since or wanted.until:
        conditions += _between(flows, columns["since"][0], wanted.since, wanted.until)
    found = flows.filter(pl.lit(True), *conditions).select(FLOW_ID).collect(engine="streaming")
    return found[FLOW_ID].sort().to_numpy()


def pool_column(flows: pl.LazyFrame, name: str) -> str:
    """The column that `name` means, if its cells can be compared."""
    schema = flows.collect_schema()
    if (column := find_column(schema.names(), name)) is None:
        raise InputError(f"The flows have no column '{name}'. They have: {', '.join(schema)}.")
    if is_opaque(pl.Series(dtype=schema[column])) or schema[column] == pl.Duration:
        raise InputError(f"The cells of '{column}' hold neither numbers nor text. Name another.")
    return column


def as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String).str.strip_chars()
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def comparable(column: str, kind: pl.DataType) -> pl.Expr:
    """A column of the pool, in the form that `typed_like` gives."""
    cells = pl.col(column)
    if kind == pl.Datetime:
        return cells.dt.epoch("us")
    return (
        cells if kind.is_numeric() else cells.cast(pl.String).str.strip_chars().str.to_lowercase()
    )


def typed_like(text: pl.Series, kind: pl.DataType) -> pl.Series:
    """Typed or saved `text` as values of a column of this kind, with nulls for what is none."""
    text = text.str.strip_chars().replace("", None)
    numbers = parse_numbers(text)[0]
    if kind == pl.Datetime:
        cells = pl.LazyFrame({"number": numbers, "text": text.str.replace(r"\+00:?00$", "")})
        times = pl.coalesce(instants(cells, "number"), instants(cells, "text"))
        return cells.select(times.dt.epoch("us")).collect().to_series()
    if kind.is_integer():
        # A float would round a long id. "12.000" may be twelve thousand, and "1E+06" is rounded.
        digits = text.str.extract(r"^(-?[0-9]+)(?:[.,]00?)?$").cast(kind, strict=False)
        hexadecimal = text.str.contains("^0[xX]")
        return numbers.cast(kind, strict=False).zip_with(hexadecimal, digits)
    return numbers.cast(kind) if kind.is_numeric() else text.str.to_lowercase()


def _columns_for(columns: Sequence[Column]) -> dict[str, list[str]]:
    ends = Ends.of(columns)
    found = {
        "src_ip": [ends.source],
        "dst_ip": [ends.destination],
        "host": [ends.source, ends.destination],
        "src_port": [ends.source_port],
        "dst_port": [ends.port],
        "proto": [ends.protocol],
        "since": [ends.time],
        "until": [ends.time],
    }
    return {name: [column for column in each if column] for name, each in found.items()}


def _passing(flows: pl.LazyFrame, column: str, test: Callable[[pl.Series], pl.Series]) -> pl.Expr:
    """Values repeat, so each distinct one is tested once."""
    values = flows.select(pl.col(column).unique()).collect(engine="streaming").to_series()
    return pl.col(column).is_in(values.filter(test(values).fill_null(False)).implode())


def _equal(flows: pl.LazyFrame, name: str, value: str) -> pl.Expr:
    column = pool_column(flows, name)
    kind = flows.collect_schema()[column]
    typed = typed_like(pl.Series([value]), kind)
    if typed.has_nulls():
        raise InputError(f"'{value}' is no value that the column '{column}' can hold.")
    return comparable(column, kind).is_in(typed.implode())


def _between(
    flows: pl.LazyFrame, column: str, since: datetime | None, until: datetime | None
) -> list[pl.Expr]:
    times = instants(flows, column).dt.epoch("us")
    if flows.filter(times.is_not_null()).select(FLOW_ID).head(1).collect().is_empty():
        raise InputError(f"The times in '{column}' are neither year first nor counted from 1970.")
    first, end = (round(time.timestamp() * 1e6) if time else None for time in (since, until))
    return [pl.lit(True) if first is None else times >= first, *([times < end] if until else [])]


def _in_ranges(cells: pl.Series, ranges: Sequence[Ports]) -> pl.Series:
    ports = pl.lit(parse_numbers(as_text(cells))[0])
    return pl.select(pl.any_horizontal(ports.is_between(*each) for each in ranges)).to_series()


def _in_networks(cells: pl.Series, networks: Sequence[Network]) -> pl.Series:
    text = as_text(cells)
    octets = text.str.extract_groups(r"^(\d+)\.(\d+)\.(\d+)\.(\d+)$").struct.unnest()
    numbers = pl.lit(0, pl.Int64)
    for octet in octets:
        numbers = numbers * 256 + pl.lit(octet.cast(pl.UInt8, strict=False))
    inside = [numbers.is_between(int(net[0]), int(net[-1])) for net in networks if net.version == 4]
    if six := [net for net in networks if net.version == 6]:
        long = text.filter(text.str.contains(":", literal=True))
        inside.append(pl.lit(text.is_in([each for each in long if _in_any(each, six)])))
    return pl.select(pl.any_horizontal(inside)).to_series()


def _in_any(text: str, networks: Sequence[Network]) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:  # a hardware address
        return False
    return any(address in network for network in networks)

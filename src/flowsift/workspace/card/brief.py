"""One flow in one line."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from flowsift.pool import Pool
from flowsift.schema import Role, is_sensor_table
from flowsift.workspace.card import wording
from flowsift.workspace.card.ends import Ends
from flowsift.workspace.evidence import evidence

MOST_TAGS = 4
_SIZES = ("src_bytes", "dst_bytes")


@dataclass(frozen=True)
class Brief:
    id: int
    time: str | None
    source: str | None
    source_port: str | None
    destination: str | None
    port: str | None
    protocol: str | None
    name: str | None  # of the destination
    tags: list[str]  # the service and outcome, or a research table's first categories
    sizes: str | None


def briefs_of(pool: Pool, ids: list[int], flows: pl.DataFrame | None = None) -> list[Brief]:
    """Pass `flows` if these ids have been taken from the pool already."""
    ends = Ends.of(pool.columns)
    tags = [c.name for c in pool.columns if c.used and c.role is Role.CATEGORY]
    if is_sensor_table([column.name for column in pool.columns]):
        tags = ["service", "state"]
    tags = [name for name in tags if name != ends.protocol][:MOST_TAGS]
    wanted = {*ends, *tags, *_SIZES, "dst_name"}
    columns = [column for column in pool.columns if column.name in wanted]
    shown = evidence(pool.take(ids) if flows is None else flows, columns)
    rows = shown.rows(named=True) if shown.width else [{}] * len(ids)
    return [_brief(flow, row, ends, tags) for flow, row in zip(ids, rows, strict=True)]


def _brief(flow: int, row: dict[str, Any], ends: Ends, tags: list[str]) -> Brief:
    def cell(column: str | None) -> str | None:
        return wording.text(row.get(column or ""))

    protocol = wording.protocol(cell(ends.protocol))
    if protocol in ("icmp", "arp"):  # which have no handshake for a state to describe
        tags = [name for name in tags if name != "state"]
    sent, received = (wording.value_of(name, row.get(name)) for name in _SIZES)
    return Brief(
        id=flow,
        time=cell(ends.time),
        source=cell(ends.source),
        source_port=cell(ends.source_port),
        destination=cell(ends.destination),
        port=cell(ends.port),
        protocol=protocol,
        name=cell("dst_name"),
        tags=[wording.value_of(name, cell(name)) for name in tags if cell(name) not in (None, "-")],
        sizes=f"{sent} out, {received} in" if all(name in row for name in _SIZES) else None,
    )

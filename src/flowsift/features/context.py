"""What a flow's two hosts have just been doing. One flow of a scan or a flood looks innocent.

A flow's past is made of flows logged before it, so nothing is held back live, and it is found by
comparing their ends with its own. No clock is kept: a jump in time or a wild timestamp only
leaves flows out of each other's past. All the state is the last `HORIZON` rows.
"""

import io
from typing import Self

import numpy as np
import polars as pl

from flowsift.compiled import on_all_cores
from flowsift.errors import InputError
from flowsift.features.categories import first_sightings
from flowsift.features.context_counts import Traffic, count_pasts
from flowsift.features.frames import Flows, as_frame
from flowsift.schema import FLOW_COLUMNS, is_sensor_table

HORIZON = 50_000  # rows; nothing logged earlier is in a flow's past
WINDOW = 60_000_000  # microseconds
CHUNK_ROWS = 400_000
DESCRIPTIONS = {
    "ctx_src_flows": "pace of this source, in flows a minute",
    "ctx_src_peers": "hosts that this source called in a minute",
    "ctx_src_ports": "ports that this source called in a minute",
    "ctx_src_failed": "share of this source's flows that failed",
    "ctx_dst_flows": "pace of the flows to this destination, per minute",
    "ctx_dst_peers": "hosts that called this destination in a minute",
    "ctx_dst_ports": "ports of this destination that were called in a minute",
    "ctx_dst_failed": "share of the flows to this destination that failed",
    "ctx_regularity": "regularity of this source's calls to this service",
}
COLUMNS = tuple(DESCRIPTIONS)
DEFAULT_FEATURES: frozenset[str] = frozenset()
NOT_DEFAULT = "context, kept as evidence: as a feature it brought no clear gain on real logs"

_REMEMBERED = pl.Schema(
    {
        "src_ip": pl.String(),
        "dst_ip": pl.String(),
        "arp": pl.Boolean(),
        "port": pl.UInt32(),
        "failed": pl.Boolean(),
        "end": pl.Int64(),
    }
)
_NO_PORT = 1 << 16
_FARTHEST = 1 << 60  # from 1970, so that no sum or difference of times overflows
_NO_TIME = -3 * _FARTHEST


class Context:
    """Adds the `ctx_` columns to a stream of flows, with the same values however it is cut."""

    def __init__(self) -> None:
        self.past = _REMEMBERED.to_frame()

    def add(self, flows: pl.DataFrame) -> pl.DataFrame:
        """The next rows of the stream, with their context. Values that they have already stay.

        Any table that is not in the flow schema comes back as it is.
        """
        if not is_sensor_table(flows.columns):
            return flows
        given = [name for name in COLUMNS if name in flows.columns]
        if len(given) == len(COLUMNS) and not flows[given[0]].has_nulls():
            self.prime(flows)
            return flows
        known, rows = len(self.past), pl.concat([self.past, _essentials(flows)])

        def count_from(start: int) -> pl.DataFrame:
            before = min(start, HORIZON)
            return _counted(rows.slice(start - before, before + CHUNK_ROWS), before)

        starts = range(known, max(len(rows), known + 1), CHUNK_ROWS)
        counts = pl.concat(on_all_cores(count_from, starts))
        self._remember(rows)
        kept = (
            flows[name].cast(pl.Float32, strict=False).fill_null(counts[name]) for name in given
        )
        return flows.with_columns(counts.with_columns(kept))

    def prime(self, flows: pl.DataFrame) -> None:
        """Take in the next rows of the stream, or another context's `past`, counting nothing."""
        if is_sensor_table(flows.columns):
            flows = _essentials(flows.tail(HORIZON))
        if flows.schema == _REMEMBERED:
            self._remember(pl.concat([self.past, flows]))

    def _remember(self, rows: pl.DataFrame) -> None:
        # Live, every small batch would otherwise stay a chunk of its own.
        self.past = rows.tail(HORIZON).rechunk()

    def to_bytes(self) -> bytes:
        """The state, as Arrow. It holds addresses."""
        return self.past.write_ipc(None, compression="zstd").getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The context that gave `data`. Raises ValueError if that is damaged."""
        try:
            past = pl.read_ipc(io.BytesIO(data))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise ValueError(f"the saved context cannot be read: {error}") from error
        if past.schema != _REMEMBERED or any(past[name].has_nulls() for name in past.columns[2:]):
            raise ValueError("the saved context has the wrong columns")
        context = cls()
        context.prime(past)
        return context


def with_context(flows: Flows) -> pl.DataFrame:
    """A table in the flow schema, with the `ctx_` columns that `read` would have given it.

    Give all the flows, in the order of their log: sample, shuffle or split them afterwards.
    """
    frame = as_frame(flows)
    if lacking := [name for name in FLOW_COLUMNS if name not in frame.columns]:
        raise InputError(
            f"Context needs the flow schema, and the flows lack {', '.join(map(repr, lacking))}. "
            "Add what is missing, blank if it is unknown."
        )
    return Context().add(frame)


def _essentials(flows: pl.DataFrame) -> pl.DataFrame:
    proto = pl.col("proto").cast(pl.String)
    duration = pl.col("duration").cast(pl.Float64, strict=False) * 1e6
    length = duration.round().cast(pl.Int64, strict=False).clip(0, _FARTHEST).fill_null(0)
    # One TCP packet in answer is a reset, or a handshake that came to nothing.
    too_few = proto.eq_missing("tcp").cast(pl.Int64)
    return (
        flows.lazy()
        .select(
            pl.col("src_ip", "dst_ip").cast(pl.String),
            arp=proto.eq_missing("arp"),
            port=pl.col("dst_port").cast(pl.UInt32, strict=False).fill_null(_NO_PORT),
            failed=(pl.col("dst_pkts").cast(pl.Int64, strict=False) <= too_few).fill_null(False),
            end=(_start(flows["ts"]).clip(-_FARTHEST, _FARTHEST) + length).fill_null(_NO_TIME),
        )
        .collect(engine="in-memory")
    )


def _start(cells: pl.Series) -> pl.Expr:
    if cells.dtype != pl.Datetime and cells.null_count() < len(cells):
        raise InputError(
            f"Column 'ts' holds {cells.dtype} values, and context needs to know when flows began. "
            "Convert it to a Datetime, as with polars.from_epoch or str.to_datetime."
        )
    return pl.col("ts").dt.epoch("us") if cells.dtype == pl.Datetime else pl.lit(None, pl.Int64)


def _counted(rows: pl.DataFrame, known: int) -> pl.DataFrame:
    """The context of all but the first `known` rows."""
    # Only some sensors log ARP, so it is counted apart, as if between hosts of its own.
    arp = rows["arp"].to_numpy()
    src, dst = (
        first_sightings(rows[name].hash().to_numpy() ^ arp)[1] for name in ("src_ip", "dst_ip")
    )
    port, failed, end = (rows[name].to_numpy(writable=True) for name in ("port", "failed", "end"))
    counts = count_pasts(Traffic(src, dst, port, failed, end), known, WINDOW, HORIZON)
    counts[:, np.flatnonzero(end[known:] == _NO_TIME)] = np.nan
    return pl.DataFrame(dict(zip(COLUMNS, counts, strict=True)), nan_to_null=True)

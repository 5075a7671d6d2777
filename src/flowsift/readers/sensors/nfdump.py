"""NetFlow and IPFIX as nfdump prints them in CSV, where each direction is a record of its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Request
from flowsift.readers.protocols import connection_state, flag_bits, protocol_names, with_icmp_ports
from flowsift.readers.sensors.fields import Fields, Sensor, has_all, seconds_between
from flowsift.readers.sensors.pairing import FLAGS, FLAGS_BACK, paired

# nfdump prints local time with no zone, which would be taken for UTC.
COMMAND = "TZ=UTC nfdump -r FILE -o csv > flows.csv"
WAITING_RECORDS = 100_000
"""How far apart in the file the two directions of a flow can be."""

# Each as it is spelt up to version 1.7.4, and since.
_START, _END, _DURATION = ("ts", "firstSeen"), ("te", "lastSeen"), ("td", "duration")
_SRC_IP, _DST_IP, _PROTO = ("sa", "srcAddr"), ("da", "dstAddr"), ("pr", "proto")
_SRC_PORT, _DST_PORT = ("sp", "srcPort"), ("dp", "dstPort")
_PACKETS, _BYTES = ("ipkt", "inPackets", "packets", "pkt"), ("ibyt", "inBytes", "bytes", "byt")
_SUMMARY = re.compile(
    r'^"?(Summary|No match\w+ flows)\b.*(\n"?flows\W+bytes\W.*(\n[^:\n]*$)?)?', re.MULTILINE
)


def recognises(names: Sequence[str]) -> bool:
    return has_all(names, _START, _SRC_IP, _DST_IP, _SRC_PORT, _DST_PORT, _PROTO, _PACKETS, _BYTES)


def without_summary(text: str) -> str:
    """`text` with nfdump's closing lines left blank."""
    if "Summary" not in text and "No match" not in text:
        return text
    return _SUMMARY.sub(lambda summary: "\n" * summary[0].count("\n"), text)


class Nfdump(Sensor):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._waiting: Batch | None = None

    wrote = staticmethod(recognises)

    def flows(self, batch: Batch) -> Batch:
        records = self._records(batch)
        if self._waiting:
            frame = pl.concat([self._waiting.frame, records.frame], how="diagonal_relaxed")
            lines = pl.concat([self._waiting.lines, records.lines])
            records = replace(records, frame=frame, lines=lines)
        return self._released(records, records.frame.height - WAITING_RECORDS)

    def held_back(self) -> Iterator[Batch]:
        if self._waiting and self._waiting.frame.height:
            yield self._released(self._waiting, self._waiting.frame.height)

    def _released(self, records: Batch, count: int) -> Batch:
        """The flows that begin among the first `count` records. The other records wait."""
        flows, rows, waiting = paired(records.frame, count)
        self._waiting = records.only(waiting)
        state = connection_state(pl.col(FLAGS), pl.col(FLAGS_BACK))
        flows = flows.with_columns(state=state).drop(FLAGS, FLAGS_BACK)
        return replace(records, frame=flows, lines=records.lines.gather(rows))

    def _records(self, batch: Batch) -> Batch:
        fields = Fields(batch, self.request)
        if not fields.has(*_END, *_DURATION):
            raise InputError(f"{batch.source} has no durations. Export it again: {COMMAND}")
        start, end = fields.time(*_START), fields.time(*_END)
        proto = protocol_names(fields.text(*_PROTO))
        dst_port, kind, code = _destination(fields, proto)
        flows = fields.frame(
            ts=start,
            src_ip=fields.address(*_SRC_IP),
            src_port=fields.count(*_SRC_PORT),
            dst_ip=fields.address(*_DST_IP),
            dst_port=dst_port,
            proto=proto,
            duration=fields.number(*_DURATION).fill_null(seconds_between(start, end)),
            src_pkts=fields.count(*_PACKETS),
            dst_pkts=fields.count("opkt", "outPackets").fill_null(0),
            src_bytes=fields.count(*_BYTES),
            dst_bytes=fields.count("obyt", "outBytes").fill_null(0),
        )
        letters = pl.lit(fields.text("flg", "flags"))
        flags = pl.select(pl.coalesce(letters.cast(pl.Int64, strict=False), flag_bits(letters)))
        flows = with_icmp_ports(flows, kind, code).with_columns(flags.to_series().alias(FLAGS))
        return fields.flows(flows, fields.rest())


def _destination(fields: Fields, proto: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """The port, and for ICMP the type and code, which are written 3.1 or as 256 * 3 + 1."""
    cells = fields.text(*_DST_PORT)
    dotted = cells.str.extract_groups(r"^(\d{1,3})[.,](\d{1,3})$").struct.unnest()
    kind, code = (part.cast(pl.Int64).set(proto != "icmp", None) for part in dotted)
    port = fields.as_count(cells.set(kind.is_not_null(), None))
    return port, kind.fill_null(port // 256), code.fill_null(port % 256)

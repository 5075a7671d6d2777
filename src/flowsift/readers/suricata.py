"""Suricata's eve.json, of which the `flow` events are the flows."""

import re
from collections.abc import Iterator

import polars as pl

from flowsift.readers import json_lines
from flowsift.readers.batch import Batch, Origin, Request, line_numbers
from flowsift.readers.blocks import as_text
from flowsift.readers.nested import flat_frame
from flowsift.readers.protocols import connection_state, protocol_names, with_icmp_ports
from flowsift.readers.sensors.fields import Fields, seconds_between
from flowsift.readers.sensors.link_headers import ETHERNET, VLAN_TAG, LinkHeaders
from flowsift.readers.streams import Source

NO_FLOWS = "has no flow events. Add `flow` to the types of eve-log in suricata.yaml."

_EVENT = re.compile(r'\s*\{.*"event_type"\s*:')
_SIGNS = re.compile(r'"(flow_id|dest_ip|stats|engine)"\s*:')
_FLOW = r'"event_type"\s*:\s*"flow"'
_NAMING = r'"event_type"\s*:\s*"(tls|http|quic)"'
_NAME = r'"(?:sni|hostname)"\s*:\s*"([^"\\]+)"'
_FLOW_ID = r'"flow_id"\s*:\s*(\d+)'
_NAMES_KEPT = 200_000
_SERVICES = {"failed": None, "unknown": None, "tls": "ssl", "krb5": "krb", "dcerpc": "dce_rpc"}


def _texts(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.String())


def _whole(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.Int64())


_KEPT = {"flow_id": "suricata_id", "flow.alerted": "alerted", "flow.reason": "end_reason"}
_OPTIONAL = ("community_id", "in_iface", "label")
_SCHEMA = pl.Struct(
    {
        **_texts("event_type", "src_ip", "dest_ip", "proto", "app_proto", *_OPTIONAL),
        **_whole("flow_id", "src_port", "dest_port", "icmp_type", "icmp_code"),
        "vlan": pl.List(pl.Int64),
        "tcp": pl.Struct(_texts("tcp_flags_ts", "tcp_flags_tc")),
        "flow": pl.Struct(
            {
                **_texts("start", "end", "reason"),
                **_whole("pkts_toserver", "pkts_toclient", "bytes_toserver", "bytes_toclient"),
                "alerted": pl.Boolean,
            }
        ),
    }
)
_COLUMNS = flat_frame("", pl.Series(dtype=_SCHEMA).struct.unnest()).columns


def recognises(source: Source) -> bool:
    return bool(_EVENT.match(source.opening) and _SIGNS.search(source.opening))


class Parser:
    quoted = False

    def __init__(self, origin: Origin, request: Request) -> None:
        self._origin, self._request = origin, request
        self._links = LinkHeaders()
        # A flow is logged when it ends, after the events that name its server.
        self._names = pl.DataFrame(schema={"suricata_id": pl.Int64, "dst_name": pl.String})

    def parse(self, block: bytes, line: int) -> Iterator[Batch]:
        texts = pl.Series(as_text(block).split("\n")).str.strip_chars()
        lines = line_numbers(line, len(texts))
        unfinished = lines[-1]
        is_flow = texts.str.contains(_FLOW)
        # Other events are not parsed, but one that is broken may have been a flow.
        broken = ~(texts.str.starts_with("{") & texts.str.ends_with("}")) & (texts != "")
        looked_at = is_flow | broken
        batch = self._events(texts.filter(looked_at), lines.filter(looked_at), unfinished)
        if self._request.needs("dst_name"):
            self._remember_names(texts)
        if batch.frame.height:
            yield self._flows(batch)

    def _events(self, texts: pl.Series, lines: pl.Series, unfinished: int) -> Batch:
        origin = self._origin
        try:
            frame = flat_frame(origin.name, texts.str.json_decode(_SCHEMA).struct.unnest())
        except pl.exceptions.PolarsError:
            frame = pl.DataFrame()
        if frame.height != len(texts) or frame.is_empty():
            numbered = zip(lines, texts, strict=True)
            records = dict(json_lines.objects(numbered, unfinished, origin, self._request))
            frame = pl.DataFrame(list(records.values()), _texts(*_COLUMNS))
            lines = pl.Series(list(records), dtype=pl.Int64)
        batch = Batch(origin.name, frame, lines, parts=origin.parts)
        return batch.only(frame["event_type"].eq_missing("flow"))

    def _remember_names(self, texts: pl.Series) -> None:
        events = texts.filter(texts.str.contains(_NAMING))
        ids = events.str.extract(_FLOW_ID).cast(pl.Int64, strict=False)
        named = pl.DataFrame({"suricata_id": ids, "dst_name": events.str.extract(_NAME)})
        known = pl.concat([self._names.tail(_NAMES_KEPT), named.drop_nulls()])
        self._names = known.unique("suricata_id", keep="first", maintain_order=True)

    def _flows(self, batch: Batch) -> Batch:
        fields = Fields(batch, self._request)
        start, end = fields.time("flow.start"), fields.time("flow.end")
        flows = fields.frame(
            ts=start,  # An event's own timestamp is when it was logged.
            src_ip=fields.address("src_ip"),
            src_port=fields.count("src_port"),
            dst_ip=fields.address("dest_ip"),
            dst_port=fields.count("dest_port"),
            proto=protocol_names(fields.text("proto")),
            service=fields.text("app_proto").replace(_SERVICES),
            duration=seconds_between(start, end),
            src_pkts=fields.count("flow.pkts_toserver"),
            dst_pkts=fields.count("flow.pkts_toclient"),
            src_bytes=fields.count("flow.bytes_toserver"),
            dst_bytes=fields.count("flow.bytes_toclient"),
        )
        flows = with_icmp_ports(flows, fields.count("icmp_type"), fields.count("icmp_code"))
        sent, returned = (
            pl.lit(fields.text(f"tcp.tcp_flags_{way}").str.to_integer(base=16, strict=False))
            for way in ("ts", "tc")
        )
        flows = flows.with_columns(state=connection_state(sent, returned))
        tags = (fields.text("vlan").str.count_matches(r"\d+")).fill_null(0).cast(pl.Int64)
        flows = self._links.removed(flows, ETHERNET + VLAN_TAG * pl.lit(tags), batch.source)
        own = batch.frame.select(*_KEPT, *_OPTIONAL).rename(_KEPT)
        own = own.drop(name for name in _OPTIONAL if not own[name].count())
        own = own.with_columns(pl.col("suricata_id").cast(pl.Int64, strict=False))
        own = own.join(self._names, "suricata_id", "left", maintain_order="left")
        return fields.flows(flows, own)

"""Argus flows, as `ra` prints them with a separator. CTU's binetflow files are such."""

import socket
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Request, warn
from flowsift.readers.protocols import connection_state, flag_bits, protocol_names, with_icmp_ports
from flowsift.readers.sensors.fields import Fields, Sensor, has_all, seconds_between
from flowsift.readers.sensors.link_headers import ETHERNET, LinkHeaders

COMMAND = (
    "ra -r FILE -u -n -c , -s stime dur proto saddr sport dir daddr dport state spkts dpkts "
    "sbytes dbytes > flows.csv"
)

_LAYOUTS = ("%Y/%m/%d.%H:%M:%S%.f", "%Y-%m-%d.%H:%M:%S%.f")
# Unless it is asked for the flags of each direction, as in FSPA_FSA, `ra` prints a word.
_AS_FLAGS = {"REQ": "S_", "INT": "S_", "ACC": "S_SA", "CON": "SA_SA", "FIN": "FSA_FSA"}


def recognises(names: Sequence[str]) -> bool:
    return has_all(names, ["StartTime"], ["Proto"], ["SrcAddr"], ["DstAddr"], ["Dport"])


class Argus(Sensor):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._links = LinkHeaders()

    wrote = staticmethod(recognises)

    def flows(self, batch: Batch) -> Batch:
        # Argus's reports on itself come among the flows.
        batch = batch.only(Fields(batch, self.request).text("Proto").ne_missing("man"))
        fields = Fields(batch, self.request)
        _check_columns(fields, batch.source)
        start = fields.time("StartTime", layouts=_LAYOUTS)
        if fields.has("Dur"):
            duration = fields.number("Dur")
        else:
            duration = seconds_between(start, fields.time("LastTime", layouts=_LAYOUTS))
        src_bytes, dst_bytes = _both_ways(fields, "Bytes")
        src_pkts, dst_pkts = _packets(fields, src_bytes, dst_bytes, batch.source)
        proto = protocol_names(fields.text("Proto"))
        src_port, dst_port = (_ports(fields, name, proto) for name in ("Sport", "Dport"))
        flows = fields.frame(
            ts=start,
            src_ip=fields.address("SrcAddr"),
            src_port=src_port,
            dst_ip=fields.address("DstAddr"),
            dst_port=dst_port,
            proto=proto,
            duration=duration,
            src_pkts=src_pkts,
            dst_pkts=dst_pkts,
            src_bytes=src_bytes,
            dst_bytes=dst_bytes,
        )
        # For ICMP, the low byte of Sport is the type and the high byte the code.
        # For ICMPv6, Sport is the type and Dport the code.
        six = flows["src_ip"].str.contains(":", literal=True)
        flows = with_icmp_ports(flows, src_port % 256, dst_port.zip_with(six, src_port // 256))
        flows = self._links.removed(flows, pl.lit(ETHERNET), batch.source)
        state = fields.text("State")
        own = fields.rest().with_columns(ra_state=state)
        return fields.flows(flows.with_columns(state=_state(state)), own)


def _check_columns(fields: Fields, source: str) -> None:
    lacking = []
    if not fields.has("Dur", "LastTime"):
        lacking.append("duration")
    if sum(fields.has(f"{side}Bytes") for side in ("Src", "Dst", "Tot")) < 2:
        lacking.append("bytes for each direction")
    if not fields.has("TotPkts") and not (fields.has("SrcPkts") and fields.has("DstPkts")):
        lacking.append("packets")
    times = fields.cells("StartTime").head(1).cast(pl.String)
    if times.str.contains(r"^\d\d?:\d\d:").any():
        lacking.append("dates")
    if lacking:
        raise InputError(
            f"{source} is Argus's output with no {' and no '.join(lacking)}. "
            f"Export it again: {COMMAND}"
        )


def _both_ways(fields: Fields, what: str) -> tuple[pl.Series, pl.Series]:
    sent, returned, total = (fields.count(side + what) for side in ("Src", "Dst", "Tot"))
    return sent.fill_null(total - returned), returned.fill_null(total - sent)


def _packets(
    fields: Fields, src_bytes: pl.Series, dst_bytes: pl.Series, source: str
) -> tuple[pl.Series, pl.Series]:
    if fields.has("SrcPkts", "DstPkts"):
        return _both_ways(fields, "Pkts")
    warn(
        f"{source} has packets only in total, so those of a two-way flow are taken to be half "
        f"in each direction. For exact counts: {COMMAND}"
    )
    total = fields.count("TotPkts")
    returned = (total // 2).zip_with(src_bytes > 0, total) * (dst_bytes > 0)
    return total - returned, returned


def _ports(fields: Fields, name: str, proto: pl.Series) -> pl.Series:
    """Ports as numbers. Without -n, `ra` prints the names that the system has for them."""
    cells = fields.text(name)
    hexadecimal = cells.str.extract(r"^0x(\w+)$").str.to_integer(base=16, strict=False)
    ports = cells.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).fill_null(hexadecimal)
    named = ports.is_null() & cells.is_not_null() & proto.is_in(["tcp", "udp"]).fill_null(False)
    numbers = {}
    for service in cells.filter(named).unique():
        with suppress(OSError, ValueError):
            numbers[service] = socket.getservbyname(service)
    ports = ports.fill_null(cells.replace_strict(numbers, default=None, return_dtype=pl.Int64))
    fields.refuse(cells, named & ports.is_null(), "port's number, which ra -n prints")
    return ports


def _state(written: pl.Series) -> pl.Expr:
    refused = (pl.col("src_pkts") == pl.col("dst_pkts")) & (pl.col("src_pkts") <= 2)
    reset = pl.when(refused).then(pl.lit("S_RA")).otherwise(pl.lit("SRA_SA"))
    flags = pl.when(written == "RST").then(reset).otherwise(written.replace(_AS_FLAGS))
    sent, returned = flags.str.extract(r"^(\w*)_"), flags.str.extract(r"_(\w*)$")
    return connection_state(flag_bits(sent), flag_bits(returned))

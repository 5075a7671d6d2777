"""CICFlowMeter's CSV, in the spellings of 2017, of 2018 and of version 4."""

from collections.abc import Sequence

import polars as pl

from flowsift.readers.batch import Batch, Request, warn
from flowsift.readers.protocols import connection_state, protocol_names
from flowsift.readers.sensors.fields import Fields, Sensor, bare, has_all

_ADDRESSES = {"src": ("Source IP", "Src IP"), "dst": ("Destination IP", "Dst IP")}
_PORTS = {"src": ("Source Port", "Src Port"), "dst": ("Destination Port", "Dst Port")}
_PACKETS = {
    "src": ("Total Fwd Packets", "Tot Fwd Pkts", "Total Fwd Packet"),
    "dst": ("Total Backward Packets", "Tot Bwd Pkts", "Total Bwd packets"),
}
_PAYLOADS = {
    "src": ("Total Length of Fwd Packets", "TotLen Fwd Pkts", "Total Length of Fwd Packet"),
    "dst": ("Total Length of Bwd Packets", "TotLen Bwd Pkts", "Total Length of Bwd Packet"),
}
_HEADERS = {
    "src": ("Fwd Header Length", "Fwd Header Len"),
    "dst": ("Bwd Header Length", "Bwd Header Len"),
}
_LAYOUTS = ("%d/%m/%Y %I:%M:%S %p", "%d/%m/%Y %H:%M:%S%.f", "%d/%m/%Y %H:%M")
_UNLABELLED = ["NeedManualLabel", "No Label"]


class CicFlowMeter(Sensor):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._clock_checked = False

    @staticmethod
    def wrote(names: Sequence[str]) -> bool:
        """Published sets that left the addresses out are plain tables."""
        counts = [*_ADDRESSES.values(), *_PORTS.values(), *_PACKETS.values(), *_PAYLOADS.values()]
        return has_all(names, ["Timestamp"], ["Protocol"], ["Flow Duration"], *counts)

    def flows(self, batch: Batch) -> Batch:
        fields = Fields(batch, self.request)
        src_ip, dst_ip = (fields.address(*names) for names in _ADDRESSES.values())
        proto = protocol_names(fields.count("Protocol").cast(pl.String))
        packets = {side: fields.count(*names) for side, names in _PACKETS.items()}
        # The lengths are of payload, so they are kept beside the IP bytes made from them.
        lengths = Fields(batch, Request(on_bad=lambda message: None))
        ip_header = 20 + 20 * src_ip.str.contains(":", literal=True).cast(pl.Int64)
        sizes = {
            side: fields.count(*_PAYLOADS[side])
            + _transport_headers(lengths.number(*_HEADERS[side]), packets[side], proto)
            + ip_header * packets[side]
            for side in packets
        }
        flows = fields.frame(
            ts=fields.time("Timestamp", layouts=_LAYOUTS),
            src_ip=src_ip,
            src_port=fields.count(*_PORTS["src"]),
            dst_ip=dst_ip,
            dst_port=fields.count(*_PORTS["dst"]),
            proto=proto,
            duration=(fields.number("Flow Duration") / 1e6).round(6).clip(0),
            src_pkts=packets["src"],
            dst_pkts=packets["dst"],
            src_bytes=sizes["src"],
            dst_bytes=sizes["dst"],
        )
        self._check_clock(fields.text("Timestamp"), flows["ts"], batch.source)
        no_flags = pl.lit(None, pl.Int64)  # Its counts of flags are not by direction.
        own = fields.rest().with_columns(lengths.cells(*names) for names in _PAYLOADS.values())
        labels = [name for name in own.columns if bare(name) == "label"]
        own = own.with_columns(pl.col(labels).cast(pl.String).replace(_UNLABELLED, None))
        return fields.flows(flows.with_columns(state=connection_state(no_flags, no_flags)), own)

    def _check_clock(self, written: pl.Series, times: pl.Series, source: str) -> None:
        if self._clock_checked:
            return
        self._clock_checked = True
        unmarked = written.str.contains(r"^\d\d?/[^M]*$").all()
        if unmarked and times.dt.hour().is_between(1, 12).all():
            warn(f"{source} has no AM or PM in its times, so `ts` may be twelve hours out.")


def _transport_headers(counted: pl.Series, packets: pl.Series, proto: pl.Series) -> pl.Series:
    """Bytes of TCP and UDP headers. Old versions let the count overflow, or gave UDP TCP's."""
    tcp = proto == "tcp"
    least = packets * (8 + 12 * tcp.cast(pl.Int64))
    possible = (tcp & (counted >= least) & (counted <= 60 * packets)).fill_null(False)
    return counted.cast(pl.Int64, strict=False).zip_with(possible, least)

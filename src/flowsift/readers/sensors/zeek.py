"""Zeek's conn log, as TSV, JSON or someone's export of it, and with IoT-23's labels."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from flowsift.datasets.zeek_log import CONN_FIELDS, FLOW_NAMES
from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Request, warn
from flowsift.readers.protocols import protocol_names
from flowsift.readers.sensors.fields import Fields, Sensor, bare, has_all
from flowsift.schema import COUNTERS, name_key

DTYPES: dict[str, pl.DataType] = {
    **dict.fromkeys(("count", "int", "port"), pl.Int64()),
    **dict.fromkeys(("time", "interval", "double"), pl.Float64()),
}
"""Zeek's types that are numbers."""
JSON_DTYPES = {
    name: pl.Boolean() if kind == "bool" else DTYPES.get(kind) for name, kind in CONN_FIELDS.items()
}
LABEL_GAP = "   "
"""What IoT-23 puts between its last three columns, in place of tabs."""

_ALWAYS_READ = frozenset(map(bare, [*FLOW_NAMES.values(), "ip_proto"]))
_ALWAYS_SET = set(FLOW_NAMES.values()) - {"service", "duration", "conn_state", "id.orig_p"}
_MASKED = "XXXXXXXXXX.XXXXXX"


def describes_connections(names: Sequence[str]) -> bool:
    return has_all(names, ["conn_state", "orig_pkts", "orig_ip_bytes"])


def is_needed(name: str, request: Request) -> bool:
    """Whether the columns that are asked for are made from this one."""
    if bare(name) in _ALWAYS_READ or request.needs(name_key(name)):
        return True
    if name == "uid":
        return request.needs("dst_name")
    return "label" in name and any(map(request.needs, ("label", "detailed-label")))


class Zeek(Sensor):
    @staticmethod
    def wrote(names: Sequence[str]) -> bool:
        """An export that has lost some of these columns is a plain table."""
        return has_all(names, *([name] for name in _ALWAYS_SET))

    def flows(self, batch: Batch) -> Batch:
        batch = _without_masks(_with_labels_apart(_connections(batch)))
        fields = Fields(batch, self.request)
        if not batch.optional_columns and not fields.has("duration"):
            raise InputError(
                f"{batch.source} is a Zeek conn log without `duration`. Export all its columns."
            )
        flows = fields.frame(
            ts=fields.any_time("ts"),
            src_ip=fields.address("id.orig_h"),
            src_port=fields.count("id.orig_p"),
            dst_ip=fields.address("id.resp_h"),
            dst_port=fields.count("id.resp_p"),
            proto=_protocols(fields),
            service=fields.text("service"),
            state=fields.text("conn_state"),
            duration=fields.number("duration").fill_null(0),  # Zeek logs it only if above zero.
            **{name: fields.count(FLOW_NAMES[name]) for name in COUNTERS},
        )
        return fields.flows(flows, _with_whole_labels(fields.rest()))


def _connections(batch: Batch) -> Batch:
    """JSON logs can be joined into one stream, where only conn's rows have a state."""
    if not batch.optional_columns:
        return batch
    fields = Fields(batch, Request())
    wanted = fields.cells("conn_state").is_not_null() | fields.cells("orig_pkts").is_not_null()
    if wanted.all():
        return batch
    warn(f"{batch.source} holds records that are not Zeek's connections, which are left out.")
    batch = batch.only(wanted)
    return replace(batch, frame=batch.frame.select(c.name for c in batch.frame if c.count()))


def _without_masks(batch: Batch) -> Batch:
    """Zeek's own tests blank out the times of their logs."""
    times = batch.frame.get_column("ts", default=None)
    if times is None or times.dtype != pl.String or not (times == _MASKED).any():
        return batch
    warn(f"{batch.source} has its times masked, so `ts` is missing.")
    return replace(batch, frame=batch.frame.with_columns(times.replace(_MASKED, None)))


def _protocols(fields: Fields) -> pl.Series:
    names = protocol_names(fields.text("proto"))
    unnamed = names == "unknown_transport"
    if not unnamed.any() or not fields.has("ip_proto"):
        return names
    numbers = fields.rest().get_column("ip_proto", default=names).cast(pl.String)
    return protocol_names(numbers).zip_with(unnamed, names)


def _with_labels_apart(batch: Batch) -> Batch:
    joined = next((name for name in batch.frame.columns if LABEL_GAP + "label" in name), None)
    if joined is None:
        return batch
    names = joined.split()
    cells = batch.frame[joined].str.splitn(LABEL_GAP, len(names)).struct.rename_fields(names)
    apart = cells.struct.unnest().select(pl.all().replace(["-", "(empty)"], None))
    return replace(batch, frame=batch.frame.drop(joined).hstack(apart))


def _with_whole_labels(own: pl.DataFrame) -> pl.DataFrame:
    """Give every labelled row a detailed label, and undo what re-exports did to the pair."""
    names = {bare(name): name for name in own.columns}
    if not {"label", "detailedlabel"} <= names.keys():
        return own
    label, detail = (pl.col(names[key]).cast(pl.String) for key in ("label", "detailedlabel"))
    # Some turned C&C-FileDownload into "Malicious   C&C" in one column and the rest in the next.
    halves = label.str.splitn(LABEL_GAP, 2).struct
    label = halves[0].replace({"benign": "Benign", "malicious": "Malicious", "-": None})
    detail = pl.concat_str(halves[1], detail.replace("-", None), separator="-", ignore_nulls=True)
    return own.with_columns(
        label.alias(names["label"]),
        pl.when(detail != "").then(detail).otherwise(label).alias(names["detailedlabel"]),
    )

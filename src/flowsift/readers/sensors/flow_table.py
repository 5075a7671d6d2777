"""A table that is in the flow schema already, such as one that `flowsift convert` wrote."""

from collections.abc import Sequence

import polars as pl

from flowsift.readers.batch import Batch
from flowsift.readers.protocols import protocol_names
from flowsift.readers.sensors.fields import Fields, Sensor, has_all
from flowsift.schema import COUNTERS, FLOW_COLUMNS

# CSV is written with an apostrophe before whatever a spreadsheet would run as a formula.
_GUARD = r"(^|[;\t\r\n][ \"]*)'([=+\-@])"


class FlowTable(Sensor):
    @staticmethod
    def wrote(names: Sequence[str]) -> bool:
        return has_all(names, *([name] for name in FLOW_COLUMNS))

    def flows(self, batch: Batch) -> Batch:
        fields = Fields(batch, self.request)
        flows = fields.frame(
            ts=fields.time("ts"),
            proto=protocol_names(fields.text("proto")),
            duration=fields.number("duration"),
            **{name: fields.text(name) for name in ("src_ip", "dst_ip", "service", "state")},
            **{name: fields.count(name) for name in ("src_port", "dst_port", *COUNTERS)},
        )
        own = fields.rest()
        if not batch.declared:
            own = own.with_columns(pl.col(pl.String).str.replace_all(_GUARD, "${1}${2}"))
        return fields.flows(flows, own)

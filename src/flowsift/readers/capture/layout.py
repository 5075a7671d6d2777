"""Finished flows in the flow schema."""

import numpy as np
import polars as pl

from flowsift.readers.capture.addresses import as_text
from flowsift.readers.capture.records import ARP, SECOND, Records
from flowsift.readers.capture.tcp import STATES
from flowsift.readers.protocols import PROTOCOL_NAMES
from flowsift.schema import flow_dtypes

_PROTOCOLS = pl.Series([*(PROTOCOL_NAMES.get(number, str(number)) for number in range(ARP)), "arp"])
_STATES = pl.Series(STATES)


def as_frame(flows: Records) -> pl.DataFrame:
    columns = {
        "ts": pl.Series(flows["first"].copy()),
        "proto": _PROTOCOLS.gather(flows["proto"].astype(np.uint32)),
        "service": pl.repeat(None, len(flows), dtype=pl.String, eager=True),
        "state": _STATES.gather(flows["state"].astype(np.uint32)),
        "duration": pl.Series((flows["last"] - flows["first"]) / SECOND),
    }
    for side, end in enumerate(("src", "dst")):
        columns[f"{end}_ip"] = as_text(flows["high"][:, side], flows["low"][:, side])
        for name, field in (("port", "port"), ("pkts", "packets"), ("bytes", "octets")):
            columns[f"{end}_{name}"] = pl.Series(flows[field][:, side].astype(np.int64))
    return pl.DataFrame({name: columns[name].cast(kind) for name, kind in flow_dtypes().items()})

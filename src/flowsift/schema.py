"""Words that every floor shares: the flow schema, column roles, and how names are compared."""

import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

ALWAYS_BENIGN = frozenset({"benign", "normal", "benigntraffic"})

COUNTERS = ("src_pkts", "dst_pkts", "src_bytes", "dst_bytes")
"""Packets and IP bytes, by who sent them."""
FLOW_COLUMNS = (
    *("ts", "src_ip", "src_port", "dst_ip", "dst_port"),
    *("proto", "service", "state", "duration", *COUNTERS),
)
"""The first columns of every sensor's table. `duration` is in seconds."""
SHARED_FEATURES = ("dst_port", "proto", "duration", *COUNTERS)
"""What every sensor measures, and measures alike."""
CONTEXT_PREFIX = "ctx_"


def flow_dtypes() -> "dict[str, pl.DataType]":
    """The type of each of `FLOW_COLUMNS`, in order."""
    import polars as pl  # Commands import this module before they know if they have work to do.

    return {
        **dict.fromkeys(FLOW_COLUMNS, pl.String()),
        **dict.fromkeys(("src_port", "dst_port", *COUNTERS), pl.Int64()),
        "ts": pl.Datetime("us", "UTC"),
        "duration": pl.Float64(),
    }


def is_sensor_table(names: Iterable[str]) -> bool:
    """Whether a table with these columns is in the flow schema.

    >>> is_sensor_table([*FLOW_COLUMNS, "label"]), is_sensor_table(["duration", "src_bytes"])
    (True, False)
    """
    return set(names).issuperset(FLOW_COLUMNS)


class Role(StrEnum):
    """What a column holds. Only the first three can be features."""

    NUMBER = "number"
    CATEGORY = "category"
    PORT = "port"
    IDENTIFIER = "identifier"
    ADDRESS = "address"
    TIME = "time"
    LABEL = "label"


def name_key(name: str) -> str:
    """The form in which class and column names are compared.

    >>> name_key(" DDoS  Flood") == name_key("ddos flood ")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def benign_flags(classes: Sequence[str], declared: Iterable[str] = ()) -> list[bool]:
    """Which classes are harmless: those declared, the usual names, and 0 among 0/1 labels.

    >>> benign_flags(["Normal", "camera", "scan"], declared=["Camera"])
    [True, True, False]
    >>> benign_flags(["0", "1"]), benign_flags(["0", "1", "2"])
    ([True, False], [False, False, False])
    """
    keys = [name_key(name) for name in classes]
    harmless = ALWAYS_BENIGN | {name_key(name) for name in declared}
    if set(keys) <= {"0", "1"} and "1" not in harmless:
        harmless |= {"0"}
    return [key in harmless for key in keys]

"""The devices that training saw. They are kept beside the model, which holds no addresses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from flowsift.storage import Section, load_sections, save_sections

KIND, VERSION = "flowsift device list", 1
# Private, shared and link-local IPv4; unique-local and link-local IPv6. Last, the two
# addresses that a device uses while it is joining.
_LOCAL = (
    r"^(?:10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])\."
    r"|169\.254\.|(?i:f[cd][0-9a-f]{2}|fe[89ab][0-9a-f]):|(?:0\.0\.0\.0|::)$)"
)


def is_local(addresses: pl.Series) -> pl.Series:
    """Which addresses belong inside a network.

    >>> is_local(pl.Series(["10.0.0.7", "172.32.0.1", "FE80::1", "2001:db8::1", None])).to_list()
    [True, False, True, False, False]
    """
    return addresses.cast(pl.String).str.contains(_LOCAL).fill_null(False)


def devices_path(model: Path) -> Path:
    return model.parent / f"{model.name}.devices"


@dataclass(frozen=True)
class Devices:
    addresses: pl.Series

    def are_new(self, sources: pl.Series) -> pl.Series:
        """Which flows come from a local address that is not among these."""
        sources = sources.cast(pl.String)
        unlisted = ~sources.is_in(self.addresses.implode()).fill_null(True)
        rows = unlisted.arg_true()  # matching a pattern costs more, and most rows are spared it
        return unlisted.scatter(rows, is_local(sources.gather(rows))) if len(rows) else unlisted

    def save(self, path: Path) -> None:
        section = Section({"addresses": self.addresses.to_list()}, {})
        save_sections(path, KIND, VERSION, {"devices": section})

    @classmethod
    def load(cls, path: Path) -> Self:
        addresses = load_sections(path, KIND, VERSION)["devices"].settings["addresses"]
        return cls(pl.Series(addresses, dtype=pl.String))

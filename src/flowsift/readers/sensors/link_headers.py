"""IP bytes, from the counts of a sensor that includes each packet's link-layer header."""

import polars as pl

from flowsift.readers.batch import warn

ETHERNET, VLAN_TAG = 14, 4

_SIDES = (("src_bytes", "src_pkts"), ("dst_bytes", "dst_pkts"))


class LinkHeaders:
    """Takes a file's link for Ethernet, unless its packets are too small to have that header.

    On a VPN tunnel or in a firewall's queue, packets come with none.
    """

    def __init__(self) -> None:
        self._absent = self._subtracted = False

    def removed(self, flows: pl.DataFrame, header: pl.Expr, source: str) -> pl.DataFrame:
        smallest = pl.col("proto").replace_strict({"tcp": 40, "udp": 28, "icmp": 28}, default=None)
        too_small = (pl.col(size) < pl.col(n) * (smallest + ETHERNET) for size, n in _SIDES)
        if not self._absent and flows.select(pl.any_horizontal(too_small).any()).item():
            self._absent = True
            if self._subtracted:
                warn(
                    f"{source} turns out to count packets with no Ethernet header, so the bytes "
                    f"of its earlier flows may be {ETHERNET} a packet too low. "
                    "Log each interface to a file of its own."
                )
        if self._absent:
            return flows
        self._subtracted = True
        return flows.with_columns((pl.col(size) - pl.col(n) * header).clip(0) for size, n in _SIDES)

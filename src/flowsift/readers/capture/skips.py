"""The count of packets that became no part of a flow, by reason."""

from collections import Counter

import numpy as np

from flowsift.readers.capture import records
from flowsift.readers.capture.records import Records

_MOST_REASONS = 12

_REASONS = {
    records.CUT: "cut off before their addresses or ports (use a snap length of 128 or more)",
    records.MALFORMED: "with a malformed IP, ARP or transport header",
    records.WIFI_OTHER: "of Wi-Fi management or control",
    records.WIFI_ENCRYPTED: "of encrypted Wi-Fi (capture on the wired side, or decrypt them first)",
}
_ETHER_TYPES = {
    0: "LLC, such as spanning tree",
    0x880B: "PPP control",
    0x8863: "PPPoE discovery",
    0x888E: "EAPOL",
    0x88CC: "LLDP",
}
_LINK_TYPES = {
    "IEEE 802.15.4": (191, 195, 215, 230, 283),
    "Bluetooth": (187, 201, 251, 254, 255, 256, 272),
    "USB": (189, 220, 249),
    "NFLOG": (239,),
}


class Skips:
    def __init__(self) -> None:
        self.total = 0
        self._counts: Counter[tuple[int, int]] = Counter()

    def count(self, packets: Records) -> None:
        self.total += len(packets)
        skipped = packets[np.flatnonzero(packets["fate"] != records.USED)]
        if len(skipped):
            codes = skipped["detail"].astype(np.int64) << 8 | skipped["fate"]
            for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
                self._counts[int(code) & 255, int(code) >> 8] += int(count)

    @property
    def skipped(self) -> int:
        return self._counts.total()

    @property
    def fates(self) -> set[int]:
        return {fate for fate, _ in self._counts}

    def __str__(self) -> str:
        commonest = self._counts.most_common(_MOST_REASONS)
        reasons = [f"{count:,} {_reason(*why)}" for why, count in commonest]
        if rest := self.skipped - sum(count for _, count in commonest):
            reasons.append(f"{rest:,} for rarer reasons")
        return f"skipped {self.skipped:,} of {self.total:,} packets: {'; '.join(reasons)}"


def _reason(fate: int, detail: int) -> str:
    if fate == records.NOT_IP:
        return f"neither IP nor ARP ({_ETHER_TYPES.get(detail, f'EtherType {detail:#06x}')})"
    if fate == records.UNKNOWN_LINK:
        name = "".join(f", {name}" for name, links in _LINK_TYPES.items() if detail in links)
        return (
            f"of a link type that flowsift does not read ({detail}{name}; capture on an Ethernet, "
            "Wi-Fi or IP interface, or with tcpdump -i any)"
        )
    return _REASONS[fate]

"""Link layers: from the start of a frame to the IP or ARP header inside it.

Each function reads no byte at or past `end`, and gives a fate, an EtherType and a position.
"""

from flowsift.compiled import borrowing_kernel
from flowsift.readers.capture.octets import Bytes, u8, u16, u32
from flowsift.readers.capture.records import (
    CUT,
    UNKNOWN_LINK,
    USED,
    WIFI_ENCRYPTED,
    WIFI_OTHER,
)

IPV4, IPV6, ETHER_ARP = 0x0800, 0x86DD, 0x0806
LLC = 0  # stands for any frame that has a length in place of an EtherType

_LINK_NULL, _LINK_ETHERNET, _LINK_WIFI, _LINK_LOOP, _LINK_RADIOTAP = 0, 1, 105, 108, 127
_LINK_COOKED, _LINK_COOKED_2, _LINK_PPPOE = 113, 276, 51
_LINKS_PPP = 9, 50
_LINKS_RAW = 12, 14, 101, 228, 229

_VLANS = 0x8100, 0x88A8, 0x9100
_MPLS = 0x8847, 0x8848
_VN_TAG, _PPPOE, _PPP, _BRIDGED = 0x8926, 0x8864, 0x880B, 0x6558
_WRAPPERS = *_VLANS, *_MPLS, _VN_TAG, _PPPOE, _PPP, _BRIDGED
_ANY_IP = -1
_LONGEST_LLC = 1500
_SNAP = 0xAAAA0300


@borrowing_kernel
def network_layer(data: Bytes, at: int, end: int, link: int) -> tuple[int, int, int]:
    if link == _LINK_ETHERNET:
        kind = _BRIDGED
    elif link in _LINKS_RAW:
        kind = _ANY_IP
    elif link in (_LINK_NULL, _LINK_LOOP):  # Their number for IPv6 differs between systems.
        kind, at = _ANY_IP, at + 4
    elif link in _LINKS_PPP:
        kind = _PPP
    elif link == _LINK_PPPOE:
        kind = _PPPOE
    elif link in (_LINK_COOKED, _LINK_COOKED_2):
        kind_at, at = (at + 14, at + 16) if link == _LINK_COOKED else (at, at + 20)
        if at > end:
            return CUT, 0, at
        kind = u16(data, kind_at)
    elif link in (_LINK_WIFI, _LINK_RADIOTAP):
        if at + 4 > end:
            return CUT, 0, at
        if link == _LINK_RADIOTAP:
            at += u8(data, at + 2) | u8(data, at + 3) << 8
        fate, at = _wifi(data, at, end)
        if fate != USED:
            return fate, 0, at
        kind = LLC
    else:
        return UNKNOWN_LINK, link, at
    return _unwrapped(data, at, end, kind)


@borrowing_kernel
def _unwrapped(data: Bytes, at: int, end: int, kind: int) -> tuple[int, int, int]:
    """Peel off tags, labels and framing, in any order and to any depth."""
    while kind <= _LONGEST_LLC or kind in _WRAPPERS:
        if at + (4 if kind == _PPP else 8) > end:  # PPP's control packets are very short.
            return CUT, 0, at
        if kind == _BRIDGED:
            if at + 14 > end:
                return CUT, 0, at
            kind, at = u16(data, at + 12), at + 14
        elif kind in _VLANS:
            kind, at = u16(data, at + 2), at + 4
        elif kind == _VN_TAG:
            kind, at = u16(data, at + 4), at + 6
        elif kind in _MPLS:
            bottom, at = u8(data, at + 2) & 1, at + 4
            if bottom:  # A zero where IP has its version is the control word of a pseudowire.
                kind, at = (_ANY_IP, at) if u8(data, at) >> 4 else (_BRIDGED, at + 4)
        elif kind == _PPPOE:
            kind, at = _PPP, at + 6
        elif kind == _PPP:
            if u16(data, at) == 0xFF03:
                at += 2
            short = u8(data, at) & 1
            protocol = u8(data, at) if short else u16(data, at)
            if protocol not in (0x21, 0x57):
                return USED, _PPP, at
            kind, at = _ANY_IP, at + 2 - short
        elif kind == _ANY_IP:
            return USED, IPV6 if u8(data, at) >> 4 == 6 else IPV4, at
        elif u32(data, at) == _SNAP and u16(data, at + 4) in (0, 0xF8):
            kind, at = u16(data, at + 6), at + 8
        else:
            return USED, LLC, at
    return USED, kind, at


@borrowing_kernel
def _wifi(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The fate of an 802.11 frame, and where its LLC header is."""
    if at + 2 > end:
        return CUT, at
    control, flags = u8(data, at), u8(data, at + 1)
    if control & 0x4C != 0x08:  # management, control, or data with no body
        return WIFI_OTHER, at
    if flags & 0x40:
        return WIFI_ENCRYPTED, at
    size = 30 if flags & 3 == 3 else 24  # A frame between access points has a fourth address.
    if control & 0x80:  # quality of service, perhaps with high-throughput control
        size += 6 if flags & 0x80 else 2
    if at + size + 8 > end:
        return CUT, at
    # Some drivers pad the header to a multiple of four bytes.
    return USED, at + size + (0 if u32(data, at + size) == _SNAP else size % 4)

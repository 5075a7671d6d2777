"""What the stages hand to each other: frames, then packets, then flows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Record = Any
Records = NDArray[Any]

SECOND = 1_000_000  # Every time is in microseconds.
NO_TIME = -1

ICMP, TCP, UDP, ICMP6, SCTP, UDP_LITE = 1, 6, 17, 58, 132, 136
ARP = 256  # past the protocol numbers of IP
MAPPED = 0xFFFF << 32  # An IPv4 address is held as the IPv6 address ::ffff:a.b.c.d.

# What became of a frame.
USED, UNKNOWN_LINK, NOT_IP, CUT, MALFORMED, WIFI_OTHER, WIFI_ENCRYPTED = range(7)

# Which part of a datagram a packet is.
WHOLE, FIRST_FRAGMENT, LATER_FRAGMENT = range(3)


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


# An address is two halves, and index 0 of each pair is the source.
_ENDPOINTS = {"high": ("i8", 2), "low": ("i8", 2), "port": ("u2", 2), "proto": "u2"}

FRAME = _record(time="i8", start="i4", end="i4", wire_length="u4", link="i4")

PACKET = _record(
    **_ENDPOINTS,
    one_way="?",  # has no answer, so the reverse is another flow
    fate="u1",
    time="i8",
    length="i8",  # IP bytes
    payload="i8",  # bytes after the headers that were read
    datagram="u4",  # shared by the fragments of one datagram
    hash="u4",
    opening="u4",  # TCP: the client's first sequence number, if this is a handshake
    detail="i4",  # the link type or EtherType of a skipped frame
    tcp_flags="u1",
    part="u1",
)

FLOW = _record(
    **_ENDPOINTS,
    one_way="?",
    marks="u1",
    first="i8",
    last="i8",
    deadline="i8",  # on the table's clock
    packets=("i8", 2),
    octets=("i8", 2),
    hash="u4",
    opening="u4",
    tcp=("u1", 2),
    state="u1",
    # For the row of a fragmented datagram: what its first fragment said, and the bytes before it.
    headed="?",
    inner_one_way="?",
    inner_proto="u2",
    inner_port=("u2", 2),
    waiting="i8",
)

PROGRESS = _record(
    rows="i8", clock="i8", latest="i8", restarts="i8", untimed="i8", new_file="?", seen="i8"
)

"""IP, ARP and transport headers: from frames to packets. Checksums are not verified."""

import numpy as np

from flowsift.compiled import borrowing_kernel
from flowsift.readers.capture.links import ETHER_ARP, IPV4, IPV6, network_layer
from flowsift.readers.capture.octets import Bytes, i64, u8, u16, u32, wide
from flowsift.readers.capture.records import (
    ARP,
    CUT,
    FIRST_FRAGMENT,
    ICMP,
    ICMP6,
    LATER_FRAGMENT,
    MALFORMED,
    MAPPED,
    NOT_IP,
    PACKET,
    SCTP,
    TCP,
    UDP,
    UDP_LITE,
    USED,
    Record,
    Records,
)
from flowsift.readers.capture.tcp import ACK, SYN
from flowsift.readers.protocols import ICMP4_PAIRS, ICMP6_PAIRS

_FRAGMENT, _AUTHENTICATION = 44, 51
_EXTENSIONS = 0, 43, 60, _FRAGMENT, _AUTHENTICATION
_ARP_LENGTH = 28


def _counterparts(pairs: dict[int, int]) -> list[int]:
    other = pairs | {answer: question for question, answer in pairs.items()}
    return [other.get(kind, -1) for kind in range(256)]


# The type that pairs with each type of ICMP, then of ICMPv6; -1 where there is none.
_ICMP_COUNTERPARTS = np.array([_counterparts(ICMP4_PAIRS), _counterparts(ICMP6_PAIRS)])


def decoded(data: Bytes, frames: Records) -> Records:
    """One packet for each frame. Only those whose `fate` is USED have endpoints."""
    packets = np.zeros(len(frames), PACKET)
    _decode(data, frames, packets)
    return packets


@borrowing_kernel
def _decode(data: Bytes, frames: Records, packets: Records) -> None:
    for row in range(len(frames)):
        frame, packet = frames[row], packets[row]
        start, end = wide(frame.start), wide(frame.end)
        packet.time = frame.time
        fate, kind, at = network_layer(data, start, end, wide(frame.link))
        on_wire = max(start + frame.wire_length, end) - at
        if fate != USED:
            packet.fate, packet.detail = fate, kind
        elif kind == IPV4:
            packet.fate = _ipv4(data, at, end, on_wire, packet)
        elif kind == IPV6:
            packet.fate = _ipv6(data, at, end, on_wire, packet)
        elif kind == ETHER_ARP:
            packet.fate = _arp(data, at, end, packet)
        else:
            packet.fate, packet.detail = NOT_IP, kind


@borrowing_kernel
def _ipv4(data: Bytes, at: int, end: int, on_wire: int, packet: Record) -> int:
    if at + 20 > end:
        return CUT
    header = (u8(data, at) & 15) * 4
    # The length is zero where the network card was left to cut the segment up.
    length = u16(data, at + 2) or on_wire
    if u8(data, at) >> 4 != 4 or header < 20 or length < header:
        return MALFORMED
    packet.low[0], packet.low[1] = MAPPED | u32(data, at + 12), MAPPED | u32(data, at + 16)
    packet.proto, packet.length, packet.payload = u8(data, at + 9), length, length - header
    fragment = u16(data, at + 6)
    if fragment & 0x3FFF:
        packet.part = LATER_FRAGMENT if fragment & 0x1FFF else FIRST_FRAGMENT
        packet.datagram = u16(data, at + 4) | u8(data, at + 9) << 16
    return _transport(data, at + header, end, packet)


@borrowing_kernel
def _ipv6(data: Bytes, at: int, end: int, on_wire: int, packet: Record) -> int:
    if at + 40 > end:
        return CUT
    if u8(data, at) >> 4 != 6:
        return MALFORMED
    for side in range(2):
        packet.high[side] = i64(data, at + 8 + 16 * side)
        packet.low[side] = i64(data, at + 16 + 16 * side)
    proto, payload = u8(data, at + 6), u16(data, at + 4)
    if payload == 0 and proto in (0, TCP, UDP):  # a jumbogram, or left to the network card
        payload = on_wire - 40
    length, at = payload + 40, at + 40
    while proto in _EXTENSIONS and packet.part != LATER_FRAGMENT:
        if at + 8 > end:
            return CUT
        if proto == _FRAGMENT:
            fragment = u16(data, at + 2)
            if fragment & 0xFFF9:
                packet.part = LATER_FRAGMENT if fragment & 0xFFF8 else FIRST_FRAGMENT
                packet.datagram = u32(data, at + 4)
            size, length = 8, length - 8  # A reassembled datagram has no such header.
        elif proto == _AUTHENTICATION:
            size = (u8(data, at + 1) + 2) * 4
        else:
            size = (u8(data, at + 1) + 1) * 8
        proto, at, payload = u8(data, at), at + size, payload - size
        if payload < 0:
            return MALFORMED
    packet.proto, packet.length, packet.payload = proto, length, payload
    return _transport(data, at, end, packet)


@borrowing_kernel
def _transport(data: Bytes, at: int, end: int, packet: Record) -> int:
    proto = wide(packet.proto)
    if packet.part == LATER_FRAGMENT or proto not in (TCP, UDP, ICMP, ICMP6, SCTP, UDP_LITE):
        return USED
    if packet.payload < 4:
        return MALFORMED
    if at + 4 > end:
        return CUT
    if proto in (ICMP, ICMP6):
        kind = u8(data, at)
        answer = _ICMP_COUNTERPARTS[1 if proto == ICMP6 else 0, kind]
        packet.one_way = answer < 0
        packet.port[0], packet.port[1] = kind, u8(data, at + 1) if answer < 0 else answer
        return USED
    packet.port[0], packet.port[1] = u16(data, at), u16(data, at + 2)
    if proto == TCP and packet.payload >= 14 and at + 14 <= end:
        flags = u8(data, at + 13)
        packet.tcp_flags = flags
        packet.payload -= (u8(data, at + 12) >> 4) * 4
        answers_syn = flags & SYN and flags & ACK
        opening = u32(data, at + 8) - 1 if answers_syn else u32(data, at + 4)
        packet.opening = (opening if flags & SYN else opening - 1) & 0xFFFFFFFF
    return USED


@borrowing_kernel
def _arp(data: Bytes, at: int, end: int, packet: Record) -> int:
    if at + _ARP_LENGTH > end:
        return CUT
    if u32(data, at + 2) != IPV4 << 16 | 0x0604:  # IPv4 over six-byte hardware addresses
        return MALFORMED
    packet.low[0], packet.low[1] = MAPPED | u32(data, at + 14), MAPPED | u32(data, at + 24)
    packet.proto, packet.length = ARP, _ARP_LENGTH
    return USED

"""Community ID, version 1: the name that Zeek, Suricata and Wireshark all give to one flow."""

import base64
import hashlib
import ipaddress
import struct

from flowsift.readers.protocols import ICMP4_PAIRS, ICMP6_PAIRS, PROTOCOL_NAMES

_ICMP, _ICMP6 = 1, 58
_WITH_PORTS = (_ICMP, _ICMP6, 6, 17, 132)
_NUMBERS = {name: number for number, name in PROTOCOL_NAMES.items()}


def answering_type(icmp_type: int, *, version: int) -> int | None:
    """The other ICMP type of a request and its reply. None for a one-way message."""
    exchanges = (ICMP4_PAIRS if version == 4 else ICMP6_PAIRS).items()
    return next((sum(pair) - icmp_type for pair in exchanges if icmp_type in pair), None)


def community_id(
    proto: str, src_ip: str, dst_ip: str, src_port: int | None, dst_port: int | None
) -> str | None:
    """The ID with seed 0, or None if these are not the parts of an IP flow.

    `proto` is a lower-case name or a number. ICMP has its type and code in place of the ports.

    >>> community_id("tcp", "10.0.0.1", "10.0.0.2", 5000, 80) == community_id(
    ...     "6", "10.0.0.2", "10.0.0.1", 80, 5000)
    True
    """
    try:
        number = _NUMBERS[proto] if proto in _NUMBERS else int(proto)
        source, target = ipaddress.ip_address(src_ip), ipaddress.ip_address(dst_ip)
        if number in (_ICMP, _ICMP6):
            number = _ICMP if source.version == 4 else _ICMP6
        ports, two_way = [b"", b""], True
        if number in _WITH_PORTS:
            if src_port is None:
                return None
            if number in (_ICMP, _ICMP6):
                answer = answering_type(src_port, version=source.version)
                dst_port, two_way = dst_port if answer is None else answer, answer is not None
            ports = [struct.pack("!H", port) for port in (src_port, dst_port)]
        protocol = struct.pack("!Bx", number)
    except (ValueError, struct.error):
        return None
    ends = [(source.packed, ports[0]), (target.packed, ports[1])]
    (first, first_port), (second, second_port) = sorted(ends) if two_way else ends
    message = b"\0\0" + first + second + protocol + first_port + second_port
    return "1:" + base64.b64encode(hashlib.sha1(message, usedforsecurity=False).digest()).decode()

"""Which side started a flow whose start was not captured: Zeek's guess from the ports."""

import numpy as np

from flowsift.compiled import borrowing_kernel
from flowsift.readers.capture.records import MAPPED, TCP, UDP, Record
from flowsift.readers.capture.tcp import ACK, SYN

# The ports of the protocols that Zeek analyses by default.
_TCP_SERVERS = (
    "21 22 25 53 79 80 81 88 135 139 143 389 443 445 502 563 585 587 614 631 636 989 990 992 993 "
    "995 1080 1434 1883 2811 3128 3268 3306 3389 5222 5223 5269 5432 6379 6666 6667 6668 6669 "
    "8000 8080 8888 20000"
)
_UDP_SERVERS = (
    "53 67 88 123 137 161 162 389 443 514 1812 2123 2152 3389 3544 4789 5060 5072 5353 5355 6081 "
    "20000"
)
_SERVERS = np.zeros(1 << 16, np.uint8)
_SERVERS[list(map(int, _TCP_SERVERS.split()))] |= 1
_SERVERS[list(map(int, _UDP_SERVERS.split()))] |= 2
_BROADCAST = MAPPED | 0xFFFFFFFF


@borrowing_kernel
def comes_from_server(packet: Record) -> bool:
    """Whether the first packet of a flow looks like an answer."""
    if packet.proto != TCP and packet.proto != UDP:
        return False
    if packet.low[1] == _BROADCAST and packet.high[1] == 0:
        return False
    bit = 1 if packet.proto == TCP else 2
    source, destination = packet.port[0], packet.port[1]
    if not _SERVERS[source] & bit or packet.tcp_flags & (SYN | ACK) == SYN:
        return False
    if not _SERVERS[destination] & bit:
        return True
    return bool(packet.proto == TCP and not packet.tcp_flags & SYN and source < destination)

"""IP fragments. A datagram counts as one packet of its whole length, as it does in Zeek.

Only the first fragment has ports. So each datagram gets a row in the flow table, keyed by its
number, which remembers them for the later ones, or holds the bytes of those that come early.
"""

import numpy as np

from flowsift.compiled import borrowing_kernel
from flowsift.readers.capture.index import EMPTY, Secret, Slots, find, opened, stamp
from flowsift.readers.capture.octets import wide
from flowsift.readers.capture.records import FIRST_FRAGMENT, SECOND, Record, Records

WAIT = 30 * SECOND

_DATAGRAM = 512  # the `proto` of such a row


@borrowing_kernel
def joined(packet: Record, flows: Records, slots: Slots, secret: Secret, progress: Record) -> bool:
    """Give a fragment the ports of its datagram. False if it must wait for the first fragment."""
    proto, one_way, ports = packet.proto, packet.one_way, (packet.port[0], packet.port[1])
    packet.port[0], packet.port[1] = packet.datagram >> 16, packet.datagram & 0xFFFF
    packet.proto, packet.one_way = _DATAGRAM, True
    stamp(packet, secret)
    slot = find(slots, flows, packet)[0]
    if slots[slot] == EMPTY or flows[slots[slot]].deadline <= progress.clock:
        slots[slot] = opened(packet, wide(0), flows, progress)
        flows[slots[slot]].deadline = progress.clock + WAIT
    datagram = flows[slots[slot]]
    if packet.part == FIRST_FRAGMENT:
        datagram.headed, datagram.inner_proto, datagram.inner_one_way = True, proto, one_way
        datagram.inner_port[0], datagram.inner_port[1] = ports
        packet.length += datagram.waiting
        datagram.waiting = datagram.packets[0] = 0
    elif not datagram.headed:
        datagram.inner_proto, datagram.packets[0] = proto, 1
        datagram.octets[0] = datagram.waiting + packet.length
        datagram.waiting += packet.payload
        return False
    packet.proto, packet.one_way = datagram.inner_proto, datagram.inner_one_way
    packet.port[0], packet.port[1] = datagram.inner_port[0], datagram.inner_port[1]
    stamp(packet, secret)
    return True


def name_strays(finished: Records) -> None:
    """Turn datagrams whose first fragment never came into flows with no ports."""
    strays = np.flatnonzero(finished["proto"] == _DATAGRAM)
    finished["proto"][strays] = finished["inner_proto"][strays]
    finished["port"][strays] = 0

"""A hash index over rows of flows, which finds a flow from either of its directions."""

import secrets

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import borrowing_kernel
from flowsift.readers.capture.octets import wide
from flowsift.readers.capture.records import Record, Records

Slots = NDArray[np.int32]
Secret = NDArray[np.uint64]

EMPTY = -1

_HALF, _LOWER = np.uint64(32), np.uint64(0xFFFFFFFF)


def new_secret() -> Secret:
    """Keys for the hash. Traffic cannot be made to collide under keys that are drawn later."""
    return np.frombuffer(secrets.token_bytes(7 * 8), np.uint64) | np.uint64(1)


def indexed(flows: Records, capacity: int) -> Slots:
    """Slots for `capacity` rows, filled with `flows`. Of rows with one key, the last is found."""
    slots = np.full(1 << (2 * capacity - 1).bit_length(), EMPTY, np.int32)
    _fill(slots, flows)
    return slots


@borrowing_kernel
def _fill(slots: Slots, flows: Records) -> None:
    for row in range(len(flows)):
        slots[find(slots, flows, flows[row])[0]] = row


@borrowing_kernel
def find(slots: Slots, flows: Records, key: Record) -> tuple[int, int]:
    """The slot that has the flow of `key`, or is free for it, and the side that `key` is from."""
    last = len(slots) - 1
    slot = wide(key.hash) & last
    while slots[slot] != EMPTY:
        flow = flows[slots[slot]]
        if flow.hash == key.hash and flow.proto == key.proto and flow.one_way == key.one_way:
            for side in range(1 if key.one_way else 2):
                if (
                    flow.port[side] == key.port[0]
                    and flow.port[1 - side] == key.port[1]
                    and flow.low[side] == key.low[0]
                    and flow.low[1 - side] == key.low[1]
                    and flow.high[side] == key.high[0]
                    and flow.high[1 - side] == key.high[1]
                ):
                    return slot, side
        slot = (slot + 1) & last
    return slot, 0


@borrowing_kernel
def opened(packet: Record, side: int, flows: Records, progress: Record) -> int:
    """Append a row for the flow that `packet`, from `side`, is the first of."""
    flow = flows[progress.rows]
    for end in range(2):
        flow.high[end], flow.low[end] = packet.high[end ^ side], packet.low[end ^ side]
        flow.port[end] = packet.port[end ^ side]
    flow.proto, flow.one_way, flow.opening = packet.proto, packet.one_way, packet.opening
    flow.hash, flow.first, flow.last = packet.hash, packet.time, packet.time
    progress.rows += 1
    return int(progress.rows - 1)


@borrowing_kernel
def stamp(key: Record, secret: Secret) -> None:
    """Set the `hash` of a packet, the same for both directions."""
    both = np.uint64(0)
    for side in range(2):
        high, low = np.uint64(key.high[side]), np.uint64(key.low[side])
        service = np.uint64(key.port[side]) << np.uint64(16) | np.uint64(key.proto)
        total = secret[0] * (high >> _HALF) + secret[1] * (high & _LOWER) + secret[2] * service
        total += secret[3] * (low >> _HALF) + secret[4] * (low & _LOWER)
        # Mixing each end before adding stops a change in one from cancelling one in the other.
        total = (total ^ total >> _HALF) * secret[5]
        both += (total ^ total >> _HALF) * secret[6]
    key.hash = both >> _HALF


@borrowing_kernel
def look_ahead(packets: Records, flows: Records, slots: Slots, secret: Secret) -> int:
    """Stamp `packets`, and draw their slots and rows into the processor's cache.

    These reads overlap, where those of `find` wait for each other. The caller must keep the
    result, or the compiler drops them.
    """
    last, total = len(slots) - 1, 0
    for at in range(len(packets)):
        stamp(packets[at], secret)
    for at in range(len(packets)):
        total += wide(slots[packets[at].hash & last])
    for at in range(len(packets)):
        flow = flows[max(slots[packets[at].hash & last], 0)]
        total ^= flow.high[0] ^ flow.deadline ^ flow.waiting
    return total

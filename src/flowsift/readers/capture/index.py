"""A hash index over rows of flows, which finds a flow from either of its directions."""

import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowsift.readers.capture.kernels import kernel
from flowsift.readers.capture.octets import wide
from flowsift.readers.capture.records import Record, Records

Slots = NDArray[np.int32]
Secret = NDArray[np.uint64]

EMPTY = -1

_HALF, _LOWER = np.uint64(32), np.uint64(0xFFFFFFFF)


def new_secret() -> Secret:
    """Keys for the hash. Traffic cannot be made to collide under keys that are drawn later."""
    return np.frombuffer(secrets.token_bytes(7 * 8), np.uint64) | np.uint64(1)


def indexed(flows: Records, capacity: int, secret: Secret) -> Slots:
    """Slots for `capacity` rows, filled with `flows`. Of rows with one key, the last is found."""
    slots = np.full(1 << (2 * capacity - 1).bit_length(), EMPTY, np.int32)
    _fill(slots, flows, secret)
    return slots


@kernel
def _fill(slots: Slots, flows: Records, secret: Secret) -> None:
    for row in range(len(flows)):
        slots[find(slots, flows, flows[row], secret)[0]] = row


@kernel
def find(slots: Slots, flows: Records, key: Record, secret: Secret) -> tuple[int, int]:
    """The slot that has the flow of `key`, or is free for it, and the side that `key` is from."""
    last = len(slots) - 1
    mixed = np.uint64(0)
    for side in range(2):
        mixed += _hash(key, secret, side)
    slot = wide(mixed >> _HALF) & last
    while slots[slot] != EMPTY:
        flow = flows[slots[slot]]
        if flow.proto == key.proto and flow.one_way == key.one_way:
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


@kernel
def opened(packet: Record, side: int, flows: Records, progress: Record) -> int:
    """Append a row for the flow that `packet`, from `side`, is the first of."""
    flow = flows[progress.rows]
    for end in range(2):
        flow.high[end], flow.low[end] = packet.high[end ^ side], packet.low[end ^ side]
        flow.port[end] = packet.port[end ^ side]
    flow.proto, flow.one_way, flow.opening = packet.proto, packet.one_way, packet.opening
    flow.first = flow.last = packet.time
    progress.rows += 1
    return int(progress.rows - 1)


@kernel
def _hash(key: Record, secret: Secret, side: int) -> Any:
    """Multilinear in one endpoint, then mixed, so that sums of two do not cancel."""
    high, low = np.uint64(key.high[side]), np.uint64(key.low[side])
    service = np.uint64(key.port[side]) << np.uint64(16) | np.uint64(key.proto)
    total = secret[0] * (high >> _HALF) + secret[1] * (high & _LOWER) + secret[2] * service
    total += secret[3] * (low >> _HALF) + secret[4] * (low & _LOWER)
    total = (total ^ total >> _HALF) * secret[5]
    return (total ^ total >> _HALF) * secret[6]

"""The kernels that count, for each flow, what its host has just been doing.

Rows are first put in order of host, so that a flow's past lies right before it. A past is then
one bit for each of the `DEPTH` rows up to the flow, and each step is a loop of fixed length over
a block of rows, which vector instructions run without branches.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import inlined, kernel

DEPTH = 32  # the bits of a uint32
_BLOCK = 512
_NOBODY = 0xFFFFFFFF
_TICK = 1_000  # microseconds: sensors do not agree on anything finer

Bits = NDArray[np.uint32]


class Traffic(NamedTuple):
    """Flows in the order of their log. Hosts and peers are each numbered from 0."""

    host: NDArray[np.uint32]
    peer: NDArray[np.uint32]
    port: NDArray[np.uint32]
    failed: NDArray[np.bool_]
    end: NDArray[np.int64]  # microseconds


def count_pasts(traffic: Traffic, known: int, window: int, horizon: int) -> NDArray[np.float32]:
    """[measure, row] for all but the first `known` rows, which serve only as the past.

    Flows, peers, ports and the failed share for the host; the same for the peer; and regularity.
    """
    out = np.empty((9, len(traffic.host) - known), np.float32)
    mirrored = traffic._replace(host=traffic.peer, peer=traffic.host)
    for side, measures, regularity in (
        (traffic, out[:4], out[8]),
        (mirrored, out[4:8], out[8, :0]),
    ):
        _count(side, _by_host(side.host), known, window, horizon, measures, regularity)
    return out


@kernel
def _by_host(host: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """A stable argsort, by counting."""
    places, order = np.zeros(len(host) + 1, np.uint32), np.empty(len(host), np.uint32)
    for row in range(len(host)):
        places[host[row] + np.uint32(1)] += 1
    total = np.uint32(0)
    for each in range(len(places)):
        total += places[each]
        places[each] = total
    for row in range(len(host)):
        order[places[host[row]]] = row
        places[host[row]] += 1
    return order


@kernel
def _count(
    traffic: Traffic,
    order: NDArray[np.uint32],
    known: int,
    window: int,
    horizon: int,
    out: NDArray[np.float32],
    regularity: NDArray[np.float32],
) -> None:
    hosts, peers, ports, failed, ends = traffic
    # Each block starts with the last rows of the one before.
    kept, end = np.zeros((6, DEPTH + _BLOCK), np.uint32), np.zeros(DEPTH + _BLOCK, np.int64)
    host, peer, port, place = kept[0], kept[1], kept[2], kept[3]
    same_peer, same_port = kept[4], kept[5]
    counts = np.empty((5, _BLOCK), np.uint32)
    past, span, failures = counts[0], counts[1], counts[2]
    peer_count, port_count = counts[3], counts[4]
    host[:], bits = _NOBODY, 0
    for first in range(0, len(order), _BLOCK):
        rows = order[first : first + _BLOCK]
        for at in range(DEPTH):
            end[at] = end[_BLOCK + at]
            for each in range(len(kept)):
                kept[each, at] = kept[each, _BLOCK + at]
        for at in range(len(rows)):
            row, here = rows[at], DEPTH + at
            host[here], peer[here], port[here] = hosts[row], peers[row], ports[row]
            place[here], end[here] = row, ends[row]
            failures[at] = bits = bits << 1 | failed[row]
        _find_pasts(host, place, end, window, horizon, past, span)
        _count_distinct(peer, same_peer, past, peer_count)
        _count_distinct(port, same_port, past, port_count)
        for at in range(len(rows)):
            if rows[at] < known:
                continue
            row, here = np.uint32(rows[at] - known), DEPTH + at
            flows = _ones(past[at])
            out[3, row] = np.float32(_ones(past[at] & failures[at])) / np.float32(flows)
            # Not only when all are in it, or one late flow would hide a flood from the next 31.
            overflowing = (past[at] >> (DEPTH - 1) == 1) & (flows > DEPTH // 2)
            out[0, row] = np.floor(flows * window / span[at]) if overflowing else flows
            out[1, row], out[2, row] = peer_count[at], port_count[at]
            if len(regularity):
                # The two gaps between this flow and the last two to the same peer and port.
                alike = np.int64(past[at] & same_peer[here] & same_port[here])
                rest = alike & (alike - 1)
                near = end[np.uint32(here - _lowest(alike))]
                far = end[np.uint32(here - _lowest(rest))]
                one, other = _gap(end[here], near), _gap(near, far)
                regularity[row] = min(one, other) / max(one, other) if rest else 0


@kernel
def _find_pasts(
    host: NDArray[np.uint32],
    place: NDArray[np.uint32],
    end: NDArray[np.int64],
    window: int,
    horizon: int,
    past: Bits,
    span: NDArray[np.uint32],
) -> None:
    """Fills in each row's past, and how far from its own end the furthest of them ended."""
    for at in range(_BLOCK):
        here, bits = DEPTH + at, np.uint32(0)
        for lag in range(DEPTH):
            lately = np.uint32(place[here] - place[here - lag]) <= np.uint32(horizon)
            bits |= (
                np.uint32(1 << lag) if lately & (host[here] == host[here - lag]) else np.uint32(0)
            )
        past[at] = bits
    for at in range(_BLOCK):
        here, near, furthest = DEPTH + at, 0, _TICK
        for lag in range(DEPTH):
            apart = abs(end[here] - end[here - lag])
            bit = past[at] & (1 << lag) if apart <= window else 0
            near, furthest = near | bit, max(furthest, apart if bit else 0)
        past[at], span[at] = near, furthest


@kernel
def _count_distinct(
    values: NDArray[np.uint32], same: Bits, past: Bits, counts: NDArray[np.uint32]
) -> None:
    """Counts the flows of a past that repeat no earlier one of it. `same` marks the repeats."""
    for at in range(_BLOCK):
        equal = np.uint32(0)
        for lag in range(1, DEPTH):
            bit = np.uint32(1 << lag)
            equal |= bit if values[DEPTH + at] == values[DEPTH + at - lag] else np.uint32(0)
        same[DEPTH + at] = equal
    for at in range(_BLOCK):
        count = np.uint32(0)
        for lag in range(DEPTH):
            earlier = np.uint32(past[at] >> np.uint32(lag))
            count += np.uint32(earlier & (same[DEPTH + at - lag] | np.uint32(1))) == np.uint32(1)
        counts[at] = count


@inlined
def _ones(bits: int | np.integer) -> int:
    rest, count = np.int64(bits), 0
    while rest:  # The compiler knows this loop, and makes it one instruction.
        rest &= rest - 1
        count += 1
    return count


@inlined
def _gap(one: int, other: int) -> int:
    return max(abs(one - other), _TICK)


@inlined
def _lowest(bits: np.int64) -> int:
    """The place of the lowest one, or `DEPTH` if there is none."""
    return _ones(np.uint32((bits - 1) & ~bits))

"""The kernel that decides which incident each flow joins.

It takes flows one at a time, so batches do not matter. It keeps no clock, only each incident's
own window, so flows that are logged late, or with a wild time, disturb no others.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import kernel

Hashes = NDArray[np.uint64]

CAPACITY = 4096  # open incidents
SIDES = ("src_ip", "dst_ip", "dst_port")
LISTED = 11  # distinct values of a side that are kept. Fewer are counted exactly.
OPENED = 1 << len(SIDES)  # the bits below it mark a newly listed value of each side
DOUBLED = 2 * OPENED  # the flow is its incident's first, second, fourth, eighth...
_REGISTERS = 256  # of a HyperLogLog sketch, which then errs by about 7%
_BUCKETS = 4 * CAPACITY

SLOT = np.dtype(
    [
        *((name, np.uint64) for name in ("key", "group", "target")),
        *((name, np.int64) for name in ("flows", "reported", "first_row", "last_row")),
        # `first` and `last` are when flows ended. `touched` is by the clock on the wall.
        *((name, np.float64) for name in ("start", "first", "last", "touched", "score")),
        ("crowd", np.int64),  # 0: one source. 1: many, with one target. 2: all the rest.
    ]
)


class Rules(NamedTuple):
    """Times are in seconds. The limits have one entry for strangers, then one for known devices."""

    quiet: float  # a longer gap between flows ends an incident
    longest: float
    on_target: tuple[int, int]  # sources with an incident of their own, in one family at one time
    in_family: tuple[int, int]
    lasting: bool  # a source keeps its incident for long, and is no rival after its first flow


class Table(NamedTuple):
    slots: NDArray[Any]
    listed: Hashes  # [slot, side, LISTED]
    sketches: NDArray[np.uint8]  # [slot, side, register]
    totals: NDArray[np.float64]  # [slot, counter]

    @classmethod
    def empty(cls) -> Self:
        return cls(
            np.zeros(CAPACITY, SLOT),
            np.zeros((CAPACITY, len(SIDES), LISTED), np.uint64),
            np.zeros((CAPACITY, len(SIDES), _REGISTERS), np.uint8),
            np.zeros((CAPACITY, 4)),
        )

    def distinct(self, slot: int, side: int) -> int:
        """About how many values a side has had."""
        registers = self.sketches[slot, side].astype(float)
        estimate = 0.718 * _REGISTERS**2 / (2**-registers).sum()
        if estimate < 2.5 * _REGISTERS and (unused := (registers == 0).sum()):
            estimate = _REGISTERS * np.log(_REGISTERS / unused)
        return round(float(estimate))


def sketch_ranks(hashes: Hashes) -> NDArray[np.uint8]:
    """One more than each hash's trailing zeros. Its top byte picks the register."""
    return np.asarray(np.bitwise_count(hashes ^ (hashes - np.uint64(1))), np.uint8)


@kernel
def assign(
    groups: Hashes,
    known: NDArray[np.uint8],
    times: NDArray[np.float64],
    sides: Hashes,
    ranks: NDArray[np.uint8],
    begin: int,
    table: Table,
    size: int,
    rules: Rules,
    homes: NDArray[np.int64],
    news: NDArray[np.uint8],
    heads: NDArray[np.int64],
) -> int:
    """Fill `homes` and `news` from row `begin`. Returns the row at which the table was full.

    A group is a family, from strangers or from known devices. NaN fits any window.
    """
    slots, keys, below = table.slots, np.empty(3, np.uint64), np.empty(CAPACITY, np.int64)
    for slot in range(size):
        bucket = slots[slot].key % np.uint64(_BUCKETS)
        below[slot], heads[bucket] = heads[bucket], slot
    for row in range(begin, len(groups)):
        group, time, target = groups[row], times[row], sides[1, row]
        keys[0], keys[1], keys[2] = group + sides[0, row], group ^ ~target, group
        home = -1
        for crowd in range(3):
            quiet = rules.longest if rules.lasting and crowd == 0 else rules.quiet
            slot = heads[keys[crowd] % np.uint64(_BUCKETS)]
            while slot >= 0 and home < 0:
                each = slots[slot]
                apart = time < each.first - quiet or time > each.last + quiet
                over = time > each.first + rules.longest and not rules.lasting
                if each.key == keys[crowd] and not (apart or over):
                    home = slot
                slot = below[slot]
        if home < 0:
            if size == CAPACITY:
                return row
            on_target = in_family = 0
            for slot in range(size):
                each = slots[slot]
                last = each.first if rules.lasting else each.last
                apart = time < each.first - rules.quiet or time > last + rules.quiet
                if each.group == group and not apart:
                    in_family += 1
                    on_target += each.target == target and (each.flows == 1 or not rules.lasting)
            crowd = int(on_target >= rules.on_target[known[row]])
            if in_family >= rules.in_family[known[row]]:
                crowd = 2
            home, size, news[row] = size, size + 1, OPENED
            each, bucket = slots[home], keys[crowd] % np.uint64(_BUCKETS)
            each.key, each.group, each.target, each.crowd = keys[crowd], group, target, crowd
            each.first = each.last = time
            below[home], heads[bucket] = heads[bucket], home
        each, homes[row] = slots[home], home
        if each.flows & (each.flows + 1) == 0:
            news[row] |= DOUBLED
        each.flows += 1
        if time == time:
            each.first = each.first if each.first < time else time
            each.last = each.last if each.last > time else time
        for side in range(len(sides)):
            value, register = sides[side, row], sides[side, row] >> np.uint64(56)
            if table.sketches[home, side, register] < ranks[side, row]:
                table.sketches[home, side, register] = ranks[side, row]
            for place in range(0 if table.listed[home, side, LISTED - 1] else LISTED):
                if table.listed[home, side, place] == 0:
                    table.listed[home, side, place] = value
                    news[row] |= 1 << side
                if table.listed[home, side, place] == value:
                    break
    return len(groups)


def empty_buckets() -> NDArray[np.int64]:
    return np.full(_BUCKETS, -1)

"""Small trees as lists of tests that every row is put to, with no branches.

A row's place in a tree is one byte, so vector instructions move 32 or more rows at once. That
beats walking down the tree as long as a byte can name each leaf.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import inlined, kernel

LEAF = 0xFFFF  # in place of a feature
MOST_NODES = 511  # 256 leaves


class Nodes(NamedTuple):
    """The arrays that `Forest` describes."""

    starts: NDArray[np.int64]
    feature: NDArray[np.uint16]
    threshold: NDArray[np.uint8]
    target: NDArray[np.uint32]
    mixtures: NDArray[np.float32]


class Plan(NamedTuple):
    """Places are numbered by the class that they end in, so a class is one range of bytes."""

    swept: NDArray[np.bool_]  # for each tree: small, and with pure leaves only
    starts: NDArray[np.int64]  # each tree's first test, then the test count
    tests: NDArray[np.uint16]  # [test, (place, feature, threshold, place if above)]
    entry: NDArray[np.uint8]  # where each tree's rows begin
    bounds: NDArray[np.int64]  # [tree, the first place of each class, then the place count]


@kernel
def plan_sweeps(nodes: Nodes) -> Plan:
    trees, classes = len(nodes.starts) - 1, nodes.mixtures.shape[1]
    swept, starts = np.zeros(trees, np.bool_), np.zeros(trees + 1, np.int64)
    tests, entry = np.empty((trees * 256, 4), np.uint16), np.zeros(trees, np.uint8)
    bounds = np.zeros((trees, classes + 1), np.int64)
    place, free = np.empty(MOST_NODES, np.uint8), np.empty(classes, np.int64)
    for tree in range(trees):
        span = slice(nodes.starts[tree], nodes.starts[tree + 1])
        feature, threshold, target = nodes.feature[span], nodes.threshold[span], nodes.target[span]
        count = starts[tree + 1] = starts[tree]
        swept[tree] = len(feature) <= MOST_NODES
        for node in range(len(feature) if swept[tree] else 0):
            if feature[node] == LEAF and target[node] >= classes:
                swept[tree] = False
            elif feature[node] == LEAF:
                bounds[tree, target[node] + 1] += 1
        if not swept[tree]:
            continue
        for each in range(classes):
            free[each] = bounds[tree, each]
            bounds[tree, each + 1] += bounds[tree, each]
        # A node shares its place with its left child, so rows that fail a test need not move.
        for node in range(len(feature) - 1, -1, -1):
            if feature[node] == LEAF:
                place[node] = free[target[node]]
                free[target[node]] += 1
            else:
                place[node] = place[target[node]]
        for node in range(len(feature)):
            if feature[node] != LEAF:
                tests[count, 0], tests[count, 1] = place[node], feature[node]
                tests[count, 2], tests[count, 3] = threshold[node], place[target[node] + 1]
                count += 1
        while count % 4:  # filled up with tests that move nothing
            tests[count].fill(0)
            count += 1
        entry[tree], starts[tree + 1] = place[0], count
    return Plan(swept, starts, tests, entry, bounds)


@inlined
def sweep(
    plan: Plan,
    tree: int,
    block: NDArray[np.int8],
    size: int,
    places: NDArray[np.uint8],
    tally: NDArray[np.uint16],
) -> None:
    """Add one tree's votes on the first `size` rows of `block` to `tally`."""
    tests, bounds = plan.tests, plan.bounds
    places.fill(plan.entry[tree])
    for first in range(plan.starts[tree], plan.starts[tree + 1], 4):
        a, b = _test(tests, first), _test(tests, first + 1)
        c, d = _test(tests, first + 2), _test(tests, first + 3)
        for row in range(size):
            place = _moved(_moved(places[row], block, row, a), block, row, b)
            places[row] = _moved(_moved(place, block, row, c), block, row, d)
    for each in range(len(tally)):
        if bounds[tree, each] < bounds[tree, each + 1]:
            low, high = np.uint8(bounds[tree, each]), np.uint8(bounds[tree, each + 1] - 1)
            for row in range(size):
                tally[each, row] += np.uint16((places[row] >= low) & (places[row] <= high))


@inlined
def signed(byte: np.integer) -> np.int8:
    """The same order in signed bytes, which are the ones that vector instructions compare."""
    return np.int8(byte ^ 0x80)


Test = tuple[np.uint8, np.uint16, np.int8, np.uint8]


@inlined
def _test(tests: NDArray[np.uint16], at: int) -> Test:
    return np.uint8(tests[at, 0]), tests[at, 1], signed(tests[at, 2]), np.uint8(tests[at, 3])


@inlined
def _moved(place: np.uint8, block: NDArray[np.int8], row: int, test: Test) -> np.uint8:
    here, column, limit, there = test
    return there if (place == here) & (block[column, row] > limit) else place

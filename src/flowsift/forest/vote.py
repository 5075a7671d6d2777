"""The kernel that runs a forest, a block of rows at a time."""

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import inlined, kernel

LEAF = 0xFFFF  # in place of a feature
BLOCK = 2048
MOST_SWEPT_NODES = 511  # 256 leaves, so that a byte can name each


@kernel
def count_votes(
    codes: NDArray[np.uint8],
    starts: NDArray[np.int64],
    feature: NDArray[np.uint16],
    threshold: NDArray[np.uint8],
    target: NDArray[np.uint32],
    mixtures: NDArray[np.float32],
) -> NDArray[np.float32]:
    width, rows = codes.shape
    classes, trees = mixtures.shape[1], len(starts) - 1
    shares = np.empty((classes, rows), np.float32)
    # The padding keeps one row's bytes from all falling in the same cache set.
    block = np.empty((width, BLOCK + 64), np.uint8)
    votes = np.empty((classes, BLOCK + 16), np.float32)
    outcome = np.empty(BLOCK, np.uint32)
    places, place_of = np.empty(BLOCK, np.uint8), np.empty(MOST_SWEPT_NODES, np.uint8)
    waiting, at = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    for first in range(0, rows, BLOCK):
        size = min(BLOCK, rows - first)
        for column in range(width):
            for row in range(size):
                block[column, row] = codes[column, np.uint64(first + row)]
        votes.fill(0)
        for tree in range(trees):
            nodes = slice(starts[tree], starts[tree + 1])
            arrays = feature[nodes], threshold[nodes], target[nodes]
            if starts[tree + 1] - starts[tree] <= MOST_SWEPT_NODES and size >= 32:
                _sweep(block, size, arrays, places, place_of, at, outcome)
            else:
                _descend(block, size, arrays, waiting, at, outcome)
            for row in range(size):
                if outcome[row] < classes:
                    votes[outcome[row], row] += np.float32(1)
                else:
                    for each in range(classes):
                        votes[each, row] += mixtures[outcome[row] - classes, each]
        for each in range(classes):
            for row in range(size):
                shares[each, np.uint64(first + row)] = votes[each, row] / np.float32(trees)
    return shares


@kernel
def likeliest(shares: NDArray[np.float32]) -> NDArray[np.uint32]:
    """`shares.argmax(axis=0)`, without the transposed copy that NumPy makes for it."""
    best, most = np.zeros(shares.shape[1], np.uint32), shares[0].copy()
    for each in range(1, len(shares)):
        for row in range(len(best)):
            best[row] = each if shares[each, row] > most[row] else best[row]
            most[row] = max(most[row], shares[each, row])
    return best


Tree = tuple[NDArray[np.uint16], NDArray[np.uint8], NDArray[np.uint32]]


@inlined
def _sweep(
    block: NDArray[np.uint8],
    size: int,
    tree: Tree,
    places: NDArray[np.uint8],
    place_of: NDArray[np.uint8],
    outcome_of: NDArray[np.uint32],
    outcome: NDArray[np.uint32],
) -> None:
    """Test every node against every row. With no branches, 32 or more rows go at once.

    A left child keeps its parent's place and a right child takes a new, higher one.
    """
    feature, threshold, target = tree
    places.fill(0)
    place_of[0] = 0
    newest = np.uint8(0)
    for node in range(len(feature)):
        here, column, limit = place_of[node], feature[node], threshold[node]
        if column == LEAF:
            outcome_of[here] = target[node]
            continue
        newest = np.uint8(newest + 1)
        place_of[target[node]], place_of[target[node] + 1] = here, newest
        for row in range(size):
            moves = (places[row] == here) & (block[column, row] > limit)
            places[row] = max(places[row], newest if moves else np.uint8(0))
    for row in range(size):
        outcome[row] = outcome_of[places[row]]


@inlined
def _descend(
    block: NDArray[np.uint8],
    size: int,
    tree: Tree,
    waiting: NDArray[np.uint32],
    at: NDArray[np.uint32],
    outcome: NDArray[np.uint32],
) -> None:
    """Move all rows down one level at a time, so that none waits on its own memory loads."""
    feature, threshold, target = tree
    for row in range(size):
        waiting[row], at[row], outcome[row] = row, 0, target[0]
    count = np.uint64(0 if feature[0] == LEAF else size)
    while count:
        kept = np.uint64(0)
        for turn in range(count):
            row, node = waiting[turn], at[turn]
            child = np.uint32(target[node] + (block[feature[node], row] > threshold[node]))
            waiting[kept], at[kept], outcome[row] = row, child, target[child]
            kept += np.uint64(feature[child] != LEAF)
        count = kept

"""The kernel that runs a forest, a block of rows at a time."""

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import inlined, kernel
from flowsift.forest.sweep import LEAF, Nodes, Plan, signed, sweep

BLOCK = 1024
MOST_TREES = 0xFFFF  # whose votes fit in the tally
_ROW = BLOCK + 64  # padded, or one flow's bytes would all fall in the same cache set


@kernel
def count_votes(codes: NDArray[np.uint8], nodes: Nodes, plan: Plan) -> NDArray[np.float32]:
    width, rows = codes.shape
    classes, trees, mixtures = nodes.mixtures.shape[1], len(nodes.starts) - 1, nodes.mixtures
    shares, block = np.empty((classes, rows), np.float32), np.empty((width, _ROW), np.int8)
    whole, split = np.empty((classes, _ROW), np.uint16), np.empty((classes, _ROW), np.float32)
    places, outcome = np.empty(BLOCK, np.uint8), np.empty(BLOCK, np.uint32)
    waiting, at = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    for first in range(0, rows, BLOCK):
        size = min(BLOCK, rows - first)
        for column in range(width):
            source, copy = codes[column, first : first + size], block[column]
            for row in range(size):
                copy[row] = signed(source[row])
        whole.fill(0)
        split.fill(0)
        for tree in range(trees):
            if plan.swept[tree]:
                sweep(plan, tree, block, size, places, whole)
                continue
            _descend(nodes, tree, block, size, waiting, at, outcome)
            for row in range(size):
                if outcome[row] < classes:
                    whole[outcome[row], row] += 1
                else:
                    for each in range(classes):
                        split[each, row] += mixtures[outcome[row] - classes, each]
        for each in range(classes):
            out = shares[each, first : first + size]
            for row in range(size):
                out[row] = (np.float32(whole[each, row]) + split[each, row]) / np.float32(trees)
    return shares


@kernel
def likeliest(shares: NDArray[np.float32], emphasis: NDArray[np.float32]) -> NDArray[np.uint32]:
    """Each row's class with the most weighted votes. NumPy would transpose `shares` to find it."""
    best, most = np.zeros(shares.shape[1], np.uint32), np.zeros(shares.shape[1], np.float32)
    for each in range(len(shares)):
        for row in range(len(best)):
            votes = shares[each, row] * emphasis[each]
            best[row] = each if votes > most[row] else best[row]
            most[row] = max(most[row], votes)
    return best


@inlined
def _descend(
    nodes: Nodes,
    tree: int,
    block: NDArray[np.int8],
    size: int,
    waiting: NDArray[np.uint32],
    at: NDArray[np.uint32],
    outcome: NDArray[np.uint32],
) -> None:
    """Move all rows down a large tree a level at a time, so that none waits on its own loads."""
    span = slice(nodes.starts[tree], nodes.starts[tree + 1])
    feature, threshold, target = nodes.feature[span], nodes.threshold[span], nodes.target[span]
    for row in range(size):
        waiting[row], at[row], outcome[row] = row, 0, target[0]
    count = np.uint64(0 if feature[0] == LEAF else size)
    while count:
        kept = np.uint64(0)
        for turn in range(count):
            row, node = waiting[turn], at[turn]
            child = np.uint32(target[node] + (block[feature[node], row] > signed(threshold[node])))
            waiting[kept], at[kept], outcome[row] = row, child, target[child]
            kept += np.uint64(feature[child] != LEAF)
        count = kept

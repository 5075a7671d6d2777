"""The rows of highest entropy under a set of trees, found without finishing most rows.

Rows lie in blocks of similar ones. A block goes down a tree as one until a cut passes through
it. A row is dropped once one class has so many votes that, however the remaining trees vote,
its entropy stays under that of the best rows so far. So the result is that of scoring them all.
"""

import heapq
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flowsift.clustering.euclidean import Matrix, Rows, as_matrix, shares_of
from flowsift.compiled import CORES, inlined, kernel, on_all_cores
from flowsift.errors import InputError

BLOCK = 256
TREES_PER_CHECK = 4
Votes = NDArray[np.int32]  # whole numbers, so that sums do not depend on their order


class Trees(NamedTuple):
    """Trees laid end to end. A value above a node's threshold goes right."""

    roots: Rows
    column: Rows  # negative at a leaf
    threshold: NDArray[np.float32]
    left: Rows
    right: Rows
    votes: Votes  # [node, class]


class Blocks(NamedTuple):
    values: NDArray[np.float32]  # [block, column, row of the block]
    bounds: NDArray[np.float32]  # [block, column, (lowest, highest)]
    order: Rows  # the row at each position, when the blocks are laid end to end
    places: Rows  # the position of each row

    @classmethod
    def of(cls, points: ArrayLike, clusters: ArrayLike) -> Self:
        """`points` sorted by each one's cluster. Any clusters will do, and tight ones are fast."""
        points, order = as_matrix(points), np.argsort(clusters, kind="stable")
        if order.shape != (len(points),):
            raise InputError(f"Give one cluster for each of the {len(points):,} rows.")
        shape = -(-len(order) // BLOCK), points.shape[1]
        values, bounds = np.empty((*shape, BLOCK), np.float32), np.empty((*shape, 2), np.float32)
        on_all_cores(
            lambda blocks: _fill(points, order, blocks, values, bounds),
            shares_of(np.arange(len(values))),
        )
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return cls(values, bounds, order, places)

    def take(self, rows: Rows) -> Matrix:
        blocks, offsets = np.divmod(self.places[rows], BLOCK)
        return self.values[blocks, :, offsets]

    def contenders(self, trees: Trees, count: int, barred: Rows) -> tuple[Rows, Matrix]:
        """The top `count` rows not `barred`, with any that tie, and their entropies in nats."""
        free = np.zeros(len(self.values) * BLOCK, np.uint8)
        free[: len(self.places)] = 1
        free[self.places[barred]] = 0
        found = np.full(len(free), -1, np.float32)
        # In a scattered order, high entropies turn up early and raise the bar for the rest.
        scattered = np.random.default_rng(0).permutation(len(self.values))
        on_all_cores(
            lambda core: _search(self, trees, scattered[core::CORES].copy(), free, count, found),
            range(CORES),
        )
        scored = np.flatnonzero(found >= 0)
        if len(scored) > count:
            scored = scored[found[scored] >= np.partition(found[scored], -count)[-count]]
        return self.order[scored], found[scored]


@kernel
def _fill(points: Matrix, order: Rows, blocks: Rows, values: Matrix, bounds: Matrix) -> None:
    width = points.shape[1]
    rows = np.empty((BLOCK, width), np.float32)
    for block in blocks:
        lowest, highest = np.full(width, np.inf, np.float32), np.full(width, -np.inf, np.float32)
        for at in range(BLOCK):
            row = order[min(block * BLOCK + at, len(order) - 1)]
            for column in range(width):
                rows[at, column] = points[row, column]
        for at in range(BLOCK):
            for column in range(width):
                lowest[column] = min(lowest[column], rows[at, column])
                highest[column] = max(highest[column], rows[at, column])
        for column in range(width):
            bounds[block, column, 0], bounds[block, column, 1] = lowest[column], highest[column]
            for at in range(BLOCK):
                values[block, column, at] = rows[at, column]


@kernel
def _search(
    pool: Blocks,
    trees: Trees,
    blocks: Rows,
    free: NDArray[np.uint8],
    count: int,
    found: NDArray[np.float32],
) -> None:
    values, bounds = pool.values, pool.bounds
    roots, columns, thresholds, lefts, rights, leaf_votes = trees
    classes, all_votes = leaf_votes.shape[1], 0
    for root in roots:
        all_votes += leaf_votes[root].sum()
    votes, common = np.empty((classes, BLOCK), np.int32), np.empty(classes, np.int32)
    # Rows still in the running, and a stack of the sets that a tree has cut them into.
    live, sets = np.empty(BLOCK, np.uint8), np.empty((BLOCK + 1, BLOCK), np.uint8)
    words, waiting = sets.view(np.uint64), np.empty(BLOCK + 1, np.int64)
    best, decisive = [-1.0] * count, np.iinfo(np.int32).max
    for block in blocks:
        votes.fill(0)
        common.fill(0)
        for row in range(BLOCK):
            live[row] = free[np.uint64(block * BLOCK + row)]
        for tree in range(len(roots)):
            for row in range(BLOCK):
                sets[0, row] = live[row]
            top, node, whole = 0, roots[tree], True
            while top >= 0:
                column, threshold = columns[node], thresholds[node]
                if column < 0:
                    for each in range(classes):
                        given = leaf_votes[node, each]
                        if whole:
                            common[each] += given
                        elif given:
                            for row in range(BLOCK):
                                votes[each, row] += given if sets[top, row] else np.int32(0)
                    top -= 1
                    node = waiting[top]
                elif bounds[block, column, 1] <= threshold:
                    node = lefts[node]
                elif bounds[block, column, 0] > threshold:
                    node = rights[node]
                else:
                    for row in range(BLOCK):
                        sets[top + 1, row] = values[block, column, row] > threshold
                    above = below = np.uint64(0)
                    for word in range(BLOCK // 8):
                        above |= words[top, word] & words[top + 1, word]
                        below |= words[top, word] & ~words[top + 1, word]
                    if above and below:
                        for word in range(BLOCK // 8):
                            moved = words[top, word] & words[top + 1, word]
                            words[top, word] ^= moved
                            words[top + 1, word] = moved
                        waiting[top], whole = lefts[node], False
                        top += 1
                    node = rights[node] if above else lefts[node]
            if tree % TREES_PER_CHECK == 0 and not _drop_decided(votes, common, decisive, live):
                break
        bar = best[0]
        for row in range(BLOCK):
            if live[row]:
                entropy = 0.0
                for each in range(classes):
                    share = (votes[each, row] + common[each]) / all_votes
                    if 0 < share < 1:  # rounded votes can put a share just above 1
                        entropy -= share * np.log(share)
                found[block * BLOCK + row] = entropy
                if entropy > best[0]:
                    heapq.heapreplace(best, entropy)
        if best[0] > bar:
            decisive = int(_decisive_share(best[0], classes) * all_votes) + 1


@inlined
def _drop_decided(votes: Votes, common: Votes, decisive: int, live: NDArray[np.uint8]) -> bool:
    """Drop the rows in which a class has more than `decisive` votes. True if any are left."""
    for each in range(len(common)):
        limit = np.int32(decisive - common[each])
        for row in range(BLOCK):
            live[row] &= votes[each, row] <= limit
    left = np.uint8(0)
    for row in range(BLOCK):
        left = np.uint8(left | live[row])
    return bool(left)


@inlined
def _decisive_share(entropy: float, classes: int) -> float:
    """A class with more than this share holds a row's entropy below `entropy` (Fano's bound)."""
    low, high = 1 / classes, 1.0
    for _ in range(16):
        share = (low + high) / 2
        most = -share * np.log(share) - (1 - share) * np.log((1 - share) / (classes - 1))
        low, high = (low, share) if most < entropy - 1e-3 else (share, high)  # room for rounding
    return high

"""Growing a C4.5 tree on numeric columns (Quinlan 1993, with the changes of Quinlan 1996)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import inlined, kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Rows = NDArray[np.int32]

LEAF = -1
ROUNDING = 1e-6  # scores closer than this are tied, and the first of them wins
MEAN_GAIN_SLACK = 1e-3  # bits by which a column may fall short of the mean gain
MOST_ROWS_DEMANDED = 25  # of each side of a cut, however large the node


class Tree(NamedTuple):
    """Arrays by node. The root is node 0, and children come after their parent."""

    column: Integers  # LEAF at a leaf
    threshold: Floats  # rows at or below it go left
    left: Integers  # the right child is the next node
    counts: Integers  # [node, class]: the training rows that reach it


def grow(columns: Floats, classes: Integers, min_rows: int, min_gap: float) -> Tree:
    """The unpruned tree of [column, row] values. Costs O(rows x columns x depth)."""
    rows = len(classes)
    most = 2 * max(1, rows // min_rows)
    tree = Tree(
        np.full(most, LEAF),
        np.zeros(most),
        np.zeros(most, np.int64),
        np.zeros((most, classes.max() + 1), np.int64),
    )
    order = np.empty(columns.shape, np.int32)
    for values, ranked in zip(columns, order, strict=True):
        ranked[:] = np.argsort(values)
    sizes = np.arange(rows + 1)
    _grow(tree, columns, classes, order, sizes * np.log2(sizes.clip(1)), min_rows, min_gap)
    # C4.5 moves each cut down to a value that occurs somewhere in the training rows. J48 takes
    # a value that is a hair above another to equal it.
    hair = min_gap / 10
    for column in np.unique(tree.column[tree.column != LEAF]):
        seen, nodes = np.sort(columns[column]), tree.column == column
        above = np.searchsorted(seen, tree.threshold[nodes] + hair, "right")
        tree.threshold[nodes] = seen[above - 1] + hair
    return tree


@kernel
def _grow(
    tree: Tree,
    columns: Floats,
    classes: Integers,
    order: Rows,
    n_log_n: Floats,
    min_rows: int,
    min_gap: float,
) -> None:
    width, known = len(columns), tree.counts.shape[1]
    gains, cuts = np.empty(width), np.empty(width, np.int64)
    tally = np.empty(known, np.int64)
    goes_left, spare = np.empty(len(classes), np.bool_), np.empty(len(classes), np.int32)
    waiting, nodes = [(0, 0, len(classes))], 1
    while waiting:
        node, start, end = waiting.pop()
        size, counts, pure = end - start, tree.counts[node], False
        for row in order[0, start:end]:
            counts[classes[row]] += 1
            pure = counts[classes[row]] == size
        if pure:
            continue
        least = max(min_rows, min(MOST_ROWS_DEMANDED, 0.1 * size / known))
        for column in range(width):
            rows = order[column, start:end]
            gains[column], cuts[column] = _best_cut(
                columns[column], classes, rows, counts, tally, n_log_n, least, min_gap
            )
        best = _best_column(gains, cuts, size, n_log_n)
        if best == LEAF:
            continue
        middle = start + cuts[best]
        below, above = columns[best, order[best, middle - 1]], columns[best, order[best, middle]]
        halfway = below / 2 + above / 2
        tree.column[node], tree.left[node] = best, nodes
        tree.threshold[node] = halfway if below <= halfway < above else below
        for at in range(start, end):
            goes_left[order[best, at]] = at < middle
        for column in range(width):
            _partition(order[column, start:end], goes_left, spare)
        waiting.append((nodes, start, middle))
        waiting.append((nodes + 1, middle, end))
        nodes += 2


@inlined
def _best_cut(
    values: Floats,
    classes: Integers,
    rows: Rows,
    counts: Integers,
    left: Integers,
    n_log_n: Floats,
    least: float,
    min_gap: float,
) -> tuple[float, int]:
    """The highest gain among cuts of sorted `rows`, less the cost of naming one, and its place."""
    size, best, cut, tried = len(rows), 0.0, 0, 0
    left[:] = 0
    moved = n_log_n[size]  # the class terms of size x gain, updated as each row crosses over
    for at in range(1, size):
        name = classes[rows[at - 1]]
        here, there = left[name], counts[name] - left[name]
        moved += n_log_n[here + 1] - n_log_n[here] + n_log_n[there - 1] - n_log_n[there]
        left[name] += 1
        if values[rows[at - 1]] + min_gap < values[rows[at]] and min(at, size - at) >= least:
            tried += 1
            gain = (moved - n_log_n[at] - n_log_n[size - at]) / size
            if gain > best + ROUNDING:
                best, cut = gain, at
    return best - np.log2(max(tried, 1)) / size, cut


@inlined
def _best_column(gains: Floats, cuts: Integers, size: int, n_log_n: Floats) -> int:
    """The highest gain ratio among columns with at least the mean gain, or LEAF."""
    total, useful = 0.0, 0
    for gain in gains:
        if gain > ROUNDING:
            total, useful = total + gain, useful + 1
    best, highest = LEAF, 0.0
    for column in range(len(gains)):
        gain, cut = gains[column], cuts[column]
        if gain > ROUNDING and gain >= total / useful - MEAN_GAIN_SLACK:
            ratio = gain * size / (n_log_n[size] - n_log_n[cut] - n_log_n[size - cut])
            if ratio > highest + ROUNDING:
                best, highest = column, ratio
    return best


@inlined
def _partition(rows: Rows, goes_left: NDArray[np.bool_], spare: Rows) -> None:
    """Move the left child's rows to the front. Both sides stay sorted, so no node sorts again."""
    kept = moved = 0
    for row in rows:
        rows[kept] = spare[moved] = row
        kept += goes_left[row]
        moved += not goes_left[row]
    for at in range(moved):
        rows[kept + at] = spare[at]

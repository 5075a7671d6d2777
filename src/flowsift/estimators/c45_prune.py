"""Simplifying a grown C4.5 tree, and sending rows down it. Nothing here recurses."""

from statistics import NormalDist

import numpy as np

from flowsift.compiled import inlined, kernel
from flowsift.estimators.c45_grow import LEAF, Floats, Integers, Tree

SIMPLER_BY = 0.1  # errors that C4.5 gives away for a smaller tree


def collapse(tree: Tree) -> None:
    """Turn into a leaf each subtree that gets no more training rows right than a leaf would."""
    right = tree.counts.max(axis=1)
    for node in np.flatnonzero(tree.column != LEAF)[::-1]:
        below = right[tree.left[node]] + right[tree.left[node] + 1]
        if below == right[node]:
            tree.column[node] = LEAF
        right[node] = below


def prune(tree: Tree, columns: Floats, classes: Integers, confidence: float, raising: bool) -> None:
    """Replace subtrees by a leaf, or by their larger branch, where no more errors are expected."""
    z = NormalDist().inv_cdf(1 - confidence)
    _prune(tree, columns, classes, confidence, z, raising)


def compacted(tree: Tree) -> Tree:
    """The same tree without the nodes that nothing leads to."""
    reached = np.zeros(len(tree.column), np.bool_)
    reached[0] = True
    for node in np.flatnonzero(tree.column != LEAF):
        reached[tree.left[node] : tree.left[node] + 2] |= reached[node]
    left = np.where(tree.column == LEAF, 0, np.cumsum(reached)[tree.left] - 1)
    return Tree(tree.column[reached], tree.threshold[reached], left[reached], tree.counts[reached])


@kernel
def leaves(tree: Tree, X: Floats) -> Integers:
    """The leaf that each row of `X` ends in."""
    found = np.empty(len(X), np.int64)
    for row in range(len(X)):
        found[row] = _descend(tree, 0, X[row])
    return found


@inlined
def _descend(tree: Tree, node: int, values: Floats) -> int:
    while tree.column[node] != LEAF:
        node = tree.left[node] + (values[tree.column[node]] > tree.threshold[node])
    return node


@kernel
def expected_errors(counts: Integers, confidence: float, z: float) -> float:
    """The upper confidence limit of a leaf's errors. `z` is the normal deviate of `confidence`."""
    size = right = 0
    for count in counts:
        size, right = size + count, max(right, count)
    if right == size:  # here the binomial limit has a closed form
        return float(size * (1 - confidence ** (1 / size)))
    wrong = size - right + 0.5  # the normal approximation, with its continuity correction
    spread = z * np.sqrt(wrong * (1 - wrong / size) + z * z / 4)
    return float(size * (wrong + z * z / 2 + spread) / (size + z * z))


@kernel
def _prune(
    tree: Tree, columns: Floats, classes: Integers, confidence: float, z: float, raising: bool
) -> None:
    rows = np.arange(len(classes))
    errors = np.empty(len(tree.column))  # expected of each subtree, once it is pruned
    waiting = [(0, 0, len(rows), -1)]  # a node, its rows, and once known where they divide
    while waiting:
        node, start, end, middle = waiting.pop()
        left, counts = tree.left[node], tree.counts[node]
        if middle < 0:
            counts[:] = 0  # a raised subtree has more rows than it was grown on
            for row in rows[start:end]:
                counts[classes[row]] += 1
            errors[node] = expected_errors(counts, confidence, z)
            if tree.column[node] != LEAF:
                values = columns[tree.column[node]]
                middle = start + _divide(rows[start:end], values, tree.threshold[node])
                waiting.append((node, start, end, middle))
                waiting.append((left, start, middle, -1))
                waiting.append((left + 1, middle, end, -1))
            continue
        as_tree, as_branch = errors[left] + errors[left + 1], np.inf
        larger, others = left + 1, rows[start:middle]
        if middle - start > end - middle:
            larger, others = left, rows[middle:end]
        if raising:
            more = _added_errors(tree, larger, others, columns, classes, confidence, z)
            as_branch = errors[larger] + more
        if errors[node] <= min(as_tree, as_branch) + SIMPLER_BY:
            tree.column[node] = LEAF
        elif as_branch <= as_tree + SIMPLER_BY:
            tree.column[node], tree.threshold[node] = tree.column[larger], tree.threshold[larger]
            tree.left[node] = tree.left[larger]
            waiting.append((node, start, end, -1))
        else:
            errors[node] = as_tree


@inlined
def _divide(rows: Integers, values: Floats, threshold: float) -> int:
    """Move the rows at or below `threshold` to the front, and count them."""
    front = 0
    for at in range(len(rows)):
        if values[rows[at]] <= threshold:
            rows[front], rows[at] = rows[at], rows[front]
            front += 1
    return front


@inlined
def _added_errors(
    tree: Tree,
    branch: int,
    rows: Integers,
    columns: Floats,
    classes: Integers,
    confidence: float,
    z: float,
) -> float:
    """How many more errors `branch` would be expected to make if it took `rows` as well.

    Only the smaller side's rows travel, so a long thin tree is not walked once for each level.
    """
    added, ends = 0.0, np.empty(len(rows), np.int64)
    for at in range(len(rows)):
        ends[at] = _descend(tree, branch, columns[:, rows[at]])
        counts = tree.counts[ends[at]]
        added -= expected_errors(counts, confidence, z)
        counts[classes[rows[at]]] += 1
        added += expected_errors(counts, confidence, z)
    for at in range(len(rows)):
        tree.counts[ends[at], classes[rows[at]]] -= 1
    return added

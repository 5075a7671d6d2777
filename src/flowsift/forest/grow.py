"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), grown on bytes.

A round of labelling grows a forest on a few hundred rows. scikit-learn spends far longer
setting up each such tree than growing it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import CORES, inlined, kernel, on_all_cores
from flowsift.forest.sweep import LEAF
from flowsift.forest.trees import Forest
from flowsift.progress import Advance


class Examples(NamedTuple):
    codes: NDArray[np.uint8]  # [feature, row]
    classes: NDArray[np.int64]
    weights: NDArray[np.float64]

    def take(self, rows: NDArray[np.int64]) -> "Examples":
        return Examples(self.codes.take(rows, axis=1), self.classes[rows], self.weights[rows])


def grow_forest(
    examples: Examples,
    *,
    seed: int,
    trees: int,
    tries: int,
    tickets: NDArray[np.int64] | None = None,
    advance: Advance = lambda trees: None,
) -> Forest:
    """Grow trees until each leaf is pure or its rows are identical.

    Each node takes the best, by Gini impurity, of `tries` random cuts. `tickets` says how many
    times each feature is in the draw. The result does not depend on the number of cores.
    """
    # In class order, which every cut keeps, a class is one stretch of a node's rows.
    examples = examples.take(np.argsort(examples.classes, kind="stable"))
    features = np.arange(len(examples.codes), dtype=np.uint16)
    draw = features if tickets is None else features.repeat(tickets)

    def grow(seeds: NDArray[Any]) -> list[Forest]:
        grown = []
        for state in seeds:
            arrays = _grow_tree(examples, draw.copy(), tries, state)
            grown.append(Forest(np.array([0, len(arrays[0])]), *arrays))
            advance(1)
        return grown

    states = np.random.SeedSequence(seed).generate_state(trees, np.uint64).reshape(-1, 1)
    shares = on_all_cores(grow, np.array_split(states, CORES))
    return Forest.joined([tree for share in shares for tree in share])


@kernel
def _grow_tree(
    examples: Examples, draw: NDArray[np.uint16], tries: int, state: NDArray[np.uint64]
) -> tuple[NDArray[np.uint16], NDArray[np.uint8], NDArray[np.uint32], NDArray[np.float32]]:
    codes, classes, weights = examples
    size, class_count = len(classes), classes[-1] + 1
    feature, threshold = np.empty(2 * size, np.uint16), np.empty(2 * size, np.uint8)
    target, mixtures = np.empty(2 * size, np.uint32), np.empty((size // 2, class_count), np.float32)
    rows, spare, cells = (
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
        np.empty(size, np.uint8),
    )
    for row in range(size):
        rows[row] = row
    totals, bounds = np.empty(class_count), np.empty(class_count + 1, np.uint64)
    nodes, mixed = 1, 0
    # A node, its stretch of `rows`, and how many features at the head of `draw` are constant in it.
    pending = [(0, 0, size, 0)]
    while pending:
        node, first, stop, constant = pending.pop()
        feature[node], threshold[node], target[node] = LEAF, 0, classes[rows[first]]
        if classes[rows[first]] == classes[rows[stop - 1]]:
            continue
        present = _tally(classes, weights, rows, first, stop, totals, bounds)
        best, tried = -1.0, 0
        while tried < tries and constant + tried < len(draw):
            slot = constant + tried
            _swap(draw, slot, slot + _below(len(draw) - slot, state))
            low, high = np.uint8(255), np.uint8(0)
            for at in range(np.uint64(first), np.uint64(stop)):
                cells[at] = codes[draw[slot], rows[at]]
                low, high = min(low, cells[at]), max(high, cells[at])
            if low == high:
                _swap(draw, slot, constant)
                constant += 1
                continue
            tried += 1
            limit = np.uint8(low + _below(int(high - low), state))
            purity = _purity(cells, limit, weights, rows, totals, bounds, present)
            if purity > best:
                best, feature[node], threshold[node] = purity, draw[slot], limit
        if not tried:
            mixtures[mixed].fill(0)
            for each in range(present):
                mixtures[mixed, classes[rows[bounds[each]]]] = totals[each] / totals[:present].sum()
            target[node] = class_count + mixed
            mixed += 1
            continue
        middle = _partition(codes[feature[node]], threshold[node], rows, first, stop, spare)
        pending.append((nodes, first, middle, constant))
        pending.append((nodes + 1, middle, stop, constant))
        target[node] = nodes
        nodes += 2
    return (
        feature[:nodes].copy(),
        threshold[:nodes].copy(),
        target[:nodes].copy(),
        mixtures[:mixed].copy(),
    )


@inlined
def _below(limit: int, state: NDArray[np.uint64]) -> int:
    """A random whole number under `limit`, from a linear congruential generator's top bits."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(((state[0] >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)))


@inlined
def _swap(draw: NDArray[np.uint16], one: int, other: int) -> None:
    draw[one], draw[other] = draw[other], draw[one]


@inlined
def _tally(
    classes: NDArray[np.int64],
    weights: NDArray[np.float64],
    rows: NDArray[np.uint32],
    first: int,
    stop: int,
    totals: NDArray[np.float64],
    bounds: NDArray[np.uint64],
) -> int:
    """Note where each class in a node begins and what it weighs. Returns how many there are."""
    present, last = 0, -1
    for at in range(np.uint64(first), np.uint64(stop)):
        if classes[rows[at]] != last:
            last, totals[present], bounds[present] = classes[rows[at]], 0.0, at
            present += 1
        totals[present - 1] += weights[rows[at]]
    bounds[present] = stop
    return present


@inlined
def _purity(
    cells: NDArray[np.uint8],
    limit: np.uint8,
    weights: NDArray[np.float64],
    rows: NDArray[np.uint32],
    totals: NDArray[np.float64],
    bounds: NDArray[np.uint64],
    present: int,
) -> float:
    """A figure that rises as the Gini impurity left after a cut falls."""
    right = left = 1e-300
    right_squares = left_squares = 0.0
    for each in range(present):
        above = 0.0
        for at in range(bounds[each], bounds[each + 1]):
            above += weights[rows[at]] * (cells[at] > limit)
        under = totals[each] - above
        right, right_squares = right + above, right_squares + above * above
        left, left_squares = left + under, left_squares + under * under
    return right_squares / right + left_squares / left


@inlined
def _partition(
    column: NDArray[np.uint8],
    limit: int,
    rows: NDArray[np.uint32],
    first: int,
    stop: int,
    spare: NDArray[np.uint32],
) -> int:
    """Move rows above `limit` behind the others, in order. Returns where they begin."""
    middle, moved = first, 0
    for at in range(np.uint64(first), np.uint64(stop)):
        row = rows[at]
        rows[np.uint64(middle)] = spare[np.uint64(moved)] = row
        above = column[row] > limit
        middle, moved = middle + 1 - above, moved + above
    for at in range(moved):
        rows[np.uint64(middle + at)] = spare[at]
    return middle

"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), grown on bytes.

A round of labelling grows a forest on a few hundred rows. scikit-learn spends far longer
setting up each such tree than growing it.
"""

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import CORES, inlined, kernel, on_all_cores
from flowsift.forest.trees import Forest
from flowsift.forest.vote import LEAF


def grow_forest(
    codes: NDArray[np.uint8],
    classes: NDArray[np.int64],
    weights: NDArray[np.float64],
    *,
    seed: int,
    trees: int = 100,
    tries: int | None = None,
) -> Forest:
    """Grow trees until each leaf is pure or its rows are identical.

    `codes` is [feature, row]. Each node takes the best, by Gini impurity, of `tries` random
    cuts on different features. The result does not depend on the number of cores.
    """
    tries = tries or max(1, round(len(codes) ** 0.5))
    codes, class_count = np.ascontiguousarray(codes), int(classes.max()) + 1
    seeds = np.random.SeedSequence(seed).generate_state(trees, np.uint64)

    def grow(share: NDArray[np.uint64]) -> Forest:
        return Forest(*_grow_trees(codes, classes, weights, class_count, tries, share))

    return Forest.joined(on_all_cores(grow, np.array_split(seeds, min(CORES, trees))))


@inlined
def _draw(state: NDArray[np.uint64], below: int) -> int:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(((state[0] >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))


@kernel
def _grow_trees(codes, classes, weights, class_count, tries, seeds):
    width, size = codes.shape
    room = 2 * size
    feature, threshold = np.empty(room, np.uint16), np.empty(room, np.uint8)
    target, mixtures = np.empty(room, np.uint32), np.empty(class_count, np.float32)
    starts = np.zeros(len(seeds) + 1, np.int64)
    rows, columns = np.empty(size, np.uint32), np.empty(width, np.uint32)
    spare = np.empty(size, np.uint32)
    cells = np.empty(size, np.uint8)
    total, right = np.empty(class_count), np.empty(class_count)
    ends = np.empty(class_count + 1, np.int64)
    stack = np.empty((size + 1, 4), np.int64)
    by_class = np.argsort(classes, kind="mergesort")
    mixed = 0
    for tree in range(len(seeds)):
        state, root = seeds[tree : tree + 1].copy(), starts[tree]
        if root + 2 * size > len(feature):
            feature = np.concatenate((feature, feature))
            threshold = np.concatenate((threshold, threshold))
            target = np.concatenate((target, target))
        for at in range(size):
            rows[at] = by_class[at]
        for at in range(width):
            columns[at] = at
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, size, 0
        depth, nodes = 1, 1
        while depth:
            depth -= 1
            node, first, stop, constant = (
                stack[depth, 0],
                stack[depth, 1],
                stack[depth, 2],
                stack[depth, 3],
            )
            feature[root + node], threshold[root + node] = LEAF, 0
            if classes[rows[first]] == classes[rows[stop - 1]]:
                target[root + node] = classes[rows[first]]
                continue
            present, last = 0, -1
            for at in range(first, stop):
                row = rows[np.uint64(at)]
                if classes[row] != last:
                    last = classes[row]
                    total[present], ends[present] = 0.0, at
                    present += 1
                total[present - 1] += weights[row]
            ends[present] = stop
            best, best_column, best_limit = -1.0, -1, 0
            tried = 0
            while tried < tries and constant + tried < width:
                pick = constant + tried + _draw(state, width - constant - tried)
                column = columns[pick]
                columns[pick] = columns[constant + tried]
                low, high = np.uint8(255), np.uint8(0)
                for at in range(first, stop):
                    cell = codes[column, rows[np.uint64(at)]]
                    cells[np.uint64(at)] = cell
                    low, high = min(low, cell), max(high, cell)
                if low == high:
                    columns[constant + tried] = columns[constant]
                    columns[constant] = column
                    constant += 1
                    continue
                columns[constant + tried] = column
                tried += 1
                limit = low + _draw(state, high - low)
                right_sum = left_sum = right_squares = left_squares = 0.0
                for each in range(present):
                    above = 0.0
                    for at in range(ends[each], ends[each + 1]):
                        above += weights[rows[np.uint64(at)]] * (cells[np.uint64(at)] > limit)
                    under = total[each] - above
                    right_sum += above
                    left_sum += under
                    right_squares += above * above
                    left_squares += under * under
                purity = right_squares / right_sum + left_squares / max(left_sum, 1e-300)
                if purity > best:
                    best, best_column, best_limit = purity, column, limit
            if best_column < 0:
                if (mixed + 1) * class_count > len(mixtures):
                    mixtures = np.concatenate((mixtures, mixtures))
                mixtures[mixed * class_count : (mixed + 1) * class_count] = 0
                whole = total[:present].sum()
                for each in range(present):
                    mixtures[mixed * class_count + classes[rows[ends[each]]]] = total[each] / whole
                target[root + node] = class_count + mixed
                mixed += 1
                continue
            middle, moved = first, 0
            for at in range(first, stop):
                row = rows[np.uint64(at)]
                goes = codes[best_column, row] > best_limit
                rows[np.uint64(middle)], spare[np.uint64(moved)] = row, row
                middle += 1 - goes
                moved += goes
            for at in range(moved):
                rows[np.uint64(middle + at)] = spare[at]
            feature[root + node], threshold[root + node] = best_column, best_limit
            target[root + node] = nodes
            stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = (
                nodes,
                first,
                middle,
                constant,
            )
            stack[depth + 1, 0], stack[depth + 1, 1], stack[depth + 1, 2], stack[depth + 1, 3] = (
                nodes + 1,
                middle,
                stop,
                constant,
            )
            depth += 2
            nodes += 2
        starts[tree + 1] = root + nodes
    end = starts[-1]
    return (
        starts,
        feature[:end],
        threshold[:end],
        target[:end],
        mixtures[: mixed * class_count].reshape(mixed, class_count),
    )

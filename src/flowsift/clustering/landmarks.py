"""A few thousand real rows that stand for millions."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import Points, as_points, distance
from flowsift.compiled import kernel

_SHELF = 64  # cells whose widest is remembered, so that finding the widest of all is quick


class Landmarks(NamedTuple):
    ids: NDArray[np.int64]
    points: Points
    weights: NDArray[np.float64]  # how many of the pool's rows each one stands for

    @classmethod
    def of(cls, codes: NDArray[np.uint8]) -> Self:
        """Every row of the encoder's bytes, standing for itself alone."""
        rows = codes.shape[1]
        return cls(np.arange(rows), as_points(codes), np.ones(rows))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def take(self, rows: NDArray[np.int64 | np.bool_]) -> Self:
        return type(self)(self.ids[rows], self.points[rows], self.weights[rows])

    def thinned(self, count: int, seed: int) -> Self:
        """At most `count` of these, no two identical, with the weights of those they replace.

        Drawn by squared distance as in k-means++, which flattens floods and keeps small, distant
        groups. A new landmark takes rows only from the cell it was drawn in, so the cost is
        about rows x log(count).
        """
        draws = np.random.default_rng(seed).random(count)
        chosen, cell_of = _split_cells(self.points, self.weights, draws)
        weights = np.bincount(cell_of, self.weights, len(chosen)).astype(np.float64)
        return type(self)(self.ids[chosen], self.points[chosen], weights)


@kernel
def _split_cells(
    points: Points, weights: NDArray[np.float64], draws: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    size, count = len(points), len(draws)
    # A cell is a stretch of `rows`; `gaps` holds each one's distance to the cell's landmark.
    rows, gaps, cell_of = np.arange(size), np.empty(size, np.int64), np.zeros(size, np.int64)
    chosen, first, stop = (
        np.empty(count, np.int64),
        np.zeros(count, np.int64),
        np.zeros(count, np.int64),
    )
    spread, widest = np.zeros(count), np.zeros(count // _SHELF + 1)  # of each cell, and shelf
    chosen[0], stop[0] = int(draws[0] * size), size
    for row in range(size):
        gaps[row] = distance(points, row, points, chosen[0])
        spread[0] += weights[row] * gaps[row] ** 2
    for new in range(1, count):
        shelf = widest.argmax() * _SHELF
        old = shelf + spread[shelf : shelf + _SHELF].argmax()
        if spread[old] == 0:
            return chosen[:new], cell_of
        at, left = (
            first[old],
            draws[new] * spread[old] - weights[rows[first[old]]] * gaps[first[old]] ** 2,
        )
        while left >= 0 and at < stop[old] - 1:
            at += 1
            left -= weights[rows[at]] * gaps[at] ** 2
        chosen[new], apart = rows[at], gaps[at]
        at, end = first[old], stop[old]
        first[new], stop[new], spread[old] = end, end, 0.0
        while at < end:
            row, gap = rows[at], gaps[at]
            # By the triangle inequality, a row this near its landmark is no nearer the new one.
            other = gap if 2 * gap <= apart else distance(points, row, points, chosen[new])
            if other < gap:
                end -= 1
                rows[at], gaps[at] = rows[end], gaps[end]
                rows[end], gaps[end], cell_of[row] = row, other, new
                spread[new] += weights[row] * other**2
            else:
                spread[old] += weights[row] * gap**2
                at += 1
        stop[old], first[new] = end, end
        for changed in (old // _SHELF, new // _SHELF):
            widest[changed] = spread[changed * _SHELF : (changed + 1) * _SHELF].max()
    return chosen, cell_of

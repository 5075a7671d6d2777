"""A region as a union of boxes, and how far outside it a row lies.

A box is as wide as its flows vary and no wider, so a small step in a steady feature counts as
much as it should. A hundred boxes tell strangers apart as well as thousands of points.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import Points, are_points, excess, nearest
from flowsift.clustering.landmarks import Landmarks
from flowsift.compiled import kernel

FARTHEST = 1 << 24  # the distance to no box at all


@dataclass(frozen=True)
class Boxes:
    lows: Points
    highs: Points

    def __len__(self) -> int:
        return len(self.lows)

    @classmethod
    def around(cls, rows: Landmarks, cells: NDArray[np.int64], deviations: float) -> Self:
        """A box for each cell that has rows, reaching at most `deviations` from their mean."""
        order = np.argsort(cells, kind="stable")
        points, starts = rows.points[order], np.unique(cells[order], return_index=True)[1]
        if not len(points):
            return cls(points, points)
        # Damped, or a flood would shrink its box until its neighbours fell out.
        weights, values = np.sqrt(rows.weights[order])[:, None], points.astype(np.float64)
        total, mean, square = (np.add.reduceat(weights * values**n, starts) for n in range(3))
        mean, square = mean / total, square / total
        reach = deviations * np.sqrt((square - mean**2).clip(min=0))
        lows = np.maximum(np.minimum.reduceat(points, starts), (mean - reach).round())
        highs = np.minimum(np.maximum.reduceat(points, starts), (mean + reach).round())
        return cls(lows.astype(np.uint8), highs.astype(np.uint8))

    def __or__(self, other: Self) -> Self:
        return type(self)(np.vstack([self.lows, other.lows]), np.vstack([self.highs, other.highs]))

    def fit(self, width: int) -> bool:
        """Whether the kernel can safely measure flows of `width` features against these."""
        alike = self.lows.shape == self.highs.shape and self.lows.dtype == self.highs.dtype
        fitting = alike and are_points(self.lows, width, least=0)
        return fitting and bool((self.lows <= self.highs).all())

    def distances(self, points: Points) -> NDArray[np.int32]:
        """Each row's L1 distance to the nearest box: 0 inside one."""
        return _nearest_box(points, *self._shelved)[1]

    def closest(self, points: Points) -> Points:
        """The point of the region that is nearest to each row."""
        lows, highs = self._shelved[:2]
        box = _nearest_box(points, *self._shelved)[0]
        return points.clip(lows[box], highs[box]) if len(self) else points

    @cached_property
    def _shelved(self) -> tuple[Points, Points, NDArray[np.int64], Points, Points]:
        """The boxes in groups of neighbours, where each group begins, and a box around each."""
        if not len(self):
            return self.lows, self.highs, np.zeros(1, np.int64), self.lows, self.highs
        middles = Landmarks(
            np.arange(len(self)), self.lows // 2 + self.highs // 2, np.ones(len(self))
        )
        groups = cells_of(middles, round(1.5 * len(self) ** 0.5), seed=0)
        order = np.argsort(groups, kind="stable")
        lows, highs = self.lows[order], self.highs[order]
        starts = np.unique(groups[order], return_index=True)[1]
        around = np.minimum.reduceat(lows, starts), np.maximum.reduceat(highs, starts)
        return lows, highs, np.append(starts, len(self)), *around


def cells_of(rows: Landmarks, count: int, seed: int) -> NDArray[np.int64]:
    """Divide `rows` among at most `count` cells of neighbours."""
    if not len(rows.ids):
        return np.empty(0, np.int64)
    return nearest(rows.points, rows.thinned(count, seed).points)[0]


@kernel
def _nearest_box(
    points: Points,
    lows: Points,
    highs: Points,
    starts: NDArray[np.int64],
    group_lows: Points,
    group_highs: Points,
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Exact, though most groups are passed over: no box is nearer than the one around it."""
    which, gaps = np.empty(len(points), np.int32), np.empty(len(points), np.int32)
    bounds = np.empty(len(group_lows), np.int64)
    for row in range(len(points)):
        # A distance in the high bits, and what has it in the low ones.
        first = least = FARTHEST << 32
        for group in range(len(bounds)):
            bounds[group] = excess(points, row, group_lows, group_highs, group) << 32
            first = min(first, bounds[group] | group)
        for turn in range(len(bounds)):
            group = turn + (first & 0xFFFFFFFF)  # the nearest first, so that it rules out the rest
            group -= len(bounds) * (group >= len(bounds))
            if bounds[group] >> 32 < least >> 32:
                for box in range(starts[group], starts[group + 1]):
                    least = min(least, excess(points, row, lows, highs, box) << 32 | box)
        which[row], gaps[row] = least & 0xFFFFFFFF, least >> 32
    return which, gaps

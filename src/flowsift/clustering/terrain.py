"""How a pool's landmarks lie: which are alike, and which stand apart. No label is involved."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float32]  # [landmark, landmark]

NEIGHBOURS = 20  # whose reach is a landmark's local scale
GROUP = 8  # the most landmarks in a group that stands apart
TIGHT_FLOWS = 10  # past this many, a knot is no more suspicious for being larger
QUIETEST = 4  # bins; added to a column's deviation, so that noise in a flat one stays small
LOCAL_SCALING = 0.3
KERNEL_WIDTH = 0.25  # of the median distance


@dataclass(frozen=True)
class Terrain:
    """Costs time and memory in the square of the landmarks, once."""

    likeness: Table  # 1 for a landmark and itself, falling towards 0
    extremity: Table  # distance in standard deviations of the raw values
    isolation: NDArray[np.float64]  # the empty space around a landmark or its group
    tightness: NDArray[np.float64]  # that space, against the group's own size

    @classmethod
    def of(
        cls, codes: NDArray[np.uint8], magnitudes: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> Self:
        """`codes` and `magnitudes` are [feature, landmark]."""
        # Unit variance, since a column that seldom moves says much when it does.
        apart = _euclidean(codes / (codes.std(axis=1, keepdims=True) + QUIETEST))
        count = min(NEIGHBOURS + 1, len(apart))
        around = np.argpartition(apart, count - 1, axis=1)[:, :count]
        reach = np.take_along_axis(apart, around, axis=1)
        around, reach = np.take_along_axis(around, reach.argsort(axis=1), axis=1), np.sort(reach)

        # Tools repeat themselves more exactly than people and devices do, so an attack is often
        # a knot of flows with empty space around it.
        gaps = np.diff(reach, axis=1)[:, :GROUP]
        size = gaps.shape[1]  # less than GROUP in a tiny pool
        flows = weights[around[:, :size]].cumsum(axis=1)
        grain = np.median(reach[:, min(1, count - 1)]) / 4 + 1e-6
        isolation = (gaps * np.sqrt(flows)).max(axis=1, initial=0)
        tightness = (gaps / (reach[:, :size] + grain) * flows.clip(max=TIGHT_FLOWS)).max(
            axis=1, initial=0
        )

        # Distances stretch where landmarks crowd, so that detail there is not passed over.
        scale = (reach[:, -1] + np.median(reach[:, -1]) / 5 + 1e-6) ** LOCAL_SCALING
        apart /= scale
        apart /= scale[:, None]
        step = 1 + len(apart) // 400
        apart *= -1 / (KERNEL_WIDTH * np.median(apart[::step, ::step]) + 1e-6)
        likeness = np.exp(apart.clip(min=-60, out=apart), out=apart)  # denormals are slow
        extremity = _euclidean(_standardised(magnitudes, weights))
        return cls(likeness, extremity, isolation, tightness)


def _standardised(values: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    values = values - values.min(axis=1, keepdims=True)
    values /= values.max(axis=1, keepdims=True) + 1e-300  # or squares could overflow
    values -= np.average(values, axis=1, weights=weights, keepdims=True)
    values /= np.sqrt(np.average(values**2, axis=1, weights=weights, keepdims=True)) + 1e-12
    return np.asarray(values)


def _euclidean(columns: NDArray[np.float64]) -> Table:
    points = (columns - columns.mean(axis=1, keepdims=True)).T.astype(np.float32, order="C")
    lengths = np.square(points).sum(axis=1)
    table: Table = points @ (-2 * points.T)
    table += lengths
    table += lengths[:, None]
    np.sqrt(table.clip(min=0, out=table), out=table)
    np.fill_diagonal(table, 0)
    return table

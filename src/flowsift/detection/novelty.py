"""How unlike everything in training a flow is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import Points, are_points, as_points, distances, nearest
from flowsift.clustering.landmarks import Landmarks
from flowsift.features import Encoder, bins
from flowsift.features.encoder import Codes
from flowsift.storage import Section

POOL_ANCHORS, LABELLED_ANCHORS = 160, 96
MOST_LABELLED = 50_000  # that anchors are drawn from
UNKNOWN_SHARE = 0.005  # of the pool itself
SMALLEST_RADIUS = 32.0  # an eighth of one column's range: less is noise, however tight the pool


@dataclass(frozen=True)
class Novelty:
    """The distance to the nearest anchor, a typical or labelled flow, against the pool's own."""

    anchors: Points
    radius: float
    numbers: int  # how many features, from the first, are binned numbers

    @classmethod
    def of(cls, landmarks: Landmarks, labelled: Codes, encoder: Encoder, seed: int) -> Self:
        typical = landmarks.thinned(POOL_ANCHORS, seed)
        # The smallest groups stay unknown: they may be attacks that nobody has looked at.
        common = _beyond_share(typical.weights, typical.weights, UNKNOWN_SHARE)
        told = Landmarks.of(labelled[:, :: 1 + labelled.shape[1] // MOST_LABELLED])
        anchors = np.concatenate(
            [typical.points[common], told.thinned(LABELLED_ANCHORS, seed).points]
        )

        table = distances(landmarks.points, anchors)
        # A flow with no twin says how far off new flows fall only if it cannot match itself.
        table[(table == 0) & (landmarks.weights == 1)[:, None]] = np.inf
        gaps = np.nan_to_num(table.min(axis=1), posinf=0)
        radius = gaps[_beyond_share(-gaps, landmarks.weights, UNKNOWN_SHARE)].max()
        return cls(anchors, max(SMALLEST_RADIUS, float(radius)), len(encoder.numeric))

    def strangeness(self, codes: Codes) -> NDArray[np.float64]:
        """From 0 to 1. Above one half, the flow is unknown."""
        radii = nearest(as_points(codes), self.anchors)[1].astype(np.float64) / self.radius
        # A byte cannot say how far outside the pool's range a value lies, only that it is far.
        numbers = codes[: self.numbers]
        radii += 1.5 * ((numbers == bins.FAR_ABOVE) | (numbers == bins.FAR_BELOW)).any(axis=0)
        return radii**2 / (1 + radii**2)

    def to_section(self) -> Section:
        return Section({"radius": self.radius}, {"anchors": self.anchors})

    @classmethod
    def from_section(cls, section: Section, encoder: Encoder) -> Self:
        """Rebuild it, raising ValueError if the kernel could not safely use it."""
        anchors, radius = section.arrays["anchors"], float(section.settings["radius"])
        if not are_points(anchors, encoder.width):
            raise ValueError("the anchors do not fit the columns")
        if not radius > 0:
            raise ValueError("the radius is not positive")
        return cls(anchors, radius, len(encoder.numeric))


def _beyond_share(
    values: NDArray[np.floating], weights: NDArray[np.float64], share: float
) -> NDArray[np.int64]:
    """The positions left when the lowest `values`, up to `share` of the weight, are set aside."""
    order = np.argsort(values, kind="stable")
    return order.compress(weights[order].cumsum() > share * weights.sum())

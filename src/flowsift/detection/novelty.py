"""How unlike everything in training a flow is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import LANES, Points, as_points, nearest_distance
from flowsift.clustering.landmarks import Landmarks
from flowsift.features.encoder import Codes
from flowsift.storage import Section


@dataclass(frozen=True)
class Novelty:
    anchors: Points
    radius: float

    @classmethod
    def of(cls, landmarks: Landmarks, seed: int) -> Self:
        anchors = landmarks.thinned(256, seed).points
        gaps = nearest_distance(landmarks.points, anchors)
        return cls(anchors, max(32.0, float(gaps.max())))

    def strangeness(self, codes: Codes) -> NDArray[np.float32]:
        return nearest_distance(as_points(codes), self.anchors) / np.float32(self.radius)

    def to_section(self) -> Section:
        return Section({"radius": self.radius}, {"anchors": self.anchors})

    @classmethod
    def from_section(cls, section: Section, *, width: int) -> Self:
        """Rebuild it, raising ValueError if the kernel could not safely use it."""
        anchors, radius = section.arrays["anchors"], float(section.settings["radius"])
        fits = anchors.dtype == np.uint8 and anchors.shape[1:] == (-(-width // LANES) * LANES,)
        if not (fits and len(anchors) and radius > 0):
            raise ValueError("the anchors do not fit the columns")
        return cls(anchors, radius)

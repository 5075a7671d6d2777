"""How unlike the pool's benign traffic a flow is, and how unlike anything in the pool."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.boxes import Boxes
from flowsift.clustering.distance import Points, as_points
from flowsift.features import Encoder, bins
from flowsift.features.encoder import PRESENT, Codes
from flowsift.storage import Section

_REGIONS = ("usual", "attacks")


@dataclass(frozen=True)
class Novelty:
    usual: Boxes  # around the flows taken for benign
    attacks: Boxes  # around the rest of the pool
    # For each feature, a byte that nothing in the pool came near: a number far beyond its range,
    # or the flag of a category that it never held. -1 where there is none.
    alien: NDArray[np.int16]  # [(below, above), feature]

    @staticmethod
    def alien_bytes(encoder: Encoder, pool: Points) -> NDArray[np.int16]:
        alien, numbers = np.full((2, encoder.width), -1, np.int16), len(encoder.numeric)
        alien[:, :numbers] = [[bins.FAR_BELOW], [bins.FAR_ABOVE]]
        others = numbers - 1 + np.cumsum([len(each) + 1 for each in encoder.levels.values()])
        for other in others.astype(int):
            if not pool[:, other].any():
                alien[1, other] = PRESENT
        return alien

    def are_alien(self, codes: Codes) -> NDArray[np.bool_]:
        """Whether any of a flow's bytes is. A byte cannot say how far off its value lies."""
        found = np.zeros(codes.shape[1], bool)
        for side, feature in np.argwhere(self.alien >= 0):
            found |= codes[feature] == np.uint8(self.alien[side, feature])
        return found

    def blame(self, codes: Codes) -> NDArray[np.float32]:
        """[feature, row]: how far each feature lies outside the nearest benign traffic."""
        gaps = codes - self.usual.closest(as_points(codes))[:, : len(codes)].T.astype(np.float32)
        alien = (codes == self.alien[:, :, None]).any(axis=0)
        return np.asarray(np.abs(gaps) + np.float32(255) * alien)

    def undivided(self) -> Self:
        """The same with all of the pool taken for usual."""
        nothing = Boxes(self.attacks.lows[:0], self.attacks.highs[:0])
        return replace(self, usual=self.usual | self.attacks, attacks=nothing)

    def to_section(self) -> Section:
        arrays: dict[str, NDArray[np.integer]] = {"alien": self.alien}
        for name in _REGIONS:
            boxes = getattr(self, name)
            arrays |= {f"{name}_lows": boxes.lows, f"{name}_highs": boxes.highs}
        return Section({}, arrays)

    @classmethod
    def from_section(cls, section: Section, width: int) -> Self:
        """Rebuild it, raising ValueError if the kernel could not safely use it."""
        arrays = section.arrays
        usual, attacks = (Boxes(arrays[f"{at}_lows"], arrays[f"{at}_highs"]) for at in _REGIONS)
        if not (usual.fit(width) and attacks.fit(width)):
            raise ValueError("the boxes do not fit the columns")
        return cls(usual, attacks, arrays["alien"].astype(np.int16).reshape(2, width).clip(max=255))

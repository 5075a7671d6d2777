"""Whether the traffic is still that of the training pool."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from flowsift.detection.detector import Detector

WINDOW = 5_000  # flows
FEWEST = 200  # flows, in an input that is shorter than a window
FACTOR, MARGIN = 2, 0.05  # by which the share must exceed the pool's own
_Z = 3.0


@dataclass(frozen=True)
class Drifted:
    """A stretch of flows that holds too many unfamiliar ones."""

    first_row: int
    flows: int
    share: float
    expected: float

    def __str__(self) -> str:
        return (
            f"{self.share:.0%} of the {self.flows:,} flows from row {self.first_row:,} are "
            f"unknown or come from new devices, against {self.expected:.1%} in training."
        )


@dataclass
class Drift:
    """Counts unfamiliar flows, those unknown or from a new device, in windows of fixed rows.

    More or less of the traffic that the detector knows, attacks included, is no drift: labels
    would not change its verdicts.
    """

    rows: int = 0
    unfamiliar: int = 0  # in the window that is filling

    def add(self, detector: Detector, flows: int, unfamiliar: NDArray[np.int64]) -> list[Drifted]:
        """The windows that end in this batch and have drifted. `unfamiliar` are rows of it."""
        (window, filled), self.rows = divmod(self.rows, WINDOW), self.rows + flows
        counts = np.bincount(
            (filled + unfamiliar) // WINDOW, minlength=(filled + flows) // WINDOW + 1
        )
        counts[0] += self.unfamiliar
        *whole, self.unfamiliar = counts.tolist()
        found = (_judged(detector, at * WINDOW, WINDOW, n) for at, n in enumerate(whole, window))
        return [drifted for drifted in found if drifted]

    def remainder(self, detector: Detector) -> list[Drifted]:
        """The verdict on the flows after the last whole window."""
        flows = self.rows % WINDOW
        found = flows >= FEWEST and _judged(detector, self.rows - flows, flows, self.unfamiliar)
        return [found] if found else []


def _judged(detector: Detector, first_row: int, flows: int, unfamiliar: int) -> Drifted | None:
    expected, share = detector.expected.unknown if detector.expected else 0.0, unfamiliar / flows
    at_least = share - _Z * sqrt(share * (1 - share) / flows)
    if at_least > max(FACTOR * expected, expected + MARGIN):
        return Drifted(first_row, flows, share, expected)
    return None

"""One batch of `sift`: each pick changes what the next is worth."""

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.terrain import Table, Terrain
from flowsift.compiled import summing_kernel

PerLandmark = NDArray[np.floating]

LARGE = 0.02  # of all flows
ALIKE, UNCOVERED = 0.5, 0.3  # likeness to a group's head; and the most to any label


class Round:
    """The landmarks, and how well the picks so far stand for them.

    `worth` is what it pays to cover a landmark, `appeal` scales the gain of asking about it,
    and `surprise` is how likely it is to belong to no known class.
    """

    def __init__(
        self,
        terrain: Terrain,
        flows: PerLandmark,
        conversations: NDArray[np.int64],
        worth: PerLandmark,
        appeal: PerLandmark,
        surprise: PerLandmark,
    ) -> None:
        self._terrain, self._conversations = terrain, conversations
        self._worth, self._appeal = worth.astype(np.float32), appeal
        self._flows, self._surprise = flows, surprise
        self._open = np.ones(len(flows), bool)
        self._covered = np.zeros(len(flows), np.float32)
        self._distance = np.full(len(flows), 1e30, np.float32)
        self._asked = np.zeros(len(flows))  # for each conversation
        self._gains = np.full(len(flows), 1e30)

    @property
    def open_count(self) -> int:
        return int(self._open.sum())

    def recall(self, landmarks: NDArray[np.int64]) -> None:
        """Take in the picks of earlier rounds."""
        for landmark in np.unique(landmarks):
            self._take(landmark)

    def cover(self) -> int:
        """The landmark that brings most worth nearer to a label."""
        arrays = self._terrain.likeness, self._covered, self._worth, self._gains
        return self._take(_best_cover(*arrays, self._appeal * self._welcome()))

    def large_group(self) -> int | None:
        """The head of a large group that no label is near, if there is one.

        A flood is a few heavy landmarks, so covering prefers any diffuse region to it.
        """
        flows = self._flows * (self._covered < UNCOVERED)
        head = int((flows * self._open).argmax())
        group = flows[self._terrain.likeness[head] > ALIKE].sum()
        return self._take(head) if flows[head] and group > LARGE * self._flows.sum() else None

    def hunt(self, turn: int) -> int:
        """An oddity. Three kinds take turns, since each is blind to some attacks."""
        if turn % 2:  # extreme values, unlike any that were asked about
            oddness = self._distance * np.sqrt(self._flows) * self._surprise
        else:
            apart = self._terrain.isolation if turn % 4 else self._terrain.tightness
            oddness = apart * (1 - self._covered) ** 3
        return self._take(int(((oddness + 1e-30) * self._welcome()).argmax()))

    def _welcome(self) -> PerLandmark:
        """Zero for a landmark that is taken, and less each time its conversation has come up."""
        return self._open / (1 + self._asked[self._conversations]) ** 4

    def _take(self, landmark: int) -> int:
        self._open[landmark] = False
        self._asked[self._conversations[landmark]] += 1
        np.maximum(self._covered, self._terrain.likeness[landmark], out=self._covered)
        np.minimum(self._distance, self._terrain.extremity[landmark], out=self._distance)
        return landmark


@summing_kernel
def _best_cover(
    likeness: Table,
    covered: NDArray[np.float32],
    worth: NDArray[np.float32],
    gains: NDArray[np.float64],
    welcome: PerLandmark,
) -> int:
    """Gains only fall as coverage grows, so one is renewed only if its old value could win."""
    best, most = 0, -1.0
    for landmark in range(len(gains)):
        if welcome[landmark] > 0 and gains[landmark] * welcome[landmark] > most:
            gain = np.float32(0)
            for other in range(len(worth)):
                gain += worth[other] * max(
                    likeness[landmark, other] - covered[other], np.float32(0)
                )
            gains[landmark] = gain
            if gain * welcome[landmark] > most:
                best, most = landmark, gain * welcome[landmark]
    return best

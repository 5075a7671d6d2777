"""Picking blindly: the baseline that every other strategy must beat."""

import numpy as np
from numpy.typing import NDArray

from flowsift.learning.labels import Labels
from flowsift.pool import Pool


class RandomSampling:
    """Sees classes in proportion to their size, so it is slow to find the rare ones."""

    def __init__(self, pool: Pool, seed: int) -> None:
        self._size, self._seed = len(pool), seed

    def pick(self, labels: Labels, n: int, budget: int | None) -> NDArray[np.int64]:
        settled = np.sort(labels.settled)
        generator = np.random.default_rng([self._seed, len(settled)])
        ranks = generator.choice(self._size - len(settled), n, replace=False)
        # From a rank among the open flows to an id, without listing them.
        return ranks + np.searchsorted(settled - np.arange(len(settled)), ranks, side="right")

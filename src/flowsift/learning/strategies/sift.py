"""flowsift's own strategy."""

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points, distances
from flowsift.learning.labels import Labels
from flowsift.learning.model import learn_forest
from flowsift.learning.strategies.random import RandomSampling
from flowsift.learning.strategies.uncertainty import margin
from flowsift.pool import Pool


class Sift:
    """Uncertainty herding over the pool's landmarks."""

    def __init__(self, pool: Pool, seed: int) -> None:
        self._pool, self._seed = pool, seed

    def pick(self, labels: Labels, n: int, budget: int | None) -> NDArray[np.int64]:
        ids, points, weights = self._pool.summary.landmarks
        free = ~np.isin(ids, labels.settled)
        if free.sum() < n:
            return RandomSampling(self._pool, self._seed).pick(labels, n, budget)
        apart = distances(points, points)
        width = max(1.0, float(np.median(apart[::7, ::7])) / 2)
        alike, worth = np.exp(-apart / width), np.sqrt(weights).astype(np.float32)
        covered = np.zeros(len(ids), np.float32)
        if len(labels):
            told = as_points(self._pool.codes(labels.ids))
            covered = np.exp(-distances(points, told).min(axis=1) / width)
        if len(labels.names) > 1:
            forest = learn_forest(self._pool, labels, self._seed)
            worth *= margin(forest, self._pool.codes(ids)) ** 2
        picks = []
        for _ in range(n):
            best = np.where(free, np.maximum(alike - covered, 0) @ worth, -1).argmax()
            covered, free[best] = np.maximum(covered, alike[best]), False
            picks.append(best)
        return ids[picks]

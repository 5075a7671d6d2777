"""Explore, then exploit: the frame of Tharwat and Schenck's two strategies."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.euclidean import Floats, Matrix, Rows, distance, shares_of
from flowsift.compiled import kernel, on_all_cores
from flowsift.learning.labels import Labels
from flowsift.learning.strategies.swarm import Box, swarm_peak, vote_entropy
from flowsift.pool import Pool

ASSUMED_BUDGET = 300  # the largest that CLAIRE's evaluation uses


class TwoPhase(ABC):
    """Makes up a point worth asking about, and picks the nearest open flow.

    With l of B labels spent, it explores with probability 1 - l/B, and always until two classes
    are known. Otherwise it seeks the point where bagged trees disagree most. It holds the whole
    pool in memory, and each pick is a pass over it.
    """

    def __init__(self, pool: Pool, seed: int) -> None:
        self._pool, self._seed = pool, seed

    @abstractmethod
    def explore(self, seen: Rows, spent: int, generator: np.random.Generator) -> Matrix:
        """A point in a neglected region. `seen` flows are settled, or earlier in this batch."""

    @cached_property
    def points(self) -> Matrix:
        from flowsift.learning.strategies.claire import pool_points  # brings in scikit-learn

        return pool_points(self._pool)

    @cached_property
    def box(self) -> Box:
        return Box(self.points.min(axis=0), self.points.max(axis=0))

    def pick(self, labels: Labels, n: int, budget: int | None) -> NDArray[np.int64]:
        seen, disagreement = labels.settled, None
        generator = np.random.default_rng([self._seed, len(seen)])
        for spent in range(len(labels), len(labels) + n):
            if len(labels.names) < 2 or generator.random() >= spent / (budget or ASSUMED_BUDGET):
                wanted = self.explore(seen, spent, generator)
            else:
                if disagreement is None:
                    disagreement = vote_entropy(self.points[labels.ids], labels, generator)
                wanted = swarm_peak(disagreement, self.box, generator)
            apart = gaps(self.points, wanted[None])
            apart[seen] = np.inf
            # Twins tie, and files are often sorted by class, so ties are broken by lot.
            seen = np.append(seen, generator.choice(np.flatnonzero(apart == apart.min())))
        return seen[len(seen) - n :]


def gaps(points: Matrix, others: Matrix) -> Floats:
    """How far each of `points` lies from the closest of `others`: infinitely, if there is none."""
    return np.concatenate(on_all_cores(lambda part: _gaps(part, others), shares_of(points)))


@kernel
def _gaps(points: Matrix, others: Matrix) -> Floats:
    least = np.full(len(points), np.inf)
    for row in range(len(points)):
        for other in range(len(others)):
            least[row] = min(least[row], distance(points, row, others, other))
    return least

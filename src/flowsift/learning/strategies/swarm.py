"""Finding where a bagged ensemble disagrees most, by particle swarm."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flowsift.clustering.euclidean import Floats, Matrix
from flowsift.learning.labels import Labels

TREES = 25
PARTICLES = 30
INERTIAS = np.linspace(0.9, 0.4, 20)  # one for each step
ACCELERATION = 1.5

Score = Callable[[Matrix], Floats]


class Box(NamedTuple):
    low: Matrix  # by column
    high: Matrix

    def draw(self, count: int, generator: np.random.Generator) -> Matrix:
        """Points spread uniformly over the box."""
        shares = generator.random((count, len(self.low)), np.float32)
        return self.low + shares * (self.high - self.low)


def vote_entropy(points: Matrix, labels: Labels, generator: np.random.Generator) -> Score:
    """How evenly, in bits, trees bagged on the labelled `points` share their votes at a point."""
    # Imported here, so that the other strategies start without scikit-learn.
    from sklearn.ensemble import RandomForestClassifier

    bag = RandomForestClassifier(TREES, max_features=None, random_state=generator.integers(2**32))
    trees = [tree.tree_ for tree in bag.fit(points, labels.classes, labels.weights).estimators_]
    winners = [tree.value[:, 0].argmax(axis=1) for tree in trees]

    def score(places: Matrix) -> Floats:
        shares, rows = np.zeros((len(places), len(labels.names))), np.arange(len(places))
        for tree, winner in zip(trees, winners, strict=True):
            shares[rows, winner[tree.apply(places)]] += 1 / TREES
        return np.asarray(-(shares * np.log2(shares.clip(1e-30))).sum(axis=1))

    return score


def swarm_peak(score: Score, box: Box, generator: np.random.Generator) -> Matrix:
    """The highest-scoring point that a swarm meets in `box`. It may be a local peak."""
    places = box.draw(PARTICLES, generator)
    speeds, bests, heights = np.zeros_like(places), places.copy(), score(places)
    for inertia in INERTIAS.tolist():
        own, shared = ACCELERATION * generator.random((2, *places.shape), np.float32)
        leader = bests[heights.argmax()]
        speeds = inertia * speeds + own * (bests - places) + shared * (leader - places)
        places = np.clip(places + speeds, box.low, box.high)
        reached = score(places)
        higher = reached > heights
        bests[higher], heights[higher] = places[higher], reached[higher]
    return np.asarray(bests[heights.argmax()])

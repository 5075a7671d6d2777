"""Balanced exploration (Tharwat and Schenck), with an exploration rule of our own."""

import numpy as np

from flowsift.clustering.euclidean import Matrix, Rows
from flowsift.learning.strategies.two_phase import TwoPhase, gaps

TRIAL_POINTS = 1000


class BalancedExploration(TwoPhase):
    """Explores the emptiest part of the bounding box: the one farthest from all asked about.

    Flows fill little of that box, so the flows nearest to such points tend to be outliers.
    The authors' own rule could not be found, so results may differ from theirs.
    """

    def explore(self, seen: Rows, spent: int, generator: np.random.Generator) -> Matrix:
        trials = self.box.draw(TRIAL_POINTS, generator)
        return np.asarray(trials[gaps(trials, self.points[seen]).argmax()])

"""LHCE-III: Latin hypercube exploration (Tharwat and Schenck)."""

import numpy as np

from flowsift.clustering.euclidean import Matrix, Rows, distinct_rows
from flowsift.learning.strategies.swarm import Box
from flowsift.learning.strategies.two_phase import TwoPhase


class Lhce(TwoPhase):
    """Explores the grid cell that has most flows for each one asked about.

    That favours dense regions, so floods take most of the labels and rare classes come late.
    """

    def explore(self, seen: Rows, spent: int, generator: np.random.Generator) -> Matrix:
        bins = (spent + 1) // 2 + 1
        cells = self.points * np.float32(bins)
        np.floor(cells, out=cells).clip(max=bins - 1, out=cells)
        # Only occupied cells exist here, each known by its first row.
        _, rows, cell_of = distinct_rows(cells)
        asked = np.bincount(cell_of[seen], minlength=len(cells))
        need = np.where(rows > asked, rows / (asked + 1), 0)
        cell = cells[generator.choice(np.flatnonzero(need == need.max()))]
        corners = (np.clip(edge / bins, *self.box) for edge in (cell, cell + 1))
        return np.asarray(Box(*corners).draw(1, generator)[0])

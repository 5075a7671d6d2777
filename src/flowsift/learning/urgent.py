"""Flows that a running detector collected, which are asked about before any others."""

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points, distances
from flowsift.learning.labels import Labels
from flowsift.pool import Pool

REASON = "The running detector did not know what to make of it."
SMALLEST_GAIN = 0.01  # of all collected flows; below it, the strategy knows better


def urgent_picks(pool: Pool, labels: Labels, n: int) -> NDArray[np.int64]:
    """Up to `n`, each typical of the collected flows that no answer stands for yet."""
    if not len(pool.urgent):
        return np.empty(0, np.int64)
    landmarks = pool.summary.landmarks
    ids, points, flows = landmarks.take(np.isin(landmarks.ids, pool.urgent))
    settled = labels.settled
    asked = pool.urgent[np.isin(pool.urgent, settled)]
    apart = distances(points, np.vstack([points, as_points(pool.codes(asked))]))
    likeness = np.exp(-apart / (np.median(apart) / 8 + 1)).T
    covered, likeness = likeness[len(ids) :].max(axis=0, initial=0), likeness[: len(ids)]
    worth, free, picks = flows / flows.sum(), ~np.isin(ids, settled), []
    for _ in range(min(n, free.sum())):
        gains = ((likeness - covered).clip(min=0) @ worth) * free
        if gains[best := gains.argmax()] < SMALLEST_GAIN:
            break
        picks.append(best)
        covered = np.maximum(covered, likeness[best])
    return ids[picks]

"""The forest that a set of labels supports."""

import numpy as np

from flowsift.forest import Forest, grow_forest
from flowsift.learning.labels import Labels
from flowsift.pool import Pool


def learn_forest(pool: Pool, labels: Labels, seed: int) -> Forest:
    """Extra trees in which every class weighs the same, however few its labels."""
    weights = labels.weights / np.bincount(labels.classes, labels.weights)[labels.classes]
    return grow_forest(pool.codes(labels.ids), labels.classes, weights, seed=seed)

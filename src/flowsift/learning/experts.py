"""A forest for each cluster of the pool."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import Points, as_points, nearest
from flowsift.clustering.elbow import elbow
from flowsift.clustering.landmarks import Landmarks
from flowsift.detection.router import Experts
from flowsift.forest import Examples, Forest, grow_forest
from flowsift.forest.sweep import LEAF
from flowsift.learning.labels import Labels
from flowsift.learning.model import learn_forest
from flowsift.pool import Pool
from flowsift.progress import stage

MOST_CLUSTERS = 8
MOST_STEPS = 10
FEWEST_LABELS = 10  # in a cluster; with fewer, one or two answers would decide a whole region


def learn_experts(pool: Pool, labels: Labels, examples: Examples, seed: int) -> Experts:
    """Cluster the pool's landmarks, and train each cluster's expert on the labels inside it."""
    fits = [_k_medians(pool.summary.landmarks, k, seed) for k in range(1, MOST_CLUSTERS + 1)]
    centres = fits[elbow([cost for _, cost in fits]) - 1][0]
    centres, homes = _with_enough_labels(centres, as_points(examples.codes))
    forests = []
    with stage("Training", len(centres)) as advance:
        for cluster in range(len(centres)):
            rows = np.flatnonzero(homes == cluster)
            own = Examples(
                examples.codes.take(rows, 1), examples.classes[rows], examples.weights[rows]
            )
            mixed = np.ptp(own.classes) > 0
            forest = (
                learn_forest(own, seed) if mixed else grow_forest(own, seed=seed, trees=1, tries=1)
            )
            forests.append(_widened(forest, len(labels.names)))
            advance(1)
    return Experts(centres, tuple(forests))


def _k_medians(landmarks: Landmarks, count: int, seed: int) -> tuple[Points, float]:
    """K-means for L1 distance: the centres, and the summed distance to them.

    Each landmark counts once, whatever it stands for, so that a flood does not draw every centre.
    """
    points, centres = landmarks.points, landmarks.thinned(count, seed).points
    for _ in range(MOST_STEPS):
        homes = nearest(points, centres)[0]
        medians = [np.median(points[homes == each], axis=0) for each in np.unique(homes)]
        centres, earlier = np.array(medians).astype(np.uint8), centres
        if np.array_equal(centres, earlier):
            break
    return centres, float(nearest(points, centres)[1].sum())


def _with_enough_labels(centres: Points, labelled: Points) -> tuple[Points, NDArray[np.int64]]:
    """Give up the emptiest cluster until all have enough. Also returns each label's cluster."""
    while True:
        homes = nearest(labelled, centres)[0]
        counts = np.bincount(homes, minlength=len(centres))
        if len(centres) == 1 or counts.min() >= FEWEST_LABELS:
            return centres, homes
        centres = np.delete(centres, counts.argmin(), axis=0)


def _widened(forest: Forest, class_count: int) -> Forest:
    """The same forest, giving no votes to the later classes that its examples lacked."""
    extra = class_count - forest.class_count
    mixed_leaves = (forest.feature == LEAF) & (forest.target >= forest.class_count)
    return replace(
        forest,
        target=forest.target + np.uint32(extra) * mixed_leaves,
        mixtures=np.pad(forest.mixtures, [(0, 0), (0, extra)]),
    )

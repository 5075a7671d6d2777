"""A forest that also learns from the pool's unlabelled flows."""

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.landmarks import Landmarks
from flowsift.detection.certainty import certainty_of
from flowsift.forest import Examples, Forest
from flowsift.learning.labels import Labels
from flowsift.learning.model import TREES, learn_forest
from flowsift.pool import Pool
from flowsift.progress import stage

MOST_JUDGED = 50_000  # unlabelled flows, so that the cost does not grow with the pool
MOST_GUESSES = 1_000
GUESS_WEIGHT = 0.5  # of all the guesses of one class together, where its labels weigh 1


def self_train(pool: Pool, labels: Labels, examples: Examples, seed: int) -> Forest:
    """Train, pseudo-label a sample of the pool by the entropy rule, and train again."""
    with stage("Training", TREES) as advance:
        forest = learn_forest(examples, seed, advance)
    if not len(ids := unlabelled_sample(len(pool), labels.ids, seed)):
        return forest
    codes = pool.codes(ids)
    shares = forest.probabilities(codes)
    trusted = np.flatnonzero(certainty_of(shares).trusted)
    if not len(trusted):
        return forest
    # Thinned, or the near-copies in one flood would be nearly all the guesses.
    kept = trusted[Landmarks.of(codes[:, trusted]).thinned(MOST_GUESSES, seed).ids]
    classes = shares[:, kept].argmax(axis=0)
    both = Examples(
        np.hstack([examples.codes, codes[:, kept]]),
        np.hstack([examples.classes, classes]),
        np.hstack([examples.weights, GUESS_WEIGHT / np.bincount(classes)[classes]]),
    )
    with stage("Training again, with pseudo-labels", TREES) as advance:
        return learn_forest(both, seed, advance)


def unlabelled_sample(size: int, labelled: NDArray[np.int64], seed: int) -> NDArray[np.int64]:
    """Up to MOST_JUDGED ids, ascending, drawn evenly from those under `size` that have no label."""
    free = size - len(labelled)
    ranks = np.sort(np.random.default_rng(seed).choice(free, min(free, MOST_JUDGED), replace=False))
    # An id is its rank among the unlabelled, plus the labelled ids before it.
    return ranks + np.searchsorted(np.sort(labelled) - np.arange(len(labelled)), ranks, "right")

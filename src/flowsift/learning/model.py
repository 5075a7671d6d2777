"""The forest that a set of labels supports."""

import numpy as np
from numpy.typing import NDArray

from flowsift.forest import Examples, Forest, grow_forest
from flowsift.learning.labels import Labels
from flowsift.pool import Pool
from flowsift.progress import Advance

TREES = 100
SCOUT_TREES, SCOUT_ROWS = 30, 5_000
MOST_TICKETS = 6
ENOUGH_LABELS = 200  # in a class; more do not make its region any larger


def examples_of(pool: Pool, labels: Labels) -> Examples:
    """The labelled flows, weighted so that every class counts the same, however few its labels."""
    weights = labels.weights / np.bincount(labels.classes, labels.weights)[labels.classes]
    return Examples(pool.codes(labels.ids), labels.classes, weights)


def emphasis_of(labels: Labels) -> NDArray[np.float32]:
    """A nudge towards classes with few labels, whose regions trees draw too small."""
    counts = np.bincount(labels.classes, labels.weights).clip(max=ENOUGH_LABELS)
    return np.asarray(counts**-0.15, np.float32)


def plain_forest(examples: Examples, seed: int) -> Forest:
    """Extra trees with an even draw of features, whose doubts extend to every column."""
    return grow_forest(examples, seed=seed, trees=TREES, tries=round(len(examples.codes) ** 0.5))


def learn_forest(examples: Examples, seed: int, advance: Advance = lambda trees: None) -> Forest:
    """Extra trees that draw more often on the features which a small, greedy forest preferred.

    Flow tables repeat one fact in dozens of columns, and an even draw lets those crowd out the
    one column that tells two attacks apart.
    """
    width, size = examples.codes.shape
    tries = round(width**0.5)
    rows = np.random.default_rng(seed).choice(size, min(size, SCOUT_ROWS), replace=False)
    sample = examples.take(rows)
    scouts = grow_forest(sample, seed=seed, trees=SCOUT_TREES, tries=3 * tries)
    merit = scouts.cuts_by_feature(width) ** 2
    # One ticket at least: a column that the scouts ignored may still be all that a class has.
    tickets = np.ceil(MOST_TICKETS * merit / max(1, merit.max())).astype(np.int64).clip(min=1)
    return grow_forest(
        examples, seed=seed, trees=TREES, tries=tries, tickets=tickets, advance=advance
    )

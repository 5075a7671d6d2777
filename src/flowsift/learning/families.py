"""Attacks whose family the analyst could not name."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points, distances
from flowsift.learning.labels import Labels
from flowsift.learning.model import examples_of, plain_forest
from flowsift.learning.standing import UNNAMED
from flowsift.pool import Pool
from flowsift.schema import name_key

UNKNOWN_FAMILY = "attack"
NEIGHBOURS = 3
MOST_COMPARED = 3000


def unnamed_classes(labels: Labels) -> NDArray[np.bool_]:
    """For each class, whether it says "an attack" and no more."""
    unnamed = np.array([name_key(name) in UNNAMED for name in labels.names], bool)
    return np.asarray(unnamed & ~labels.benign)


def with_families(pool: Pool, labels: Labels) -> Labels:
    """The labels to learn from: an unnamed attack that lies within a named family joins it.

    Classes count alike in training, so as a class of its own a stray "attack" would claim much of
    the family around it. Where such answers gather they stay apart, as a family without a name.
    No attack ever becomes benign.
    """
    nameless = unnamed_classes(labels)
    if not nameless.any() or (nameless | labels.benign).all():
        return labels
    unnamed = nameless[labels.classes]
    strays = np.flatnonzero(unnamed)[-MOST_COMPARED:]
    others = np.arange(0, len(labels), 1 + len(labels) // MOST_COMPARED)
    codes = pool.codes(labels.ids[strays])
    apart = distances(as_points(codes), as_points(pool.codes(labels.ids[others])))
    apart[strays[:, None] == others] = np.inf
    around = others[np.argsort(apart, axis=1)[:, : min(NEIGHBOURS, len(others) - 1)]]

    forest = plain_forest(examples_of(pool, labels.only(~unnamed)), pool.seed)
    family = np.flatnonzero(~nameless)[forest.probabilities(codes).argmax(axis=0)]
    joins = (unnamed[around].mean(axis=1) < 0.5) & ~labels.benign[family]
    classes = labels.classes.copy()
    classes[strays[joins]] = family[joins]
    present, classes = np.unique(classes, return_inverse=True)
    names = tuple(labels.names[each] for each in present)
    return replace(labels, classes=classes, names=names, benign=labels.benign[present])

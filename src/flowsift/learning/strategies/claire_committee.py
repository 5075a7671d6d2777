"""CLAIRE's fourth layer: the rows that J48 and a random forest, together, are least sure of."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flowsift.clustering.euclidean import Floats, Rows, as_matrix
from flowsift.errors import InputError
from flowsift.estimators.c45 import C45Classifier
from flowsift.estimators.weka_defaults import weka_forest
from flowsift.learning.strategies.claire_search import Blocks, Trees

VOTE = 1 << 22  # one forest tree's vote, in the units of the search. All 200 fit in 31 bits.


class Committee:
    """J48 and a random forest, fitted to labelled `points` and given an equal say."""

    def __init__(self, points: ArrayLike, classes: ArrayLike, *, seed: int = 0) -> None:
        matrix = as_matrix(points)
        names, codes = np.unique(np.asarray(classes), return_inverse=True)
        if codes.shape != (len(matrix),) or len(names) < 2:
            raise InputError("A committee needs one class for each row, and two classes or more.")
        self._seed = seed
        self.tree = C45Classifier().fit(matrix, codes)
        self.forest = weka_forest(matrix.shape[1], seed).fit(matrix, codes)

    def entropy(self, points: ArrayLike) -> Floats:
        """For each row, the entropy in nats of the two members' mean class probabilities."""
        matrix = as_matrix(points)
        shares = (self.tree.predict_proba(matrix) + self.forest.predict_proba(matrix)) / 2
        return np.asarray(-(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=1))

    def most_uncertain(self, pool: Blocks, count: int, barred: ArrayLike = ()) -> Rows:
        """The `count` rows of highest entropy that are not `barred`, best first. Ties go by lot."""
        if pool.values.shape[1] != self.tree.n_features_in_ or count < 1:
            raise InputError("Give a count of 1 or more, and the columns that were learnt from.")
        count = min(count, len(pool.places))
        rows, entropies = pool.contenders(self._trees(), count, np.asarray(barred, np.int64))
        lots = np.random.default_rng(self._seed).random(len(rows))
        return rows[np.lexsort((lots, -entropies))[:count]]

    def _trees(self) -> Trees:
        own, members = self.tree.tree_, [member.tree_ for member in self.forest.estimators_]
        weighted = len(members) * own.counts / own.counts.sum(axis=1, keepdims=True)
        parts: list[tuple[Any, ...]] = [
            (own.column, own.threshold, own.left, own.left + 1, weighted)
        ]
        parts += [
            (
                tree.feature,
                tree.threshold,
                tree.children_left,
                tree.children_right,
                tree.value[:, 0],
            )
            for tree in members
        ]
        sizes = np.array([len(part[0]) for part in parts])
        roots = sizes.cumsum() - sizes
        column, threshold, left, right, shares = map(np.concatenate, zip(*parts, strict=True))
        # Rounded down, a threshold divides single-precision values just as it did before.
        narrow = threshold.astype(np.float32)
        narrow = np.where(narrow > threshold, np.nextafter(narrow, np.float32(-np.inf)), narrow)
        offsets, votes = np.repeat(roots, sizes), np.rint(shares * VOTE).astype(np.int32)
        return Trees(roots, column, narrow, left + offsets, right + offsets, votes)

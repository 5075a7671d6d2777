"""CLAIRE's fourth layer: the rows that J48 and a random forest, together, are least sure of."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from flowsift.clustering.euclidean import Floats, Matrix, Rows, as_matrix
from flowsift.errors import InputError
from flowsift.estimators.c45 import C45Classifier
from flowsift.estimators.weka_defaults import weka_forest
from flowsift.learning.strategies.claire_search import Blocks, Trees
from flowsift.learning.strategies.uncertainty import most_doubtful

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
        self.forest = _grow(weka_forest(matrix.shape[1], seed), matrix, codes)

    def entropy(self, points: ArrayLike) -> Floats:
        """For each row, the entropy in nats of the two members' mean class probabilities."""
        matrix = as_matrix(points)
        votes = sum(member.predict_proba(matrix) for member in self.forest)
        shares = (self.tree.predict_proba(matrix) + votes / len(self.forest)) / 2
        return np.asarray(-(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=1))

    def most_uncertain(self, pool: Blocks, count: int, barred: ArrayLike = ()) -> Rows:
        """The `count` rows of highest entropy that are not `barred`, best first. Ties go by lot."""
        if pool.values.shape[1] != self.tree.n_features_in_ or count < 1:
            raise InputError("Give a count of 1 or more, and the columns that were learnt from.")
        count = min(count, len(pool.places))
        rows, entropies = pool.contenders(self._trees(), count, np.asarray(barred, np.int64))
        lot = np.random.default_rng(self._seed)
        return rows[most_doubtful(entropies, min(count, len(rows)), lot)] if len(rows) else rows

    def _trees(self) -> Trees:
        own, members = self.tree.tree_, [member.tree_ for member in self.forest]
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


def _grow(
    forest: RandomForestClassifier, points: Matrix, classes: Rows
) -> list[DecisionTreeClassifier]:
    """The trees that `forest.fit` would grow.

    On a few hundred rows, `fit` spends most of its time cloning and checking each tree.
    """
    settings = {name: getattr(forest, name) for name in forest.estimator_params}
    draws = settings["random_state"] = np.random.RandomState(forest.random_state)
    trees, size = [], len(points)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for seed in draws.randint(np.iinfo(np.int32).max, size=forest.n_estimators):
            draws.seed(seed)
            bootstrap = np.bincount(draws.randint(size, size=size), minlength=size).astype(float)
            draws.seed(seed)
            tree = DecisionTreeClassifier(**settings)
            trees.append(tree.fit(points, classes, bootstrap, check_input=False))
    return trees

"""C4.5, the decision tree that Weka calls J48."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from flowsift.estimators.c45_grow import grow
from flowsift.estimators.c45_prune import collapse, compacted, leaves, prune


class C45Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A tree grown by gain ratio and pruned by pessimistic error, with J48's defaults.

    Columns must be finite numbers. A class with one row cannot get a leaf of its own, and with
    fewer than four rows there is no split. Fitting costs O(rows x columns x depth).

    A lower `confidence` prunes more, and None does not prune. `min_samples_leaf` is the least
    rows on each side of a cut. `subtree_raising` lets pruning put a node's larger branch in its
    place. No cut falls between values that are `min_gap` apart or closer.

    >>> tree = C45Classifier().fit([[60], [62], [64], [9000], [9100]], list("bbbff"))
    >>> tree.predict([[61], [8000]]).tolist(), tree.n_nodes_
    (['b', 'f'], 3)
    """

    def __init__(
        self,
        *,
        confidence: float | None = 0.25,
        min_samples_leaf: int = 2,
        subtree_raising: bool = True,
        min_gap: float = 1e-5,
    ) -> None:
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.subtree_raising = subtree_raising
        self.min_gap = min_gap

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_scalar(self.min_samples_leaf, "min_samples_leaf", Integral, min_val=1)
        check_scalar(self.min_gap, "min_gap", Real, min_val=0)
        if self.confidence is not None:
            check_scalar(
                self.confidence,
                "confidence",
                Real,
                min_val=0,
                max_val=0.5,
                include_boundaries="right",
            )
        values, y = validate_data(self, X, y, dtype=np.float64, order="F")
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        tree = grow(values.T, classes, int(self.min_samples_leaf), float(self.min_gap))
        collapse(tree)
        if self.confidence is not None:
            prune(tree, values.T, classes, float(self.confidence), bool(self.subtree_raising))
        self.tree_ = compacted(tree)
        self.n_nodes_ = len(self.tree_.column)
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The class shares among the training rows of each row's leaf."""
        ends, counts = self.apply(X), self.tree_.counts
        return np.asarray((counts / counts.sum(axis=1, keepdims=True))[ends])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        ends = self.apply(X)
        return np.asarray(self.classes_[self.tree_.counts.argmax(axis=1)][ends])

    def apply(self, X: ArrayLike) -> NDArray[np.int64]:
        """The node of `tree_` that each row ends in."""
        check_is_fitted(self)
        # float32 is left as it is, so that scoring a large pool does not copy it.
        values = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return leaves(self.tree_, values)

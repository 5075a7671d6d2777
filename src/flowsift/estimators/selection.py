"""Ranking columns by what each says of the class, on its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.feature_selection import f_classif, mutual_info_classif, r_regression

from flowsift.clustering.euclidean import Floats, Rows


def _correlation(X: Floats, y: Rows, seed: int) -> Floats:
    """Each column's strongest Pearson correlation with being of some one class."""
    centred = X - X.mean(axis=0)
    each = [r_regression(centred, 1.0 * (y == at)) for at in np.unique(y)]
    return np.asarray(np.abs(each).max(axis=0))


COLUMN_SCORES: dict[str, Callable[[Floats, Rows, int], Any]] = {
    "f_classif": lambda X, y, seed: f_classif(X, y)[0],
    "mutual_info": lambda X, y, seed: mutual_info_classif(X, y, random_state=seed),
    "correlation": _correlation,
}


def best_columns(X: Floats, y: Rows, count: int | None, score: str, seed: int) -> Rows:
    """The positions of the `count` best columns, best first; or all of them, as they stand."""
    if count is None or count >= X.shape[1]:
        return np.arange(X.shape[1])
    merit, varied = np.full(X.shape[1], -np.inf), np.ptp(X, axis=0) > 0
    if varied.any() and np.ptp(y):
        with np.errstate(divide="ignore"):  # a column that separates perfectly scores infinity
            merit[varied] = COLUMN_SCORES[score](X[:, varied], y, seed)
    return np.argsort(-merit, kind="stable")[:count]

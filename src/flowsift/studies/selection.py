"""Ways to cut a matrix down to a few columns, fitted on the rows that the caller allows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.feature_selection import mutual_info_classif, r_regression

from flowsift.evaluation.split import Rows
from flowsift.studies.preparation import Classes, Matrix

Relevance = Callable[[Matrix, Classes], NDArray[np.float64]]  # of each column; higher is better

_NEIGHBOUR_ROWS = 5000  # mutual information searches neighbours, column by column


def mutual_information(matrix: Matrix, truth: Classes) -> NDArray[np.float64]:
    rows = np.random.default_rng(0).permutation(len(truth))[:_NEIGHBOUR_ROWS]
    return np.asarray(mutual_info_classif(matrix[rows], truth[rows], random_state=0))


def correlation(matrix: Matrix, truth: Classes) -> NDArray[np.float64]:
    """Each column's strongest Pearson correlation with being of some one class."""
    wide = matrix.astype(np.float64)
    wide -= wide.mean(axis=0)
    each = [r_regression(wide, 1.0 * (truth == at)) for at in np.unique(truth)]
    return np.asarray(np.abs(each).max(axis=0))


def best_columns(matrix: Matrix, truth: Classes, relevance: Relevance, count: int) -> Rows:
    return np.argsort(-relevance(matrix, truth), kind="stable")[:count]


def principal_components(matrix: Matrix, fitted_on: Rows, count: int) -> Matrix:
    analysis = PCA(min(count, len(fitted_on), matrix.shape[1]), random_state=0)
    return np.asarray(analysis.fit(matrix[fitted_on]).transform(matrix), np.float32)

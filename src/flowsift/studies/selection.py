"""Ways to cut a matrix down to a few columns, fitted on the rows that the caller allows."""

import numpy as np
from sklearn.decomposition import PCA

from flowsift.estimators.selection import best_columns
from flowsift.evaluation.split import Rows
from flowsift.studies.preparation import Classes, Matrix

_NEIGHBOUR_ROWS = 5000  # mutual information searches neighbours, column by column


def selected_columns(matrix: Matrix, truth: Classes, count: int, score: str, seed: int) -> Rows:
    """The `count` best columns by one of `COLUMN_SCORES`, best first."""
    if score == "mutual_info":
        rows = np.random.default_rng(seed).permutation(len(truth))[:_NEIGHBOUR_ROWS]
        matrix, truth = matrix[rows], truth[rows]
    return best_columns(matrix.astype(np.float64), truth, count, score, seed)


def principal_components(matrix: Matrix, fitted_on: Rows, count: int) -> Matrix:
    analysis = PCA(min(count, len(fitted_on), matrix.shape[1]), random_state=0)
    return np.asarray(analysis.fit(matrix[fitted_on]).transform(matrix), np.float32)

"""The four classifiers that CLAIRE is judged by, set up as Weka sets them up."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.validation import validate_data

from flowsift.estimators.c45 import C45Classifier


class FlooredNaiveBayes(GaussianNB):  # type: ignore[misc]
    """Gaussian naive Bayes in which no class is narrower than its column's resolution.

    The floor on a deviation is a sixth of the mean step between the column's distinct values.
    scikit-learn's floor is so low that a class of one row matches nothing but that row.
    """

    def __init__(self) -> None:
        super().__init__(var_smoothing=0.0)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        ranked = np.sort(validate_data(self, X, dtype=np.float64, reset=False), axis=0)
        steps = np.count_nonzero(np.diff(ranked, axis=0), axis=0)
        # A constant column gets a wide bell: a narrow one would drown the other columns' evidence.
        step = np.where(steps, (ranked[-1] - ranked[0]) / steps.clip(1), 6.0)
        self.var_: Any = np.maximum(self.var_, np.square(step / 6))
        return self


def weka_forest(n_features: int, seed: int) -> RandomForestClassifier:
    """100 entropy trees, each split chosen among log2(n_features) + 1 columns."""
    return RandomForestClassifier(
        100, criterion="entropy", max_features=int(np.log2(n_features)) + 1, random_state=seed
    )


def weka_classifiers(n_features: int, seed: int) -> dict[str, BaseEstimator]:
    """Unfitted J48, naive Bayes, 1-NN and random forest, by those names."""
    return {
        "J48": C45Classifier(),
        "naive Bayes": FlooredNaiveBayes(),
        "1-NN": make_pipeline(MinMaxScaler(), KNeighborsClassifier(1)),
        "random forest": weka_forest(n_features, seed),
    }

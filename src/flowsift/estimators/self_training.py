"""Self-training on the predictions that are uncertain by entropy, yet confident."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from flowsift.detection.certainty import CONFIDENCE, SPREAD, certainty_of
from flowsift.errors import InputError
from flowsift.estimators.balancing import balanced
from flowsift.estimators.member import Member, seed_from


class EntropySelfTraining(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Learns from unlabelled rows, marked -1, near the borders between classes.

    It repeats the first model's confident mistakes, and adds nothing to a model that is always
    sure, such as a full-grown tree. It costs one fit of `estimator` (by default a random forest)
    and one more for each round that finds new rows.

    In a round, an unlabelled row is uncertain if its entropy exceeds the mean plus `spread`
    deviations. An uncertain row whose top probability exceeds `confidence` takes that class.
    `smote` first grows the labelled classes to the largest, or to `smote_cap` rows.

    Fitting sets `initial_estimator_` and `estimator_`, before and after retraining (each has
    `predict`, `predict_proba` and the fitted `model`); `thresholds_`, in bits, one for each round;
    `threshold_`, the first of them or NaN; and for each row of X `certain_` (unlabelled, and
    certain in the first round), `pseudo_labelled_` and `transduction_` (its final class as a
    position in `classes_`, or -1).

    >>> X, y = [[0], [1], [2], [7], [8], [9]], [0, 0, -1, -1, 1, 1]
    >>> EntropySelfTraining(random_state=0).fit(X, y).predict([[1], [8]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        spread: float = SPREAD,
        confidence: float = CONFIDENCE,
        rounds: int = 1,
        smote: bool = False,
        smote_cap: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.spread = spread
        self.confidence = confidence
        self.rounds = rounds
        self.smote = smote
        self.smote_cap = smote_cap
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        template = RandomForestClassifier() if self.estimator is None else self.estimator
        self._check_options(template)
        rows, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        waiting = _unlabelled(labels)
        if labels.dtype.kind in "if" and set(np.unique(labels)) == {-1, 1}:
            warnings.warn("y holds only -1 and 1, so both are taken as classes.", stacklevel=2)
            waiting[:] = False
        if waiting.all():
            raise InputError("Every label is -1. Label at least one row.")
        check_classification_targets(labels[~waiting])
        self.classes_, classes = np.unique(labels[~waiting], return_inverse=True)
        self.transduction_ = np.full(len(rows), -1)
        self.transduction_[~waiting] = classes
        self.certain_ = np.zeros(len(rows), np.bool_)
        self.pseudo_labelled_ = np.zeros(len(rows), np.bool_)
        self.thresholds_: list[float] = []

        seed, known = seed_from(self.random_state), rows[~waiting]
        if self.smote:
            known, classes = balanced(known, classes, seed=seed, cap=self.smote_cap)
        self.initial_estimator_ = Member.fitted(template, known, classes, self.classes_, seed)
        self.estimator_ = self.initial_estimator_
        while len(self.thresholds_) < self.rounds and self._label_more(rows):
            self.estimator_ = Member.fitted(
                template,
                np.concatenate([known, rows[self.pseudo_labelled_]]),
                np.concatenate([classes, self.transduction_[self.pseudo_labelled_]]),
                self.classes_,
                seed,
            )
        self.threshold_ = self.thresholds_[0] if self.thresholds_ else np.nan
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return self.estimator_.predict_proba(rows)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy on the rows that have a label, so that a search can split any `y`."""
        labels = column_or_1d(y)
        right = self.predict(X) == labels
        counted = ~_unlabelled(labels) | _unlabelled(self.classes_).any()
        weights = counted if sample_weight is None else counted * np.asarray(sample_weight)
        return float(np.average(right, weights=weights)) if weights.any() else np.nan

    def _label_more(self, X: NDArray[Any]) -> bool:
        """Apply the rule to the rows that still have no class. Says whether any got one."""
        rows = np.flatnonzero(self.transduction_ < 0)
        if not len(rows):
            return False
        shares = self.estimator_.predict_proba(X[rows])
        threshold, certain, trusted = certainty_of(shares.T, self.spread, self.confidence)
        if not self.thresholds_:
            self.certain_[rows] = certain
        self.thresholds_.append(threshold)
        self.pseudo_labelled_[rows] = trusted
        self.transduction_[rows[trusted]] = shares[trusted].argmax(axis=1)
        return bool(trusted.any())

    def _check_options(self, template: Any) -> None:
        check_scalar(self.spread, "spread", Real, min_val=0)
        check_scalar(self.confidence, "confidence", Real, min_val=0, max_val=1)
        check_scalar(self.rounds, "rounds", Integral, min_val=1)
        if self.smote_cap is not None:
            check_scalar(self.smote_cap, "smote_cap", Integral, min_val=1)
        if not hasattr(template, "predict_proba"):
            raise InputError(f"{template!r} has no predict_proba. Give a classifier that has.")


def _unlabelled(labels: NDArray[Any]) -> NDArray[np.bool_]:
    # NumPy turns a list of names and -1 into text.
    return np.asarray((labels == -1) | (labels == "-1"))

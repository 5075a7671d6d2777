"""K-means, and a classifier of its own for each cluster."""

from collections.abc import Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score, f1_score
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from flowsift.detection.router import routed
from flowsift.errors import InputError
from flowsift.estimators.balancing import balanced
from flowsift.estimators.cluster_parts import default_candidates, held_out, k_means, nearest_centre
from flowsift.estimators.member import Member, seed_from
from flowsift.estimators.selection import COLUMN_SCORES, best_columns

BALANCING = ("none", "cluster", "whole")
SCORINGS = {"f1_macro": partial(f1_score, average="macro"), "accuracy": accuracy_score}
CONSTANT = "constant"

Rows = tuple[NDArray[Any], NDArray[np.int64]]  # X, and each row's position in `classes_`


class Cluster(NamedTuple):
    counts: NDArray[np.int64]  # the real training rows of each class
    trained_on: int  # rows, after balancing
    scores: dict[str, float]  # of each candidate on validation rows; empty if none was compared
    chosen: str  # a candidate's name, or "constant"
    expert: Member
    radius: float  # a row farther than this from the centre is unknown


class ClusterExperts(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Sends each row to the classifier of its nearest cluster centre.

    An expert cannot name a class that its cluster lacked. Scale the columns first. Fitting costs
    one fit of every candidate and one more of the winner, in each cluster.

    - `candidates`: one classifier, or a list or dict of them to choose from in each cluster. By
      default Gini and entropy trees, a random forest, Gaussian naive Bayes and k-NN.
    - `n_clusters`: a number, or "elbow" to choose one up to `max_clusters`.
    - `balance`: "none", "cluster" (within each) or "whole" (before clustering). Classes meet at
      their mean size, or without `undersample` grow to the largest; `smote_cap` limits either.
    - `k_best`: keep this many columns, by `column_score`: "f_classif", "mutual_info" or
      "correlation".
    - `validation_share` of each class is set aside before balancing, to compare the candidates by
      `scoring`, "f1_macro" or "accuracy". The first wins ties, and is then fitted on all rows.
    - `unknown_share` of a cluster's training rows lie beyond the distance that marks a row unknown.

    Fitting sets `columns_`, `cluster_centers_`, `n_clusters_`, `inertias_` (by cluster count) and
    `clusters_`, one `Cluster` each.

    >>> X, y = [[0], [1], [2], [3], [20], [21]], list("aabbcc")
    >>> model = ClusterExperts(n_clusters=2).fit(X, y)
    >>> model.predict([[0], [21]]).tolist(), model.is_unknown([[1], [90]]).tolist()
    (['a', 'c'], [False, True])
    """

    def __init__(
        self,
        candidates: Any = None,
        *,
        n_clusters: int | str = "elbow",
        max_clusters: int = 10,
        balance: str = "none",
        undersample: bool = True,
        smote_cap: int | None = None,
        k_best: int | None = None,
        column_score: str = "f_classif",
        validation_share: float = 0.25,
        scoring: str = "f1_macro",
        unknown_share: float = 0.01,
        random_state: Any = 0,
    ) -> None:
        self.candidates = candidates
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.balance = balance
        self.undersample = undersample
        self.smote_cap = smote_cap
        self.k_best = k_best
        self.column_score = column_score
        self.validation_share = validation_share
        self.scoring = scoring
        self.unknown_share = unknown_share
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """With `X_val` and `y_val`, compare the candidates on those and set no rows aside."""
        self._check_options()
        candidates, seed = self._named_candidates(), seed_from(self.random_state)
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.columns_ = np.sort(best_columns(rows, classes, self.k_best, self.column_score, seed))
        real = rows[:, self.columns_], classes
        whole = self._balanced(real, "whole", seed)
        counts = (
            [self.n_clusters] if self.n_clusters != "elbow" else range(1, self.max_clusters + 1)
        )
        self.cluster_centers_, self.inertias_ = k_means(whole[0], [*map(int, counts)], seed)
        self.n_clusters_ = len(self.cluster_centers_)

        scores: list[dict[str, float]] = [{} for _ in range(self.n_clusters_)]
        if X_val is not None or y_val is not None:
            given, truth = validate_data(self, X_val, y_val, dtype=np.float64, reset=False)
            scores = self._compare(candidates, whole, (given[:, self.columns_], truth), seed)
        elif len(candidates) > 1:
            held = held_out(classes, self.validation_share, seed)
            rest = self._balanced((real[0][~held], classes[~held]), "whole", seed)
            scores = self._compare(candidates, rest, (real[0][held], labels[held]), seed)

        homes, gaps = nearest_centre(real[0], self.cluster_centers_)
        self.clusters_ = []
        for cluster, (part, score) in enumerate(zip(self._parts(whole), scores, strict=True)):
            chosen = max(score, key=score.__getitem__, default=next(iter(candidates)))
            training, own = self._balanced(part, "cluster", seed), homes == cluster
            expert = Member.fitted(candidates[chosen], *training, self.classes_, seed)
            self.clusters_.append(
                Cluster(
                    np.bincount(classes[own], minlength=len(self.classes_)),
                    len(training[1]),
                    score,
                    CONSTANT if expert.constant else chosen,
                    expert,
                    # Synthetic rows can form a cluster of their own.
                    float(np.quantile(gaps[own] if own.any() else gaps, 1 - self.unknown_share)),
                )
            )
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        rows = self._selected(X)
        return routed(
            nearest_centre(rows, self.cluster_centers_)[0],
            lambda cluster, own: self.clusters_[cluster].expert.predict_proba(rows[own]).T,
            np.empty((len(self.classes_), len(rows))),
        ).T

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def route(self, X: ArrayLike) -> NDArray[np.int64]:
        """Each row's cluster."""
        return nearest_centre(self._selected(X), self.cluster_centers_)[0]

    def distance(self, X: ArrayLike) -> NDArray[np.float64]:
        """How far each row lies from its cluster's centre."""
        return nearest_centre(self._selected(X), self.cluster_centers_)[1]

    def is_unknown(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row lies beyond its cluster's radius."""
        homes, gaps = nearest_centre(self._selected(X), self.cluster_centers_)
        return np.asarray(gaps > np.array([each.radius for each in self.clusters_])[homes])

    def _selected(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False)[:, self.columns_])

    def _balanced(self, rows: Rows, step: str, seed: int) -> Rows:
        if self.balance != step:
            return rows
        return balanced(*rows, seed=seed, cap=self.smote_cap, undersample=self.undersample)

    def _parts(self, rows: Rows) -> list[Rows]:
        X, y = rows
        homes = nearest_centre(X, self.cluster_centers_)[0]
        return [(X[homes == each], y[homes == each]) for each in range(self.n_clusters_)]

    def _compare(
        self, candidates: dict[str, Any], training: Rows, validation: Rows, seed: int
    ) -> list[dict[str, float]]:
        """Each candidate's score in each cluster. The validation rows carry their own labels."""
        scores: list[dict[str, float]] = []
        for part, (X, truth) in zip(self._parts(training), self._parts(validation), strict=True):
            scores.append({})
            if len(truth) and len(part[1]):
                taught = self._balanced(part, "cluster", seed)
                for name, template in candidates.items():
                    answers = Member.fitted(template, *taught, self.classes_, seed).predict(X)
                    scores[-1][name] = float(SCORINGS[self.scoring](truth, answers))
        return scores

    def _named_candidates(self) -> dict[str, Any]:
        given = default_candidates() if self.candidates is None else self.candidates
        if hasattr(given, "fit"):
            return {type(given).__name__: given}
        if not len(given):
            raise InputError("`candidates` is empty. Give at least one classifier.")
        if isinstance(given, Mapping):
            return dict(given)
        return {f"{type(model).__name__} {at}": model for at, model in enumerate(given)}

    def _check_options(self) -> None:
        check_scalar(self.max_clusters, "max_clusters", Integral, min_val=1)
        for name, unset in {"n_clusters": "elbow", "smote_cap": None, "k_best": None}.items():
            if getattr(self, name) != unset:
                check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("validation_share", "unknown_share"):
            check_scalar(
                getattr(self, name), name, Real, min_val=0, max_val=1, include_boundaries="left"
            )
        choices = {"balance": BALANCING, "column_score": COLUMN_SCORES, "scoring": SCORINGS}
        for name, allowed in choices.items():
            if (given := getattr(self, name)) not in (names := tuple(allowed)):
                raise InputError(f"`{name}` is {given!r}. Choose one of {names}.")

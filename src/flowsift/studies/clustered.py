"""What the two cluster papers share: each classifier on its own, scored cluster by cluster."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.estimators import ClusterExperts
from flowsift.evaluation.split import Rows
from flowsift.report.findings import Figures
from flowsift.studies.preparation import Classes, Exam, Matrix, Prepared, averaged


@dataclass(frozen=True)
class Effort:
    most_rows: int
    cap: int  # SMOTE grows a class to no more rows than this
    trees: int


class Answer(NamedTuple):
    """What a fitted `ClusterExperts` says of the test rows. The model itself is let go."""

    predicted: Classes
    homes: Rows  # each row's cluster, the one with most training rows being 0
    unknown: NDArray[np.bool_]
    chosen: list[str]  # each cluster's expert
    validation: list[dict[str, float]]  # each cluster's score of each candidate


@dataclass(frozen=True)
class Sitting:
    """Training rows, test rows, and the options that every classifier is fitted with."""

    X: Matrix
    y: Classes
    X_test: Matrix
    exam: Exam
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, prepared: Prepared, columns: Any = slice(None)) -> "Sitting":
        X, X_test = (prepared.matrix(rows)[:, columns] for rows in (prepared.train, prepared.test))
        return cls(X, prepared.truth[prepared.train], X_test, prepared.exam)

    def using(self, **options: Any) -> "Sitting":
        return replace(self, options={**self.options, **options})

    def answer(self, candidates: Mapping[str, Any]) -> Answer:
        model = ClusterExperts(candidates, **self.options)
        # k-NN settles ties among identical rows by their order, and files come sorted by class.
        rows = np.random.default_rng(model.random_state).permutation(len(self.y))
        model.fit(self.X[rows], self.y[rows])
        order = np.argsort([-each.counts.sum() for each in model.clusters_], kind="stable")
        return Answer(
            model.predict(self.X_test),
            np.argsort(order)[model.route(self.X_test)],
            model.is_unknown(self.X_test),
            [model.clusters_[at].chosen for at in order],
            [model.clusters_[at].scores for at in order],
        )

    def each_alone(self, models: Mapping[str, Any]) -> dict[str, Callable[[], Answer]]:
        """A job for each classifier. They share a seed, and so their clusters."""
        return {name: partial(self.answer, {name: model}) for name, model in models.items()}


def by_cluster(exam: Exam, answer: Answer) -> dict[int, Figures]:
    """The marks of each cluster that has test rows."""
    clusters = np.unique(answer.homes).tolist()
    return {at: exam.marks(answer.predicted, answer.homes == at) for at in clusters}


def mean_over_clusters(exam: Exam, answer: Answer) -> Figures:
    """Every cluster counts alike, whatever its size."""
    return averaged(list(by_cluster(exam, answer).values()))

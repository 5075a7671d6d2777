"""Every fit that the study makes on one split."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.detection.certainty import entropy_bits
from flowsift.estimators import EntropySelfTraining
from flowsift.estimators.balancing import balanced
from flowsift.evaluation.split import Rows
from flowsift.studies.models import BOOSTING, classifiers, run_all
from flowsift.studies.preparation import Classes, Matrix, Prepared, averaged, share
from flowsift.studies.self_training.paper import MODELS

FOLDS = 5
FEW_LABELS = 48


@dataclass(frozen=True)
class Effort:
    most_rows: int
    cap: int  # rows of a class
    boosting_cap: int  # a row costs gradient boosting fifty times what it costs a forest
    trees: int
    starts: int  # from a few labels, for each seed
    unlabelled_with_few: int


FULL = Effort(200_000, 2000, 300, 100, 3, 2000)
QUICK = Effort(15_000, 200, 25, 20, 1, 300)


class Run(NamedTuple):
    figures: dict[str, float | None]
    by_class: dict[str, float | None]  # the share of each class's test rows that is named right
    entropy: NDArray[np.float64]  # of each test row, before retraining


@dataclass(frozen=True)
class Bench:
    """One protocol on one split."""

    prepared: Prepared
    matrix: Matrix  # of every row
    effort: Effort
    seed: int

    def compare(self) -> dict[str, Run]:
        """Self-train and cross-validate each model."""
        known, unlabelled = self.prepared.unlabelled(self.seed)
        jobs: dict[tuple[str, int | None], Callable[[], Any]] = {}
        for model in sorted(MODELS, key=lambda name: name != BOOSTING):  # the slowest goes first
            jobs[model, None] = partial(self._self_train, model, known, unlabelled)
            jobs |= {(model, fold): partial(self._validate, model, fold) for fold in range(FOLDS)}
        done = run_all(f"Self-training and cross-validating, {self.prepared.protocol}", jobs)
        for model in MODELS:
            done[model, None].figures.update(averaged([done[model, at] for at in range(FOLDS)]))
        return {model: done[model, None] for model in MODELS}

    def from_few(self) -> dict[str, list[Run]]:
        """Each model from a few labels of every class, once for each start."""
        train, starts = self.prepared.train, range(self.effort.starts)
        jobs: dict[tuple[str, int], Callable[[], Run]] = {}
        for start in starts:
            lot = np.random.default_rng([self.seed, start])
            known = self._at_most(few_of_a_class(self.prepared), train, lot)
            others = lot.permutation(np.setdiff1d(train, known))[: self.effort.unlabelled_with_few]
            jobs |= {(m, start): partial(self._self_train, m, known, others) for m in MODELS}
        done = run_all("Self-training from a few labels", jobs)
        return {model: [done[model, start] for start in starts] for model in MODELS}

    def _self_train(self, model: str, known: Rows, unlabelled: Rows) -> Run:
        truth, exam, known = self.prepared.truth, self.prepared.exam, self._capped(model, known)
        marks = np.concatenate([truth[known], np.full(len(unlabelled), -1)])
        fitted = self._learner(model).fit(self.matrix[np.concatenate([known, unlabelled])], marks)

        test = self.matrix[self.prepared.test]
        started = time.thread_time()  # of this core alone, whatever the others are doing
        after = fitted.predict(test)
        seconds = time.thread_time() - started
        shares = fitted.initial_estimator_.predict_proba(test)
        before, entropy = fitted.classes_[shares.argmax(axis=1)], entropy_bits(shares.T)

        certain, added = entropy <= fitted.threshold_, fitted.pseudo_labelled_[len(known) :]
        guesses = fitted.classes_[fitted.transduction_[len(known) :][added]]
        per_class = exam.confusion(after).per_class
        figures = {
            **exam.scores(after),
            **{
                f"weighted_{key}": sum(getattr(s, key) * s.support for s in per_class) / len(test)
                for key in ("precision", "recall", "f1")
            },
            "threshold": fitted.threshold_ if len(unlabelled) else None,
            "share_of_certain_rows": share(certain),
            "accuracy_on_certain_rows": share((before == exam.truth)[certain]),
            "accuracy_before_retraining": share(before == exam.truth),
            "macro_f1_before_retraining": exam.confusion(before).macro_f1,
            "pseudo_labels": float(added.sum()),
            "pseudo_labels_right": share(guesses == truth[unlabelled][added]),
            "microseconds": 1e6 * seconds / len(test),
        }
        by_class = {
            name: share(after[exam.truth == at] == at) for at, name in enumerate(exam.names)
        }
        return Run(figures, by_class, entropy)

    def _validate(self, model: str, fold: int) -> dict[str, float | None]:
        """Accuracy on one fold of the training rows. As published, SMOTE comes before folding."""
        train, truth = self.prepared.train, self.prepared.truth
        if self.prepared.leaky:
            rows = self._capped(model, train)
            X, y = balanced(self.matrix[rows], truth[rows], seed=self.seed)
            held = _folds(y, self.seed) == fold
            fitted = self._learner(model, smote=False).fit(X[~held], y[~held])
            return {"cross_validation": share(fitted.predict(X[held]) == y[held])}
        held = _folds(truth[train], self.seed) == fold
        rows = self._capped(model, train[~held])
        fitted = self._learner(model).fit(self.matrix[rows], truth[rows])
        right = fitted.predict(self.matrix[train[held]]) == truth[train[held]]
        return {"cross_validation": share(right)}

    def _learner(self, model: str, *, smote: bool = True) -> EntropySelfTraining:
        classifier = classifiers([model], self.effort.trees)[model]
        return EntropySelfTraining(classifier, smote=smote, random_state=self.seed)

    def _capped(self, model: str, rows: Rows) -> Rows:
        """Cut the large classes. SMOTE grows the others to the largest, and so no further."""
        cap = self.effort.boosting_cap if model == BOOSTING else self.effort.cap
        return self._at_most(cap, rows, np.random.default_rng(self.seed))

    def _at_most(self, count: int, rows: Rows, lot: np.random.Generator) -> Rows:
        shuffled = lot.permutation(rows)
        classes = pl.DataFrame({"class": self.prepared.truth[shuffled]})
        first = classes.select(pl.int_range(pl.len()).over("class") < count).to_series()
        return np.sort(shuffled[first.to_numpy()])


def few_of_a_class(prepared: Prepared) -> int:
    return max(2, round(FEW_LABELS / len(prepared.names)))


def _folds(truth: Classes, seed: int) -> Rows:
    """Deal out the rows class by class. scikit-learn's folds object to classes of a few rows."""
    order = np.lexsort((np.random.default_rng(seed).random(len(truth)), truth))
    return np.argsort(order) % FOLDS

"""The paper's loop: fit a random forest, label the rows it doubts most, and fit it again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from flowsift.compiled import CORES
from flowsift.evaluation.split import Rows
from flowsift.learning.strategies import uncertainty
from flowsift.learning.strategies.uncertainty import Doubt, most_doubtful
from flowsift.progress import Advance
from flowsift.studies.preparation import Classes, Matrix

TREES, DEPTH = 50, 15
SCORES: dict[str, Doubt] = {
    "least-confidence": uncertainty.least_confidence,
    "margin": uncertainty.margin,
    "entropy": uncertainty.entropy,
    "variance": uncertainty.variance,
}
_WORTH_THREADS = 2000  # rows


@dataclass(frozen=True)
class Votes:
    """scikit-learn's trees in the form that the scores take, voting in a fixed order."""

    members: Sequence[Any]
    classes: Classes  # those that the trees were shown
    class_count: int

    def probabilities(self, codes: Matrix) -> Matrix:
        rows = np.ascontiguousarray(codes.T)
        votes = np.zeros((len(rows), len(self.classes)), np.float32)
        for tree in self.members:
            leaves = tree.apply(rows, check_input=False)
            votes += tree.tree_.value[:, 0].astype(np.float32).take(leaves, axis=0)
        shares = np.zeros((self.class_count, len(rows)), np.float32)
        shares[self.classes] = votes.T / len(self)
        return shares

    def trees(self) -> Iterator["Votes"]:
        return (Votes([tree], self.classes, self.class_count) for tree in self.members)

    def __len__(self) -> int:
        return len(self.members)


class Round(NamedTuple):
    queries: int
    accuracy: float  # on the test rows
    watched: float  # accuracy on the rows that may be queried, which a target is held against


@dataclass(frozen=True)
class Run:
    rounds: list[Round]  # the first comes before any query
    asked: Rows
    shares: Matrix  # the last forest's [class, test row] probabilities
    importance: NDArray[np.float64]

    def stopped_at(self, target: float) -> Round | None:
        """Where stopping on a target ends, or None if the budget ends the run first.

        Picks do not depend on the stopping rule, so such a run is the start of this one.
        """
        return next((each for each in self.rounds if each.watched >= target), None)


@dataclass(frozen=True)
class Querying:
    """Runs that start from the same labels, and so share their first forest."""

    matrix: Matrix
    truth: Classes
    known: Rows
    candidates: Rows
    test: Rows
    seed: int

    def run(
        self, doubt: Doubt | None, budget: int, step: int, advance: Advance | None = None
    ) -> Run:
        """Query `budget` rows, `step` between fits. With no `doubt`, pick them at random."""
        lot, budget = np.random.default_rng(self.seed), min(budget, len(self.candidates))
        candidates, tests = self.matrix[self.candidates].T, self.matrix[self.test].T
        forest, taken, rounds = self._first_forest, np.zeros(0, np.int64), []
        while True:
            votes = Votes(forest.estimators_, forest.classes_, self.truth.max() + 1)
            shares, watched = votes.probabilities(tests), votes.probabilities(candidates)
            right = self._accuracy(shares, self.test), self._accuracy(watched, self.candidates)
            rounds.append(Round(len(taken), *right))
            if len(taken) == budget:
                return Run(rounds, self.candidates[taken], shares, forest.feature_importances_)
            doubts = doubt(votes, candidates) if doubt else np.zeros_like(watched[0])
            doubts[taken] = -np.inf
            taken = np.append(taken, most_doubtful(doubts, min(step, budget - len(taken)), lot))
            forest = self._fit(np.concatenate([self.known, self.candidates[taken]]))
            if advance:
                advance(len(taken) - rounds[-1].queries)

    def run_every_score(self, budget: int, step: int) -> dict[str, Run]:
        runs: dict[str, Run] = {}
        for name, doubt in SCORES.items():
            # With two classes these rank rows as least confidence does, so its fits are theirs.
            same = name in ("margin", "entropy") and self.truth.max() == 1
            runs[name] = runs["least-confidence"] if same else self.run(doubt, budget, step)
        return runs

    @cached_property
    def _first_forest(self) -> Any:
        return self._fit(self.known)

    def _fit(self, rows: Rows) -> Any:
        jobs = CORES if len(rows) >= _WORTH_THREADS else 1
        forest = RandomForestClassifier(TREES, max_depth=DEPTH, random_state=self.seed, n_jobs=jobs)
        return forest.fit(self.matrix[rows], self.truth[rows])

    def _accuracy(self, shares: Matrix, rows: Rows) -> float:
        return float(np.mean(shares.argmax(axis=0) == self.truth[rows]))

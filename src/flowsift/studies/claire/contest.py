"""Strategies spend labels on one pool, and four classifiers judge the rows that they chose."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from flowsift.clustering.various_widths import SizeTrial, scores_against_s_max
from flowsift.estimators.weka_defaults import weka_classifiers
from flowsift.evaluation.simulation import answer_until
from flowsift.evaluation.split import Rows
from flowsift.learning import Learner
from flowsift.learning.strategies import Strategy, build_strategy
from flowsift.learning.strategies.claire import Claire, pool_points
from flowsift.learning.strategies.two_phase import TwoPhase
from flowsift.pool import Pool
from flowsift.pool.segments import FrameSegment
from flowsift.studies.data import Data
from flowsift.studies.preparation import Prepared

Record = dict[str, Any]

S_MAX_TRIED = (100, 500, 1000, 5000, 7000, 10_000)  # Table 11


@dataclass
class Outcome:
    scores: list[Record] = field(default_factory=list)  # one for each budget and classifier
    seconds: float = 0.0  # to choose the largest budget's rows
    layers: list[Record] = field(default_factory=list)  # CLAIRE's


class Contest:
    """One pool under one protocol. No strategy sees a test row, or a label that it did not ask."""

    def __init__(self, data: Data, prepared: Prepared, seed: int) -> None:
        self._prepared, self._seed = prepared, seed
        self._pool = Pool([FrameSegment(data.flows[prepared.train])], prepared.columns, seed=seed)
        self._oracle = data.classes.gather(prepared.train)
        self._tests = prepared.matrix(prepared.test)
        _ = self._pool.summary  # now, so that the first strategy is not timed for it

    def run(self, name: str, budgets: Sequence[int], batch: int) -> Outcome:
        strategy, outcome = build_strategy(name, self._pool, self._seed), Outcome()
        for budget, ids, seconds in self._spend(strategy, budgets, batch):
            outcome.scores += [{"labels": budget, **record} for record in self._judge(ids)]
            outcome.seconds = seconds
        if isinstance(strategy, Claire):
            told = strategy.diagnostics
            outcome.layers = [
                {"layer": layer, "rows": told.counts.get(layer), "seconds": seconds}
                for layer, seconds in told.seconds.items()
            ]
        return outcome

    def cluster_sizes(self) -> list[SizeTrial]:
        """The first layer's purity and variance at each of the paper's `s_max`."""
        truth = self._prepared.truth[self._prepared.train]
        return scores_against_s_max(pool_points(self._pool), S_MAX_TRIED, truth, seed=self._seed)

    def _spend(
        self, strategy: Strategy, budgets: Sequence[int], batch: int
    ) -> Iterator[tuple[int, Rows, float]]:
        # A strategy that paces itself by its budget starts afresh for each. For the rest, a
        # smaller budget's picks are the start of a larger one's.
        paced = isinstance(strategy, TwoPhase)
        for session in [[budget] for budget in budgets] if paced else [budgets]:
            spendable, seconds = min(session[-1], len(self._pool)), 0.0
            learner = Learner(self._pool, strategy, budget=spendable, random_state=self._seed)
            for budget in session:
                began, goal = time.perf_counter(), min(budget, spendable)
                answer_until(goal, learner, self._oracle, batch=batch, advance=lambda steps: None)
                seconds += time.perf_counter() - began
                yield budget, learner.labels.ids, seconds

    def _judge(self, ids: Rows) -> Iterator[Record]:
        prepared, rows = self._prepared, self._prepared.train[ids]
        matrix, truth = prepared.matrix(rows), prepared.truth[rows]
        coverage = len(np.unique(truth)) / self._oracle.n_unique()
        for name, classifier in weka_classifiers(matrix.shape[1], self._seed).items():
            predicted = classifier.fit(matrix, truth).predict(self._tests)
            yield {"classifier": name, "coverage": coverage, **prepared.scores(predicted)}

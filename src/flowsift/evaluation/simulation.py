"""Active learning replayed on flows whose labels are known, with those labels as the analyst."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.errors import InputError
from flowsift.evaluation.metrics import Confusion, distinct_classes
from flowsift.evaluation.split import stratified_split
from flowsift.features import Column
from flowsift.learning import Learner
from flowsift.learning.labels import class_names
from flowsift.pool import Pool
from flowsift.progress import Advance, stage

BASELINE = "random"
TEST_SHARE = 0.3
# In percent of the budget. Curves bend early, so that is where most points are.
_CHECKPOINTS = (5, 10, 20, 30, 40, 50, 75, 100)


@dataclass(frozen=True)
class Curve:
    """One strategy's results, with a row for each seed and a column for each checkpoint."""

    macro_f1: NDArray[np.float64]
    classes_found: NDArray[np.int64]


@dataclass(frozen=True)
class Simulation:
    curves: dict[str, Curve]
    checkpoints: tuple[int, ...]  # labels spent; the last is the budget, capped at the pool's size
    seeds: tuple[int, ...]
    classes: tuple[str, ...]
    columns: tuple[Column, ...]
    pool_flows: int
    test_flows: int
    unlabelled: int  # flows left out for having no label


def simulate(
    flows: pl.DataFrame,
    labels: pl.Series,
    strategies: Sequence[str] = ("sift",),
    *,
    budget: int = 200,
    batch: int = 10,
    seeds: Sequence[int] = (0, 1, 2),
    benign: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
) -> Simulation:
    """Spend `budget` labels with each strategy, and with `random`, scoring on held-out flows.

    The split comes first, so no test flow shapes the features, the picks or the model. It is a
    random split: expect lower scores on later traffic or other devices. `flows` must not hold
    the labels.
    """
    if min(budget, batch, len(seeds)) < 1:
        raise InputError("The budget, the batch and the number of seeds must be at least 1.")
    if len(labels) != len(flows):
        raise InputError(f"There are {len(flows):,} flows but {len(labels):,} labels.")
    labels = class_names(labels).alias(labels.name)
    classes = _classes_to_learn(labels)
    pool_flows = len(stratified_split(labels, TEST_SHARE, seed=0)[0])  # the same for every seed
    budget = min(budget, pool_flows)
    checkpoints = _checkpoints(budget, batch)
    shape = (len(seeds), len(checkpoints))
    curves = {
        name: Curve(np.zeros(shape), np.zeros(shape, np.int64)) for name in [*strategies, BASELINE]
    }
    with stage("Simulating", len(seeds) * len(curves) * budget) as advance:
        for run, seed in enumerate(seeds):
            train, test = stratified_split(labels, TEST_SHARE, seed=seed)
            pool = Pool.of(flows[train], roles=roles, seed=seed)
            oracle, test_flows, truth = labels[train], flows[test], labels[test]
            # All before any runs, so that a misspelt strategy costs no waiting.
            learners = [Learner(pool, name, benign, budget, random_state=seed) for name in curves]
            for learner, curve in zip(learners, curves.values(), strict=True):
                for point, spent in enumerate(checkpoints):
                    answer_until(spent, learner, oracle, batch=batch, advance=advance)
                    predicted = pl.Series(learner.train().predict(test_flows)).cast(pl.String)
                    curve.macro_f1[run, point] = Confusion.of(truth, predicted).macro_f1
                    curve.classes_found[run, point] = len(learner.labels.names)
    return Simulation(
        curves,
        checkpoints,
        tuple(seeds),
        tuple(classes),
        tuple(pool.columns),
        pool_flows=pool_flows,
        test_flows=len(test),
        unlabelled=labels.null_count(),
    )


def answer_until(
    spent: int, learner: Learner, oracle: pl.Series, *, batch: int, advance: Advance
) -> None:
    """Answer the learner's questions from `oracle` until it holds `spent` labels."""
    for held in range(len(learner.labels), spent, batch):
        ids = learner.ask(min(batch, spent - held))
        learner.tell(ids, oracle.gather(ids).to_list())
        advance(len(ids))


def _classes_to_learn(labels: pl.Series) -> list[str]:
    classes = distinct_classes(labels)
    if len(classes) < 2:
        raise InputError(
            f"The column '{labels.name}' has only one class, so every strategy would score the "
            "same. Give flows of at least two classes."
        )
    if len(classes) == labels.count():
        raise InputError(
            f"No class in the column '{labels.name}' has two flows, so none can be held out for "
            "a test. Give more flows, or name the column of classes with --label."
        )
    return classes


def _checkpoints(budget: int, batch: int) -> tuple[int, ...]:
    """Points that fall between batches, so that measuring does not change what is asked.

    >>> _checkpoints(45, 10)
    (10, 20, 30, 40, 45)
    """
    rounds = np.ceil(np.array(_CHECKPOINTS) * budget / (100 * batch)).astype(np.int64)
    return tuple(np.unique(np.minimum(rounds * batch, budget)).tolist())

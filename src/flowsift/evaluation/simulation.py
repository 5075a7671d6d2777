"""Active learning replayed on flows whose labels are known, with those labels as the analyst."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.errors import InputError
from flowsift.evaluation.metrics import Confusion, distinct_classes
from flowsift.evaluation.split import class_codes, class_sizes, even_sample, stratified_split
from flowsift.features import Column
from flowsift.learning import Learner
from flowsift.learning.labels import class_names
from flowsift.pool import FrameSegment, Pool, Table
from flowsift.progress import Advance, stage

BASELINE = "random"
TEST_SHARE = 0.3
MOST_TESTED = 200_000  # of flows that are not held in memory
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
    wrong_labels: float = 0.0  # the share of flows that the analyst gets wrong


class _Trial(NamedTuple):
    pool: Table
    oracle: pl.Series
    test: pl.DataFrame
    truth: pl.Series
    stands_for: pl.Series | None  # how many flows each test flow speaks for, if they differ


def simulate(
    flows: pl.DataFrame | Table,
    labels: pl.Series,
    strategies: Sequence[str] = ("sift",),
    *,
    budget: int = 200,
    batch: int = 10,
    seeds: Sequence[int] = (0, 1, 2),
    benign: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    wrong_labels: float = 0.0,
) -> Simulation:
    """Spend `budget` labels with each strategy, and with `random`, scoring on held-out flows.

    The split comes first, so no test flow shapes the features, the picks or the model. It is a
    random split: expect lower scores on later traffic or other devices. `flows` must not hold
    the labels. The analyst gives a share `wrong_labels` of flows another class, drawn evenly; the
    test is always against the truth.
    """
    check_wrong_labels(wrong_labels)
    if min(budget, batch, len(seeds)) < 1:
        raise InputError("The budget, the batch and the number of seeds must be at least 1.")
    if len(labels) != len(flows):
        raise InputError(f"There are {len(flows):,} flows but {len(labels):,} labels.")
    table = flows if isinstance(flows, Table) else Table([FrameSegment(flows)])
    labels = labels if labels.dtype == pl.Enum else class_names(labels).alias(labels.name)
    classes = _classes_to_learn(labels)
    labels = labels.cast(pl.Enum(classes))
    trial = _split(table, labels, seeds[0])
    budget = min(budget, len(trial.pool))  # the same for every seed
    checkpoints = _checkpoints(budget, batch)
    shape = (len(seeds), len(checkpoints))
    curves = {
        name: Curve(np.zeros(shape), np.zeros(shape, np.int64)) for name in [*strategies, BASELINE]
    }
    with stage("Simulating", len(seeds) * len(curves) * budget) as advance:
        for run, seed in enumerate(seeds):
            trial = _split(table, labels, seed) if run else trial
            pool = Pool.of(trial.pool, roles=roles, seed=seed)
            oracle = with_mistakes(trial.oracle, wrong_labels, seed=seed)
            # All before any runs, so that a misspelt strategy costs no waiting.
            learners = [Learner(pool, name, benign, budget, random_state=seed) for name in curves]
            for learner, curve in zip(learners, curves.values(), strict=True):
                for point, spent in enumerate(checkpoints):
                    answer_until(spent, learner, oracle, batch=batch, advance=advance)
                    predicted = pl.Series(learner.train().predict(trial.test)).cast(pl.String)
                    confusion = Confusion.of(trial.truth, predicted, trial.stands_for)
                    curve.macro_f1[run, point] = confusion.macro_f1
                    # By the truth, since a class that is named by mistake has not been found.
                    curve.classes_found[run, point] = trial.oracle[learner.labels.ids].n_unique()
    return Simulation(
        curves,
        checkpoints,
        tuple(seeds),
        tuple(classes),
        tuple(pool.columns),
        pool_flows=len(trial.pool),
        test_flows=len(trial.test),
        unlabelled=labels.null_count(),
        wrong_labels=wrong_labels,
    )


def check_wrong_labels(share: float) -> None:
    if not 0 <= share < 1:
        raise InputError(f"--wrong-labels {share:g}: give a share under 1, such as 0.05 for 5%.")


def _split(table: Table, labels: pl.Series, seed: int) -> _Trial:
    stands_for = None
    if table.in_memory:
        test = stratified_split(labels, TEST_SHARE, seed=seed)[1]
    else:
        # Every checkpoint predicts the test flows, so they have to fit in memory.
        test = even_sample(labels, min(MOST_TESTED, table.rows_held), seed=seed, share=TEST_SHARE)
        test = test[labels[test].is_not_null().to_numpy()]
        codes = class_codes(labels[test])
        stands_for = pl.Series(class_sizes(labels)[codes] / np.bincount(codes)[codes])
    kept = labels.is_not_null().to_numpy(writable=True)
    kept[test] = False
    truth = labels[test].cast(pl.String)
    return _Trial(table.where(kept), labels.filter(kept), table.take(test), truth, stands_for)


def with_mistakes(labels: pl.Series, share: float, *, seed: int) -> pl.Series:
    """An Enum in which each label has the chance `share` of being any one of the other classes."""
    if not share:
        return labels
    names = labels.unique().sort()
    places = np.zeros(class_codes(names).max() + 1, np.int64)
    places[class_codes(names)] = np.arange(len(names))
    # A stream of its own, or the mistakes could fall in step with the picks of `random`.
    generator, parts = np.random.default_rng([seed, 1]), []
    for start in range(0, len(labels), 1 << 20):
        given = places[class_codes(labels.slice(start, 1 << 20))]
        wrong = generator.random(len(given)) < share
        given[wrong] += generator.integers(1, len(names), wrong.sum())
        parts.append(names.gather(given % len(names)))
    return pl.concat(parts)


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
            f"The column '{labels.name}' gives only one class, {classes[0]!r}, so every strategy "
            "would score the same. Give flows of at least two classes."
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

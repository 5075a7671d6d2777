"""Uncertainty sampling: ask about the flows that the forest is least sure of."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from flowsift.detection.certainty import entropy_bits
from flowsift.learning.labels import Labels
from flowsift.learning.model import examples_of, plain_forest
from flowsift.learning.strategies.random import RandomSampling
from flowsift.pool import Pool

Codes = NDArray[Any]  # [feature, row], in whatever form the forest was grown on


class Voters(Protocol):
    """What the scores need of a forest, ours or anyone's."""

    def probabilities(self, codes: Codes) -> NDArray[np.float32]:
        """Each class's share of the votes, as [class, row]."""

    def trees(self) -> Iterator["Voters"]: ...

    def __len__(self) -> int: ...


Doubt = Callable[[Voters, Codes], NDArray[np.float32]]  # higher is less sure


def least_confidence(forest: Voters, codes: Codes) -> NDArray[np.float32]:
    """One minus the probability of the likeliest class."""
    return np.asarray(1 - forest.probabilities(codes).max(axis=0))


def margin(forest: Voters, codes: Codes) -> NDArray[np.float32]:
    """One minus the lead of the likeliest class over the next."""
    first = second = np.zeros(codes.shape[1], np.float32)
    for shares in forest.probabilities(codes):
        first, second = np.maximum(first, shares), np.maximum(second, np.minimum(first, shares))
    return 1 - (first - second)


def entropy(forest: Voters, codes: Codes) -> NDArray[np.float32]:
    """The entropy of the class probabilities, in bits."""
    return entropy_bits(forest.probabilities(codes))


def variance(forest: Voters, codes: Codes) -> NDArray[np.float32]:
    """The variance of each class's probability across the trees, summed over classes."""
    squares = sum(np.square(tree.probabilities(codes)).sum(axis=0) for tree in forest.trees())
    return np.asarray(squares / len(forest) - np.square(forest.probabilities(codes)).sum(axis=0))


def most_doubtful(
    doubts: NDArray[np.float32], n: int, lot: np.random.Generator
) -> NDArray[np.int64]:
    """The positions of the `n` highest doubts, highest first."""
    # Votes tie often, and files are often sorted by class, so ties are broken by lot.
    best = lot.permutation(np.flatnonzero(doubts >= np.partition(doubts, -n)[-n]))
    return best[np.argsort(-doubts[best], kind="stable")[:n]]


class UncertaintySampling:
    """Refines the borders between known classes, and finds new ones only by luck.

    Every round scores the whole pool, and may pick twins. Until two classes are known there is
    no border, so it picks at random.
    """

    def __init__(self, pool: Pool, seed: int, *, doubt: Doubt) -> None:
        self._pool, self._seed, self._doubt = pool, seed, doubt

    def pick(self, labels: Labels, n: int, budget: int | None) -> NDArray[np.int64]:
        if len(labels.names) < 2:
            return RandomSampling(self._pool, self._seed).pick(labels, n, budget)
        score = partial(self._doubt, plain_forest(examples_of(self._pool, labels), self._seed))
        encoder = self._pool.summary.encoder
        doubts = np.concatenate(
            [chunk for batch in self._pool.batches() for chunk in encoder.map(score, batch)]
        )
        doubts[labels.settled] = -np.inf
        return most_doubtful(doubts, n, np.random.default_rng([self._seed, len(labels)]))

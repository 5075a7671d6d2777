"""USAP: uncertainty sampling by expected average precision (Wang et al.)."""

from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.euclidean import Floats
from flowsift.compiled import inlined, kernel, on_all_cores
from flowsift.features.minmax import MinMax
from flowsift.learning.labels import Labels
from flowsift.learning.strategies.random import RandomSampling
from flowsift.pool import Pool

PICKED_SHARE = 0.1  # of the candidates, at most: a larger batch draws further groups of them


class Usap:
    """Asks about the flow without which the others are expected to be ranked best.

    The score is cubic in the number of flows compared, so a round looks only at `candidates`
    random ones, and meets a rare class by luck. Until two classes are known it picks at random.
    """

    def __init__(self, pool: Pool, seed: int, *, candidates: int = 200) -> None:
        self._pool, self._seed, self._candidates = pool, seed, candidates

    def pick(self, labels: Labels, n: int, budget: int | None) -> NDArray[np.int64]:
        blind = RandomSampling(self._pool, self._seed)
        if len(labels.names) < 2:
            return blind.pick(labels, n, budget)
        # Imported here, so that the other strategies start without scikit-learn.
        from flowsift.estimators.weka_defaults import weka_forest

        wanted = max(self._candidates, round(n / PICKED_SHARE))
        ids = blind.pick(labels, min(wanted, len(self._pool) - len(labels.settled)), budget)
        space = MinMax.of(self._pool.summary.profile)
        forest = weka_forest(space.width, self._seed % 2**32)
        forest.fit(space.transform(self._pool.take(labels.ids)), labels.classes, labels.weights)
        shares = forest.predict_proba(space.transform(self._pool.take(ids)))

        def ranked(group: NDArray[np.int64]) -> NDArray[np.int64]:
            scores = sum(map(precision_without_each, shares[group].T))
            return group[np.argsort(np.negative(scores), kind="stable")]

        groups = np.array_split(np.arange(len(ids)), -(-len(ids) // self._candidates))
        in_turn = chain.from_iterable(zip_longest(*on_all_cores(ranked, groups)))
        return ids[[at for at in in_turn if at is not None][:n]]


def precision_without_each(chances: Floats) -> Floats:
    """For each row, the expected average precision of the other rows, ranked by `chances`.

    Each row is taken to be in the class with its own chance, independently. An outcome with no
    row in the class has a precision of 0.

    >>> precision_without_each(np.array([0.5, 1.0, 0.0])).tolist()
    [1.0, 0.5, 1.0]
    """
    ranked = np.sort(chances)[::-1].copy()
    # Rows with equal chances leave the same ranking behind, so one of them stands for all.
    _, places = np.unique(-ranked, return_index=True)
    scores = _without(ranked, places)
    return scores[np.searchsorted(-ranked[places], -chances)]


@kernel
def _without(ranked: Floats, places: NDArray[np.int64]) -> Floats:
    scores = np.empty(len(places))
    for at in range(len(places)):
        scores[at] = _expected_precision(ranked, places[at])
    return scores


@inlined
def _expected_precision(ranked: Floats, left_out: int) -> float:
    # Among the first n rows, g[t] is the chance of t hits, and f[t] is that chance times the
    # expected sum of the precisions at those hits.
    f, g = np.zeros(len(ranked)), np.zeros(len(ranked))
    g[0] = 1.0
    for n in range(1, len(ranked)):
        p = ranked[n - 1 if n <= left_out else n]
        for t in range(n, 0, -1):
            f[t] = p * (f[t - 1] + t / n * g[t - 1]) + (1 - p) * f[t]
            g[t] = p * g[t - 1] + (1 - p) * g[t]
        g[0] *= 1 - p
    total = 0.0
    for t in range(1, len(ranked)):
        total += f[t] / t
    return total

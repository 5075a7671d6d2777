"""flowsift's own strategy: cover what the forest doubts, and hunt for what it has never seen."""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points, nearest
from flowsift.clustering.terrain import Terrain
from flowsift.learning.labels import Labels
from flowsift.learning.model import examples_of, plain_forest
from flowsift.learning.strategies.sift_round import Round
from flowsift.learning.thinning import MOST_STUDIED, thinned
from flowsift.pool import Pool

# One set of values for every pool. docs/sift.md says how they were chosen.
FIRST_LOOK = 10  # labels spent on the main groups before any hunting
SETTLING_IN = 50  # the same, once an attack has been seen
HUNTING_BLIND = 0.9  # share of picks that hunt while no attack has been seen
HUNTING_SURE = 0.4  # the same afterwards, for a forest with no doubts
FLOOD_DAMPING = 0.7  # a landmark is worth its flows to this power
MATURE = 300  # labels after which a pick's own doubt counts in full
EARLY_DOUBT = 2  # over the number of labels: a young forest is sure of too much
FIRST_CHECK = 5  # labels after which a large group that was passed over comes first

_COVERS = "It stands for many flows that no answer covers yet."
_DOUBTED = "It is typical of flows that the answers so far leave in doubt."
_LARGE = "A large share of all flows look like it, and none of them has an answer."
_ODD = "It stands apart from the rest of the traffic, as a rare attack would."


class Sift:
    """Works on the pool's landmarks, so a round costs the same at any pool size.

    Only when every landmark has been asked about does it go back to the pool itself.
    """

    def __init__(self, pool: Pool, seed: int) -> None:
        self._pool, self._seed = pool, seed
        self.reasons: dict[int, str] = {}  # for the latest picks

    def pick(self, labels: Labels, n: int, budget: int | None) -> NDArray[np.int64]:
        summary, labels = self._pool.summary, thinned(self._pool, labels, MOST_STUDIED)
        ids, _, flows = summary.landmarks
        worth, hunting = flows**FLOOD_DAMPING, 0.0
        appeal = surprise = doubt = np.ones(len(ids))
        if len(labels.names) > 1:
            forest = plain_forest(examples_of(self._pool, labels), self._seed)
            shares = forest.probabilities(self._codes)
            second, first = np.sort(shares, axis=0)[-2:]
            doubt = 1 - (first - second)
            # Each class counts alike in the end, so small and little-labelled ones get more.
            need = (shares @ worth + 1e-9) ** -0.5 * np.bincount(labels.classes) ** -0.25
            worth = worth * (need @ shares) * (doubt + 1e-4 + EARLY_DOUBT / len(labels))
            # Early picks should be typical of a doubtful region; later ones doubtful themselves.
            appeal = (doubt + 0.01) ** (1.5 * min(1, len(labels) / MATURE))
            if len(labels) >= SETTLING_IN and not labels.benign.all():
                surprise = 1.05 - first
                hunting = HUNTING_SURE * np.exp(-4 * np.average(1 - first, weights=flows**0.5))
        if len(labels) >= FIRST_LOOK and (labels.benign.all() or len(labels.names) == 1):
            hunting = HUNTING_BLIND

        this = Round(self._terrain, flows, summary.conversations, worth, appeal, surprise)
        shown = np.concatenate([labels.ids, labels.skipped])
        this.recall(np.append(self._landmarks_of(shown), np.isin(ids, labels.settled).nonzero()))
        picks, self.reasons = [], {}
        for turn in range(len(shown), len(shown) + min(n, this.open_count)):
            # Counted from the first label, so that the shares hold for batches of any size.
            hunts = int((turn + 1) * hunting)
            if turn >= FIRST_CHECK and (large := this.large_group()) is not None:
                pick, reason = large, _LARGE
            elif hunts > int(turn * hunting):
                pick, reason = this.hunt(hunts), _ODD
            else:
                pick = this.cover()
                reason = _DOUBTED if len(labels.names) > 1 and doubt[pick] > 0.5 else _COVERS
            picks.append(pick)
            self.reasons[int(ids[pick])] = reason
        chosen = ids[picks]
        if len(chosen) < n:
            taken = np.concatenate([labels.settled, chosen])
            chosen = np.concatenate([chosen, self._leftovers(taken, n - len(chosen))])
        return chosen

    @cached_property
    def _codes(self) -> NDArray[np.uint8]:
        return self._pool.codes(self._pool.summary.landmarks.ids)

    @cached_property
    def _terrain(self) -> Terrain:
        summary = self._pool.summary
        magnitudes = summary.encoder.magnitudes(self._codes)
        return Terrain.of(self._codes, magnitudes, summary.landmarks.weights)

    def _landmarks_of(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """The landmark nearest to each flow: itself, unless it was labelled unasked."""
        return nearest(as_points(self._pool.codes(ids)), self._pool.summary.landmarks.points)[0]

    def _leftovers(self, taken: NDArray[np.int64], n: int) -> NDArray[np.int64]:
        """Flows at random, twins of earlier ones last."""
        features = self._pool.summary.encoder.columns
        contents = pl.concat([batch.select(features).hash_rows() for batch in self._pool.batches()])
        order = np.random.default_rng(self._seed).permutation(len(self._pool))
        order = order[~np.isin(order, taken)]
        first = contents.gather(np.concatenate([taken, order])).is_first_distinct().to_numpy()
        return order[np.argsort(~first[len(taken) :], kind="stable")[:n]]

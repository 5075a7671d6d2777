"""CLAIRE: three layers choose a representative seed with no labels, and a committee goes on."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from flowsift.clustering.distance import as_points
from flowsift.clustering.euclidean import Matrix, Rows
from flowsift.clustering.farthest_first import traversal
from flowsift.clustering.refinement import Refinement, refine
from flowsift.clustering.various_widths import S_MAX, MicroClusters, various_widths
from flowsift.errors import InputError
from flowsift.features.minmax import MinMax
from flowsift.learning.labels import Labels
from flowsift.learning.strategies.claire_committee import Committee
from flowsift.learning.strategies.claire_search import Blocks
from flowsift.learning.strategies.random import RandomSampling
from flowsift.pool import Pool
from flowsift.progress import stage

Space = Literal["minmax", "flowsift"]
SEED_SIZE = 30  # measured: see docs/methods/claire.md


@dataclass
class Diagnostics:
    clusters: MicroClusters  # layer 1; its rows are flow ids
    refinement: Refinement  # layer 2; its rows are positions in `clusters.medoids`
    seeds: Rows  # layer 3, as flow ids
    seconds: dict[str, float]  # "layer 1" to "layer 4"; the last grows with each round

    @property
    def counts(self) -> dict[str, int]:
        """How many flows each of the first three layers keeps."""
        kept = len(self.clusters), len(self.refinement), len(self.seeds)
        return {f"layer {layer}": size for layer, size in enumerate(kept, 1)}

    @property
    def ovs(self) -> float:
        return self.clusters.ovs

    def ops(self, classes: ArrayLike) -> float:
        """The first layer's purity, given the true class of every flow in the pool."""
        return self.clusters.ops(classes)


class Claire:
    """Asks about `k` spread-out cluster medoids, then about the flows of highest entropy.

    The first pick clusters the whole pool, which stays in memory at four bytes a value. Every
    later round searches all of it, and may pick twins. `clustering` and `refinement` hold
    further options for `various_widths` and `refine`.
    """

    def __init__(
        self,
        pool: Pool,
        seed: int,
        *,
        space: Space = "minmax",
        s_max: int = S_MAX,
        k: int = SEED_SIZE,
        clustering: Mapping[str, Any] | None = None,
        refinement: Mapping[str, Any] | None = None,
    ) -> None:
        if space not in ("minmax", "flowsift"):
            raise InputError(f"{space!r} is no space. Choose 'minmax' or 'flowsift'.")
        if min(k, s_max) < 1:
            raise InputError(f"k and s_max must be at least 1, not {k} and {s_max}.")
        self._pool, self._seed, self._space, self._k = pool, seed, space, k
        self._clustering: dict[str, Any] = {"s_max": s_max, "seed": seed, **(clustering or {})}
        self._refinement: dict[str, Any] = {"at_least": k, "seed": seed, **(refinement or {})}
        self._diagnostics: Diagnostics | None = None

    @property
    def diagnostics(self) -> Diagnostics:
        """What each layer did. Runs the first three, if no pick has yet."""
        if self._diagnostics is None:
            with stage("Clustering the flows"):
                self._diagnostics = self._run_unlabelled_layers()
        return self._diagnostics

    def pick(self, labels: Labels, n: int, budget: int | None) -> Rows:
        diagnostics, has_committee = self.diagnostics, len(labels.names) > 1
        picks = self._unasked_seeds(labels, n, self._k if has_committee else len(self._pool))
        if len(picks) == n:
            return picks
        taken = replace(labels, skipped=np.concatenate([labels.skipped, picks]))
        if not has_committee:
            rest = RandomSampling(self._pool, self._seed).pick(taken, n - len(picks), budget)
            return np.concatenate([picks, rest])
        began = time.perf_counter()
        seed = int(np.random.default_rng([self._seed, len(labels)]).integers(2**32))
        committee = Committee(self._blocks.take(labels.ids), labels.classes, seed=seed)
        rest = committee.most_uncertain(self._blocks, n - len(picks), taken.settled)
        diagnostics.seconds["layer 4"] += time.perf_counter() - began
        return np.concatenate([picks, rest])

    def _unasked_seeds(self, labels: Labels, n: int, seed_size: int) -> Rows:
        """Up to `n` open flows among the first `seed_size` of the third layer's order.

        A skipped flow teaches nothing, so the next in the order takes its place.
        """
        labelled, skipped = set(labels.ids.tolist()), set(labels.skipped.tolist())
        picks: list[int] = []
        for flow in self._spread():
            if flow not in skipped:
                picks += [] if flow in labelled else [flow]
                seed_size -= 1
                if len(picks) == n or not seed_size:
                    break
        return np.array(picks, np.int64)

    def _spread(self) -> Iterator[int]:
        """The medoids in farthest-first order, worked out once and only as far as is asked."""
        for at in count():
            if at == len(self._order):
                if (flow := next(self._traversal, None)) is None:
                    return
                self._order.append(flow)
            yield self._order[at]

    def _run_unlabelled_layers(self) -> Diagnostics:
        points = pool_points(self._pool, self._space)
        clusters = various_widths(points, **self._clustering)
        refined = refine(points[clusters.medoids], **self._refinement)
        began = time.perf_counter()
        dropped = np.delete(clusters.medoids, refined.kept)
        medoids = np.concatenate([clusters.medoids[refined.kept], dropped])
        order = traversal(points[medoids], self._seed, leading=len(refined))
        self._traversal = (int(medoids[row]) for row in order)
        self._order = [next(self._traversal) for _ in range(min(self._k, len(medoids)))]
        sampled = time.perf_counter()
        self._blocks = Blocks.of(points, clusters.labels)
        spent = clusters.seconds, refined.seconds, sampled - began, time.perf_counter() - sampled
        seconds = {f"layer {layer}": each for layer, each in enumerate(spent, 1)}
        return Diagnostics(clusters, refined, np.array(self._order), seconds)


def pool_points(pool: Pool, space: Space = "minmax") -> Matrix:
    """The whole pool as [flow, column], from 0 to 1: min-max columns, or the encoder's bytes."""
    encoder, scaler = pool.summary.encoder, MinMax.of(pool.summary.profile)
    width = scaler.width if space == "minmax" else encoder.width
    points, start = np.empty((len(pool), width), np.float32), 0
    for batch in pool.batches():
        rows = points[start : start + len(batch)]
        if space == "minmax":
            scaler.transform(batch, rows)
        else:
            codes = np.concatenate(encoder.map(as_points, batch))
            np.multiply(codes[:, :width], np.float32(1 / 256), out=rows)
        start += len(batch)
    return points

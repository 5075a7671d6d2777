"""CLAIRE's first layer: many small clusters, each as wide as its part of the data calls for."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flowsift.clustering.euclidean import Floats, Matrix, Rows, as_matrix, distinct_rows
from flowsift.clustering.first_fit import scan, split_large
from flowsift.clustering.medoids import grouped, summarise_clusters
from flowsift.clustering.merging import hosts_of
from flowsift.errors import InputError

S_MAX = 1000
SAMPLE_SHARE = 0.1


@dataclass(frozen=True)
class MicroClusters:
    labels: Rows  # each row's cluster
    centres: Rows  # each cluster's founding row
    medoids: Rows  # each cluster's medoid row
    radii: Floats  # from each centre to its farthest member
    width: float  # of the first scan
    distinct: int  # rows, with identical ones counted once
    first_scan: int  # clusters after the first scan
    before_merging: int  # clusters after all rescans
    ovs: float  # the mean column variance of a row's cluster, averaged over rows
    seconds: float

    def __len__(self) -> int:
        return len(self.medoids)

    def ops(self, classes: ArrayLike) -> float:
        """The share of rows that are of their cluster's commonest class."""
        classes = np.asarray(classes)
        if classes.shape != self.labels.shape:
            raise InputError(f"Give one class for each of the {len(self.labels):,} rows.")
        names, codes = np.unique(classes, return_inverse=True)
        pairs, counts = np.unique(self.labels * len(names) + codes, return_counts=True)
        commonest = np.zeros(len(self), np.int64)
        np.maximum.at(commonest, pairs // len(names), counts)
        return float(commonest.sum() / len(classes))


def various_widths(
    points: ArrayLike,
    s_max: int = S_MAX,
    *,
    seed: int = 0,
    sample_share: float = SAMPLE_SHARE,
    weighted_widths: bool = False,
) -> MicroClusters:
    """Cluster scaled `points` so that no cluster holds more than `s_max` distinct rows.

    The result depends on the order of the rows. `seed` draws the `sample_share` of them that
    sets the first width. Identical rows count once in a width, unless `weighted_widths`: then a
    flood shrinks the widths until nearly every other row is a cluster, at quadratic cost.

    >>> various_widths([[0.0], [0.1], [0.2], [5.0], [5.0], [5.1]], sample_share=1).medoids.tolist()
    [1, 3]
    """
    began = time.perf_counter()
    if s_max < 1 or not 0 < sample_share <= 1:
        raise InputError("s_max must be at least 1, and sample_share above 0 and at most 1.")
    matrix = as_matrix(points)
    distinct, weights, first_twin = distinct_rows(matrix)
    counted = np.arange(len(matrix)) if weighted_widths else distinct
    width = _first_width(matrix, counted, sample_share, seed)
    first = scan(matrix, distinct, width)
    width_weights = weights if weighted_widths else np.ones(len(matrix))
    rows, gaps, starts = split_large(matrix, first, width_weights, s_max)

    centres, sizes = rows[starts[:-1]], np.diff(starts)
    radii = np.maximum.reduceat(gaps, starts[:-1])
    hosts = hosts_of(matrix[centres], radii, sizes, s_max)
    kept, merged = np.unique(hosts, return_inverse=True)
    labels = np.empty(len(matrix), np.int64)
    labels[rows] = np.repeat(merged, sizes)
    order, starts = grouped(labels[rows])
    medoids, variances = summarise_clusters(matrix, rows[order], starts, weights)
    labels = labels[first_twin]
    return MicroClusters(
        labels,
        centres[kept],
        medoids,
        radii[kept],
        width,
        distinct=len(distinct),
        first_scan=len(first.starts) - 1,
        before_merging=len(centres),
        ovs=float(variances[labels].mean()),
        seconds=time.perf_counter() - began,
    )


def _first_width(points: Matrix, rows: Rows, share: float, seed: int) -> float:
    """The mean distance of a sample of `rows` to its own mean."""
    # Ten rows at least: a sample of one would give a width of zero.
    size = min(len(rows), max(10, round(share * len(rows))))
    sample = points[np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))]
    mean = sample.mean(axis=0, dtype=np.float64)
    offsets = (part - mean for part in np.array_split(sample, -(-size // 1024)))
    return float(sum(np.sqrt(np.vecdot(part, part)).sum() for part in offsets) / size)


class SizeTrial(NamedTuple):
    s_max: int
    clusters: int
    ops: float | None  # None without classes
    ovs: float
    seconds: float


def scores_against_s_max(
    points: ArrayLike, sizes: Iterable[int], classes: ArrayLike | None = None, *, seed: int = 0
) -> list[SizeTrial]:
    """Purity (OPS) and variance (OVS) at each `s_max`. OVS needs no labels, so it can guide it."""
    matrix, trials = as_matrix(points), []
    for s_max in sizes:
        clusters = various_widths(matrix, s_max, seed=seed)
        ops = None if classes is None else clusters.ops(classes)
        trials.append(SizeTrial(s_max, len(clusters), ops, clusters.ovs, clusters.seconds))
    return trials

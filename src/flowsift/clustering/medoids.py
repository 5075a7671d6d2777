"""Exact medoids: in each cluster, the row with the least summed distance to the others."""

from contextlib import AbstractContextManager
from functools import cache

import numpy as np

# Loads the BLAS that kernels call, so that it can be limited.
import scipy.linalg  # noqa: F401
from threadpoolctl import ThreadpoolController

from flowsift.clustering.euclidean import Floats, Matrix, Rows, distance
from flowsift.compiled import CORES, kernel, on_all_cores, summing_kernel

TILE = 96
ROUNDING = 2e-3  # how far single-precision products can move a sum of distances, relatively


def one_blas_thread() -> AbstractContextManager[object]:
    """Our own threads already fill the cores, and BLAS on one rounds the same way everywhere."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1, user_api="blas")
    return limit


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def summarise_clusters(
    points: Matrix, rows: Rows, starts: Rows, weights: Floats
) -> tuple[Rows, Floats]:
    """Each cluster's medoid, and the mean of its columns' variances.

    Cluster `k` is `rows[starts[k]:starts[k + 1]]`, and a row counts `weights[row]` times. Of
    rows that tie, the earliest wins. Time grows with the square of a cluster's size, and memory
    with its size.
    """
    count = len(starts) - 1
    medoids, variances = np.empty(count, np.int64), np.empty(count)

    def work(clusters: Rows) -> None:
        _summarise(points, rows, starts, weights, clusters, medoids, variances)

    with one_blas_thread():
        on_all_cores(work, np.array_split(np.arange(count), min(count, 16 * CORES)))
    return medoids, variances


def grouped(labels: Rows) -> tuple[Rows, Rows]:
    """The `rows` and `starts` of clusters that are numbered from 0 with no gaps."""
    return np.argsort(labels, kind="stable"), np.concatenate([[0], np.bincount(labels).cumsum()])


@kernel
def _summarise(
    points: Matrix,
    rows: Rows,
    starts: Rows,
    weights: Floats,
    clusters: Rows,
    medoids: Rows,
    variances: Floats,
) -> None:
    for cluster in clusters:
        members = rows[starts[cluster] : starts[cluster + 1]]
        counts = weights[members]
        centred, variances[cluster] = _centred(points, members, counts)
        medoids[cluster] = members[0]
        if not centred.size:
            continue
        # Products give every sum roughly. Only the rows that could be best are measured truly.
        rough = _rough_sums(centred, counts.astype(np.float32))
        limit, least = rough.min() * (1 + ROUNDING), np.inf
        for at in range(len(members)):
            if rough[at] <= limit:
                total = 0.0
                for other in range(len(members)):
                    total += counts[other] * distance(points, members[at], points, members[other])
                if total < least:
                    least, medoids[cluster] = total, members[at]


@kernel
def _centred(points: Matrix, members: Rows, counts: Floats) -> tuple[Matrix, float]:
    """The members less their mean, at about unit scale and without constant columns."""
    width, first = points.shape[1], members[0]
    means, squares = np.zeros(width), np.zeros(width)
    for at in range(len(members)):
        row, count = members[at], counts[at]
        for column in range(width):
            offset = np.float64(points[row, column]) - points[first, column]
            means[column] += count * offset
            squares[column] += count * offset * offset
    varying, weight, variance = np.flatnonzero(squares), counts.sum(), 0.0
    for column in range(width):
        means[column] /= weight
        variance += max(0.0, squares[column] / weight - means[column] ** 2)
        means[column] += points[first, column]
    centred = np.empty((len(members), len(varying)), np.float32)
    scale = 1 / np.sqrt(variance)
    for at in range(len(members)):
        row = members[at]
        for kept in range(len(varying)):
            source = np.uint64(varying[kept])
            centred[at, kept] = (points[row, source] - means[source]) * scale
    return centred, variance / width


@summing_kernel
def _rough_sums(centred: Matrix, counts: Matrix) -> Matrix:
    size = len(centred)
    norms, sums = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for row in range(size):
        norm = np.float32(0)
        for column in range(centred.shape[1]):
            norm += centred[row, column] * centred[row, column]
        norms[row] = norm
    for first in range(0, size, TILE):
        stop = min(size, first + TILE)
        products = np.dot(centred[first:stop], centred[:stop].T)
        for row in range(first, stop):
            line, norm, count, total = products[row - first], norms[row], counts[row], np.float32(0)
            for other in range(row):
                squared = norm + norms[other] - np.float32(2) * line[other]
                gap = np.sqrt(squared if squared > 0 else np.float32(0))
                total += counts[other] * gap
                sums[other] += count * gap
            sums[row] += total
    return sums

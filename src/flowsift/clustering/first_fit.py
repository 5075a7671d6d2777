"""Fixed-width clustering: a row joins the first centre within the width, or becomes a centre."""

from functools import partial
from typing import NamedTuple

import numpy as np

from flowsift.clustering.euclidean import Floats, Matrix, Rows, distance, shares_of
from flowsift.compiled import kernel, on_all_cores

FIRST_STRETCH = 4096


class Partition(NamedTuple):
    """Clusters laid end to end. Each begins with its centre and keeps the order of the scan."""

    rows: Rows
    gaps: Floats  # for each of `rows`, the distance to its centre
    starts: Rows  # each cluster's first position, then the count of rows


def scan(points: Matrix, rows: Rows, width: float) -> Partition:
    """Scan `rows` in order, on all cores, with the result of a scan on one.

    A centre founded later never takes a row from an earlier one. So a stretch of rows can be
    tried against the known centres in parallel, and only those that fit none wait their turn.
    """
    cluster_of, gaps = np.full(len(rows), -1), np.zeros(len(rows))
    centres, start = np.empty(0, np.int64), 0
    while start < len(rows):
        stretch = np.arange(start, min(len(rows), max(FIRST_STRETCH, 4 * start)))
        fit = partial(_fit_known, points, rows, points[centres], width, cluster_of, gaps)
        on_all_cores(fit, shares_of(stretch))
        left = stretch[cluster_of[stretch] < 0]
        if len(left):
            apart = _gaps_to_first(points, rows[left])
            cluster_of[left] = len(centres) + _rescan(points, rows[left], apart, width)
            gaps[left] = apart
            centres = np.concatenate([centres, rows[left[apart == 0]]])
        start += len(stretch)
    grouped = rows.copy()
    return Partition(grouped, gaps, _group(grouped, gaps, cluster_of))


def split_large(points: Matrix, clusters: Partition, weights: Floats, s_max: int) -> Partition:
    """Rescan each cluster above `s_max` rows with its own width, until none is left.

    Works in place. A width is the mean, by `weights`, of the members' distances to the centre.
    The rows must be distinct: the farthest then always leaves, so every rescan makes progress.
    """
    rows, gaps, starts = clusters
    found = [starts]
    spans = np.column_stack([starts[:-1], starts[1:]])
    while len(spans := spans[spans[:, 1] - spans[:, 0] > s_max]):
        largest_first = spans[np.argsort(spans[:, 0] - spans[:, 1])].tolist()
        parts = on_all_cores(
            lambda span: span[0] + _split(points, rows[slice(*span)], gaps[slice(*span)], weights),
            largest_first,
        )
        found += parts
        spans = np.column_stack(
            [np.concatenate([part[cut] for part in parts]) for cut in (np.s_[:-1], np.s_[1:])]
        )
    return Partition(rows, gaps, np.unique(np.concatenate(found)))


@kernel
def _split(points: Matrix, rows: Rows, gaps: Floats, weights: Floats) -> Rows:
    total = weight = 0.0
    for at in range(len(rows)):
        total += weights[rows[at]] * gaps[at]
        weight += weights[rows[at]]
    return _group(rows, gaps, _rescan(points, rows, gaps, total / weight))


@kernel
def _fit_known(
    points: Matrix,
    rows: Rows,
    centres: Matrix,
    width: float,
    cluster_of: Rows,
    gaps: Floats,
    positions: Rows,
) -> None:
    for at in positions:
        for centre in range(len(centres)):
            gap = distance(points, rows[at], centres, centre)
            if gap <= width:
                cluster_of[at], gaps[at] = centre, gap
                break


@kernel
def _gaps_to_first(points: Matrix, rows: Rows) -> Floats:
    gaps = np.empty(len(rows))
    for at in range(len(rows)):
        gaps[at] = distance(points, rows[at], points, rows[0])
    return gaps


@kernel
def _rescan(points: Matrix, rows: Rows, gaps: Floats, width: float) -> Rows:
    """Each row's cluster. `gaps` comes in as distances to the first row, and is brought up to date.

    Those distances settle who joins the first centre, and by the triangle inequality they rule
    out most other centres unmeasured.
    """
    cluster_of = np.zeros(len(rows), np.int64)
    centres, centre_gaps, count = np.empty(len(rows), np.int64), np.empty(len(rows)), 1
    for at in range(len(rows)):
        from_first = gaps[at]
        if from_first <= width:
            continue
        reach = width + 1e-4 * from_first  # wider than any rounding of the distances
        home, gap = count, 0.0
        for centre in range(1, count):
            if abs(centre_gaps[centre] - from_first) <= reach:
                apart = distance(points, rows[at], points, centres[centre])
                if apart <= width:
                    home, gap = centre, apart
                    break
        if home == count:
            centres[count], centre_gaps[count] = rows[at], from_first
            count += 1
        cluster_of[at], gaps[at] = home, gap
    return cluster_of


@kernel
def _group(rows: Rows, gaps: Floats, cluster_of: Rows) -> Rows:
    """Sort `rows` and `gaps` by cluster, stably and in place. Returns the clusters' starts."""
    starts = np.zeros(cluster_of.max() + 2, np.int64)
    for cluster in cluster_of:
        starts[cluster + 1] += 1
    starts = np.cumsum(starts)
    free, old_rows, old_gaps = starts.copy(), rows.copy(), gaps.copy()
    for at in range(len(rows)):
        to = free[cluster_of[at]]
        rows[to], gaps[to] = old_rows[at], old_gaps[at]
        free[cluster_of[at]] += 1
    return starts

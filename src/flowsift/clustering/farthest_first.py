"""CLAIRE's third layer: rows spread as widely as possible."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from flowsift.clustering.euclidean import Floats, Matrix, Rows, as_matrix
from flowsift.compiled import summing_kernel
from flowsift.errors import InputError


def farthest_first(points: ArrayLike, count: int, *, seed: int = 0) -> Rows:
    """Pick `count` rows (or all): one at random, then each farthest (L1) from those before it.

    Finds small, distant groups early, and outliers too. Costs O(count x rows).

    >>> sorted(farthest_first([[0], [1], [50], [99], [100]], 3, seed=1).tolist())
    [0, 2, 4]
    """
    if count < 0:
        raise InputError(f"The number of rows to pick must be 0 or more, not {count}.")
    return np.fromiter(islice(traversal(as_matrix(points), seed), count), np.int64)


def traversal(points: Matrix, seed: int, *, leading: int | None = None) -> Iterator[int]:
    """Every row in farthest-first order. The `leading` rows are used up before any other."""
    leading = leading or len(points)
    nearest = np.full(len(points), np.inf)
    row = int(np.random.default_rng(seed).integers(leading))
    for taken in range(1, len(points) + 1):
        yield row
        _draw_nearer(points, row, nearest)
        nearest[row] = -1
        row = int(nearest[: leading if taken < leading else None].argmax())


@summing_kernel
def _draw_nearer(points: Matrix, picked: int, nearest: Floats) -> None:
    for row in range(len(points)):
        total = 0.0
        for column in range(points.shape[1]):
            total += abs(np.float64(points[row, column]) - points[picked, column])
        nearest[row] = min(nearest[row], total)

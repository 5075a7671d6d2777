"""Euclidean distances between rows of floats, and which rows are identical."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flowsift.compiled import CORES, kernel, on_all_cores, summing_kernel
from flowsift.errors import InputError

Matrix = NDArray[np.float32]  # [row, column], C order, finite
Rows = NDArray[np.int64]
Floats = NDArray[np.float64]


def as_matrix(points: ArrayLike) -> Matrix:
    """`points` as the kernels take them, copied only if they must be."""
    with np.errstate(over="ignore"):
        matrix: Matrix = np.require(points, np.float32, ["C", "W", "E"])
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"Give a table of at least one row and column, not shape {matrix.shape}.")
    ends = on_all_cores(lambda part: (part.min(), part.max()), shares_of(matrix))
    if not np.isfinite(ends).all():
        raise InputError(
            "The points hold NaN, infinity or a value beyond 3e38. Scale them first, for example "
            "with flowsift.features.minmax.MinMax."
        )
    return matrix


def shares_of(rows: NDArray[Any]) -> list[NDArray[Any]]:
    """`rows` as one stretch for each core, none of them empty unless `rows` is."""
    return np.array_split(rows, max(1, min(CORES, len(rows))))


@summing_kernel
def distance(points: Matrix, row: int, others: Matrix, other: int) -> float:
    """Never zero for rows that differ, however small or large their values."""
    total = np.float32(0)
    for column in range(points.shape[1]):
        gap = points[row, column] - others[other, column]
        total += gap * gap
    if 1e-25 < total < 1e30:
        return float(np.sqrt(total))
    wide = 0.0
    for column in range(points.shape[1]):
        wide += (np.float64(points[row, column]) - others[other, column]) ** 2
    return float(np.sqrt(wide))


class Distinct(NamedTuple):
    rows: Rows  # the first row of each set of identical rows, ascending
    weights: Floats  # for every row: how many it stands for, 0 unless it is in `rows`
    first_twin: Rows  # for every row


def distinct_rows(points: Matrix) -> Distinct:
    hashes = np.concatenate(on_all_cores(_hash_rows, shares_of(points)))
    first_twin = _first_twins(points, hashes)
    weights = np.bincount(first_twin, minlength=len(points)).astype(np.float64)
    return Distinct(np.flatnonzero(weights), weights, first_twin)


@kernel
def _hash_rows(points: Matrix) -> NDArray[np.uint64]:
    hashes = np.empty(len(points), np.uint64)
    for row in range(len(points)):
        total = np.uint64(0)
        for column in range(points.shape[1]):
            # Adding zero turns -0.0 into 0.0, which it equals.
            bits = np.float32(points[row, column] + np.float32(0)).view(np.uint32)
            mixed = np.uint32(bits + np.uint32(column) * np.uint32(0x9E3779B9))
            mixed = np.uint32((mixed ^ (mixed >> np.uint32(16))) * np.uint32(0x85EBCA6B))
            total += np.uint32((mixed ^ (mixed >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        hashes[row] = total * np.uint64(0x9E3779B97F4A7C15)
    return hashes


@kernel
def _first_twins(points: Matrix, hashes: NDArray[np.uint64]) -> Rows:
    bits = int(np.log2(len(points))) + 2
    table, first_twin = np.full(1 << bits, -1, np.int64), np.empty(len(points), np.int64)
    for row in range(len(points)):
        slot = np.int64(hashes[row] >> np.uint64(64 - bits))
        while table[slot] >= 0:
            seen = table[slot]
            if hashes[seen] == hashes[row]:
                differing = 0
                for column in range(points.shape[1]):
                    differing += points[row, column] != points[seen, column]
                if not differing:
                    break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = row
        first_twin[row] = table[slot]
    return first_twin

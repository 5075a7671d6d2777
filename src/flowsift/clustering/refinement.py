"""CLAIRE's second layer: fewer medoids where they are alike, and all where they differ."""

import math
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from flowsift.clustering.euclidean import Floats, Matrix, Rows, as_matrix
from flowsift.clustering.medoids import grouped, one_blas_thread, summarise_clusters
from flowsift.clustering.mixture import mixture_components
from flowsift.compiled import on_all_cores
from flowsift.errors import InputError

LOW, MIDDLE, HIGH = range(3)


@dataclass(frozen=True)
class Refinement:
    kept: Rows  # positions among the points, ascending
    components: Rows  # each point's component
    variances: Floats  # each component's mean column variance
    groups: Rows  # each component's group: LOW, MIDDLE or HIGH
    tau_low: float
    tau_high: float
    seconds: float

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def separation_ratio(self) -> float:
        """Mean variance of the high group over that of the low. NaN if there is no low group."""
        low, high = (self.variances[self.groups == group] for group in (LOW, HIGH))
        if not len(low):
            return math.nan
        return float(high.mean() / low.mean()) if low.any() else math.inf


def refine(
    points: ArrayLike,
    *,
    at_least: int = 1,
    seed: int = 0,
    group_share: float = 0.25,
    most_components: int = 32,
    most_fitted: int = 2000,
    variance_floor: float = 1e-3,
) -> Refinement:
    """Thin `points`, which are the first layer's medoids, by the variance of their components.

    A high-variance component keeps every member, a low one its medoid, and a middling one the
    medoids of its own mixture. While fewer than `at_least` are kept, further components keep
    every member, from the most varied down. `thresholds` explains `group_share`, and
    `mixture_components` the other options.
    """
    began = time.perf_counter()
    if not 0 < group_share <= 0.5 or min(most_components, most_fitted) < 1 or variance_floor <= 0:
        raise InputError(
            "group_share must be above 0 and at most 0.5, most_components and most_fitted at "
            "least 1, and variance_floor above 0."
        )
    matrix = as_matrix(points)
    mix = partial(
        mixture_components,
        most_components=most_components,
        most_fitted=most_fitted,
        variance_floor=variance_floor,
    )
    with one_blas_thread():
        components = mix(matrix, np.random.default_rng(seed))
        rows, starts = grouped(components)
        members = np.split(rows, starts[1:-1])
        variances = np.array([matrix[own].var(axis=0, dtype=np.float64).mean() for own in members])
        tau_low, tau_high = thresholds(variances, group_share)
        groups = (variances >= tau_low).astype(np.int64) + (variances >= tau_high)

        def divide(component: int) -> Rows:
            own = members[component]
            if groups[component] == MIDDLE:
                return mix(matrix[own], np.random.default_rng([seed, component]))
            return np.arange(len(own)) if groups[component] == HIGH else np.zeros_like(own)

        parts = on_all_cores(divide, range(len(members)))
    keep = np.zeros(len(matrix), bool)
    keep[_medoids_of_parts(matrix, members, parts)] = True
    for component in np.argsort(-variances, kind="stable"):
        if keep.sum() < at_least:
            keep[members[component]] = True
    seconds = time.perf_counter() - began
    kept = np.flatnonzero(keep)
    return Refinement(kept, components, variances, groups, tau_low, tau_high, seconds)


def thresholds(variances: Floats, group_share: float) -> tuple[float, float]:
    """The (low, high) thresholds with the greatest ratio mean(high group) / mean(low group).

    Each of the two groups must hold `group_share` of the components. The ratio only falls as
    either grows, so of all pairs of quantiles the outermost allowed is the best. Where no two
    such groups exist, every component is high.

    >>> thresholds(np.array([1.0, 2, 3, 4, 5, 6, 7, 8]), 0.25)
    (3.0, 7.0)
    """
    ranked, least = np.sort(variances), math.ceil(group_share * len(variances))
    above_low = ranked[ranked > ranked[least - 1]]
    if len(above_low) < least:
        return float(ranked[0]), float(ranked[0])
    return float(above_low[0]), float(ranked[-least])


def _medoids_of_parts(points: Matrix, members: list[Rows], parts: list[Rows]) -> Rows:
    labels, count = np.empty(len(points), np.int64), 0
    for rows, part_of in zip(members, parts, strict=True):
        labels[rows] = count + part_of
        count += part_of.max() + 1
    return summarise_clusters(points, *grouped(labels), np.ones(len(points)))[0]

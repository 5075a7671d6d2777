"""Landmarks on a plane, for a person to look at."""

import numpy as np
from numpy.typing import NDArray

NEIGHBOURS, STRANGERS, ROUNDS = 8, 8, 120


def lay_out(likeness: NDArray[np.float32], seed: int) -> NDArray[np.float64]:
    """[landmark, (x, y)] from 0 to 1. Alike landmarks lie together; long distances mean little.

    From a linear projection, each is pulled by its neighbours and pushed by random others.
    """
    count, generator = len(likeness), np.random.default_rng(seed)
    views = likeness[:, :: 1 + count // 100] ** 0.25
    axes = np.linalg.svd(views - views.mean(axis=0), full_matrices=False)[0]
    # Places are complex numbers, so that x and y move in one operation.
    start = axes[:, 0] + 1j * axes[:, min(1, count - 1)] + generator.normal(0, 1e-4, count)
    places = (start * 3 * count**0.5).astype(np.complex64)
    nearest = min(NEIGHBOURS + 1, count)
    around = np.argpartition(likeness, count - nearest, axis=1)[:, -nearest:]
    for pace in np.linspace(1, 0.02, ROUNDS):
        towards = places[around] - places[:, None]
        pulls = towards / (1 + np.abs(towards) ** 2)
        pulled = np.bincount(around.ravel(), pulls.real.ravel(), count) + 1j * np.bincount(
            around.ravel(), pulls.imag.ravel(), count
        )
        away = places[:, None] - places[generator.integers(0, count, (count, STRANGERS))]
        gaps = np.abs(away) ** 2
        push = (away / ((0.05 + gaps) * (1 + gaps))).sum(axis=1)
        places += pace * 0.25 * (pulls.sum(axis=1) - pulled + 4 * push)
    plane = np.column_stack([places.real, places.imag]).astype(np.float64)
    plane -= plane.min(axis=0)
    return np.asarray(plane / np.maximum(plane.max(axis=0), 1e-9))

"""Sending each flow to the expert of its cluster."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def routed(
    homes: NDArray[np.int64],
    ask: Callable[[int, NDArray[np.int64]], NDArray[Any]],
    shares: NDArray[Any],
) -> NDArray[Any]:
    """Fill [class, row] `shares` with `ask(cluster, rows)`, for each cluster that has rows."""
    for cluster in np.flatnonzero(np.bincount(homes)):
        rows = np.flatnonzero(homes == cluster)
        shares[:, rows] = ask(int(cluster), rows)
    return shares

"""How many clusters are worth having."""

from collections.abc import Sequence

import numpy as np


def elbow(costs: Sequence[float]) -> int:
    """Given the costs of 1, 2, 3... clusters, the count farthest below the line between the ends.

    >>> elbow([100, 55, 10, 8, 7, 6])
    3
    """
    return 1 + int((np.linspace(costs[0], costs[-1], len(costs)) - costs).argmax())

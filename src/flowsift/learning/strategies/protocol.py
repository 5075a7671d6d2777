"""What a strategy is."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from flowsift.learning.labels import Labels
from flowsift.pool import Pool


@runtime_checkable
class Strategy(Protocol):
    def pick(self, labels: Labels, n: int, budget: int | None) -> NDArray[np.int64]:
        """The ids of `n` flows to ask about, best first, none of them in `labels.settled`.

        The same labels must give the same ids. There are always `n` flows left to pick.
        `budget` is the number of labels that the user means to give in all, if known.
        """


StrategyFactory = Callable[[Pool, int], Strategy]  # from a pool and a seed

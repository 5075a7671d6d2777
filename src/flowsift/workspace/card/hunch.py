"""What the labels so far make of a flow."""

import numpy as np
from numpy.typing import NDArray

from flowsift.learning.labels import Labels
from flowsift.learning.model import examples_of, plain_forest
from flowsift.pool import Pool

# A wrong suggestion that is accepted teaches the model its own mistake, so the bar is high.
LEAST_LABELS = 20
CONFIDENT = 0.9


class Hunch:
    def __init__(self, pool: Pool, labels: Labels) -> None:
        self._names, self._encoder, self._forest = labels.names, pool.summary.encoder, None
        if len(labels) >= LEAST_LABELS and len(labels.names) > 1:
            self._forest = plain_forest(examples_of(pool, labels), pool.seed)

    def suggestion(self, point: NDArray[np.uint8]) -> str | None:
        """The class that nearly every tree gives this flow, if there is one."""
        if self._forest is None:
            return None
        shares = self._forest.probabilities(point[: self._encoder.width, None].copy())[:, 0]
        return self._names[shares.argmax()] if shares.max() >= CONFIDENT else None

    def deciding_columns(self) -> list[str]:
        """The numeric columns that tell the classes apart, the most used first."""
        if self._forest is None:
            return []
        numeric = self._encoder.numeric
        cuts = self._forest.cuts_by_feature(self._encoder.width)[: len(numeric)]
        return [numeric[at] for at in np.argsort(-cuts, kind="stable") if cuts[at]]

"""Sending each flow to the expert of its cluster."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import Points, are_points, as_points, nearest
from flowsift.features.encoder import Codes
from flowsift.forest import Forest
from flowsift.storage import Section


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


@dataclass(frozen=True)
class Experts:
    """One forest for each cluster centre. All of them answer in terms of the same classes."""

    centres: Points
    forests: tuple[Forest, ...]

    def probabilities(self, codes: Codes) -> NDArray[np.float32]:
        """As `Forest.probabilities`, each flow from the forest of its nearest centre."""
        return routed(
            nearest(as_points(codes), self.centres)[0],
            lambda cluster, rows: self.forests[cluster].probabilities(codes.take(rows, axis=1)),
            np.empty((self.forests[0].class_count, codes.shape[1]), np.float32),
        )

    def to_sections(self) -> dict[str, Section]:
        forests = {f"forest.{at}": forest.to_section() for at, forest in enumerate(self.forests)}
        return {"router": Section({}, {"centres": self.centres}), **forests}

    @classmethod
    def from_sections(
        cls, sections: Mapping[str, Section], *, width: int, class_count: int
    ) -> Self:
        """Rebuild them, raising ValueError or KeyError if a kernel could not safely use them."""
        centres = sections["router"].arrays["centres"]
        if not are_points(centres, width):
            raise ValueError("the router's centres do not fit the columns")
        forests = (
            Forest.from_section(sections[f"forest.{at}"], width=width, class_count=class_count)
            for at in range(len(centres))
        )
        return cls(centres, tuple(forests))

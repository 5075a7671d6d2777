"""Any kind of model as one list of trees, of which each expert owns a run."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from flowsift.detection.detector import Detector
from flowsift.detection.router import Experts
from flowsift.forest import Forest


class Voting(NamedTuple):
    forest: Forest
    first_trees: NDArray[np.int64]  # each expert's first tree, then the tree count
    centres: NDArray[np.uint8]  # [expert, feature]; none if one forest answers for every flow

    @classmethod
    def of(cls, detector: Detector) -> Self:
        model, width = detector.forest, detector.encoder.width
        if not isinstance(model, Experts):
            return cls(model, np.array([0, len(model)]), np.empty((0, width), np.uint8))
        first_trees = np.cumsum([0, *map(len, model.forests)])
        return cls(Forest.joined(model.forests), first_trees, model.centres[:, :width])

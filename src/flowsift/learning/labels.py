"""What is known so far, as strategies and training see it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Labels:
    """The standing answers, oldest first. Every class in `names` has at least one."""

    ids: NDArray[np.int64]  # flow ids, each once
    classes: NDArray[np.int64]  # for each id, a position in `names`
    weights: NDArray[np.float64]  # for each id; an answer given by hand weighs 1
    names: tuple[str, ...]
    benign: NDArray[np.bool_]  # for each name
    skipped: NDArray[np.int64]  # flows shown and passed over; none of them is in `ids`

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def settled(self) -> NDArray[np.int64]:
        """The flows that must not be asked about again."""
        return np.concatenate([self.ids, self.skipped])

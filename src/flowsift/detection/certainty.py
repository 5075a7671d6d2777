"""The entropy rule: which predictions are certain, and which of the rest become labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SPREAD = 0.5
CONFIDENCE = 0.8


class Certainty(NamedTuple):
    threshold: float  # in bits
    certain: NDArray[np.bool_]
    trusted: NDArray[np.bool_]  # uncertain, yet with a likeliest class sure enough to learn from


def entropy_bits(shares: NDArray[Any]) -> NDArray[Any]:
    """The entropy of each row's class probabilities, given as [class, row]."""
    return np.asarray(-(shares * np.log2(np.maximum(shares, 1e-30))).sum(axis=0))


def certainty_of(
    shares: NDArray[Any], spread: float = SPREAD, confidence: float = CONFIDENCE
) -> Certainty:
    """Judge [class, row] probabilities against their mean entropy plus `spread` deviations.

    A model that doubts many rows has a threshold so high that no row above it can have a class
    over `confidence`. Then none is trusted.
    """
    entropy = entropy_bits(shares).astype(np.float64)
    # The mean of equal values can round to just below them all.
    threshold = float(max(entropy.mean() + spread * entropy.std(), entropy.min()))
    certain = entropy <= threshold
    return Certainty(threshold, certain, ~certain & (shares.max(axis=0) > confidence))

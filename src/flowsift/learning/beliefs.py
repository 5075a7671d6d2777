"""How likely an unlabelled flow is to be benign, given its share of attack votes.

Votes are not probabilities, and picked labels cannot calibrate them. So a family of curves is
kept, each with its credibility, and the labels of audits, which are drawn at random, weigh them.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from flowsift.detection.thresholds import SURE, Floats

# The log odds of an attack are slope x the votes' log odds + shift. docs/unknown.md says how
# the usual curve and its spread were chosen.
USUAL_SLOPE, SLOPE_SPREAD, SHIFT_SPREAD = 1.9, 0.3, 1.0
_SLOPES, _SHIFTS = (
    grid.reshape(-1, 1) for grid in np.meshgrid(np.geomspace(0.2, 6, 21), np.linspace(-7, 7, 29))
)
_STEPS = 200  # in which votes are counted


class Beliefs:
    def __init__(self, votes: Floats, benign: NDArray[np.bool_], weights: Floats) -> None:
        """`votes` are those of audited flows, from a forest that never saw their labels."""
        shares = np.linspace(0, 1, _STEPS + 1).clip(0.002, 0.998)
        self._curves = 1 / (1 + np.exp(_SHIFTS) * (shares / (1 - shares)) ** _SLOPES)
        sure = votes >= SURE
        self._curves[:, shares >= SURE] = _among_sure(benign[sure], weights[sure])
        chances = self._curves[:, _step(votes[~sure])]
        fit = np.log(np.where(benign[~sure], chances, 1 - chances) + 1e-12).sum(axis=1)
        unusual = (np.log(_SLOPES / USUAL_SLOPE) / SLOPE_SPREAD) ** 2 + (
            _SHIFTS / SHIFT_SPREAD
        ) ** 2
        # Heavy tails, so that a few dozen audited flows can overrule the usual curve.
        credit = fit - 6 * np.log1p(unusual.ravel() / 10)
        self.credibility: Floats = np.exp(credit - credit.max())
        self.credibility /= self.credibility.sum()

    def benign(self, votes: Floats) -> Floats:
        """The chance for each flow, on the middle curve."""
        middle = np.quantile(self._curves, 0.5, 0, weights=self.credibility, method="inverted_cdf")
        return np.asarray(middle[_step(votes)])

    def benign_totals(self, votes: Floats, weights: Floats) -> Floats:
        """How much of `weights` is benign, by each curve."""
        return np.asarray(self._curves @ np.bincount(_step(votes), weights, _STEPS + 1))


def _among_sure(benign: NDArray[np.bool_], weights: Floats) -> Floats:
    """For each curve, a plausible share of benign flows among the sure attacks.

    None until an audit finds one: at any chance above zero, a flood outweighs all benign flows.
    """
    if not benign.any():
        return np.zeros(_SLOPES.shape)
    share, flows = np.average(benign, weights=weights), weights.sum() ** 2 / (weights**2).sum()
    spread = (np.arange(1, len(_SLOPES) + 1) * 0.6180339887498949 % 1).reshape(-1, 1)
    return np.asarray(betaincinv(share * flows, (1 - share) * flows + 1, spread))


def _step(votes: Floats) -> NDArray[np.int64]:
    return (votes * _STEPS).round().astype(np.int64).clip(0, _STEPS)

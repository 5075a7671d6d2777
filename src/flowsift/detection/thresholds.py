"""From signs of an attack to a score, and what that score is expected to cost."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from flowsift.storage import Section

Floats = NDArray[np.float64]

SURE = 0.98  # an attack with this share of the votes alerts, whatever the budget
KNOWN = 0.9  # the share that makes an attack of a flow from a new device
ALIEN = 2.0  # added to the suspicion of a flow with a value that the pool never came near
SCORE_DIGITS = 4


class Signs(NamedTuple):
    """One value for each flow."""

    attack: Floats  # the attack classes' share of the votes
    unclaimed: Floats  # that, less the leading one's: trees scatter over a family that is new
    distance: Floats  # from the pool's benign traffic

    @classmethod
    def of(
        cls, shares: NDArray[np.float32], benign: NDArray[np.bool_], distance: NDArray[np.int32]
    ) -> Self:
        attack, leading = np.zeros((2, shares.shape[1]), np.float32)
        for each in np.flatnonzero(~benign):
            attack += shares[each]
            np.maximum(leading, shares[each], out=leading)
        return cls(*(sign.astype(np.float64) for sign in (attack, attack - leading, distance)))


class Thresholds(NamedTuple):
    """For each sign, the value at which it alone raises an alert."""

    attack: float
    unclaimed: float
    distance: float
    unknown: float  # the distance from all of the pool past which an alert is for something new

    def joined(self, signs: Signs) -> Floats:
        """Above 1 where the signs together are enough."""
        return np.asarray(
            sum((sign / limit) ** 2 for sign, limit in zip(signs, self, strict=False))
        )

    def suspicion(self, signs: Signs, alien: NDArray[np.bool_]) -> Floats:
        """Above 1 for an alert."""
        return np.asarray(np.maximum(self.joined(signs), signs.attack / SURE) + ALIEN * alien)

    def of_known_attack(self, signs: Signs) -> Floats:
        """The suspicion of a flow that is bound to be strange, so that only votes count."""
        return signs.attack / min(max(self.attack, KNOWN), SURE)

    def without_budget(self) -> Self:
        """A majority of the votes, or being unknown: for when benign traffic was not told apart."""
        return self._replace(attack=0.5, unclaimed=1e9, distance=self.unknown)


def as_score(suspicion: Floats) -> Floats:
    """From 0 to 1, and above one half for an alert."""
    return (suspicion / (1 + suspicion)).round(SCORE_DIGITS)


class Expected(NamedTuple):
    """What training expects on traffic like its pool."""

    false_alarms: float  # the share of benign flows that alert
    low: float  # and its 95% interval
    high: float
    unknown: float  # shares of all flows
    alerts: float
    budget: float  # the false-alarm rate that was asked for
    audited: int  # how many audit labels the estimate draws on


def to_section(thresholds: Thresholds, expected: Expected | None) -> Section:
    return Section({**thresholds._asdict(), "expected": expected and expected._asdict()}, {})


def from_section(section: Section) -> tuple[Thresholds, Expected | None]:
    thresholds = Thresholds(*(float(section.settings[name]) for name in Thresholds._fields))
    if not all(limit > 0 for limit in thresholds):
        raise ValueError("a threshold is not positive")
    expected = section.settings["expected"]
    return thresholds, expected and Expected(**expected)

"""Rates and their 95% intervals, from counts in a stratified sample.

The usual normal interval has no width when no error was seen, which is the common case. Here the
unseen flows of each stratum are simulated from the counts, with one more flow, of the kind that is
least welcome, added where it matters most. In one large stratum that is Clopper and Pearson's
interval, and where every flow was seen it is the exact value.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

TAIL = 0.025
SIMULATIONS = 10_000

Counts = NDArray[np.int64]
Totals = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A share, or None while the answers give none, and its 95% interval.

    >>> print(Estimate(0.97, 0.912, 0.9996), Estimate(0, 0, 0.00031), Estimate(None, 0, 1))
    97% (91% to 99.96%) 0% (0% to 0.031%) not known (0% to 100%)
    """

    value: float | None
    low: float
    high: float

    def __str__(self) -> str:
        value = "not known" if self.value is None else _percent(self.value)
        return f"{value} ({_percent(self.low)} to {_percent(self.high)})"


class Total(NamedTuple):
    """How many flows of one kind some strata hold."""

    expected: float  # NaN if a stratum has no answer
    least: Totals  # simulated, leaning down
    most: Totals  # simulated, leaning up

    @classmethod
    def of(cls, sizes: Counts, found: Counts, other: Counts, skipped: Counts, seed: int) -> Self:
        """From each stratum's flows, and its sampled flows of this kind, of the other, or skipped.

        Flows are skipped for being hard, not at random, so they count against each bound.
        """
        generator = np.random.default_rng(seed)
        with np.errstate(invalid="ignore"):
            expected = float((sizes * found / (found + other)).sum())
        least = sizes.sum() - _leaning_up(sizes, other + skipped, found, generator)
        return cls(expected, least, _leaning_up(sizes, found + skipped, other, generator))

    def rest(self, flows: int) -> Self:
        """The other kind, among this many flows."""
        return type(self)(flows - self.expected, flows - self.most, flows - self.least)


def share(part: Total, rest: Total) -> Estimate:
    """`part` as a share of both."""
    with np.errstate(invalid="ignore"):
        value = np.float64(part.expected) / (part.expected + rest.expected)
        lows = np.nan_to_num(part.least / (part.least + rest.most), nan=0)
        highs = np.nan_to_num(part.most / (part.most + rest.least), nan=1)
    low, high = np.quantile(lows, TAIL), np.quantile(highs, 1 - TAIL)
    if np.isnan(value):
        return Estimate(None, float(low), float(high))
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def _leaning_up(
    sizes: Counts, found: Counts, other: Counts, generator: np.random.Generator
) -> Totals:
    seen = found + other
    unseen, doubted = sizes - seen, found + (seen == 0)
    # One extra flow in every stratum would widen the interval with each stratum, for no reason.
    if len(sizes):
        doubted[np.argmax(unseen * other / np.maximum(1, seen * (seen + 1)))] += 1
    shape = SIMULATIONS, len(sizes)
    these, those = generator.gamma(doubted, size=shape), generator.gamma(other, size=shape)
    simulated = generator.binomial(unseen, these / (these + those))
    return np.asarray(found.sum() + simulated.sum(axis=1), np.float64)


def _percent(value: float) -> str:
    """Enough digits to tell a share from none and from all."""
    edge = 100 * min(value, 1 - value)
    digits = 0 if edge <= 0 else max(0, int(value < 0.5) - int(np.floor(np.log10(edge))))
    return f"{100 * value:.{digits}f}%"

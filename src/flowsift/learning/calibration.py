"""Setting a detector's thresholds so that it keeps to a false-alarm budget.

A fifth of the pool's sample is held out of the regions. Its flows stand in for new traffic,
each counted as benign by its label or, with none, by its chance of being so.
"""

from collections.abc import Callable
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from flowsift.clustering.landmarks import Landmarks
from flowsift.detection.novelty import Novelty
from flowsift.detection.router import Experts
from flowsift.detection.thresholds import SURE, Expected, Floats, Signs, Thresholds
from flowsift.errors import InputError
from flowsift.features.encoder import Codes
from flowsift.forest import Forest
from flowsift.learning.beliefs import Beliefs
from flowsift.learning.labels import Labels
from flowsift.learning.regions import NEAR, attack_region, covering, quantile, usual_region
from flowsift.learning.thinning import thinned
from flowsift.pool import Pool

Model = Forest | Experts
Mask = NDArray[np.bool_]

DEFAULT_FALSE_ALARMS = 0.01
HELD_OUT = 0.2
MOSTLY_ATTACK = 0.55  # votes above which an unlabelled flow stays out of the benign region
UNKNOWN_SHARE = 0.01  # of the pool itself, at most
# Each sign is measured against what 99% of benign flows stay under, plus a margin that keeps a
# tidy pool from making noise look large; then it is weighted.
MARGINS, WEIGHTS = (0.03, 0.015, NEAR), (1, 1.5, 3)
MOST_RELEARNT = 10_000  # labels of a class, in the forest that judges held-out labels


def check_budget(false_alarms: object) -> None:
    if not isinstance(false_alarms, Real) or not 0 < float(false_alarms) <= 0.25:
        raise InputError(
            "The false-alarm budget must be above 0 and at most 0.25 (25%), such as 0.01 for 1%, "
            f"not {false_alarms!r}."
        )


def calibrate(
    pool: Pool,
    labels: Labels,
    labelled: Codes,
    model: Model,
    retrain: Callable[[Labels], Model],
    budget: float,
    seed: int,
) -> tuple[Novelty, Thresholds, Expected | None]:
    """`labelled` are the flows of `labels`, and `retrain` makes a `model` from fewer of them."""
    summary, random = pool.summary, np.random.default_rng(seed)
    sample, width = summary.sample, summary.encoder.width
    # With no benign class, all of the pool is usual, and only the unknown can be told.
    benign = labels.benign if labels.benign.any() else ~labels.benign
    harmless, answered = benign[labels.classes], Landmarks.of(labelled)
    held = random.binomial(sample.weights.astype(np.int64), HELD_OUT).astype(np.float64)
    order = np.argsort(labels.ids)
    answer = order[np.searchsorted(labels.ids, sample.ids, sorter=order).clip(max=len(order) - 1)]
    told = labels.ids[answer] == sample.ids

    drawn = np.zeros(len(labels)) if labels.probabilities is None else labels.probabilities
    mostly_told = held[told].sum() > 0.2 * held.sum()
    withheld = _withheld(labels, drawn > 0, answer[told & (held > 0) & mostly_told], random)
    if withheld.any() and not benign.all():
        model = retrain(thinned(pool, labels.only(~withheld), MOST_RELEARNT))
    audited = withheld & (drawn > 0)
    votes = model.probabilities(labelled.compress(audited, 1))[~benign].sum(axis=0, dtype=float)
    beliefs = Beliefs(votes, harmless[audited], 1 / drawn[audited])

    shares = model.probabilities(sample.points[:, :width].T)
    usual = np.where(told, harmless[answer], shares[~benign].sum(axis=0) < MOSTLY_ATTACK)
    shown, kept = sample._replace(weights=sample.weights - held), sample.weights > held
    region = usual_region(shown.take(usual & kept), answered.take(harmless & ~withheld), seed)
    novelty = Novelty(
        covering(region, answered.take(harmless & withheld), seed),
        attack_region(shown.take(~usual & kept), answered.take(~harmless), seed),
        Novelty.alien_bytes(summary.encoder, np.vstack([sample.points, summary.landmarks.points])),
    )

    signs = Signs.of(shares, benign, region.distances(sample.points))
    remoteness = np.minimum(signs.distance, novelty.attacks.distances(sample.points))
    known = told & withheld[answer]
    trial = _Trial(signs, held * ~known, held * known * harmless[answer], beliefs)
    radius = max(
        2 * NEAR,
        quantile(remoteness, held, 1 - UNKNOWN_SHARE),
        quantile(remoteness, trial.benign(), 1 - 1.5 * UNKNOWN_SHARE),
    )
    thresholds = _within(budget, signs, trial.benign(), radius)
    if not labels.benign.any():
        return novelty, thresholds._replace(attack=0.5), None
    alerts = thresholds.suspicion(signs, np.zeros(len(held), bool)) > 1
    unknown, alerting = (
        float(held[flags].sum() / max(1, held.sum()))
        for flags in (alerts & (remoteness > radius), alerts)
    )
    rates = trial.false_alarms(alerts)
    return (
        novelty,
        thresholds,
        Expected(*rates, unknown, alerting, float(budget), int(audited.sum())),
    )


def _withheld(
    labels: Labels, audited: Mask, held_out: NDArray[np.int64], random: np.random.Generator
) -> Mask:
    """The labels that are to judge a forest, which is never wrong about those it learnt from.

    At most half of all, and never the first of a class.
    """
    withheld = audited.copy()
    withheld[held_out] = True
    withheld &= random.random(len(labels)) * withheld.mean() < 0.5
    withheld[np.unique(labels.classes, return_index=True)[1]] = False
    return withheld


class _Trial(NamedTuple):
    """The sample's rows, and how many held-out flows each stands for."""

    signs: Signs
    guessed: Floats  # flows with no withheld label
    known_benign: Floats
    beliefs: Beliefs

    def benign(self) -> Floats:
        return self.known_benign + self.guessed * self.beliefs.benign(self.signs.attack)

    def false_alarms(self, alerts: Mask) -> tuple[float, float, float]:
        """The likeliest rate and a 95% interval, widened for the few flows that were counted."""
        alerting, everything = (
            self.beliefs.benign_totals(self.signs.attack, self.guessed * rows)
            + self.known_benign[rows].sum()
            for rows in (alerts, np.ones_like(alerts))
        )
        rates, benign = alerting / (everything + 1e-9), self.benign()
        low, middle, high = (
            quantile(rates, self.beliefs.credibility, share) for share in (0.025, 0.5, 0.975)
        )
        flows = min(benign.sum(), np.count_nonzero(benign > 0.5))
        low, high = (
            float(betaincinv(rate * flows + 0.5, (1 - rate) * flows + 0.5, share))
            for rate, share in ((low, 0.025), (high, 0.975))
        )
        return middle, min(low, middle), max(high, middle)


def _within(budget: float, signs: Signs, benign: Floats, radius: float) -> Thresholds:
    """The lowest thresholds that no more than `budget` of the `benign` weight passes."""
    # Sure attacks alert at any threshold. If they use up the budget, the rest still get a part.
    forced = signs.attack >= SURE
    left = max(budget - benign[forced].sum() / (benign.sum() + 1e-9), budget / 4)
    scales = [
        (quantile(sign * ~forced, benign, 1 - max(left, 0.01)) + margin) / weight**0.5
        for sign, margin, weight in zip(signs, MARGINS, WEIGHTS, strict=True)
    ]
    joined = Thresholds._make([*scales, radius]).joined(signs)
    # A little above, so that twins of the flow at the limit do not round over it.
    stretch = max(1.0, quantile(joined * ~forced, benign, 1 - left) * 1.001) ** 0.5
    return Thresholds._make([*(scale * stretch for scale in scales), radius])

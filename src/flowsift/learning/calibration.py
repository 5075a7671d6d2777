"""Setting a detector's thresholds so that it keeps to a false-alarm budget.

A quarter of the pool's sample is held out of the regions. Its flows stand in for new traffic,
each counted as benign by its label or, with none, by its chance of being so.
"""

from collections.abc import Callable
from numbers import Real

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
from flowsift.learning.regions import NEAR, attack_region, quantile, usual_region
from flowsift.learning.thinning import thinned
from flowsift.pool import Pool

Model = Forest | Experts
Mask = NDArray[np.bool_]

DEFAULT_FALSE_ALARMS = 0.01
HELD_OUT = 0.25
MOSTLY_ATTACK = 0.55  # votes above which an unlabelled flow stays out of the benign region
UNKNOWN_SHARE = 0.01  # of the pool itself, at most
# Each sign is measured against what 99% of benign flows stay under, plus a margin that keeps a
# tidy pool from making noise look large; then it is weighted.
MARGINS, WEIGHTS = (0.04, 0.02, NEAR), (1, 1, 2)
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
    sample, encoder = pool.summary.sample, pool.summary.encoder
    codes = np.ascontiguousarray(sample.points[:, : encoder.width].T)
    # With no benign class, all of the pool is usual, and only the unknown can be told.
    benign = labels.benign if labels.benign.any() else ~labels.benign
    harmless = benign[labels.classes]
    random = np.random.default_rng(seed)
    held = random.binomial(sample.weights.astype(np.int64), HELD_OUT).astype(np.float64)
    order = np.argsort(labels.ids)
    answer = order[np.searchsorted(labels.ids, sample.ids, sorter=order).clip(max=len(order) - 1)]
    told = labels.ids[answer] == sample.ids

    # A forest is never wrong about its own labels, so those that are to judge it are withheld.
    audited = (
        np.zeros(len(labels), bool) if labels.probabilities is None else labels.probabilities > 0
    )
    withheld = audited.copy()
    if held[told].sum() > 0.2 * held.sum():
        withheld[answer[told & (held > 0)]] = True
    withheld &= random.random(len(labels)) * withheld.mean() < 0.5
    withheld[np.unique(labels.classes, return_index=True)[1]] = False
    if withheld.any() and not benign.all():
        model = retrain(thinned(pool, labels.only(~withheld), MOST_RELEARNT))
    audited &= withheld
    beliefs = Beliefs(_votes(model, labelled.compress(audited, 1), benign), harmless[audited])

    shares = model.probabilities(codes)
    usual = np.where(told, harmless[answer], shares[~benign].sum(axis=0) < MOSTLY_ATTACK)
    shown, answered = sample._replace(weights=sample.weights - held), Landmarks.of(labelled)
    seen = np.ones(len(labels), bool)  # labelled flows that are not to stand in for new ones
    seen[answer[told & withheld[answer] & (shown.weights == 0)]] = len(labels) < MOST_RELEARNT / 10
    novelty = Novelty(
        usual_region(shown.take(usual & (shown.weights > 0)), answered.take(harmless & seen), seed),
        attack_region(shown.take(~usual & (shown.weights > 0)), answered.take(~harmless), seed),
        Novelty.alien_bytes(encoder, np.vstack([sample.points, pool.summary.landmarks.points])),
    )

    signs = Signs.of(shares, benign, novelty.usual.distances(sample.points))
    remoteness = np.minimum(signs.distance, novelty.attacks.distances(sample.points))
    # A label that the forest learnt from says what a flow is, but one picked for being typical
    # of a flood does not speak for the whole flood.
    sure = told & withheld[answer]
    counted = held * np.where(sure, harmless[answer], beliefs.benign(signs.attack))
    radius = max(
        2 * NEAR,
        quantile(remoteness, held, 1 - UNKNOWN_SHARE),
        quantile(remoteness, counted, 1 - 1.5 * UNKNOWN_SHARE),
    )
    thresholds = _within(budget, signs, counted, radius)
    if not labels.benign.any():
        return novelty, thresholds._replace(attack=0.5), None

    alerts = thresholds.suspicion(signs, np.zeros(len(held), bool)) > 1

    def benign_among(flows: Mask) -> Floats:
        guessed = beliefs.benign_totals(signs.attack, held * (flows & ~sure))
        return np.asarray(guessed + held[flows & sure & harmless[answer]].sum())

    rates = benign_among(alerts) / (benign_among(np.ones(len(held), bool)) + 1e-9)
    all_held = max(1, held.sum())
    return (
        novelty,
        thresholds,
        Expected(
            *_interval(rates, beliefs.credibility, counted),
            unknown=float(held[alerts & (remoteness > radius)].sum() / all_held),
            alerts=float(held[alerts].sum() / all_held),
            budget=float(budget),
            audited=int(audited.sum()),
        ),
    )


def _votes(model: Model, codes: Codes, benign: Mask) -> Floats:
    return np.asarray(model.probabilities(codes)[~benign].sum(axis=0), np.float64)


def _within(budget: float, signs: Signs, benign: Floats, radius: float) -> Thresholds:
    """The lowest thresholds that no more than `budget` of the `benign` weight passes."""
    scales = [
        (quantile(sign, benign, 1 - max(budget, 0.01)) + margin) / weight**0.5
        for sign, margin, weight in zip(signs, MARGINS, WEIGHTS, strict=True)
    ]
    joined = Thresholds(*scales, radius).joined(signs)  # type: ignore[call-arg]
    # Sure attacks alert at any threshold. If they use up the budget, the rest still get a part.
    forced = signs.attack >= SURE
    left = max(budget - benign[forced].sum() / (benign.sum() + 1e-9), budget / 4)
    # A little above, so that twins of the flow at the limit do not round over it.
    stretch = max(1.0, quantile(joined * ~forced, benign, 1 - left) * 1.001) ** 0.5
    attack, unclaimed, distance = (scale * stretch for scale in scales)
    return Thresholds(attack, unclaimed, distance, radius)


def _interval(rates: Floats, credibility: Floats, benign: Floats) -> tuple[float, float, float]:
    """The middle of `rates` and a 95% interval, widened for the few flows that were counted."""
    low, middle, high = (quantile(rates, credibility, share) for share in (0.025, 0.5, 0.975))
    flows = min(benign.sum(), np.count_nonzero(benign > 0.5))
    return (
        middle,
        min(middle, float(betaincinv(low * flows + 0.5, (1 - low) * flows + 0.5, 0.025))),
        max(middle, float(betaincinv(high * flows + 0.5, (1 - high) * flows + 0.5, 0.975))),
    )

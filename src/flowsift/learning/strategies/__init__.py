"""Ways to choose which flows to ask about."""

from functools import partial
from typing import Literal

from flowsift.errors import InputError
from flowsift.learning.strategies import uncertainty
from flowsift.learning.strategies.balanced_exploration import BalancedExploration
from flowsift.learning.strategies.lhce import Lhce
from flowsift.learning.strategies.protocol import Strategy, StrategyFactory
from flowsift.learning.strategies.random import RandomSampling
from flowsift.learning.strategies.sift import Sift
from flowsift.learning.strategies.uncertainty import UncertaintySampling
from flowsift.learning.strategies.usap import Usap
from flowsift.pool import Pool
from flowsift.schema import name_key

__all__ = ["STRATEGIES", "Strategy", "StrategyFactory", "build_strategy"]


def _claire(pool: Pool, seed: int, *, space: Literal["minmax", "flowsift"]) -> Strategy:
    from flowsift.learning.strategies.claire import Claire  # brings in scikit-learn

    return Claire(pool, seed, space=space)


STRATEGIES: dict[str, StrategyFactory] = {
    "sift": Sift,
    "claire": partial(_claire, space="minmax"),
    "claire-flowsift": partial(_claire, space="flowsift"),
    "random": RandomSampling,
    "least-confidence": partial(UncertaintySampling, doubt=uncertainty.least_confidence),
    "margin": partial(UncertaintySampling, doubt=uncertainty.margin),
    "entropy": partial(UncertaintySampling, doubt=uncertainty.entropy),
    "variance": partial(UncertaintySampling, doubt=uncertainty.variance),
    "usap": Usap,
    "lhce": Lhce,
    "balanced-exploration": BalancedExploration,
}


def named_strategy(name: object) -> StrategyFactory:
    if not isinstance(name, str) or name_key(name) not in STRATEGIES:
        raise InputError(f"{name!r} is no strategy. Choose from: {', '.join(STRATEGIES)}.")
    return STRATEGIES[name_key(name)]


def build_strategy(strategy: str | StrategyFactory | Strategy, pool: Pool, seed: int) -> Strategy:
    """A strategy from its name, from its class, or as the object that it already is."""
    if isinstance(strategy, Strategy) and not isinstance(strategy, type):
        return strategy
    return (strategy if callable(strategy) else named_strategy(strategy))(pool, seed)

"""From flows and answers to a detector."""

from flowsift.learning.learner import Learner
from flowsift.learning.training import fit

__all__ = ["Learner", "fit"]

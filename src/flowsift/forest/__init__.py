"""Decision forests over bytes: their arrays, growing them, and running them."""

from flowsift.forest.grow import grow_forest
from flowsift.forest.trees import Forest

__all__ = ["Forest", "grow_forest"]

"""Decision forests over bytes: their arrays, growing them, and running them."""

from flowsift.forest.grow import Examples, grow_forest
from flowsift.forest.trees import Forest

__all__ = ["Examples", "Forest", "grow_forest"]

"""The way in for every flow: reader, then context."""

from flowsift.readers import read, read_batches

__all__ = ["read", "read_batches"]

"""Tables in: files, folders, globs and standard input as typed frames."""

from flowsift.readers.paths import Sources
from flowsift.readers.table import read, read_batches

__all__ = ["Sources", "read", "read_batches"]

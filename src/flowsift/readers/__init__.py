"""Flows in: files, folders, globs and standard input as typed frames."""

from flowsift.readers.formats import is_line_format
from flowsift.readers.line_parser import LineParser
from flowsift.readers.paths import Sources
from flowsift.readers.table import read, read_batches

__all__ = ["LineParser", "Sources", "is_line_format", "read", "read_batches"]

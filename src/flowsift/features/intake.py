"""The way in for every flow: reader, then context."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from flowsift import readers
from flowsift.features.context import COLUMNS, Context
from flowsift.readers import Sources


def read(sources: Sources, **options: Any) -> pl.DataFrame:
    """Read a path, a folder, a glob, "-" for standard input, or a list of these, as one table.

    Sensor logs and captures come in the flow schema, and end with the `ctx_` columns. Any other
    table keeps its own columns. Raises `InputError` for input that cannot be read exactly.
    """
    flows = readers.read(sources, **options)
    return Context().add(flows) if _wants_context(options.get("columns")) else flows


def read_batches(
    sources: Sources, *, text: bool = False, context: Context | None = None, **options: Any
) -> Iterator[pl.DataFrame]:
    """The rows of `read`, in bounded memory. `context` continues from flows read earlier."""
    batches = readers.read_batches(sources, text=text, **options)
    if text or not _wants_context(options.get("columns")):
        return batches
    return map((context or Context()).add, batches)


def _wants_context(columns: Any) -> bool:
    return columns is None or not set(COLUMNS).isdisjoint(columns)

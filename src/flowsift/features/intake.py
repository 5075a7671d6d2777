"""The way in for every flow: reader, then context."""

from collections.abc import Collection, Iterator

import polars as pl

from flowsift import readers
from flowsift.features.context import COLUMNS, Context
from flowsift.readers import Sources
from flowsift.readers.batch import OnBad


def read(
    sources: Sources, *, columns: Collection[str] | None = None, on_bad: OnBad | None = None
) -> pl.DataFrame:
    """Read a path, a folder, a glob, "-" for standard input, or a list of these, as one table.

    Sensor logs and captures come in the flow schema, and end with the `ctx_` columns. If `columns`
    names what is needed beyond that schema, the rest may be left out, which is quicker.
    Raises `InputError` for input that cannot be read exactly. Given `on_bad`, it skips each bad
    line instead, and calls that with the message.
    """
    flows = readers.read(sources, columns=columns, on_bad=on_bad)
    return Context().add(flows) if wants_context(columns) else flows


def read_batches(
    sources: Sources,
    *,
    text: bool = False,
    columns: Collection[str] | None = None,
    on_bad: OnBad | None = None,
) -> Iterator[pl.DataFrame]:
    """The rows of `read`, in bounded memory. With `text`, cells stay text and gain no context."""
    batches = readers.read_batches(sources, text=text, columns=columns, on_bad=on_bad)
    return map(Context().add, batches) if wants_context(columns) and not text else batches


def wants_context(columns: Collection[str] | None) -> bool:
    return columns is None or not set(COLUMNS).isdisjoint(columns)

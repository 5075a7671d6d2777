"""Answers as users give them, checked before any is recorded."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from flowsift.errors import InputError
from flowsift.features.frames import as_series
from flowsift.learning.events import Ids, no_ids


@dataclass(frozen=True)
class Answers:
    """Flows of the pool, each once, with their classes. A flow whose name is null is skipped."""

    flows: Ids
    names: pl.Series  # as `class_names` returns them

    @classmethod
    def alike(cls, flows: ArrayLike, name: str | None) -> Self:
        """One answer for all of `flows`."""
        ids = np.asarray(flows, np.int64)
        return cls(ids, pl.repeat(name, len(ids), dtype=pl.String, eager=True))


NO_ANSWERS = Answers(no_ids(), pl.Series(dtype=pl.String))


class ContradictionError(InputError):
    """One flow has two answers, at the positions `first` and `second`."""

    def __init__(self, flows: Ids, names: pl.Series, first: int, second: int) -> None:
        one, other = (names[at] or "skip" for at in (first, second))
        super().__init__(f"Flow {flows[first]} is given both '{one}' and '{other}'. Keep one.")
        self.first, self.second = first, second


def distinct_answers(flows: Ids, names: pl.Series) -> Answers:
    """Drop repeats of an answer, and refuse two different answers for one flow."""
    _, firsts, which = np.unique(flows, return_index=True, return_inverse=True)
    differs = names.ne_missing(names.gather(firsts[which]))
    if differs.any():
        second = differs.arg_true()[0]
        raise ContradictionError(flows, names, int(firsts[which[second]]), second)
    firsts.sort()
    return Answers(flows[firsts], names.gather(firsts))


def flow_ids(ids: Iterable[object], pool_size: int) -> Ids:
    """`ids` as an array, if each is the id of a flow.

    >>> flow_ids([2.0, 0], pool_size=3)
    array([2, 0])
    """
    if isinstance(ids, str) or not np.iterable(ids) or getattr(ids, "ndim", 1) != 1:
        raise InputError(f"Give flow ids as a flat list or array, not as {ids!r}.")
    cells = as_series(ids)
    if cells.is_empty():
        return no_ids()
    if not cells.dtype.is_numeric():
        raise InputError(f"Flow ids are whole numbers, as `ask` returns them, not {cells[0]!r}.")
    numbers = cells.cast(pl.Float64).to_numpy()
    wrong = ~((numbers >= 0) & (numbers < pool_size) & (numbers == np.floor(numbers)))
    if wrong.any():
        raise InputError(
            f"There is no flow {cells[int(wrong.argmax())]}. "
            f"Flow ids are whole numbers from 0 to {pool_size - 1}."
        )
    return numbers.astype(np.int64)


def whole_number(value: object, title: str, *, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{title} must be a whole number, {least} or more, not {value!r}.")
    return int(value)

"""The latest answer for each flow, in columns that grow in place."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.learning.events import Event, Ids, no_ids

SPARE_ROWS = 4096


class Rows(NamedTuple):
    """Answers, oldest first."""

    flows: Ids
    classes: Ids  # positions in `Ledger.in_use`
    weights: NDArray[np.float64]
    probabilities: NDArray[np.float64]
    entries: NDArray[np.int32]  # positions in `Ledger.events`

    def arrays(self) -> list[NDArray[Any]]:
        return list(self)


class Ledger:
    """A new answer is written after the others, so a million labels are not copied for its sake.

    Any other change makes new columns: rows that have been handed out never change.
    """

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.in_use = no_ids()  # the ids of the classes that have a label, ascending
        self._columns = Rows(no_ids(), no_ids(), np.empty(0), np.empty(0), np.empty(0, np.int32))
        self._size = 0

    @property
    def rows(self) -> Rows:
        views = [column[: self._size] for column in self._columns]
        for view in views:
            view.flags.writeable = False
        return Rows._make(views)

    def find(self, flows: Ids) -> Ids:
        """The row of each of `flows`, or -1."""
        held, found = self.rows.flows, np.full(len(flows), -1)
        if len(rows := self._rows_of(flows)):
            rows = rows[np.argsort(held[rows], kind="stable")]
            at = rows[np.searchsorted(held[rows], flows).clip(max=len(rows) - 1)]
            found = np.where(held[at] == flows, at, -1)
        return found

    def add(self, events: Sequence[Event]) -> None:
        """Take in label events, in which a later answer replaces an earlier one."""
        counts = [len(event.flows) for event in events]
        chances = [event.origin.probability or np.nan for event in events]
        new: list[NDArray[Any]] = [
            np.concatenate([event.flows for event in events]),
            np.concatenate([event.classes for event in events]),
            np.repeat([float(event.origin.weight) for event in events], counts),
            np.repeat(chances, counts),
            np.repeat(len(self.events) + np.arange(len(events), dtype=np.int32), counts),
        ]
        self.events += events
        if len(events) > 1:
            latest = pl.Series(new[0]).is_last_distinct().to_numpy()
            new = [column[latest] for column in new]
        replaced = self._rows_of(new[0])
        if len(replaced) or self._size + len(new[0]) > len(self._columns.flows):
            self._move(without=replaced, room=len(new[0]))
        self._renumber(self.in_use, also=np.flatnonzero(np.bincount(new[1])))
        new[1] = np.searchsorted(self.in_use, new[1])
        for column, cells in zip(self._columns.arrays(), new, strict=True):
            column[self._size : self._size + len(cells)] = cells
        self._size += len(new[0])

    def merge(self, gone: int, kept: int) -> None:
        """Give the class `kept` the labels of the class `gone`."""
        self._renumber(np.where(self.in_use == gone, kept, self.in_use), also=no_ids())

    def _rows_of(self, flows: Ids) -> Ids:
        held = self.rows.flows
        if len(flows) == 1:
            return np.flatnonzero(held == flows[0])
        # Left to itself, NumPy sorts both for a conversation that is spread over a large pool.
        return np.flatnonzero(np.isin(held, flows, kind="table"))

    def _move(self, *, without: Ids, room: int) -> None:
        old, self._size = self.rows, self._size - len(without)
        capacity = self._size + room + max(SPARE_ROWS, self._size // 8)
        self._columns = Rows._make(np.empty(capacity, column.dtype) for column in old)
        kept = np.ones(len(old.flows), bool)
        kept[without] = False
        for column, cells in zip(self._columns.arrays(), old.arrays(), strict=True):
            if len(without) == 1:  # a correction: two block copies are several times as fast
                column[: without[0]] = cells[: without[0]]
                column[without[0] : self._size] = cells[without[0] + 1 :]
            else:
                column[: self._size] = cells[kept]
        left = self.rows.classes
        for position in np.unique(old.classes[without]):
            if not (left == position).any():
                self.in_use = np.where(np.arange(len(self.in_use)) == position, -1, self.in_use)

    def _renumber(self, meanings: Ids, *, also: Ids) -> None:
        """`meanings` has the class id for each position so far, or -1 if it has no rows left."""
        self.in_use = np.union1d(meanings[meanings >= 0], also)
        positions = np.searchsorted(self.in_use, meanings)
        if (positions != np.arange(len(meanings)))[meanings >= 0].any():
            classes = np.empty_like(self._columns.classes)
            classes[: self._size] = positions[self.rows.classes]
            self._columns = self._columns._replace(classes=classes)

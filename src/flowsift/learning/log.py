"""The label log: answers are added to it, and never changed or removed."""

import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from flowsift.errors import InputError
from flowsift.learning.answers import Answers
from flowsift.learning.events import NO_CLASS, Event, Kind, Origin, Standing, no_ids
from flowsift.learning.labels import Labels
from flowsift.schema import name_key

BY_HAND = Origin()


class EventStore(Protocol):
    """Where a log's events are kept."""

    def since(self, count: int) -> list[Event]:
        """The events after the first `count`."""

    def appending(self) -> AbstractContextManager[list[Event]]:
        """Keep other writers out, then store all or none of what the block puts in the list."""


class MemoryStore:
    """Events that last as long as the process."""

    def __init__(self) -> None:
        self._events: list[Event] = []

    def since(self, count: int) -> list[Event]:
        return self._events[count:]

    @contextmanager
    def appending(self) -> Iterator[list[Event]]:
        events: list[Event] = []
        yield events
        self._events += events


@dataclass(frozen=True)
class Receipt:
    """What a set of answers changes. Every number counts flows."""

    added: int  # had no label before
    corrected: int  # had another class before
    repeated: int  # had this very answer already
    skipped: int
    kept: int  # were to be skipped, but have a label, which stays
    new_classes: tuple[str, ...]


class LabelLog:
    """Records answers, and says what they add up to. Several logs can share one store."""

    def __init__(self, store: EventStore | None = None) -> None:
        self._store = store or MemoryStore()
        self._seen = 0
        self._groups: dict[int, list[Event]] = {}  # those not undone, oldest first
        self._next_group = 0
        self._next_class = 0
        self._standing = Standing()

    def __len__(self) -> int:
        """The number of events, which grows with every change."""
        self._catch_up()
        return self._seen

    def labels(self, benign: Collection[str] = ()) -> Labels:
        """The standing answers. `benign` names harmless classes beyond the marked and the usual."""
        self._catch_up()
        return self._standing.labels(benign)

    def marked_benign(self) -> list[str]:
        """The classes that `record` was told are harmless, with labels or without."""
        self._catch_up()
        marked = self._standing.marked_benign
        return [name for class_id, name in self._standing.names.items() if class_id in marked]

    def record(
        self, answers: Answers, *, benign: Collection[str] = (), origin: Origin = BY_HAND
    ) -> Receipt:
        """Add `answers`, and mark the classes `benign` as harmless, as one step to undo.

        What the log holds already is not added again, so repeating a call does nothing.
        """
        with self._changing(origin) as change:
            receipt = change.answer(answers)
            for name in benign:
                change.mark_benign(name)
        return receipt

    def preview(self, answers: Answers) -> Receipt:
        """What `record` would return, without recording anything."""
        return self._draft(BY_HAND).answer(answers)

    def rename(self, name: str, new_name: str) -> None:
        """Give a class another name. It keeps its id and its labels."""
        with self._changing(BY_HAND) as change:
            class_id, other = self._known(name), self._standing.class_id(new_name)
            taken = other not in (NO_CLASS, class_id)
            if taken and name_key(self._standing.names[other]) == name_key(new_name):
                raise InputError(f"There is a class '{new_name}' already. Merge the two instead.")
            change.add(Kind.RENAME, classes=[class_id], name=_not_blank(new_name))

    def merge(self, name: str, into: str) -> None:
        """Make the class `name` part of the class `into`, whose name and benign flag stay."""
        with self._changing(BY_HAND) as change:
            gone, kept = self._known(name), self._known(into)
            if gone != kept:
                change.add(Kind.MERGE, classes=[gone, kept])

    def undo(self) -> list[Event]:
        """Take back the latest step that still stands, and return its events."""
        with self._store.appending() as outgoing:
            self._catch_up()
            if not self._groups:
                raise InputError("There is nothing to undo: no answers stand.")
            group, events = next(reversed(self._groups.items()))
            outgoing.append(Event(Kind.UNDO, group, time.time(), BY_HAND))
        return events

    @contextmanager
    def _changing(self, origin: Origin) -> Iterator["_Change"]:
        with self._store.appending() as outgoing:
            # Drafted under the lock, or two writers could give one class two ids.
            change = self._draft(origin)
            yield change
            outgoing += change.events

    def _draft(self, origin: Origin) -> "_Change":
        self._catch_up()
        return _Change(self._standing, origin, self._next_group, self._next_class)

    def _known(self, name: str) -> int:
        class_id = self._standing.class_id(name)
        if class_id == NO_CLASS:
            known = ", ".join(self._standing.names.values()) or "none yet"
            raise InputError(f"There is no class '{name}'. The classes are: {known}.")
        return class_id

    def _catch_up(self) -> None:
        # The only way in which state changes, so it never runs ahead of what the store holds.
        news = self._store.since(self._seen)
        self._seen += len(news)
        for event in news:
            self._next_group = max(self._next_group, event.group + 1)
            if event.kind is Kind.CLASS:
                self._next_class = int(event.classes[0]) + 1
            if event.kind is Kind.UNDO:
                del self._groups[event.group]
            else:
                self._groups.setdefault(event.group, []).append(event)
        if any(event.kind is Kind.UNDO for event in news):
            self._standing = Standing(event for group in self._groups.values() for event in group)
        else:
            for event in news:
                self._standing.apply(event)


class _Change:
    """The events of one undo group, as they are drafted."""

    def __init__(self, standing: Standing, origin: Origin, group: int, next_class: int) -> None:
        self.events: list[Event] = []
        self._standing = standing
        self._origin = origin
        self._group = group
        self._next_class = next_class
        self._created: dict[str, int] = {}

    def add(
        self, kind: Kind, *, flows: ArrayLike = (), classes: ArrayLike = (), name: str = ""
    ) -> None:
        ids = np.array(flows, np.int64), np.array(classes, np.int64)
        self.events.append(Event(kind, self._group, time.time(), self._origin, *ids, name))

    def answer(self, answers: Answers) -> Receipt:
        skip = answers.names.is_null().to_numpy()
        flows, names = answers.flows[~skip], answers.names.drop_nulls()
        ids = {name: self._class_id(name) for name in names.unique(maintain_order=True)}
        classes = names.replace_strict(ids, return_dtype=pl.Int64).to_numpy() if ids else no_ids()
        before, alike = self._standing.answers_for(answers.flows, self._origin)
        same = before[~skip] == classes
        # Every random draw counts towards an audit, even one that confirms an answer.
        news = ~(same & alike[~skip] & (self._origin.probability is None))
        if news.any():
            self.add(Kind.LABEL, flows=flows[news], classes=classes[news])

        unlabelled = before == NO_CLASS
        passed_over = answers.flows[skip & unlabelled]
        skipped = passed_over[~np.isin(passed_over, self._standing.skipped())]
        if len(skipped):
            self.add(Kind.SKIP, flows=skipped)

        in_use = set(self._standing.classes_in_use().tolist())
        return Receipt(
            added=int((unlabelled & ~skip).sum()),
            corrected=int((~unlabelled[~skip] & ~same).sum()),
            repeated=int(same.sum()) + len(passed_over) - len(skipped),
            skipped=len(skipped),
            kept=int((skip & ~unlabelled).sum()),
            new_classes=tuple(
                self._standing.names.get(class_id, name)
                for name, class_id in ids.items()
                if class_id not in in_use
            ),
        )

    def mark_benign(self, name: str) -> None:
        class_id = self._class_id(name)
        if class_id not in self._standing.marked_benign:
            self.add(Kind.BENIGN, classes=[class_id])

    def _class_id(self, name: str) -> int:
        class_id = self._created.get(name_key(name), self._standing.class_id(name))
        if class_id == NO_CLASS:
            class_id = self._created[name_key(name)] = self._next_class + len(self._created)
            self.add(Kind.CLASS, classes=[class_id], name=_not_blank(name))
        return class_id


def _not_blank(name: str) -> str:
    if not name.strip():
        raise InputError("A class name cannot be blank.")
    return name.strip()

"""The label log: answers are added to it, and never changed or removed."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from flowsift.errors import InputError
from flowsift.learning import history
from flowsift.learning.answers import Answers
from flowsift.learning.change import Change, Receipt, class_name
from flowsift.learning.events import NO_CLASS, PYTHON, Draw, Event, Ids, Kind, Origin, Source
from flowsift.learning.history import Step
from flowsift.learning.labels import Labels
from flowsift.learning.standing import Standing
from flowsift.schema import ALWAYS_BENIGN, name_key

__all__ = ["EventStore", "LabelLog", "MemoryStore", "Receipt", "Step"]

BY_HAND = Origin()
LONGEST_NOTE = 10_000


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


class LabelLog:
    """Records answers, and says what they add up to. Threads can share a log, and logs a store.

    `by` names the writer, whose undo takes back only what it wrote itself.
    """

    def __init__(self, store: EventStore | None = None) -> None:
        self._store = store or MemoryStore()
        self._lock = threading.RLock()
        self._seen = 0
        self._groups: dict[int, list[Event]] = {}  # those not undone, oldest first
        self._orphans: list[Event] = []  # classes that an undone step created
        self._next_group = 0
        self._next_class = 0
        self._standing = Standing()

    def __len__(self) -> int:
        """The number of events, which grows with every change."""
        with self._reading():
            return self._seen

    def labels(self, benign: Collection[str] = ()) -> Labels:
        """The standing answers. `benign` names harmless classes beyond the marked and the usual."""
        with self._reading() as standing:
            return standing.labels(benign)

    def marked_benign(self) -> list[str]:
        """The classes that have been marked as harmless, with labels or without."""
        with self._reading() as standing:
            return [name for at, name in standing.names.items() if at in standing.marked_benign]

    def lookup(self, ids: ArrayLike) -> pl.DataFrame:
        """`flow_id`, `label`, `source` and `time` for these flows, with nulls for no label."""
        with self._reading() as standing:
            return history.lookup(standing, np.asarray(ids, np.int64))

    def single_answers(self) -> Ids:
        """The flows that were labelled one by one, oldest first."""
        with self._reading() as standing:
            return history.single_answers(standing)

    def review(self) -> pl.DataFrame:
        """As `lookup`, with each `note`, for single answers, skips and notes, newest first."""
        with self._reading() as standing:
            return history.review(standing)

    def notes(self) -> dict[int, str]:
        with self._reading() as standing:
            return {flow: text for flow, text in standing.notes.items() if text}

    def history(self, limit: int | None = 50) -> list[Step]:
        """The steps that stand, newest first."""
        with self._reading():
            return [Step.of(events) for events in islice(reversed(self._groups.values()), limit)]

    def draws(self) -> list[Draw]:
        """The samples of all audits, oldest first."""
        with self._reading() as standing:
            return list(standing.draws)

    def skipped_in_audits(self) -> Ids:
        with self._reading() as standing:
            return standing.skips_from(Source.AUDIT)

    def answer(self, flow: int, name: str | None, *, by: str = PYTHON) -> Receipt:
        """Label one flow, or skip it if `name` is None."""
        return self.record(Answers.alike([flow], name), origin=Origin(by=by))

    def record(
        self, answers: Answers, *, benign: Collection[str] = (), origin: Origin = BY_HAND
    ) -> Receipt:
        """Add `answers`, and mark the classes `benign` as harmless, as one step to undo.

        What the log holds already is not added again, so repeating a call does nothing.
        """
        count, flow = len(answers.flows), None
        text = f"a batch of {count:,} answers" if count else f"marking {', '.join(benign)} benign"
        if count == 1:
            flow, name = int(answers.flows[0]), answers.names[0]
            text = f"flow {flow} as {name}" if name else f"skipping flow {flow}"
        with self.changing(text, origin, flow=flow) as change:
            change.answer(answers)
            for name in benign:
                change.mark_benign(name)
        return change.receipt

    def preview(self, answers: Answers) -> Receipt:
        """What `record` would return, without recording anything."""
        with self.changing("", BY_HAND, preview=True) as change:
            change.answer(answers)
        return change.receipt

    def rename(self, name: str, new_name: str, *, by: str = PYTHON) -> None:
        """Give a class another name. It keeps its id and its labels."""
        with self.changing(f"renaming {name} to {new_name}", Origin(by=by)) as change:
            class_id, other = self._known(name), self._standing.class_id(new_name)
            taken = other not in (NO_CLASS, class_id)
            if taken and name_key(self._standing.names[other]) == name_key(new_name):
                raise InputError(f"There is a class '{new_name}' already. Merge the two instead.")
            change.add(Kind.RENAME, classes=[class_id], name=class_name(new_name))
            # A class that was harmless by its name alone must not turn into an attack.
            if name_key(self._standing.names[class_id]) in ALWAYS_BENIGN:
                change.mark_benign(name)

    def merge(self, name: str, into: str, *, by: str = PYTHON) -> None:
        """Make the class `name` part of the class `into`, whose name and benign flag stay."""
        with self.changing(f"merging {name} into {into}", Origin(by=by)) as change:
            gone, kept = self._known(name), self._known(into)
            if gone != kept:
                change.add(Kind.MERGE, classes=[gone, kept])

    def mark(self, name: str, *, benign: bool, by: str = PYTHON) -> None:
        """Mark a class as harmless, or take that mark away."""
        text = f"marking {name} {'benign' if benign else 'an attack'}"
        with self.changing(text, Origin(by=by)) as change:
            class_id = self._known(name)
            if benign:
                change.mark_benign(name)
            elif class_id in self._standing.marked_benign:
                change.add(Kind.ATTACK, classes=[class_id])
            else:
                raise InputError(
                    f"'{name}' has no benign mark to take away. If its name or a setting makes it "
                    "harmless, merge it into an attack class."
                )

    def note(self, flow: int, text: str, *, by: str = PYTHON) -> None:
        """Put a note on a flow, in place of any earlier one. A blank note removes it."""
        if len(text := text.strip()) > LONGEST_NOTE:
            raise InputError(f"The note is too long. Use up to {LONGEST_NOTE:,} characters.")
        with self.changing(f"the note on flow {flow}", Origin(by=by), flow=flow) as change:
            if text != self._standing.notes.get(flow, ""):
                change.add(Kind.NOTE, flows=[flow], name=text)

    def undo(self, step: int | None = None, *, by: str = PYTHON) -> Step:
        """Take back the latest standing step of the writer `by`, or else the one numbered."""
        with self._lock, self._store.appending() as outgoing, self._reading():
            if step is None:
                step = self._latest_step(by)
            if step not in self._groups:
                raise InputError(f"There is no step {step}, or it has been taken back already.")
            rest = (event for event in self._surviving(without=step) if not len(event.flows))
            names = Counter(name_key(name) for name in Standing(rest).names.values())
            if twice := [name for name, count in names.items() if count > 1]:
                raise InputError(
                    f"Taking back {self._groups[step][0].name} would leave two classes called "
                    f"'{twice[0]}'. Rename the present one, then take back step {step}."
                )
            outgoing.append(Event(Kind.UNDO, step, time.time(), Origin(by=by)))
            return Step.of(self._groups[step])

    @contextmanager
    def changing(
        self, text: str, origin: Origin, *, flow: int | None = None, preview: bool = False
    ) -> Iterator[Change]:
        """Draft one step, which is stored when the block ends unless it is a `preview`."""
        storing: AbstractContextManager[list[Event]]
        storing = nullcontext([]) if preview else self._store.appending()
        # Drafted under the store's lock, or two writers could give one class two ids.
        with self._lock, storing as outgoing, self._reading() as standing:
            change = Change(standing, origin, self._next_group, self._next_class, preview=preview)
            yield change
            outgoing += change.events(text, flow)

    def _latest_step(self, by: str) -> int:
        for number, events in reversed(self._groups.items()):
            if events[0].origin.by == by:
                return number
        reason = "the steps that stand were made elsewhere" if self._groups else "no answers stand"
        raise InputError(f"There is nothing to undo: {reason}.")

    def _surviving(self, without: int | None = None) -> list[Event]:
        """The events that count. A class outlives its step for as long as another step uses it."""
        events = [e for at, group in self._groups.items() if at != without for e in group]
        used = {class_id for event in events for class_id in event.class_ids}
        spare = [*self._orphans, *(() if without is None else self._groups[without])]
        events += [e for e in spare if e.kind is Kind.CLASS and e.classes[0] in used]
        return sorted(events, key=lambda event: event.group)

    def _known(self, name: str) -> int:
        class_id = self._standing.class_id(name)
        if class_id == NO_CLASS:
            known = ", ".join(self._standing.names.values()) or "none yet"
            raise InputError(f"There is no class '{name}'. The classes are: {known}.")
        return class_id

    @contextmanager
    def _reading(self) -> Iterator[Standing]:
        with self._lock:
            self._catch_up()
            yield self._standing

    def _catch_up(self) -> None:
        # The only way in which state changes, so it never runs ahead of what the store holds.
        news = self._store.since(self._seen)
        self._seen += len(news)
        for event in news:
            self._next_group = max(self._next_group, event.group + 1)
            if event.kind is Kind.CLASS:
                self._next_class = int(event.classes[0]) + 1
            if event.kind is Kind.UNDO:
                self._orphans += [e for e in self._groups.pop(event.group) if e.kind is Kind.CLASS]
            else:
                self._groups.setdefault(event.group, []).append(event)
        if any(event.kind is Kind.UNDO for event in news):
            self._standing = Standing(self._surviving())
        else:
            for event in news:
                self._standing.apply(event)

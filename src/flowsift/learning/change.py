"""One step of the label log, as it is drafted."""

import time
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from flowsift.errors import InputError
from flowsift.learning.answers import Answers
from flowsift.learning.events import NO_CLASS, RANK, SINGLE, Event, Ids, Kind, Origin, Source
from flowsift.learning.standing import Standing
from flowsift.schema import name_key

LONGEST_NAME = 200
EVENT_FLOWS = 20_000_000  # SQLite takes no row over 1 GB


@dataclass(frozen=True)
class Receipt:
    """What a set of answers changes. Every number but `step` counts flows."""

    added: int  # had no label before, or had this one only as one of many
    corrected: int  # had another class before
    repeated: int  # had this very answer already
    skipped: int
    kept: int  # keep their label: they were to be skipped, or it came from a closer look
    new_classes: tuple[str, ...]
    step: int | None  # what to undo, if anything was recorded


class Change:
    """The events of one undo group. Calls must not name the same flow twice."""

    def __init__(
        self, standing: Standing, origin: Origin, group: int, next_class: int, *, preview: bool
    ) -> None:
        self._preview = preview
        self._events: list[Event] = []
        self._standing = standing
        self._origin = origin
        self._group = group
        self._next_class = next_class
        self._created: dict[str, int] = {}
        self._counts: Counter[str] = Counter()
        self._new_classes: dict[int, str] = {}

    def events(self, text: str, flow: int | None) -> list[Event]:
        """All that there is to store, under a heading for the history."""
        about = np.array([] if flow is None else [flow], np.int64)
        heading = Event(Kind.STEP, self._group, time.time(), self._origin, about, name=text)
        return [heading, *self._events] if self._events else []

    @property
    def receipt(self) -> Receipt:
        counts = self._counts
        return Receipt(
            counts["added"],
            counts["corrected"],
            counts["repeated"],
            counts["skipped"],
            counts["kept"],
            tuple(self._new_classes.values()),
            self._group if self._events and not self._preview else None,
        )

    def add(
        self,
        kind: Kind,
        *,
        flows: ArrayLike = (),
        classes: ArrayLike = (),
        name: str = "",
        origin: Origin | None = None,
    ) -> None:
        ids = np.array(flows, np.int64), np.array(classes, np.int64)
        origin = origin or self._origin
        self._events.append(Event(kind, self._group, time.time(), origin, *ids, name))

    def answer(
        self, answers: Answers, *, source: Source | None = None, weights: ArrayLike | None = None
    ) -> None:
        """Add what is new in `answers`. `weights` is one for all of them, or one each."""
        origin = replace(self._origin, source=source or self._origin.source)
        each = np.broadcast_to(origin.weight if weights is None else weights, len(answers.flows))
        skip = answers.names.is_null().to_numpy()
        if not skip.all():
            self._label(answers.flows[~skip], answers.names.drop_nulls(), each[~skip], origin)
        if skip.any():
            self._skip(answers.flows[skip], origin)

    def mark_benign(self, name: str) -> None:
        class_id = self._class_id(name)
        if class_id not in self._standing.marked_benign:
            self.add(Kind.BENIGN, classes=[class_id])

    def _label(
        self, flows: Ids, names: pl.Series, weights: NDArray[np.float64], origin: Origin
    ) -> None:
        held, rank = self._standing.held(flows), RANK[origin.source]
        known = {name: self._standing.class_id(name) for name in names.unique()}
        before = held.classes
        same = (_ids_of(names, known) == before) & (before != NO_CLASS)
        protected = held.ranks > rank
        # Agreeing with another writer is recorded too, or their undo would take back this answer.
        own = np.array([bool(e and e.origin.by == origin.by) for e in held.events])[held.which]
        confirms = (weights >= held.weights) & ((held.ranks < rank) | ~own)
        # A random draw counts towards an audit even when it confirms an answer.
        news = ~protected & (~same | confirms | (origin.probability is not None))
        first_look = same & (held.ranks < rank) & (rank == SINGLE)
        self._counts.update(
            added=int(((before == NO_CLASS) | first_look).sum()),
            corrected=int((news & ~same & (before != NO_CLASS)).sum()),
            repeated=int((same & ~first_look).sum()),
            kept=int((protected & ~same).sum()),
        )
        if not news.any():
            return
        flows, names, weights = flows[news], names.filter(news), weights[news]
        ids = {name: self._class_id(name) for name in names.unique(maintain_order=True)}
        for name, class_id in ids.items():
            if class_id not in self._standing.ledger.in_use:
                self._new_classes.setdefault(class_id, self._standing.names.get(class_id, name))
        # An event has one origin, so flows are grouped by what theirs differ in.
        table = pl.DataFrame(
            {
                "flow": flows,
                "class": _ids_of(names, ids),
                "weight": weights,
                "chance": self._chances(flows, origin),
            }
        )
        parts = table.partition_by("weight", "chance", as_dict=True)
        for (weight, chance), part in parts.items():
            own_origin = replace(origin, weight=weight)
            if chance:
                own_origin = replace(own_origin, source=Source.AUDIT, probability=chance)
            for some in part.iter_slices(EVENT_FLOWS):
                self.add(Kind.LABEL, flows=some["flow"], classes=some["class"], origin=own_origin)

    def _skip(self, flows: Ids, origin: Origin) -> None:
        held, standing = self._standing.held(flows), self._standing
        unlabelled = held.classes == NO_CLASS
        # An audit has to hear of a skip even where a rule's label stays.
        drawn = (self._chances(flows, origin) > 0) & (held.ranks < SINGLE)
        fresh = np.zeros(len(flows), bool)
        for wanted, source in ((unlabelled, origin.source), (drawn, Source.AUDIT)):
            fresh |= wanted & ~np.isin(flows, standing.skips_from(source))
            news = wanted & ~np.isin(flows, standing.skips_from(source, origin.by))
            if news.any():
                self.add(Kind.SKIP, flows=flows[news], origin=replace(origin, source=source))
        self._counts.update(
            skipped=int(fresh.sum()),
            repeated=int(((unlabelled | drawn) & ~fresh).sum()),
            kept=int((~unlabelled & ~drawn).sum()),
        )

    def _chances(self, flows: Ids, origin: Origin) -> NDArray[np.float64]:
        """For single answers, each flow's chance in the latest audit that drew it; otherwise 0."""
        chances = np.zeros(len(flows))
        for draw in self._standing.draws if origin.source is Source.HAND else ():
            _, here, there = np.intersect1d(flows, draw.flows, return_indices=True)
            chances[here] = draw.probabilities[there]
        return chances

    def _class_id(self, name: str) -> int:
        class_id = self._created.get(name_key(name), self._standing.class_id(name))
        if class_id == NO_CLASS:
            class_id = self._created[name_key(name)] = self._next_class + len(self._created)
            self.add(Kind.CLASS, classes=[class_id], name=class_name(name))
        return class_id


def class_name(name: str) -> str:
    """`name` without padding, if a class can have it."""
    if not name.strip():
        raise InputError("A class name cannot be blank.")
    if len(name) > LONGEST_NAME:
        raise InputError(
            f"'{name[:30]}...' is too long for a class name. Use up to {LONGEST_NAME} characters."
        )
    return " ".join(name.split())


def _ids_of(names: pl.Series, ids: dict[str, int]) -> Ids:
    return names.replace_strict(ids, return_dtype=pl.Int64).to_numpy()

"""What a run of events adds up to."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.learning.events import NO_CLASS, RANK, Draw, Event, Ids, Kind, Source, no_ids
from flowsift.learning.labels import Labels
from flowsift.learning.ledger import Ledger
from flowsift.schema import ALWAYS_BENIGN, benign_flags, name_key

UNNAMED = frozenset({"attack", "malicious"})  # the classes that name no family
LARGE_EVENT = 10_000  # flows; reconciled alone, which spares the search for repeats among them


class Held(NamedTuple):
    """The answers that some flows have."""

    classes: Ids  # class ids, or NO_CLASS
    ranks: Ids  # of their sources, or -1
    weights: NDArray[np.float64]
    events: list[Event | None]
    which: Ids  # for each flow, a position in `events`


class Standing:
    """The sum of events that have not been undone.

    Answers are reconciled only when they are read, so replaying a long log is not quadratic.
    """

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.names: dict[int, str] = {}
        self.marked_benign: set[int] = set()
        self.notes: dict[int, str] = {}
        self.draws: list[Draw] = []
        self.skips: list[Event] = []
        # Old names keep leading to their class, so that an old batch file still means the same.
        self._ids: dict[str, int] = {}
        self._renamed_from: dict[str, int] = {}
        self._ledger = Ledger()
        self._waiting: list[Event] = []
        self._skipped = [no_ids()]
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        """Add any event but an undo, which the log handles by starting a new sum."""
        match event.kind:
            case Kind.CLASS | Kind.RENAME:
                class_id = int(event.classes[0])
                if class_id in self.names:
                    self._renamed_from[name_key(self.names[class_id])] = class_id
                self._renamed_from.pop(name_key(event.name), None)
                self.names[class_id] = event.name
                self._ids[name_key(event.name)] = class_id
            case Kind.LABEL:
                last = self._waiting[-1:]
                if any(len(each.flows) > LARGE_EVENT for each in (*last, event)):
                    self._reconcile()
                self._waiting.append(event)
            case Kind.SKIP:
                self.skips.append(event)
                if event.origin.source is not Source.AUDIT:
                    self._skipped.append(event.flows)
            case Kind.MERGE:
                gone, kept = event.classes.tolist()
                del self.names[gone]
                self._ids = {key: kept if old == gone else old for key, old in self._ids.items()}
                self.ledger.merge(gone, kept)
            case Kind.BENIGN:
                self.marked_benign.add(int(event.classes[0]))
            case Kind.ATTACK:
                self.marked_benign.discard(int(event.classes[0]))
            case Kind.NOTE:
                self.notes[int(event.flows[0])] = event.name
            case Kind.DRAW:
                self.draws.append(Draw.of(event))

    @property
    def ledger(self) -> Ledger:
        self._reconcile()
        return self._ledger

    def class_id(self, name: str) -> int:
        """The id of the class that `name` means, or NO_CLASS."""
        class_id = self._ids.get(key := name_key(name), NO_CLASS)
        now = name_key(self.names.get(class_id, name))
        harmless = now in ALWAYS_BENIGN or class_id in self.marked_benign
        # "attack" and "benign" mean what they say, whatever has become of their class.
        if (key in UNNAMED and now != key) or (key in ALWAYS_BENIGN and not harmless):
            return NO_CLASS
        return class_id

    def held(self, flows: Ids) -> Held:
        ledger = self.ledger
        at, rows = ledger.find(flows), ledger.rows
        classes, entries = np.full(len(flows), NO_CLASS), np.full(len(flows), -1)
        classes[at >= 0] = ledger.in_use[rows.classes[at[at >= 0]]]
        entries[at >= 0] = rows.entries[at[at >= 0]]
        distinct = np.flatnonzero(np.bincount(entries + 1)) - 1
        events = [ledger.events[entry] if entry >= 0 else None for entry in distinct]
        which = np.searchsorted(distinct, entries)
        ranks = np.array([RANK[each.origin.source] if each else -1 for each in events], np.int64)
        weights = np.array([each.origin.weight if each else 0.0 for each in events], np.float64)
        return Held(classes, ranks[which], weights[which], events, which)

    def skipped(self) -> Ids:
        """The flows passed over. A skip never takes a label away."""
        self._reconcile()
        if len(self._skipped) > 1:
            self._skipped = [np.unique(np.concatenate(self._skipped))]
        return self._skipped[0].copy()

    def skips_from(self, source: Source, by: str | None = None) -> Ids:
        """The flows ever skipped in this way, by this writer or by any, labelled since or not."""
        skips = (skip for skip in self.skips if by in (None, skip.origin.by))
        return np.concatenate([no_ids(), *(s.flows for s in skips if s.origin.source is source)])

    def labels(self, declared_benign: Collection[str]) -> Labels:
        """The standing answers, in read-only arrays that later events leave alone."""
        rows = self.ledger.rows
        names = tuple(self.names[class_id] for class_id in self.ledger.in_use.tolist())
        renamed = {self._renamed_from.get(name_key(name), NO_CLASS) for name in declared_benign}
        harmless = (self.marked_benign | renamed) & self.names.keys()
        benign = benign_flags(names, [*declared_benign, *(self.names[i] for i in harmless)])
        return Labels(
            ids=rows.flows,
            classes=rows.classes,
            weights=rows.weights,
            names=names,
            benign=np.array(benign, np.bool_),
            skipped=self.skipped(),
            probabilities=rows.probabilities,
        )

    def _reconcile(self) -> None:
        if waiting := self._waiting:
            self._waiting = []
            self._ledger.add(waiting)
            labelled = np.concatenate([event.flows for event in waiting])
            skipped = np.unique(np.concatenate(self._skipped))
            self._skipped = [skipped[~np.isin(skipped, labelled)]]

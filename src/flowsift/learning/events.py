"""What can happen to labels, and what a run of such events adds up to."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from flowsift.errors import InputError
from flowsift.learning.labels import Labels
from flowsift.schema import benign_flags, name_key

Ids = NDArray[np.int64]

NO_CLASS = -1


class Kind(StrEnum):
    """What an event does, and which of its fields say to what."""

    CLASS = "class"  # classes[0] is a new id, for `name`
    LABEL = "label"  # flows[i] belongs to classes[i]
    SKIP = "skip"  # `flows` were passed over
    RENAME = "rename"  # classes[0] is now called `name`
    MERGE = "merge"  # classes[0] becomes part of classes[1]
    BENIGN = "benign"  # classes[0] is harmless
    UNDO = "undo"  # every event of `group` is taken back


class Source(StrEnum):
    """Where an answer came from."""

    HAND = "hand"
    RULE = "rule"
    IMPORT = "import"
    AUDIT = "audit"


@dataclass(frozen=True)
class Origin:
    """How answers were come by, and how much each counts in training."""

    source: Source = Source.HAND
    weight: float = 1.0
    probability: float | None = None  # of each flow being drawn, where it was drawn at random

    def __post_init__(self) -> None:
        if not 0 < self.weight < math.inf:
            raise InputError(f"A label's weight must be above 0, not {self.weight}.")
        if self.probability is not None and not 0 < self.probability <= 1:
            raise InputError(f"A probability must be above 0 and up to 1, not {self.probability}.")


def no_ids() -> Ids:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Event:
    """One entry of the log. A label or skip event covers any number of flows."""

    kind: Kind
    group: int  # events that were recorded together are undone together
    time: float  # seconds since 1970
    origin: Origin
    flows: Ids = field(default_factory=no_ids)
    classes: Ids = field(default_factory=no_ids)
    name: str = ""


_ANSWER = np.dtype([("flow", "i8"), ("class", "i8"), ("weight", "f8"), ("source", "i1")])


class Standing:
    """The sum of events that have not been undone.

    Applying an event costs its own size. Answers are reconciled only when they are read, in one
    sort, so replaying a long log is not quadratic.
    """

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.names: dict[int, str] = {}
        self.marked_benign: set[int] = set()
        # Old names keep leading to their class, so that an old batch file still means the same.
        self._ids: dict[str, int] = {}
        self._renamed_from: dict[str, int] = {}
        self._answers = [np.empty(0, _ANSWER)]
        self._skips = [no_ids()]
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
                answers = np.empty(len(event.flows), _ANSWER)
                answers["flow"], answers["class"] = event.flows, event.classes
                answers["weight"], answers["source"] = _stamp(event.origin)
                self._answers.append(answers)
            case Kind.SKIP:
                self._skips.append(event.flows)
            case Kind.MERGE:
                gone, kept = event.classes.tolist()
                del self.names[gone]
                self._ids = {key: kept if old == gone else old for key, old in self._ids.items()}
                classes = self._latest()["class"]
                classes[classes == gone] = kept
            case Kind.BENIGN:
                self.marked_benign.add(int(event.classes[0]))

    def class_id(self, name: str) -> int:
        """The id of the class that `name` means, or NO_CLASS."""
        return self._ids.get(name_key(name), NO_CLASS)

    def classes_in_use(self) -> Ids:
        """The ids of the classes that have a label, oldest class first."""
        return np.unique(self._latest()["class"])

    def answers_for(self, flows: Ids, origin: Origin) -> tuple[Ids, NDArray[np.bool_]]:
        """Each flow's class id or NO_CLASS, and whether that answer has the same `origin`."""
        answers = self._latest()
        _, here, there = np.intersect1d(
            flows, answers["flow"], assume_unique=True, return_indices=True
        )
        classes, alike = np.full(len(flows), NO_CLASS), np.zeros(len(flows), np.bool_)
        classes[here] = answers["class"][there]
        weight, source = _stamp(origin)
        alike[here] = (answers["weight"][there] == weight) & (answers["source"][there] == source)
        return classes, alike

    def skipped(self) -> Ids:
        """The flows passed over. A skip never takes a label away."""
        self._skips = [np.concatenate(self._skips)]
        return self._skips[0][~np.isin(self._skips[0], self._latest()["flow"])]

    def labels(self, declared_benign: Collection[str]) -> Labels:
        """The standing answers, in arrays that later events leave alone."""
        answers = self._latest()
        in_use, classes = np.unique(answers["class"], return_inverse=True)
        names = tuple(self.names[class_id] for class_id in in_use.tolist())
        renamed = {self._renamed_from.get(name_key(name), NO_CLASS) for name in declared_benign}
        harmless = (self.marked_benign | renamed) & self.names.keys()
        benign = benign_flags(names, [*declared_benign, *(self.names[i] for i in harmless)])
        return Labels(
            ids=answers["flow"].copy(),
            classes=classes.astype(np.int64),
            weights=answers["weight"].copy(),
            names=names,
            benign=np.array(benign, np.bool_),
            skipped=self.skipped(),
        )

    def _latest(self) -> NDArray[np.void]:
        if len(self._answers) > 1:
            newest_first = np.concatenate(self._answers)[::-1]
            _, kept = np.unique(newest_first["flow"], return_index=True)
            self._answers = [newest_first[np.sort(kept)[::-1]]]
        return self._answers[0]


def _stamp(origin: Origin) -> tuple[float, int]:
    return origin.weight, list(Source).index(origin.source)

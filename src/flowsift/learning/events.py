"""What can happen to labels."""

import json
import math
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from flowsift.errors import InputError

Ids = NDArray[np.int64]

NO_CLASS = -1
PYTHON = "python"  # the writer, where a caller names none


class Kind(StrEnum):
    """What an event does, and which of its fields say to what."""

    STEP = "step"  # opens a group: `name` says what it does, and `flows` is the one it is about
    CLASS = "class"  # classes[0] is a new id, for `name`
    LABEL = "label"  # flows[i] belongs to classes[i]
    SKIP = "skip"  # `flows` were passed over
    RENAME = "rename"  # classes[0] is now called `name`
    MERGE = "merge"  # classes[0] becomes part of classes[1]
    BENIGN = "benign"  # classes[0] is harmless
    ATTACK = "attack"  # classes[0] loses that mark
    NOTE = "note"  # `name` is the note on flows[0]
    DRAW = "draw"  # an audit's sample: see `Draw`
    UNDO = "undo"  # every event of `group` is taken back


class Source(StrEnum):
    """Where an answer came from."""

    HAND = "hand"
    AUDIT = "audit"
    CONVERSATION = "conversation"
    RULE = "rule"
    IMPORT = "import"


# An answer never replaces one of a higher rank: the closer the look, the higher.
SINGLE = 2
RANK = {
    Source.HAND: SINGLE,
    Source.AUDIT: SINGLE,
    Source.CONVERSATION: 1,
    Source.RULE: 0,
    Source.IMPORT: 0,
}


@dataclass(frozen=True)
class Origin:
    """How answers were come by, and how much each counts in training."""

    source: Source = Source.HAND
    weight: float = 1.0
    probability: float | None = None  # of each flow being drawn, where it was drawn at random
    by: str = PYTHON  # the writer: a browser tab, the command line or a program

    def __post_init__(self) -> None:
        if not 0 < self.weight < math.inf:
            raise InputError(f"A label's weight must be above 0, not {self.weight}.")
        if self.probability is not None and not 0 < self.probability <= 1:
            raise InputError(f"A probability must be above 0 and up to 1, not {self.probability}.")


def no_ids() -> Ids:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Event:
    """One entry of the log. A label or skip event covers any number of flows, each once."""

    kind: Kind
    group: int  # events that were recorded together are undone together
    time: float  # seconds since 1970
    origin: Origin
    flows: Ids = field(default_factory=no_ids)
    classes: Ids = field(default_factory=no_ids)
    name: str = ""

    @cached_property
    def class_ids(self) -> list[int]:
        """The classes that it refers to."""
        return [] if self.kind is Kind.DRAW else np.flatnonzero(np.bincount(self.classes)).tolist()


@dataclass(frozen=True, eq=False)
class Draw:
    """An audit's sample, with all that has to be remembered of the detector that it judges."""

    flows: Ids  # in the order of asking
    strata: Ids  # for each of `flows`
    sizes: tuple[int, ...]  # for each stratum, the flows that could have been drawn from it
    alerting: tuple[bool, ...]  # for each stratum, whether the detector alerts on its flows
    labels: int  # how many the detector was trained on
    model: str = ""  # the name of its file, if it was saved

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """Each flow's chance of being drawn."""
        drawn = np.bincount(self.strata)[self.strata]
        return np.asarray(drawn / np.array(self.sizes)[self.strata])

    def design(self) -> str:
        """What an event holds of it beside `flows` and `strata`."""
        names = "sizes", "alerting", "labels", "model"
        return json.dumps({name: getattr(self, name) for name in names})

    @classmethod
    def of(cls, event: Event) -> Self:
        design = json.loads(event.name)
        strata = tuple(design["sizes"]), tuple(design["alerting"])
        return cls(event.flows, event.classes, *strata, design["labels"], design["model"])

"""Many flows of one kind, from one source or on one target, as one thing to look into."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple


class Kind(StrEnum):
    """In order of urgency."""

    ATTACK = "attack"  # of a class that the detector knows
    UNKNOWN = "unknown"  # like nothing in training
    SUSPICIOUS = "suspicious"  # over the threshold, though the likeliest class is benign
    NEW_DEVICE = "new_device"


class Side(NamedTuple):
    """The distinct sources, targets or target ports of an incident."""

    listed: list[Any]  # the first few
    total: int  # an estimate if it is more than are listed

    def in_words(self, plural: str) -> str:
        """The one value, or how many there are.

        >>> Side([80], 1).in_words("ports"), Side(list(range(10)), 2468).in_words("ports")
        ('80', 'about 2,500 ports')
        """
        if self.total < 2:
            return "".join(map(str, self.listed))
        if self.total == len(self.listed):
            return f"{self.total} {plural}"
        return f"about {round(self.total, 2 - len(str(self.total))):,} {plural}"


@dataclass(frozen=True)
class Incident:
    """An incident as it stood at one moment. A later one with the same `id` replaces it."""

    id: int
    closed: bool
    kind: Kind
    family: str  # an attack's class, or else the kind in words
    flows: int
    score: float  # the highest
    start: datetime | None
    end: datetime | None
    first_row: int
    last_row: int
    sources: Side
    targets: Side
    ports: Side
    totals: dict[str, int]  # of the flow schema's counters, if the flows have them
    example: dict[str, Any]  # one flow's ends, `label` and `row`
    reasons: list[str]  # for that flow's verdict

    @property
    def source(self) -> str:
        return self.sources.in_words("hosts")

    @property
    def target(self) -> str:
        return self.targets.in_words("hosts")

    @property
    def port(self) -> str:
        return self.ports.in_words("ports")

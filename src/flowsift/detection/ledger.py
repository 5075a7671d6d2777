"""The incidents that are open, in bounded memory."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.detection import grouping
from flowsift.detection.grouping import CAPACITY, DOUBLED, LISTED, OPENED, SIDES, Rules, Table
from flowsift.detection.incident import Incident, Kind, Side
from flowsift.schema import COUNTERS
from flowsift.storage import Section

Rows = NDArray[np.int64]
Explain = Callable[[list[int]], list[list[str]]]

_EXAMPLE = ("src_ip", "src_port", "dst_ip", "dst_port", "proto", "service", "label", "row")


@dataclass
class _Notes:
    """What the table's numbers cannot hold of an incident."""

    id: int
    kind: str
    family: str
    counted: bool  # the flows have packet and byte counters
    example: dict[str, Any] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    listed: list[list[Any]] = field(default_factory=lambda: [[] for _ in SIDES])


class Ledger:
    """Groups flows into incidents. When it is full, those that have rested longest are closed."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._table = rules, Table.empty()
        self._notes: list[_Notes] = []
        self.opened: Counter[tuple[Kind, str]] = Counter()  # by kind and family

    @property
    def slots(self) -> NDArray[Any]:
        """A `grouping.SLOT` for each open incident, oldest first."""
        return self._table.slots[: len(self._notes)]

    @property
    def idle(self) -> NDArray[np.bool_]:
        """Which incidents have had no flow for longer than their rules allow."""
        rules, slots = self._rules, self.slots
        rest = np.where(rules.lasting & (slots["crowd"] == 0), rules.longest, rules.quiet)
        return np.asarray(slots["touched"] < time.time() - rest)

    def add(
        self, flows: pl.DataFrame, explain: Explain
    ) -> tuple[list[Incident], NDArray[np.bool_]]:
        """Returns the incidents closed to make room, and which flows are among a crowd of sources.

        `flows` has `endpoints`, and `row`, `at`, `kind`, `family`, `label`, `score` and `known`.
        `explain` turns values of `at` into reasons.
        """
        closed: list[Incident] = []
        crowded = np.zeros(len(flows), bool)
        if flows.is_empty():
            return closed, crowded
        hashed = flows.select(
            *(pl.col(name).hash(seed) for seed, name in enumerate(SIDES)),
            group=pl.col("family").hash(3)
            ^ (pl.col("kind").to_physical() * 2 + pl.col("known")).hash(4),
        )
        sides = np.stack([hashed[name].to_numpy() for name in SIDES])
        sides[sides == 0] = 1  # 0 marks a free place
        inputs = (
            hashed["group"].to_numpy(writable=True),
            flows["known"].cast(pl.UInt8).to_numpy(writable=True),
            flows["end"].to_numpy(writable=True),
            sides,
            grouping.sketch_ranks(sides),
        )
        homes, news = np.empty(len(flows), np.int64), np.zeros(len(flows), np.uint8)
        begin = 0
        while True:
            state = self._table, len(self._notes), self._rules
            stop = grouping.assign(*inputs, begin, *state, homes, news, grouping.empty_buckets())
            part = slice(begin, stop)
            self._note(flows[part], homes[part], news[part], explain)
            self._count(flows[part], homes[part])
            crowded[part] = self._table.slots["crowd"].take(homes[part]) > 0
            if (begin := stop) == len(flows):
                return closed, crowded
            rested = self.slots["last_row"].argsort(kind="stable")[: CAPACITY // 4]
            closed += self.close(np.isin(np.arange(CAPACITY), rested))

    def _note(self, flows: pl.DataFrame, homes: Rows, news: NDArray[Any], explain: Explain) -> None:
        if not len(rows := np.flatnonzero(news)):
            return
        examples = {}
        marks = zip(homes[rows].tolist(), news[rows].tolist(), strict=True)
        for flow, (home, new) in zip(flows[rows].to_dicts(), marks, strict=True):
            if new & OPENED:
                self._notes.append(_first_notes(flow))
                self.opened[Kind(flow["kind"]), flow["family"]] += 1
                slot = self._table.slots[home]
                slot["first_row"], slot["start"] = flow["row"], np.nan
            if new & DOUBLED:
                examples[home] = flow
            for side, name in enumerate(SIDES):
                if new >> side & 1 and flow[name] is not None:
                    self._notes[home].listed[side].append(flow[name])
        # An example from the later half, since a flood may follow a stray false alarm.
        reasons = explain([flow["at"] for flow in examples.values()]) if examples else []
        for (home, flow), why in zip(examples.items(), reasons, strict=True):
            self._notes[home].example = {key: flow[key] for key in _EXAMPLE}
            self._notes[home].reasons = why

    def _count(self, flows: pl.DataFrame, homes: Rows) -> None:
        sums = flows.group_by(home=pl.Series(homes)).agg(
            pl.col("score", "row").max(), pl.col("start").min(), pl.col(COUNTERS).fill_nan(0).sum()
        )
        slots, at = self._table.slots, sums["home"].to_numpy()
        slots["score"][at] = np.fmax(slots["score"][at], sums["score"].to_numpy())
        slots["start"][at] = np.fmin(slots["start"][at], sums["start"].to_numpy())
        slots["last_row"][at], slots["touched"][at] = sums["row"].to_numpy(), time.time()
        self._table.totals[at] += sums.select(COUNTERS).to_numpy()

    def report(self, which: NDArray[np.bool_], *, closed: bool = False) -> list[Incident]:
        """Those of `which` that have grown since they were last reported."""
        slots = self.slots
        due = np.flatnonzero(which & (slots["flows"] > slots["reported"]))
        slots["reported"][due] = slots["flows"][due]
        return [self._incident(slot, closed) for slot in due.tolist()]

    def close(self, which: NDArray[np.bool_]) -> list[Incident]:
        """Report these for the last time, and forget them."""
        large = self._table.listed[: len(which), 0, -1] > 0
        for crowd in np.flatnonzero(which & large & (self.slots["crowd"] > 0)).tolist():
            self._take_in_forerunners(crowd, which)
        incidents, kept = self.report(which, closed=True), np.flatnonzero(~which)
        if len(kept) < len(which):
            for array in self._table:
                array[: len(kept)] = array[kept]
                array[len(kept) : len(which)] = 0
            self._notes = [self._notes[slot] for slot in kept]
        return incidents

    def _take_in_forerunners(self, at: int, closing: NDArray[np.bool_]) -> None:
        """A crowd's first few sources were given incidents. Those not told yet join it."""
        slots, table, quiet = self.slots, self._table, self._rules.quiet
        crowd = slots[at]
        ours = closing & (slots["group"] == crowd["group"]) & (slots["crowd"] == 0)
        ours &= (slots["flows"] == 1) & (slots["reported"] == 0)
        ours &= (slots["target"] == crowd["target"]) | (crowd["crowd"] == 2)
        ours &= ~(
            (slots["last"] < crowd["first"] - quiet) | (slots["last"] > crowd["last"] + quiet)
        )
        for other in np.flatnonzero(ours).tolist():
            for names, pick in (
                (("start", "first_row"), np.fmin),
                (("last", "last_row", "score"), np.fmax),
            ):
                for name in names:
                    crowd[name] = pick(crowd[name], slots[name][other])
            crowd["flows"], slots["flows"][other] = crowd["flows"] + 1, 0
            table.totals[at] += table.totals[other]
            np.maximum(table.sketches[at], table.sketches[other], out=table.sketches[at])
            for listed, more in zip(self._notes[at].listed, self._notes[other].listed, strict=True):
                listed += [value for value in more if value not in listed]
            self.opened[Kind(self._notes[at].kind), self._notes[at].family] -= 1

    def _incident(self, at: int, closed: bool) -> Incident:
        slot, notes, table = self._table.slots[at], self._notes[at], self._table
        sides = []
        for side, listed in enumerate(notes.listed):
            total = len(listed)
            if table.listed[at, side, -1]:
                total = min(max(table.distinct(at, side), LISTED), int(slot["flows"]))
            sides.append(Side(listed[: LISTED - 1], total))
        totals = map(int, table.totals[at].clip(0, 2**62))
        return Incident(
            notes.id,
            closed,
            Kind(notes.kind),
            notes.family,
            int(slot["flows"]),
            round(float(slot["score"]), 4),
            _moment(slot["start"]),
            _moment(slot["last"]),
            int(slot["first_row"]),
            int(slot["last_row"]),
            sides[0],
            sides[1],
            sides[2],
            dict(zip(COUNTERS, totals, strict=True)) if notes.counted else {},
            notes.example,
            notes.reasons,
        )

    def to_section(self) -> Section:
        size = len(self._notes)
        arrays = {
            name: array[:size].view(np.uint8) for name, array in self._table._asdict().items()
        }
        return Section({"notes": list(map(asdict, self._notes))}, arrays)

    def restore(self, section: Section) -> None:
        """Go on from `to_section`. Raises ValueError, KeyError or TypeError if it does not fit."""
        self._notes = [_Notes(**notes) for notes in section.settings["notes"]]
        for name, array in self._table._asdict().items():
            shape = (len(self._notes), *array.shape[1:])
            array[: len(self._notes)] = (
                section.arrays[name].ravel().view(array.dtype).reshape(shape)
            )


def _first_notes(flow: dict[str, Any]) -> _Notes:
    # From the first flow alone, so that reading the same log again gives the same id.
    name = json.dumps([flow[key] for key in ("kind", "family", "start", *_EXAMPLE)])
    number = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=6).digest())
    counted = any(flow[counter] is not None for counter in COUNTERS)
    return _Notes(number, flow["kind"], flow["family"], counted)


def _moment(seconds: float) -> datetime | None:
    return None if np.isnan(seconds) else datetime.fromtimestamp(seconds, UTC)

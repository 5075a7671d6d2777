"""Cards: facts found ahead of time, joined with the labels as they stand at this moment."""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points, distances
from flowsift.learning import Learner
from flowsift.learning.thinning import MOST_STUDIED, thinned
from flowsift.workspace.card.brief import Brief, briefs_of
from flowsift.workspace.card.facts import FactFinder, Facts, Measure, Surroundings
from flowsift.workspace.card.hunch import Hunch
from flowsift.workspace.card.marks import LatestMarks, Marks
from flowsift.workspace.card.norms import RARE, Trait

MOST_PREPARED = 500
MOST_COMPARED = 2000  # labelled flows among which the nearest are sought
NEAREST = 3
MOST_UNUSUAL, MOST_TELLING = 4, 10
# Distances between flows, as shares of the greatest in the pool.
FAR = "far"
LIKENESS = ((0, "same"), (0.04, "very close"), (0.15, "close"), (np.inf, FAR))


Verdicts = list[tuple[str, int]]  # labels, each with its flows


@dataclass(frozen=True)
class Related:
    flow: Brief
    label: str | None
    relation: str | float  # a likeness, or seconds after the card's flow


@dataclass(frozen=True)
class Card:
    flow: Brief
    label: str | None
    note: str
    reason: str | None
    suggestion: str | None
    measures: list[Measure]
    traits: list[Trait]
    surroundings: Surroundings | None
    conversation_verdicts: Verdicts
    destination_verdicts: Verdicts
    nearby: list[Related]
    nearest: list[Related] | None
    wireshark: str
    fields: list[tuple[str, str | None]]


class _Known(NamedTuple):
    brief: Brief
    point: NDArray[np.uint8]


class Cards:
    """`prepare` and `study` do the slow work, on any thread, so that `card` need not."""

    def __init__(self, learner: Learner, marks: LatestMarks) -> None:
        self._learner, self._marks, self._finder = learner, marks, FactFinder(learner.pool)
        self.traffic = self._finder.traffic
        self._lock = threading.Lock()
        self._facts: dict[int, Facts] = {}  # the least recently wanted first
        self._labelled: dict[int, _Known] = {}
        self._hunch: Hunch | None = None
        points = learner.pool.summary.landmarks.points
        points = np.ascontiguousarray(points[:: 1 + len(points) // 200])
        self._width = float(distances(points, points).max()) or 1.0

    def prepare(self, ids: list[int]) -> list[Facts]:
        with self._lock:
            ready = {flow: self._facts[flow] for flow in ids if flow in self._facts}
        if missing := [flow for flow in ids if flow not in ready]:
            ready.update(zip(missing, self._finder.find(missing), strict=True))
        with self._lock:
            older = [pair for pair in self._facts.items() if pair[0] not in ready]
            self._facts = dict(older[-MOST_PREPARED:]) | ready
        return [ready[flow] for flow in ids]

    def study(self) -> None:
        """Catch up with the labels. Until then, suggestions rest on those of the last call."""
        pool, known = self._learner.pool, dict(self._labelled)
        labels = thinned(pool, self._learner.labels, MOST_STUDIED)
        # The weightiest, and among equals the latest.
        ids = labels.ids[np.argsort(labels.weights, kind="stable")[-MOST_COMPARED:]].tolist()
        if missing := [flow for flow in ids if flow not in known]:
            flows = pool.take(missing)
            points = as_points(pool.summary.encoder.encode(flows))
            known.update(
                zip(missing, map(_Known, briefs_of(pool, missing, flows), points), strict=True)
            )
        self._labelled = {flow: known[flow] for flow in ids}
        self._hunch = Hunch(pool, labels)

    def card(self, flow: int, *, reason: str | None = None, blind: bool = False) -> Card:
        """A `blind` card, for an audit, gives no hint of what the detector would say."""
        [facts], marks = self.prepare([flow]), self._marks()
        nearest = self._nearest(facts, marks)
        hunch = None if blind else self._hunch
        suggestion = None if hunch is None else hunch.suggestion(facts.point)
        # Trees are as sure of a flow unlike any that they know as of a familiar one.
        backed = nearest and nearest[0].label == suggestion and nearest[0].relation != FAR
        in_conversation, at_destination = self._verdicts(flow, marks)
        return Card(
            flow=facts.brief,
            label=marks.name_of(flow),
            note=self._learner.log.notes().get(flow, ""),
            reason=None if blind else reason,
            suggestion=suggestion if backed else None,
            measures=facts.measures,
            traits=self._traits(facts, hunch),
            surroundings=facts.surroundings,
            conversation_verdicts=in_conversation,
            destination_verdicts=at_destination,
            nearby=[
                Related(brief, marks.name_of(brief.id), seconds) for brief, seconds in facts.nearby
            ],
            nearest=None if blind else nearest,
            wireshark=facts.wireshark,
            fields=facts.fields,
        )

    def _traits(self, facts: Facts, hunch: Hunch | None) -> list[Trait]:
        norms = self._finder.norms
        unusual = norms.distinct((t for t in facts.traits if t.rarity <= RARE), MOST_UNUSUAL)
        if facts.surroundings and facts.measures:
            return unusual
        by_name = {trait.column: trait for trait in facts.traits}
        deciding = hunch.deciding_columns() if hunch else []
        telling = [*unusual, *(by_name[name] for name in deciding if name in by_name)]
        return norms.distinct([*telling, *facts.traits], MOST_TELLING)

    def _nearest(self, facts: Facts, marks: Marks) -> list[Related]:
        with self._lock:  # the flow just answered is among these before `study` has seen it
            known = {flow: _Known(each.brief, each.point) for flow, each in self._facts.items()}
        known |= self._labelled
        known.pop(facts.brief.id, None)
        labelled = [each for flow, each in known.items() if marks.name_of(flow)]
        if not labelled:
            return []
        gaps = distances(facts.point[None], np.array([each.point for each in labelled]))[0]
        return [
            Related(
                labelled[at].brief,
                marks.name_of(labelled[at].brief.id),
                next(word for most, word in LIKENESS if gaps[at] <= most * self._width),
            )
            for at in np.argsort(gaps, kind="stable")[:NEAREST]
        ]

    def _verdicts(self, flow: int, marks: Marks) -> tuple[Verdicts, Verdicts]:
        """The labels of other flows in this one's conversation, and to its destination."""
        if not self.traffic:
            return [], []
        # From the shorter of two lists, since either can run to millions.
        if len(labelled := marks.labels.ids) < self.traffic.flows_to(flow):
            there = labelled[self.traffic.same_destination(flow, labelled)]
        else:
            there = self.traffic.destination_of(flow)
            there = there[marks.are_labelled(there)]
        there = there[there != flow]
        return marks.counts(there[self.traffic.same_conversation(flow, there)]), marks.counts(there)

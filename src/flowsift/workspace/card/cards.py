"""Cards: facts found ahead of time, joined with the labels as they stand at this moment."""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points, distances
from flowsift.learning import Learner
from flowsift.learning.events import Ids
from flowsift.learning.labels import Labels
from flowsift.learning.thinning import thinned
from flowsift.workspace.card.brief import Brief, briefs_of
from flowsift.workspace.card.facts import FactFinder, Facts, Measure, Surroundings
from flowsift.workspace.card.hunch import Hunch
from flowsift.workspace.card.norms import RARE, Trait

MOST_PREPARED = 500
MOST_STUDIED = 1000  # labels of one class
MOST_COMPARED = 2000  # labelled flows among which the nearest are sought
NEAREST = 3
MOST_UNUSUAL, MOST_TELLING = 4, 10
# Distances between flows, as shares of the usual distance between two of the pool's landmarks.
LIKENESS = ((0.005, "identical"), (0.1, "very close"), (0.35, "close"), (np.inf, "far"))


class Verdict(NamedTuple):
    label: str
    flows: int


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
    conversation_verdicts: list[Verdict]
    destination_verdicts: list[Verdict]
    nearby: list[Related]
    nearest: list[Related] | None
    wireshark: str
    fields: list[tuple[str, str | None]]


class _Known(NamedTuple):
    brief: Brief
    point: NDArray[np.uint8]


class Cards:
    """`prepare` and `study` do the slow work, on any thread, so that `card` need not."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._finder = learner, FactFinder(learner.pool)
        self.traffic = self._finder.traffic
        self._lock = threading.Lock()
        self._facts: dict[int, Facts] = {}  # the least recently wanted first
        self._labelled: dict[int, _Known] = {}
        self._hunch: Hunch | None = None
        points = learner.pool.summary.landmarks.points
        points = np.ascontiguousarray(points[:: 1 + len(points) // 200])
        self._usual_distance = float(np.median(distances(points, points))) or 1.0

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
        [facts], labels = self.prepare([flow]), self._learner.labels
        with self._lock:  # the flow just answered is among these before `study` has seen it
            known = {each: _Known(found.brief, found.point) for each, found in self._facts.items()}
        known |= self._labelled
        wanted = np.array([*{*known, *(brief.id for brief, _ in facts.nearby)}], np.int64)
        names = dict(self._learner.log.lookup(wanted).select("flow_id", "label").rows())
        nearest = self._nearest(facts, [known[i] for i in known if names[i] and i != flow], names)
        hunch = None if blind else self._hunch
        suggestion = hunch and hunch.suggestion(facts.point)
        # Trees are as sure of a flow unlike any that they know as of a familiar one.
        backed = nearest and nearest[0].label == suggestion and nearest[0].relation != "far"
        in_conversation, at_destination = self._verdicts(flow, labels)
        return Card(
            flow=facts.brief,
            label=names.get(flow),
            note=self._learner.log.notes().get(flow, ""),
            reason=None if blind else reason,
            suggestion=suggestion if backed else None,
            measures=facts.measures,
            traits=self._traits(facts, hunch),
            surroundings=facts.surroundings,
            conversation_verdicts=in_conversation,
            destination_verdicts=at_destination,
            nearby=[Related(brief, names[brief.id], seconds) for brief, seconds in facts.nearby],
            nearest=None if blind else nearest,
            wireshark=facts.wireshark,
            fields=facts.fields,
        )

    def _traits(self, facts: Facts, hunch: Hunch | None) -> list[Trait]:
        norms = self._finder.norms
        unusual = norms.distinct((t for t in facts.traits if t.rarity <= RARE), MOST_UNUSUAL)
        if facts.surroundings:
            return unusual
        by_name = {trait.column: trait for trait in facts.traits}
        deciding = hunch.deciding_columns() if hunch else []
        telling = [*unusual, *(by_name[name] for name in deciding if name in by_name)]
        return norms.distinct([*telling, *facts.traits], MOST_TELLING)

    def _nearest(
        self, facts: Facts, labelled: list[_Known], names: dict[int, str | None]
    ) -> list[Related]:
        if not labelled:
            return []
        gaps = distances(facts.point[None], np.array([each.point for each in labelled]))[0]
        return [
            Related(
                labelled[at].brief,
                names[labelled[at].brief.id],
                next(word for most, word in LIKENESS if gaps[at] <= most * self._usual_distance),
            )
            for at in np.argsort(gaps, kind="stable")[:NEAREST]
        ]

    def _verdicts(self, flow: int, labels: Labels) -> tuple[list[Verdict], list[Verdict]]:
        """The labels of other flows in this one's conversation, and to its destination."""
        if not self.traffic:
            return [], []
        there = np.flatnonzero(self.traffic.same_destination(flow, labels.ids))
        there = there[labels.ids[there] != flow]
        together = there[self.traffic.same_conversation(flow, labels.ids[there])]
        return _tally(labels, together), _tally(labels, there)


def _tally(labels: Labels, rows: Ids) -> list[Verdict]:
    counts = np.bincount(labels.classes[rows])
    return [Verdict(labels.names[at], int(counts[at])) for at in np.argsort(-counts) if counts[at]]

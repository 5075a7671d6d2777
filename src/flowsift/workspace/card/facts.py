"""The part of a card that no label changes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points
from flowsift.pool import Pool
from flowsift.workspace.card import wording
from flowsift.workspace.card.brief import Brief, briefs_of
from flowsift.workspace.card.ends import Ends
from flowsift.workspace.card.norms import Norms, Trait
from flowsift.workspace.card.traffic import Activity, Conversation, Destination, Traffic
from flowsift.workspace.card.wireshark import display_filter
from flowsift.workspace.evidence import evidence


class Measure(NamedTuple):
    title: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Surroundings:
    conversation: Conversation
    destination: Destination
    activity: Activity | None


@dataclass(frozen=True)
class Facts:
    brief: Brief
    point: NDArray[np.uint8]
    measures: list[Measure]
    traits: list[Trait]
    surroundings: Surroundings | None  # None for a table without addresses
    nearby: list[tuple[Brief, float]]  # the source's flows, with their seconds after this one
    wireshark: str
    fields: list[tuple[str, str | None]]


class FactFinder:
    """Slow to make, since it reads the pool; after that a batch of flows takes two small reads."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        ends = Ends.of(pool.columns)
        self.traffic = Traffic(pool, ends) if ends.has_hosts else None
        self.norms = Norms(pool)

    def find(self, ids: list[int]) -> list[Facts]:
        pool, flows = self._pool, self._pool.take(ids)
        around = [self._surroundings(flow) for flow in ids]
        nearby = [each.activity.nearby if each and each.activity else [] for each in around]
        others = sorted({other for pairs in nearby for other, _ in pairs})
        briefs = dict(zip(others, briefs_of(pool, others) if others else [], strict=True))
        return [
            Facts(
                brief,
                point,
                _measures(row),
                traits,
                surroundings,
                [(briefs[other], seconds) for other, seconds in pairs],
                display_filter(
                    [brief.source, brief.destination],
                    brief.protocol,
                    [brief.source_port, brief.port],
                ),
                [(name, wording.text(cell)) for name, cell in row.items()],
            )
            for brief, point, row, traits, surroundings, pairs in zip(
                briefs_of(pool, ids, flows),
                as_points(pool.summary.encoder.encode(flows)),
                evidence(flows, pool.columns).rows(named=True),
                self.norms.traits(flows),
                around,
                nearby,
                strict=True,
            )
        ]

    def _surroundings(self, flow: int) -> Surroundings | None:
        if not (traffic := self.traffic):
            return None
        return Surroundings(
            traffic.conversation(flow), traffic.destination(flow), traffic.activity(flow)
        )


def _measures(row: dict[str, Any]) -> list[Measure]:
    measures = []
    if "duration" in row:
        measures.append(Measure("Duration", wording.value_of("duration", row["duration"])))
    for title, side in (("Sent", "src"), ("Received", "dst")):
        if (size := f"{side}_bytes") in row:
            packets = row.get(f"{side}_pkts")
            noun = "packet" if packets == 1 else "packets"
            detail = "" if packets is None else f"{wording.value_of('', packets)} {noun}"
            measures.append(Measure(title, wording.value_of(size, row[size]), detail))
    return measures

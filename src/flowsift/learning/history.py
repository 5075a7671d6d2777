"""The label log as people read it: its steps, and the answers that stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from flowsift.learning.events import RANK, SINGLE, Event, Ids, Kind, Source, no_ids
from flowsift.learning.standing import Standing


@dataclass(frozen=True)
class Step:
    """What one undo takes back."""

    number: int
    time: float  # seconds since 1970
    by: str
    source: Source
    text: str
    count: int  # of flows labelled or skipped
    flow: int | None  # the one that it is about

    @classmethod
    def of(cls, events: Sequence[Event]) -> Self:
        first = events[0]
        labelled = sum(len(event.flows) for event in events if event.kind is Kind.LABEL)
        skipped = np.unique(
            np.concatenate([no_ids(), *(e.flows for e in events if e.kind is Kind.SKIP)])
        )
        flow = int(first.flows[0]) if len(first.flows) else None
        who = first.origin.by, first.origin.source
        return cls(first.group, first.time, *who, first.name, labelled + len(skipped), flow)


def lookup(standing: Standing, flows: Ids) -> pl.DataFrame:
    """Each flow's `label`, its `source` and its `time`, which are null where it has none."""
    held = standing.held(flows)
    sources = [event and event.origin.source.value for event in held.events]
    times = pl.Series([event and event.time for event in held.events], dtype=pl.Float64)
    labels = pl.Series(held.classes).replace_strict(
        standing.names, default=None, return_dtype=pl.String
    )
    return pl.DataFrame(
        {
            "flow_id": flows,
            "label": labels,
            "source": pl.Series(sources, dtype=pl.String).gather(held.which),
            "time": times.gather(held.which),
        }
    )


def single_answers(standing: Standing) -> Ids:
    """The flows whose standing answer is about them alone, oldest first."""
    ledger = standing.ledger
    single = np.array([RANK[event.origin.source] == SINGLE for event in ledger.events], bool)
    return ledger.rows.flows.compress(single[ledger.rows.entries])


def review(standing: Standing) -> pl.DataFrame:
    """Single answers, skips and flows with a note, newest first."""
    notes = {flow: text for flow, text in standing.notes.items() if text}
    flows = [single_answers(standing), standing.skipped(), np.array(list(notes), np.int64)]
    skips = pl.DataFrame(
        {
            "flow_id": np.concatenate([no_ids(), *(skip.flows for skip in standing.skips)]),
            "skipped": np.repeat(
                [skip.time for skip in standing.skips], [len(skip.flows) for skip in standing.skips]
            ),
        }
    ).unique("flow_id", keep="last")
    return (
        lookup(standing, np.unique(np.concatenate(flows)))
        .join(skips, "flow_id", "left", maintain_order="left")
        .select(
            "flow_id",
            "label",
            pl.col("source").fill_null(
                pl.when(pl.col("skipped").is_not_null()).then(pl.lit("hand"))
            ),
            pl.coalesce("time", "skipped"),
            note=pl.col("flow_id").replace_strict(notes, default=None, return_dtype=pl.String),
        )
        .sort("time", descending=True, nulls_last=True, maintain_order=True)
    )

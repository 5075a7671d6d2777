"""One batch through a detector. Nothing here has state, so it can run on any machine."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.detection import Detector
from flowsift.detection.incident import Kind
from flowsift.detection.incidents import Findings, kinds_of
from flowsift.jobs.collect import Candidates, candidates_among


@dataclass
class Tally:
    """Counts of flows."""

    flows: int = 0
    unknown: int = 0
    from_new_devices: int = 0
    alerts: Counter[tuple[Kind, str]] = field(default_factory=Counter)  # by kind and family

    def add(self, other: "Tally") -> None:
        self.flows += other.flows
        self.unknown += other.unknown
        self.from_new_devices += other.from_new_devices
        self.alerts += other.alerts


@dataclass(frozen=True)
class Judged:
    """Rows are counted from the batch's first."""

    tally: Tally
    result: Findings | pl.DataFrame  # for incidents, or else a record for every flow
    unfamiliar: NDArray[np.int64]  # the rows that are unknown or from a new device
    candidates: Candidates


def judge(detector: Detector, flows: pl.DataFrame, *, every_flow: bool, collecting: bool) -> Judged:
    verdicts = detector.detect(flows)
    unknown, new = verdicts["unknown"], verdicts["new_device"]
    alike = verdicts.filter("alert").group_by("label", "unknown", "new_device").len()
    tally = Tally(len(flows), int(unknown.sum()), int(new.sum()))
    for (kind, family), count in zip(kinds_of(detector, alike).rows(), alike["len"], strict=True):
        tally.alerts[Kind(kind), family] += count
    return Judged(
        tally,
        _records(flows, verdicts) if every_flow else Findings.among(flows, verdicts),
        np.flatnonzero((unknown | new).to_numpy()),
        candidates_among(detector, flows, verdicts) if collecting else {},
    )


def _records(flows: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    """`row`, the verdict, then the flow itself."""
    ours = pl.int_range(len(flows), eager=True).alias("row").to_frame().hstack(verdicts)
    renamed = {}
    for name in set(ours.columns).intersection(flows.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in flows.columns:
            renamed[name] = f"input_{renamed[name]}"
    return ours.hstack(flows.rename(renamed))

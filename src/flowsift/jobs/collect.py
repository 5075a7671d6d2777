"""A bounded, varied sample of the flows that a detector is unsure of, for a workspace's pool."""

import time
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points
from flowsift.clustering.landmarks import Landmarks
from flowsift.detection import Detector
from flowsift.detection.incident import Kind
from flowsift.detection.incidents import kinds_of
from flowsift.features import Encoder
from flowsift.features.encoder import Codes

Looks = NDArray[np.uint64]

DOUBTED, NEW = "unknown or uncertain", "from new devices"
# A new device is nearly always harmless, and must not use up the labels that an attack needs.
QUOTAS = {DOUBTED: 100, NEW: 20}
PERIOD, REFILL = 600.0, 0.1  # while following, each period in seconds restores this much of a quota
SURE = 0.6  # a likeliest class with a smaller share of the votes is uncertain
OUTSIDE = 1 / 3  # and so is a flow this far from the pool, as a share of the way to unknown
SPREAD = 0.1  # of a sample is picked by distance, and the rest at random
_RESERVOIR, _OF_ONE_LOOK = 4_000, 400  # flows that wait for each reason
_REMEMBERED = 5_000  # collected flows that new ones must differ from
_GRAIN = 4  # flows look alike if their bytes differ only in this many low bits


class Sample(NamedTuple):
    """A random sample that merges: the flows that drew the lowest lots."""

    flows: pl.DataFrame
    draws: pl.DataFrame  # for each flow, its `lot` and `look`

    def lowest(self) -> "Sample":
        """No look has more than a share, so that a flood leaves room for others."""
        draws = self.draws.with_row_index().unique("lot").sort("lot")
        kept = draws.filter(pl.int_range(pl.len()).over("look") < _OF_ONE_LOOK).head(_RESERVOIR)
        return Sample(self.flows[kept["index"]], kept.drop("index"))


Candidates = dict[str, Sample]  # by the reason to collect them


def candidates_among(detector: Detector, flows: pl.DataFrame, verdicts: pl.DataFrame) -> Candidates:
    def study(codes: Codes) -> pl.DataFrame:
        votes = detector.forest.probabilities(codes)
        points, novelty = as_points(codes), detector.novelty
        # The trees can be sure of a new family, when it is nearest to one that they know.
        gaps = np.minimum(novelty.usual.distances(points), novelty.attacks.distances(points))
        unsure = (votes.max(axis=0) < SURE) | (gaps > OUTSIDE * detector.thresholds.unknown)
        return pl.DataFrame({"unsure": unsure, "look": _looks(codes)})

    studied, new = pl.concat(detector.encoder.map(study, flows)), verdicts["new_device"]
    suspicious = kinds_of(detector, verdicts)["kind"] == Kind.SUSPICIOUS.value
    doubted = verdicts["unknown"] | studied["unsure"] | (verdicts["alert"] & suspicious)

    def sample(wanted: pl.Series) -> Sample:
        some = flows.filter(wanted)
        # A lot is a hash of the flow, so the sample does not depend on the batches.
        draws = pl.DataFrame({"lot": some.hash_rows(), "look": studied["look"].filter(wanted)})
        return Sample(some, draws).lowest()

    return {DOUBTED: sample(doubted & ~new), NEW: sample(new)}


class Collector:
    """Keeps candidates in bounded memory, and adds the most varied of them to a workspace."""

    def __init__(self, folder: Path) -> None:
        from flowsift.workspace import Workspace  # Only collecting needs the learning code.

        self._workspace = Workspace(folder)
        self.files = self._workspace.inputs  # what no output may replace
        self._waiting: Candidates = {}
        self._added_at: float | None = None
        self._started = time.monotonic()
        self._checked = False
        self.collected: dict[str, int] = {}  # by reason

    @property
    def due(self) -> bool:
        """For live input: whether it is time to `flush`."""
        return time.monotonic() - (self._added_at or self._started) >= PERIOD

    def add(self, candidates: Candidates) -> None:
        from flowsift.workspace.add import check_columns

        for reason, sample in candidates.items():
            if not self._checked:
                check_columns(self._workspace.columns, sample.flows.columns)
                self._checked = True
            if earlier := self._waiting.get(reason):
                flows = pl.concat([earlier.flows, sample.flows], how="diagonal_relaxed")
                sample = Sample(flows, pl.concat([earlier.draws, sample.draws])).lowest()
            self._waiting[reason] = sample

    def flush(self) -> None:
        """Add to the pool, as urgent, a sample of the flows unlike those collected before."""
        from flowsift.workspace import add_flows

        now, waiting, self._waiting = time.monotonic(), self._waiting, {}
        periods = np.inf if self._added_at is None else (now - self._added_at) / PERIOD
        share, self._added_at = min(1, REFILL * max(1, periods)), now
        if not any(len(sample.flows) for sample in waiting.values()):
            return
        self._workspace.refresh()
        pool = self._workspace.pool
        encoder, earlier = pool.summary.encoder, pool.urgent[-_REMEMBERED:]
        seen = _looks(pool.codes(earlier)) if len(earlier) else np.empty(0, np.uint64)
        picks = {
            reason: _varied(sample.flows, encoder, seen, round(share * QUOTAS[reason]))
            for reason, sample in waiting.items()
        }
        if picks := {reason: flows for reason, flows in picks.items() if len(flows)}:
            flows = pl.concat(picks.values(), how="diagonal_relaxed")
            add_flows(self._workspace.folder, flows, urgent=True)
        for reason, flows in picks.items():
            self.collected[reason] = self.collected.get(reason, 0) + len(flows)


def _looks(codes: Codes) -> Looks:
    """A hash of each flow's coarsened bytes."""
    looks = np.zeros(codes.shape[1], np.uint64)
    for feature in codes:
        looks *= np.uint64(0x9E3779B97F4A7C15)
        looks += feature >> _GRAIN
    return looks


def _varied(flows: pl.DataFrame, encoder: Encoder, seen: Looks, quota: int) -> pl.DataFrame:
    """Some at random, which shows what is common, and some by distance, which finds the rare."""
    codes, far = encoder.encode(flows), ceil(SPREAD * quota)
    fresh = np.flatnonzero(~np.isin(_looks(codes), seen))
    if not len(fresh):
        return flows.clear()
    spread = fresh[Landmarks.of(codes[:, fresh]).thinned(far, seed=0).ids]
    return flows[np.union1d(fresh[: quota - far], spread)]

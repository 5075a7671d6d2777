"""A bounded, varied sample of the flows that a detector is unsure of, for a workspace's pool."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.clustering.landmarks import Landmarks
from flowsift.detection import Detector
from flowsift.features import Encoder

QUOTA = 100  # flows for each reason, from one run over files
PERIOD, REFILL = 600.0, 10  # while following, each period in seconds adds this much to the quota
SURE = 0.6  # a likeliest class with a smaller share of the votes is uncertain
_RESERVOIR = 4_000  # flows that wait for each reason
_REMEMBERED = 5_000  # collected flows that new ones must differ from
_GRAIN = 4  # flows look alike if their bytes differ only in this many low bits


class Sample(NamedTuple):
    """A uniform sample that merges: the flows that drew the lowest lots."""

    flows: pl.DataFrame
    lots: NDArray[np.uint64]

    def lowest(self) -> "Sample":
        kept = np.unique(self.lots, return_index=True)[1][:_RESERVOIR]
        return Sample(self.flows[kept], self.lots[kept])


Candidates = dict[str, Sample]  # by the reason to collect them


def candidates_among(detector: Detector, flows: pl.DataFrame, verdicts: pl.DataFrame) -> Candidates:
    new, unknown = verdicts["new_device"].to_numpy(), verdicts["unknown"].to_numpy()
    shares = detector.predict_proba(flows)
    unexplained = verdicts["alert"].to_numpy() & detector.benign[shares.argmax(axis=1)]
    wanted = {
        "unknown": unknown & ~new,
        "from new devices": new,
        "uncertain": (unexplained | (shares.max(axis=1) < SURE)) & ~unknown & ~new,
    }
    picked = {reason: flows.filter(rows) for reason, rows in wanted.items()}
    # A lot is a hash of the flow, so the sample does not depend on the batches.
    return {why: Sample(some, some.hash_rows().to_numpy()).lowest() for why, some in picked.items()}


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
                sample = Sample(flows, np.concatenate([earlier.lots, sample.lots])).lowest()
            self._waiting[reason] = sample

    def flush(self) -> None:
        """Add to the pool, as urgent, a sample of the flows unlike those collected before."""
        from flowsift.workspace import add_flows

        now, waiting, self._waiting = time.monotonic(), self._waiting, {}
        periods = np.inf if self._added_at is None else (now - self._added_at) / PERIOD
        quota, self._added_at = int(min(QUOTA, REFILL * max(1, periods))), now
        if not any(len(sample.flows) for sample in waiting.values()):
            return
        self._workspace.refresh()
        pool = self._workspace.pool
        encoder, earlier = pool.summary.encoder, pool.urgent[-_REMEMBERED:]
        seen = set(_looks(pool.codes(earlier))) if len(earlier) else set()
        picks = {
            reason: _varied(sample.flows, encoder, seen, quota)
            for reason, sample in waiting.items()
        }
        if picks := {reason: flows for reason, flows in picks.items() if len(flows)}:
            flows = pl.concat(picks.values(), how="diagonal_relaxed")
            add_flows(self._workspace.folder, flows, urgent=True)
        for reason, flows in picks.items():
            self.collected[reason] = self.collected.get(reason, 0) + len(flows)


def _looks(codes: NDArray[np.uint8]) -> list[bytes]:
    return list(map(bytes, np.ascontiguousarray(codes.T >> _GRAIN)))


def _varied(flows: pl.DataFrame, encoder: Encoder, seen: set[bytes], quota: int) -> pl.DataFrame:
    """Half at random, which shows what is common, and half by distance, which finds the rare."""
    codes = encoder.encode(flows)
    fresh = np.flatnonzero([look not in seen for look in _looks(codes)])
    if not len(fresh):
        return flows.clear()
    spread = fresh[Landmarks.of(codes[:, fresh]).thinned(quota - quota // 2, seed=0).ids]
    return flows[np.union1d(fresh[: quota // 2], spread)]

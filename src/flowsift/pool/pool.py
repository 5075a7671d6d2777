"""The flows that can be asked about. A flow's id is its position, and never changes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from flowsift.clustering.distance import as_points
from flowsift.clustering.landmarks import Landmarks
from flowsift.errors import InputError
from flowsift.features import Column, Encoder, Flows, Profile, as_frame, assign_roles
from flowsift.features.encoder import Codes
from flowsift.features.roles import conversation_key
from flowsift.pool.segments import FrameSegment, Segment
from flowsift.pool.summary import Summary
from flowsift.progress import stage

LANDMARKS = 3000
MOST_HELD = 64 * LANDMARKS  # candidates held at once, which bounds the memory of a pass


class Pool:
    def __init__(
        self,
        segments: Sequence[Segment],
        columns: Sequence[Column],
        *,
        seed: int = 0,
        summary: Summary | None = None,
    ) -> None:
        self.segments, self.columns, self.seed = tuple(segments), tuple(columns), seed
        self._starts = np.cumsum([0, *(len(segment) for segment in segments)])
        self._summary = summary

    @classmethod
    def of(cls, flows: Flows, *, roles: Mapping[str, str] | None = None, seed: int = 0) -> Self:
        """A pool of one table, held in memory."""
        frame = as_frame(flows)
        if frame.is_empty():
            raise InputError("There are no flows to learn from: the table is empty.")
        return cls([FrameSegment(frame)], assign_roles(frame, roles), seed=seed)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def batches(self) -> Iterator[pl.DataFrame]:
        for segment in self.segments:
            yield from segment.batches()

    def take(self, ids: ArrayLike) -> pl.DataFrame:
        """These flows, with all their columns, in the order given."""
        ids = np.asarray(ids, np.int64)
        homes = np.searchsorted(self._starts, ids, side="right") - 1
        parts = [
            self.segments[home].take(ids[homes == home] - self._starts[home])
            for home in (np.unique(homes) if len(ids) else [0])
        ]
        gathered = pl.concat(parts, how="diagonal_relaxed")
        return gathered[np.argsort(np.argsort(homes, kind="stable"))] if parts[1:] else gathered

    def codes(self, ids: NDArray[np.int64]) -> Codes:
        """These flows, encoded. Landmarks come from the summary, with no reading."""
        encoder, landmarks = self.summary.encoder, self.summary.landmarks
        order = np.argsort(landmarks.ids)
        at = order[np.searchsorted(landmarks.ids, ids, sorter=order).clip(max=len(order) - 1)]
        if (landmarks.ids[at] == ids).all():
            return np.ascontiguousarray(landmarks.points[at, : encoder.width].T)
        return encoder.encode(self.take(ids))

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            self._summary = self._summarise(self, None)
        return self._summary

    def extended(self, segments: Sequence[Segment]) -> Self:
        """This pool with more flows after its own. Only the new ones are read in full."""
        grown = type(self)([*self.segments, *segments], self.columns, seed=self.seed)
        grown._summary = grown._summarise(Pool(segments, self.columns), self.summary)
        return grown

    def _summarise(self, last: "Pool", earlier: Summary | None) -> Summary:
        """Merge the summary of the `last` flows of this pool with that of all before them."""
        profile = earlier.profile if earlier else None
        with stage("Measuring columns", len(last)) as advance:
            for batch in last.batches():
                measured = Profile.of(batch, self.columns)
                profile = profile.merged(measured) if profile else measured
                advance(len(batch))
        if profile is None:
            raise InputError("There are no flows to learn from: the pool is empty.")
        encoder, held = Encoder.of(profile), []
        if earlier:  # the new flows have moved the bins
            points = as_points(encoder.encode(self.take(earlier.landmarks.ids)))
            held.append(earlier.landmarks._replace(points=points))
        start = len(self) - len(last)
        with stage("Mapping the flows", len(last)) as advance:
            for batch in last.batches():
                for chunk in encoder.map(self._thin, batch):
                    held.append(chunk._replace(ids=chunk.ids + start))
                    start += int(chunk.weights.sum())
                if sum(len(part.ids) for part in held) > MOST_HELD:
                    held = [Landmarks.joined(held).thinned(MOST_HELD // 4, self.seed)]
                advance(len(batch))
        landmarks = Landmarks.joined(held).thinned(LANDMARKS, self.seed)
        return Summary(profile, landmarks, self._conversations(landmarks.ids))

    def _conversations(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Number these flows by conversation. Without addresses, each is its own."""
        if not (key := conversation_key(self.columns)):
            return np.arange(len(ids))
        together = pl.struct(pl.all().cast(pl.String)).rank("dense") - 1
        return self.take(ids)[key].select(together).to_series().to_numpy().astype(np.int64)

    def _thin(self, codes: Codes) -> Landmarks:
        return Landmarks.of(codes).thinned(LANDMARKS, self.seed)

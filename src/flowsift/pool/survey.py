"""Building a summary in two passes, from summaries of stretches that merge."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points
from flowsift.clustering.landmarks import Landmarks
from flowsift.compiled import on_all_cores
from flowsift.detection.devices import is_local
from flowsift.errors import InputError
from flowsift.features import Column, Encoder, Profile
from flowsift.features.roles import conversation_key
from flowsift.pool.summary import Summary
from flowsift.pool.table import Table
from flowsift.progress import stage

LANDMARKS = 3000
URGENT_LANDMARKS = 500  # besides those
SAMPLE = 12_000
# Candidates kept from each of the encoder's chunks, in a pool of several batches. That is still far
# finer than the landmarks that will be left of so many rows.
CANDIDATES = 1000
MOST_HELD = 64 * LANDMARKS  # candidates held at once, which bounds the memory of a pass
MOST_SOURCES = 100_000
SOURCE = "src_ip"

Item = TypeVar("Item")
Result = TypeVar("Result")


class Mapper(Protocol):
    """Like `map`, lazily and in order, but free to do the work elsewhere."""

    def __call__(
        self, work: Callable[[Item], Result], items: Iterable[Item], /
    ) -> Iterator[Result]: ...


@dataclass(frozen=True)
class Survey:
    """The result does not depend on how the table is cut into segments, or on who does the work."""

    table: Table
    columns: Sequence[Column]
    seed: int

    def summary(
        self, earlier: Summary | None = None, *, urgent: bool = False, mapper: Mapper = map
    ) -> Summary:
        """Summarise the flows after those that `earlier` stands for, and merge the two."""
        first = int(earlier.landmarks.weights.sum()) if earlier else 0
        profile, sources = self._measure_all(first, earlier, mapper)
        encoder = Encoder.of(profile)
        coarse = fine = self._map_all(first, encoder, mapper)
        pressing = np.arange(first, len(self.table) if urgent else first)
        if earlier:  # the new flows have moved the bins
            coarse = Landmarks.joined([self._encoded(earlier.landmarks, encoder), coarse])
            fine = Landmarks.joined([self._encoded(earlier.sample, encoder), fine])
            pressing = np.concatenate([earlier.urgent, pressing])
        # Thinned apart, so that no urgent flow is taken for a near twin of an ordinary one.
        apart = np.isin(coarse.ids, pressing)
        jobs = [(fine, SAMPLE, self.seed + 1)] + [
            (coarse.take(chosen), count, self.seed)
            for chosen, count in ((~apart, LANDMARKS), (apart, URGENT_LANDMARKS))
            if chosen.any()
        ]
        sample, *kinds = on_all_cores(lambda job: Landmarks.thinned(*job), jobs)
        landmarks = Landmarks.joined(kinds)
        conversations = self._conversations(landmarks.ids)
        return Summary(profile, landmarks, sample, conversations, sources, pressing)

    def _encoded(self, landmarks: Landmarks, encoder: Encoder) -> Landmarks:
        return landmarks._replace(
            points=as_points(encoder.encode(self.table.take(landmarks.ids, encoder.columns)))
        )

    def _measure_all(
        self, first: int, earlier: Summary | None, mapper: Mapper
    ) -> tuple[Profile, pl.Series]:
        profile = earlier.profile if earlier else None
        sources = earlier.sources if earlier else pl.Series(SOURCE, [], pl.String)
        stretches = self.table.stretches(first)
        with stage("Measuring columns", len(self.table) - first) as advance:
            results = mapper(self._measure, stretches)
            for ids, (measured, seen) in zip(stretches, results, strict=True):
                profile = profile.merged(measured) if profile else measured
                sources = pl.concat([sources, seen]).unique(maintain_order=True).head(MOST_SOURCES)
                advance(len(ids))
        if profile is None:
            raise InputError("There are no flows to learn from: the pool is empty.")
        return profile, sources

    def _measure(self, ids: range) -> tuple[Profile, pl.Series]:
        names = [column.name for column in self.columns if column.used or column.name == SOURCE]
        flows = self.table.slice(ids.start, len(ids), names)
        seen = flows.get_column(SOURCE, default=pl.Series(SOURCE, [], pl.String))
        seen = seen.unique(maintain_order=True).drop_nulls().cast(pl.String)
        return Profile.of(flows, self.columns), seen.filter(is_local(seen))

    def _map_all(self, first: int, encoder: Encoder, mapper: Mapper) -> Landmarks:
        held: list[Landmarks] = []
        stretches = self.table.stretches(first)
        work = partial(self._map, encoder, CANDIDATES if stretches[1:] else LANDMARKS)
        with stage("Mapping the flows", len(self.table) - first) as advance:
            for found in mapper(work, stretches):
                held.append(found)
                if sum(len(part.ids) for part in held) > MOST_HELD:
                    held = [Landmarks.joined(held).thinned(MOST_HELD // 4, self.seed)]
                advance(int(found.weights.sum()))
        return Landmarks.joined(held)

    def _map(self, encoder: Encoder, count: int, ids: range) -> Landmarks:
        flows = self.table.slice(ids.start, len(ids), encoder.columns)
        start, chunks = ids.start, []
        for chunk in encoder.map(lambda c: Landmarks.of(c).thinned(count, self.seed), flows):
            chunks.append(chunk._replace(ids=chunk.ids + start))
            start += int(chunk.weights.sum())
        return Landmarks.joined(chunks)

    def _conversations(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Number these flows by conversation. Without addresses, each is its own."""
        if not (key := conversation_key(self.columns)):
            return np.arange(len(ids))
        together = pl.struct(pl.all().cast(pl.String)).rank("dense") - 1
        return self.table.take(ids, key).select(together).to_series().to_numpy().astype(np.int64)

"""The flows that can be asked about."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from flowsift.errors import InputError
from flowsift.features import Column, Flows, as_frame, assign_roles
from flowsift.features.encoder import Codes
from flowsift.pool.segments import FrameSegment, Rows, Segment
from flowsift.pool.summary import Summary
from flowsift.pool.survey import Survey
from flowsift.pool.table import Table


class Pool(Table):
    """A table of flows, the roles of its columns, and its summary, which is made on first use."""

    def __init__(
        self,
        segments: Sequence[Segment],
        columns: Sequence[Column],
        *,
        seed: int = 0,
        summary: Summary | None = None,
    ) -> None:
        super().__init__(segments)
        self.columns, self.seed = tuple(columns), seed
        self._summary = summary

    @classmethod
    def of(
        cls, flows: "Flows | Table", *, roles: Mapping[str, str] | None = None, seed: int = 0
    ) -> Self:
        """A pool of one table. `roles` overrides what its columns are taken to hold."""
        table = flows if isinstance(flows, Table) else Table([FrameSegment(as_frame(flows))])
        if not len(table):
            raise InputError("There are no flows to learn from: the table is empty.")
        return cls(table.segments, assign_roles(table.sample(), roles), seed=seed)

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            self._summary = Survey(self, self.columns, self.seed).summary()
        return self._summary

    @property
    def urgent(self) -> Rows:
        """The flows that were added as urgent, oldest first."""
        return np.empty(0, np.int64) if self._summary is None else self._summary.urgent

    def codes(self, ids: Rows) -> Codes:
        """These flows, encoded. Landmarks come from the summary, with no reading."""
        encoder, landmarks = self.summary.encoder, self.summary.landmarks
        if len(ids) > 2 * len(landmarks.ids):  # too few can be landmarks to be worth picking out
            return encoder.encode(self.take(ids, encoder.columns))
        order = np.argsort(landmarks.ids)
        at = order[np.searchsorted(landmarks.ids, ids, sorter=order).clip(max=len(order) - 1)]
        others = landmarks.ids[at] != ids
        codes = np.ascontiguousarray(landmarks.points[at, : encoder.width].T)
        if others.any():
            codes[:, others] = encoder.encode(self.take(ids[others]))
        return codes

    def narrowed(self, ids: Rows) -> tuple[Self, Rows]:
        """A pool in memory of these flows and the landmarks, and the ids that its rows have here.

        It keeps this pool's summary, so a detector trained on it knows all of the traffic.
        """
        summary = self.summary
        ids = np.unique(np.concatenate([ids, summary.landmarks.ids, summary.sample.ids]))
        landmarks, sample = (
            each._replace(ids=np.searchsorted(ids, each.ids))
            for each in (summary.landmarks, summary.sample)
        )
        urgent = np.flatnonzero(np.isin(ids, summary.urgent))
        summary = replace(summary, landmarks=landmarks, sample=sample, urgent=urgent)
        segments = [FrameSegment(self.take(ids))]
        return type(self)(segments, self.columns, seed=self.seed, summary=summary), ids

    def extended(self, segments: Sequence[Segment], *, urgent: bool = False) -> Self:
        """This pool with more flows after its own. Only the new ones are read in full."""
        grown = type(self)([*self.segments, *segments], self.columns, seed=self.seed)
        grown._summary = Survey(grown, self.columns, self.seed).summary(self.summary, urgent=urgent)
        return grown

"""All that a run of a detector remembers between batches, and the records that come of it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Literal

import polars as pl

from flowsift.detection import Detector
from flowsift.detection.drift import Drift, Drifted
from flowsift.detection.eve import alert_record, drift_record, incident_table
from flowsift.detection.incident import Incident
from flowsift.detection.incidents import Incidents
from flowsift.jobs.collect import Collector
from flowsift.jobs.judging import Judged, Tally
from flowsift.report.records import Batch
from flowsift.storage import Section

Shape = Literal["alerts", "incident table", "every flow"]

LEADING = 8  # incidents kept for the summary


class Watch:
    """Takes judged batches in the order of the input."""

    def __init__(
        self, detector: Detector, shape: Shape, collector: Collector | None = None
    ) -> None:
        self.detector, self.shape, self.collector = detector, shape, collector
        self.tally, self.incidents = Tally(), Incidents()
        self.leading: list[Incident] = []
        self.drifted: Drifted | None = None  # the worst stretch under this detector
        self._drift, self._drift_told = Drift(), False

    @property
    def options(self) -> dict[str, bool]:
        """What `judge` must be told."""
        return {"every_flow": self.shape == "every flow", "collecting": self.collector is not None}

    @property
    def rows(self) -> int:
        """How many flows there have been, earlier runs included."""
        return self._drift.rows

    def run(self, batches: Iterable[Judged]) -> Iterator[Batch]:
        """The records of an input that ends."""
        yield from filter(len, map(self.add, batches))
        last = self.finish()
        if self.shape != "every flow":
            yield last

    def add(self, judged: Judged) -> Batch:
        first_row = self.rows
        self.tally.add(judged.tally)
        self._note(self._drift.add(self.detector, judged.tally.flows, judged.unfamiliar))
        if self.collector:
            self.collector.add(judged.candidates)
        if isinstance(judged.result, pl.DataFrame):
            return judged.result.with_columns(pl.col("row") + first_row)
        return self._records(self.incidents.add(self.detector, judged.result, first_row))

    def news(self, *, idle: bool) -> Batch:
        """For live input: what must not wait for its end. `idle` says that all has been read."""
        if self.shape != "alerts":
            return []
        incidents = self.incidents.news() + (self.incidents.close_idle() if idle else [])
        records = list(map(alert_record, self._remembered(incidents)))
        if self.drifted and not self._drift_told:
            records.append(drift_record(self.drifted))
            self._drift_told = True
        return records

    def pause(self) -> Batch:
        """For live input that will go on in another run."""
        return self._records(self.incidents.updates())

    def finish(self) -> Batch:
        self._note(self._drift.remainder(self.detector))
        return self._records(self.incidents.close_all())

    def replace_detector(self, detector: Detector) -> None:
        self.detector, self.drifted, self._drift_told = detector, None, False
        self._drift.unfamiliar = 0

    def _note(self, stretches: list[Drifted]) -> None:
        if stretches := [self.drifted, *stretches] if self.drifted else stretches:
            self.drifted = max(stretches, key=lambda stretch: stretch.share)

    def _records(self, incidents: list[Incident]) -> Batch:
        self._remembered(incidents)
        if self.shape == "incident table":
            return incident_table(incidents)
        return list(map(alert_record, incidents))

    def _remembered(self, incidents: list[Incident]) -> list[Incident]:
        latest = {incident.id: incident for incident in (*self.leading, *incidents)}
        self.leading = sorted(latest.values(), key=lambda incident: -incident.flows)[:LEADING]
        return incidents

    def to_sections(self) -> dict[str, Section]:
        return {"drift": Section(asdict(self._drift), {}), **self.incidents.to_sections()}

    def restore(self, sections: Mapping[str, Section]) -> None:
        self._drift = Drift(**sections["drift"].settings)
        self.incidents.restore(sections)

"""Verdicts as incidents: a flood of a million flows is one thing to look into."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Self

import polars as pl

from flowsift.detection.detector import Detector
from flowsift.detection.endpoints import endpoints
from flowsift.detection.grouping import Rules
from flowsift.detection.incident import Incident, Kind
from flowsift.detection.ledger import Ledger
from flowsift.detection.reasons import reasons
from flowsift.storage import Section

HOUR, DAY = 3600.0, 86_400.0
# Strangers' addresses cost nothing to forge, so few of them get an incident each.
_ATTACKS = Rules(quiet=HOUR, longest=DAY, on_target=(3, 32), in_family=(8, 256), lasting=False)
RULES = {
    "attacks": _ATTACKS,
    # Most false alarms are suspicious flows, here and there: a day's worth are told together.
    "doubts": _ATTACKS._replace(quiet=DAY),
    "devices": Rules(HOUR, longest=30 * DAY, on_target=(5, 5), in_family=(32, 32), lasting=True),
}
GROWTH = 100  # an open incident is reported again when it has this many times the flows

_KINDS = pl.Enum([kind.value for kind in Kind])


@dataclass(frozen=True)
class Findings:
    """The flows of one batch that belong in an incident, with their verdicts."""

    rows: pl.Series
    flows: pl.DataFrame
    verdicts: pl.DataFrame

    @classmethod
    def among(cls, flows: pl.DataFrame, verdicts: pl.DataFrame) -> Self:
        found = verdicts["alert"] | verdicts["new_device"]
        return cls(found.arg_true().cast(pl.Int64), flows.filter(found), verdicts.filter(found))


def kinds_of(detector: Detector, verdicts: pl.DataFrame) -> pl.DataFrame:
    """The `kind` and `family` that each flow has if it alerts."""
    label = pl.col("label").cast(pl.String)
    benign = label.is_in([str(name) for name in detector.classes[detector.benign]])
    # All that a new device does is unknown, so it alerts only as a known attack.
    unknown = pl.col("unknown") & ~pl.col("new_device")
    unnamed = pl.when(unknown).then(_kind(Kind.UNKNOWN)).when(benign).then(_kind(Kind.SUSPICIOUS))
    kind = unnamed.otherwise(_kind(Kind.ATTACK))
    family = pl.when(unknown | benign).then(kind.cast(pl.String)).otherwise(label)
    return verdicts.select(kind=kind, family=family)


def _kind(kind: Kind) -> pl.Expr:
    return pl.lit(kind.value, _KINDS)


class Incidents:
    """Takes findings in the order of the input. The result does not depend on the batches."""

    def __init__(self) -> None:
        self._ledgers = {name: Ledger(rules) for name, rules in RULES.items()}
        self._alerts = [self._ledgers["attacks"], self._ledgers["doubts"]]
        self._devices = self._ledgers["devices"]

    @property
    def opened(self) -> Counter[tuple[Kind, str]]:
        """How many incidents this run has opened, by kind and family."""
        return sum((ledger.opened for ledger in self._ledgers.values()), Counter())

    def add(self, detector: Detector, found: Findings, first_row: int) -> list[Incident]:
        """Returns the incidents that had to be closed to make room, which is rare."""
        if found.rows.is_empty():
            return []
        verdicts, devices = found.verdicts, detector.devices
        table = endpoints(found.flows).hstack(verdicts).hstack(kinds_of(detector, verdicts))
        table = table.with_row_index("at").with_columns(
            pl.col("label").cast(pl.String),
            row=found.rows + first_row,
            known=pl.col("src_ip").is_in(devices.addresses.implode()).fill_null(False)
            if devices
            else False,
        )

        def explain(at: list[int]) -> list[list[str]]:
            return reasons(detector, found.flows[at], verdicts[at])

        closed, new = [], verdicts["new_device"].to_numpy().copy()
        doubtful = table["kind"] == Kind.SUSPICIOUS.value
        for ledger, chosen in zip(self._alerts, (~doubtful, doubtful), strict=True):
            rows = (chosen & table["alert"]).to_numpy()
            evicted, crowded = ledger.add(table.filter(rows), explain)
            closed += evicted
            new[rows] &= ~crowded  # The forged sources of a flood are no devices.
        if new.any():
            newcomers = table.filter(new).with_columns(
                kind=_kind(Kind.NEW_DEVICE), family=pl.lit("new device")
            )
            why = ["its address was not seen in training"]
            closed += self._devices.add(newcomers, lambda at: [why] * len(at))[0]
        return closed

    def news(self) -> list[Incident]:
        """For live input: what has opened or grown a hundredfold. A device is news only once."""
        due = [
            each.report(each.slots["flows"] >= GROWTH * each.slots["reported"])
            for each in self._alerts
        ]
        return _in_order(*due, self._devices.report(self._devices.slots["reported"] == 0))

    def close_idle(self) -> list[Incident]:
        """For live input: close what no flow has joined for long, by the clock on the wall."""
        self._devices.close(self._devices.idle)
        return _in_order(*(each.close(each.idle) for each in self._alerts))

    def updates(self) -> list[Incident]:
        """For a pause in live input: all that has grown since it was reported. It stays open."""
        return _in_order(*(each.report(each.slots["flows"] > 0) for each in self._alerts))

    def close_all(self) -> list[Incident]:
        """For the end of the input."""
        devices = self._devices.close(self._devices.slots["reported"] == 0)
        return _in_order(*(each.close(each.slots["flows"] > 0) for each in self._alerts), devices)

    def to_sections(self) -> dict[str, Section]:
        return {name: ledger.to_section() for name, ledger in self._ledgers.items()}

    def restore(self, sections: Mapping[str, Section]) -> None:
        for name, ledger in self._ledgers.items():
            ledger.restore(sections[name])


def _in_order(*lists: list[Incident]) -> list[Incident]:
    return sorted(chain(*lists), key=lambda incident: incident.first_row)


def incidents_in(detector: Detector, batches: Iterable[pl.DataFrame]) -> list[Incident]:
    """The incidents in consecutive batches of flows, largest first."""
    incidents, closed, rows = Incidents(), [], 0
    for flows in batches:
        closed += incidents.add(detector, Findings.among(flows, detector.detect(flows)), rows)
        rows += len(flows)
    return sorted(closed + incidents.close_all(), key=lambda each: (-each.flows, each.first_row))

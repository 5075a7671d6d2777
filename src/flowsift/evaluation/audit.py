"""Audits: how good a detector is, from a random sample of the pool.

Flows that were picked for labelling are the hard ones, so a score on them says nothing of the
rest. An audit draws among the flows that the detector was not shown, and judges the verdicts that
it gave at that moment, whatever is learnt from the answers afterwards.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flowsift.detection import Detector
from flowsift.errors import InputError
from flowsift.evaluation.audit_intervals import Estimate, Total, share
from flowsift.learning import Learner
from flowsift.learning.events import PYTHON, Draw, Ids, Kind, Origin, Source
from flowsift.learning.labels import Labels
from flowsift.pool import Pool
from flowsift.progress import stage

DEFAULT_SIZE = 100
LEAST_SIZE = 10
DOUBTFUL = 0.2  # of the alerts, and of the other flows: those nearest to the threshold
ALERTS_SHARE = 2 / 3  # of the sample; both precision and false alarms are read from the alerts
ALERTING = (True, True, False, False)  # the strata: doubtful and sure alerts, then the same without


@dataclass(frozen=True)
class AuditReport:
    """What one audit shows so far. Audits judge different detectors, and are never added up."""

    number: int  # from 1
    labels: int  # that its detector was trained on
    flows: int  # that the figures are about
    alerts: int  # among those
    drawn: int
    counted: int  # answers and skips, up to the first flow that has neither
    skipped: int  # among those counted
    pending: int
    precision: Estimate  # attacks among the alerts
    false_alarms: Estimate  # alerts among the benign flows
    recall: Estimate  # alerts among the attacks


def start(
    learner: Learner,
    size: int = DEFAULT_SIZE,
    *,
    detector: Detector | None = None,
    by: str = PYTHON,
    model: str = "",
) -> Draw:
    """Draw a sample for `detector`, or for one trained now. It reads the whole pool once.

    `model` is remembered as the name of the detector's file.
    """
    if size < LEAST_SIZE:
        raise InputError(f"An audit needs at least {LEAST_SIZE} flows, not {size}.")
    detector, labels = detector or learner.train(), learner.labels
    if not detector.benign.any():
        raise InputError("No class is benign, so every flow would be an alert. Mark one as benign.")
    # The log's length makes each audit a new draw, and the same history repeatable.
    generator = np.random.default_rng([learner.pool.seed, len(learner.log)])
    strata = stratify(*verdicts(learner.pool, detector), labels)
    draw = replace(draw_sample(strata, size, generator), labels=len(labels), model=model)
    record(learner, draw, by=by)
    return draw


def verdicts(pool: Pool, detector: Detector) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Every flow's score, and whether it is an alert."""
    scores, alerts = [], []
    with stage("Scoring the flows", len(pool)) as advance:
        for batch in pool.batches(detector.columns):
            judged = detector.detect(batch)
            scores.append(judged["score"].to_numpy().astype(np.float32))
            alerts.append(judged["alert"].to_numpy())
            advance(len(batch))
    return np.concatenate(scores), np.concatenate(alerts)


def stratify(
    scores: NDArray[np.float32], alerts: NDArray[np.bool_], labels: Labels
) -> NDArray[np.int8]:
    """Each flow's stratum, or -1 if it has a label of its own.

    Flows that share a rule's or a conversation's weight stay in: they were never looked at, and
    may be most of the traffic.
    """
    unshown = np.ones(len(scores), bool)
    unshown[labels.ids[labels.weights >= 1]] = False
    if not unshown.any():
        raise InputError(
            "Every flow has a label of its own, so none is left to audit. Measure the detector on "
            "other flows, with `flowsift evaluate`."
        )
    strata = np.full(len(scores), -1, np.int8)
    for first, side, sureness in ((0, alerts, scores), (2, ~alerts, -scores)):
        if len(values := sureness[side & unshown]):
            strata[side & unshown] = first + (values >= np.quantile(values, DOUBTFUL))
    return strata


def draw_sample(strata: NDArray[np.int8], size: int, generator: np.random.Generator) -> Draw:
    """A simple random sample of each stratum, mixed so that any first part is one as well."""
    members = [np.flatnonzero(strata == stratum) for stratum in range(len(ALERTING))]
    sizes = np.array([len(flows) for flows in members])
    # By the square root of size, which favours the doubtful strata, where the errors are.
    appeal, alerting = np.sqrt(sizes), np.array(ALERTING)
    for side, portion in ((alerting, ALERTS_SHARE), (~alerting, 1 - ALERTS_SHARE)):
        appeal[side] *= portion / max(1, appeal[side].sum())
    drawn = [generator.choice(flows, min(size, len(flows)), replace=False) for flows in members]
    which = np.repeat(np.arange(len(drawn)), [len(flows) for flows in drawn])
    places = np.concatenate([np.arange(len(flows)) for flows in drawn])
    # Every stratum's first flow is due at once. The jitter hides a flow's stratum from its place.
    due = (places + generator.random(len(places))) / appeal[which] * (places > 0)
    order = np.lexsort((generator.random(len(due)), due))[:size]
    return Draw(np.concatenate(drawn)[order], which[order], tuple(sizes.tolist()), ALERTING, 0)


def record(learner: Learner, draw: Draw, *, by: str = PYTHON) -> None:
    """Put a sample in the log, which then gives its flows' answers their probabilities."""
    text = f"drawing an audit of {len(draw.flows):,} flows"
    with learner.log.changing(text, Origin(Source.AUDIT, by=by)) as change:
        change.add(Kind.DRAW, flows=draw.flows, classes=draw.strata, name=draw.design())


def pending(learner: Learner) -> Ids:
    """The flows of the latest audit that are still to be answered or skipped, in order."""
    if not (draws := learner.log.draws()):
        return np.empty(0, np.int64)
    return draws[-1].flows.compress(~np.any(_outcomes(learner, draws[-1]), axis=0))


def reports(learner: Learner) -> list[AuditReport]:
    """One report for each audit, oldest first."""
    return [
        _report(number, draw, _outcomes(learner, draw))
        for number, draw in enumerate(learner.log.draws(), 1)
    ]


def _outcomes(learner: Learner, draw: Draw) -> NDArray[np.bool_]:
    """Three rows: which flows were found to be attacks, found benign, and skipped."""
    labels, found = learner.labels, learner.log.lookup(draw.flows)
    answered = found["source"].is_in([Source.HAND, Source.AUDIT]).fill_null(False).to_numpy()
    harmless = [name for name, benign in zip(labels.names, labels.benign, strict=True) if benign]
    benign = np.isin(found["label"].fill_null("").to_numpy(), harmless)
    skipped = np.isin(draw.flows, learner.log.skipped_in_audits())
    return np.array([answered & ~benign, answered & benign, ~answered & skipped])


def _report(number: int, draw: Draw, outcomes: NDArray[np.bool_]) -> AuditReport:
    done = outcomes.any(axis=0)
    # Whoever answers out of order does the easy flows first, and those are no random sample.
    counted = np.logical_and.accumulate(done)
    sizes, alerting = np.array(draw.sizes), np.array(draw.alerting)
    tallies = [np.bincount(draw.strata[row & counted], minlength=len(sizes)) for row in outcomes]
    attacks, benign, skipped = tallies
    caught, missed = (
        Total.of(sizes[side], attacks[side], benign[side], skipped[side], seed)
        for seed, side in enumerate((alerting & (sizes > 0), ~alerting & (sizes > 0)))
    )
    alerts, flows = int(sizes[alerting].sum()), int(sizes.sum())
    false, passed = caught.rest(alerts), missed.rest(flows - alerts)
    return AuditReport(
        number=number,
        labels=draw.labels,
        flows=flows,
        alerts=alerts,
        drawn=len(draw.flows),
        counted=int(counted.sum()),
        skipped=int(skipped.sum()),
        pending=int((~done).sum()),
        precision=share(caught, false),
        false_alarms=share(false, passed),
        recall=share(caught, missed),
    )

import numpy as np
import polars as pl
import pytest
from scipy import stats

from flowsift import InputError, Learner
from flowsift.evaluation import audit
from flowsift.evaluation.audit_intervals import Total, share
from flowsift.learning.answers import Answers
from flowsift.learning.events import Origin, Source
from flowsift.pool import Pool

SIZES = np.random.default_rng(0).normal(np.repeat([100, 130], [500, 100]), 10)
TRUTH = np.repeat(["benign", "flood"], [500, 100])
POOL = Pool.of(pl.DataFrame({"bytes": SIZES}))


@pytest.fixture
def learner():
    learner = Learner(POOL, "random")
    learner.tell(range(0, 600, 20), TRUTH[::20])
    return learner


def rate(sizes, found, other, skipped=None):
    counts = map(np.array, (sizes, found, other, skipped or [0] * len(sizes)))
    total = Total.of(*counts, seed=0)
    return share(total, total.rest(sum(sizes)))


@pytest.mark.parametrize("found", [0, 1, 12, 40])
def test_one_large_stratum_gives_the_exact_binomial_interval(found):
    estimate = rate([10**8], [found], [40 - found])
    expected = stats.binomtest(found, 40).proportion_ci(method="exact")
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.005)


def test_skips_count_against_both_ends():
    skipping = rate([10**6], [30], [5], [5])
    assert skipping.low == pytest.approx(rate([10**6], [30], [10]).low, abs=0.005)
    assert skipping.high == pytest.approx(rate([10**6], [35], [5]).high, abs=0.005)


@pytest.mark.parametrize("shares", [(0.5, 0.01), (0.02, 0.02), (0.0, 0.04), (0.9, 0.3)])
def test_intervals_over_unequal_strata_hold_the_truth(shares):
    sizes, drawn, generator = np.array([400, 9000]), np.array([20, 40]), np.random.default_rng(1)
    totals = (sizes * shares).astype(int)
    samples, times = np.unique(
        generator.hypergeometric(totals, sizes - totals, drawn, (200, 2)),
        axis=0,
        return_counts=True,
    )
    estimates = (rate(sizes, found, drawn - found) for found in samples)
    held = [each.low <= totals.sum() / sizes.sum() <= each.high for each in estimates]
    assert np.average(held, weights=times) >= 0.93


def test_flows_are_drawn_as_often_as_their_recorded_probabilities_say():
    strata, generator = np.repeat([-1, 0, 1, 2, 3], [5, 3, 40, 20, 100]), np.random.default_rng(0)
    weighted = np.zeros(len(strata))
    for _ in range(600):
        draw = audit.draw_sample(strata, 30, generator)
        assert sorted(draw.strata[:4]) == [0, 1, 2, 3]
        weighted[draw.flows] += 1 / draw.probabilities / 600
    assert not weighted[:5].any()
    assert weighted[5:] == pytest.approx(1, abs=0.5)


def test_an_audit_of_every_flow_gives_the_frozen_detector_s_exact_rates(learner):
    unshown = np.arange(600) % 20 > 0
    alerts = learner.train().detect(POOL.take(range(600)))["alert"].to_numpy()[unshown]
    attacks = TRUTH[unshown] == "flood"
    ids = audit.start(learner, 1000).flows
    learner.tell(ids, TRUTH[ids])
    (report,) = audit.reports(learner)
    for estimate, truth in [
        (report.precision, attacks[alerts].mean()),
        (report.false_alarms, alerts[~attacks].mean()),
        (report.recall, alerts[attacks].mean()),
    ]:
        assert [estimate.low, estimate.value, estimate.high] == pytest.approx([truth] * 3)
    with pytest.raises(InputError, match="none is left"):
        audit.start(learner)


def test_a_half_finished_audit_counts_up_to_its_first_gap(learner):
    draw = audit.start(learner, 40)
    assert audit.reports(learner)[0].precision.value is None
    ids = np.delete(draw.flows[:30], 20)
    learner.tell(ids, TRUTH[ids])
    assert audit.pending(learner).tolist() == [draw.flows[20], *draw.flows[30:]]
    assert audit.reports(learner)[0].counted == 20
    learner.skip(draw.flows[[20]])
    (report,) = audit.reports(learner)
    assert (report.counted, report.skipped, report.pending) == (30, 1, 10)
    labels = learner.labels
    chances = dict(zip(labels.ids, labels.probabilities, strict=True))
    assert [chances[flow] for flow in ids] == np.delete(draw.probabilities[:30], 20).tolist()
    assert np.isnan(labels.probabilities[:30]).all()


def test_a_rule_answers_nothing_in_an_audit_and_its_flows_can_be_skipped(learner):
    learner.log.record(Answers.alike(range(600), "benign"), origin=Origin(Source.RULE, 0.01))
    ids = audit.start(learner, 20).flows
    assert len(audit.pending(learner)) == 20
    learner.tell(ids[:1], ["benign"])
    learner.skip(ids[1:2])
    assert audit.pending(learner).tolist() == ids[2:].tolist()
    assert learner.log.lookup(ids[:2])["source"].to_list() == ["audit", "rule"]


def test_a_second_audit_draws_other_flows_and_leaves_the_first_report_alone(learner):
    ids = audit.start(learner, 50).flows
    learner.tell(ids, TRUTH[ids])
    before = audit.reports(learner)
    others = audit.start(learner, 50).flows
    learner.tell(others, TRUTH[others])
    assert not set(ids) & set(others)
    first, second = audit.reports(learner)
    assert ([first], first.labels, second.labels) == (before, 30, 80)


def test_a_detector_without_alerts_has_no_precision_and_no_false_alarms(learner):
    strata = audit.stratify(np.zeros(600, np.float32), np.zeros(600, bool), learner.labels)
    audit.record(learner, draw := audit.draw_sample(strata, 20, np.random.default_rng(0)))
    learner.tell(draw.flows, TRUTH[draw.flows])
    (report,) = audit.reports(learner)
    assert (report.precision.value, report.false_alarms.high) == (None, 0)

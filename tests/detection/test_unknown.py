from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import flowsift
from flowsift import InputError
from flowsift.datasets.smart_home import generate
from flowsift.learning.labels import Labels
from flowsift.learning.thinning import thinned
from flowsift.learning.training import train_detector
from flowsift.pool import Pool


def traffic(seed, benign=8000, attacks=1000, apart=1.5):
    generator = np.random.default_rng(seed)
    values = generator.normal(20, 1, (benign + attacks, 6))
    values[benign:] += apart
    order = generator.permutation(len(values))
    labels = np.array(["benign"] * benign + ["scan"] * attacks)
    return pl.DataFrame(values[order], orient="row"), labels[order]


def false_alarms(detector, **shape):
    flows, labels = traffic(1, **shape)
    return detector.detect(flows)["alert"].filter(labels == "benign").mean()


def labels_of(ids, names, weights=1.0, probabilities=None):
    classes = (np.asarray(names) != "benign").astype(np.int64)
    harmless, none = np.array([True, False]), np.empty(0, np.int64)
    weights = np.ones(len(ids)) * weights
    return Labels(ids, classes, weights, ("benign", "scan"), harmless, none, probabilities)


@pytest.mark.parametrize("budget", [0.01, 0.05])
def test_a_fully_labelled_pool_keeps_its_budget_on_new_traffic(budget):
    detector = flowsift.fit(*traffic(0), false_alarms=budget)
    measured = false_alarms(detector)
    assert budget / 3 < measured < budget * 1.5
    assert detector.expected.low < budget < detector.expected.high


def test_a_hundred_picked_labels_keep_near_the_budget():
    flows, labels = traffic(0)
    learner = flowsift.Learner(flows)
    for _ in range(10):
        ids = learner.ask(10)
        learner.tell(ids, labels[ids])
    detector = learner.train()
    assert detector.expected.low <= false_alarms(detector) <= min(0.02, detector.expected.high)


def test_an_audit_corrects_a_forest_that_cries_wolf():
    flows, labels = traffic(0, apart=0.7)
    scans, benign = (np.flatnonzero(labels[600:] == name) + 600 for name in ("scan", "benign"))
    picked = np.concatenate([scans[:560], benign[:60]])
    pool = Pool.of(flows)
    alone = train_detector(pool, labels_of(picked, labels[picked]), seed=0)
    ids = np.concatenate([picked, np.arange(600)])
    drawn = np.where(np.arange(len(ids)) < len(picked), np.nan, 600 / len(flows))
    audited = train_detector(pool, labels_of(ids, labels[ids], probabilities=drawn), seed=0)
    assert false_alarms(alone, apart=0.7) > 0.04
    assert false_alarms(audited, apart=0.7) < 0.02
    assert audited.expected.audited > 500


@pytest.mark.parametrize("budget", [0, 1, -0.1, float("nan"), "1%"])
def test_an_impossible_budget_is_refused(budget):
    with pytest.raises(InputError, match="false-alarm budget"):
        flowsift.fit(np.eye(2), ["benign", "scan"], false_alarms=budget)


@pytest.fixture(scope="module")
def home():
    flows, labels = traffic(0, 3000, 300, apart=6)
    flows = flows.with_columns(src_ip=pl.lit("192.168.1.5"), proto=pl.lit("tcp"))
    return flows, labels, flowsift.fit(flows, labels)


def test_a_known_attack_is_not_unknown_but_a_new_category_or_shape_is(home):
    flows, labels, detector = home
    assert detector.detect(flows.filter(labels == "scan"))["unknown"].mean() < 0.1
    usual = flows.filter(labels == "benign").head(50)
    for strange in (
        usual.with_columns(proto=pl.lit("gre")),
        usual.with_columns(column_3=5.0, column_4=35.0),
    ):
        assert detector.detect(strange).select(pl.all_horizontal("unknown", "alert").all()).item()
    blamed = detector.novelty.blame(detector.encoder.encode(strange)).argmax(axis=0)
    assert {detector.encoder.numeric[feature] for feature in blamed} <= {"column_3", "column_4"}


def test_a_new_device_alerts_for_known_attacks_only(home):
    flows, labels, detector = home
    strange = flows.filter(labels == "benign").head(50).with_columns(column_3=5.0, column_4=35.0)
    both = pl.concat([strange, flows.filter(labels == "scan").head(50)])
    verdicts = detector.detect(both.with_columns(src_ip=pl.lit("192.168.1.77")))
    assert verdicts["new_device"].all()
    assert verdicts["alert"].to_list() == [False] * 50 + [True] * 50
    assert verdicts["alert"].equals(verdicts["score"] > 0.5)
    for address in ("192.168.1.5", "203.0.113.9"):  # a known device, and the internet
        verdicts = detector.detect(both.with_columns(src_ip=pl.lit(address)))
        assert verdicts["alert"].all()
        assert not verdicts["new_device"].any()


def test_known_devices_lie_beside_the_model_and_never_outlive_it(home, tmp_path):
    detector, path = home[2], tmp_path / "home.flowsift"
    detector.save(path)
    assert b"192.168" not in path.read_bytes()
    assert flowsift.load(path).devices.addresses.to_list() == ["192.168.1.5"]
    assert flowsift.load(path).expected == detector.expected
    replace(detector, devices=None).save(path)
    assert flowsift.load(path).devices is None


def test_a_class_named_benign_after_training_stops_alerting():
    flows, labels = traffic(0, 3000, 300, apart=6)
    detector = flowsift.fit(flows, np.where(labels == "benign", "camera", labels))
    later, truth = traffic(1, 3000, 300, apart=6)
    alerts = detector.with_benign(["camera"]).detect(later)["alert"]
    assert alerts.filter(truth == "benign").mean() < 0.03
    assert alerts.filter(truth == "scan").all()


def test_thinning_keeps_every_single_answer_and_each_class_total():
    flows, labels = traffic(0)
    weights = np.where(np.arange(len(flows)) < 40, 1, 0.001)
    everything = labels_of(np.arange(len(flows)), labels, weights)
    fewer = thinned(Pool.of(flows), everything)
    assert len(fewer) < len(flows) / 5
    assert fewer.ids[:40].tolist() == list(range(40))
    assert sorted(fewer.settled) == list(range(len(flows)))
    totals = [np.bincount(each.classes, each.weights) for each in (everything, fewer)]
    np.testing.assert_allclose(*totals)


def test_a_small_fully_labelled_pool_keeps_its_budget():
    rates = [false_alarms(flowsift.fit(*traffic(seed, 700, 100))) for seed in range(2, 6)]
    assert np.mean(rates) < 0.02


def test_one_benign_flow_among_sure_attacks_does_not_silence_the_detector():
    flows, labels = traffic(0, 2000, 20_000, apart=6)
    labels[np.flatnonzero(labels[:12] == "scan")[-1]] = "benign"
    drawn = np.where(labels[:60] == "benign", 0.05, 0.001)
    drawn[12:] = np.nan
    told = labels_of(np.arange(60)[::-1], labels[:60][::-1], probabilities=drawn[::-1])
    detector = train_detector(Pool.of(flows), told, seed=0)
    assert detector.expected.false_alarms < 0.02 < detector.expected.high
    assert detector.thresholds.attack < 1


def test_arp_is_no_news_to_a_detector_whose_sensor_cannot_log_it():
    day = generate(3000, seed=0)
    detector, arp = flowsift.fit(day, day["label"]), day.head(5).with_columns(proto=pl.lit("arp"))
    with pytest.warns(flowsift.InputWarning, match="ARP"):
        verdicts = detector.detect(pl.concat([arp, arp.with_columns(proto=pl.lit("gre"))]))
    assert verdicts["alert"].to_list() == verdicts["unknown"].to_list() == [False] * 5 + [True] * 5

"""Unnamed attacks, suspect labels, and when to stop."""

import numpy as np
import polars as pl
import pytest

from flowsift import Learner
from flowsift.learning.answers import Answers
from flowsift.learning.digest import digest
from flowsift.learning.events import Origin, Source
from flowsift.learning.families import with_families
from flowsift.learning.mistakes import suspects
from flowsift.learning.outlook import Lookout
from flowsift.pool import Pool

COUNTS = [200, 100, 100, 3]
TRUTH = np.repeat(["benign", "scan", "flood", "theft"], COUNTS)
CENTRES = np.repeat([[900, 30, 5], [40, 1, 5], [40, 900, 800], [9e6, 1, 9e4]], COUNTS, axis=0)
NOISE = np.random.default_rng(0).uniform(0.9, 1.1, CENTRES.shape)
POOL = Pool.of(pl.DataFrame(CENTRES * NOISE, ["bytes", "duration", "packets"], orient="row"))
COMMON = np.random.default_rng(0).permutation(400)[:60]
RULE = Origin(Source.RULE, 0.01)


def told(ids=COMMON, **changes):
    learner, names = Learner(POOL, "random"), TRUTH.astype(object)
    for name, flows in changes.items():
        names[flows] = name
    learner.tell(ids, names[ids])
    return learner


def test_a_stray_unnamed_attack_joins_its_family_and_a_group_of_them_stays_apart():
    scan, benign = COMMON[TRUTH[COMMON] == "scan"][0], COMMON[TRUTH[COMMON] == "benign"][0]
    learner = told(Attack=[scan, benign, *range(300, 400)])
    labels = with_families(POOL, learner.labels)
    learnt = dict(zip(labels.ids, np.array(labels.names)[labels.classes], strict=True))
    assert (learnt[scan], learnt[benign]) == ("scan", "Attack")
    assert {learnt[flow] for flow in COMMON[COMMON >= 300]} == {"Attack"}
    assert "Attack" not in with_families(POOL, told(Attack=[scan]).labels).names


def test_wrong_labels_come_first_with_the_class_that_the_others_suggest():
    wrong = COMMON[TRUTH[COMMON] != "flood"][:3]
    found = suspects(told(flood=wrong))
    assert {each.flow for each in found} == set(wrong)
    for each in found:
        assert each.suggested == TRUTH[each.flow]


def test_right_labels_few_labels_and_unnamed_attacks_are_not_suspected():
    assert not suspects(told(attack=COMMON[TRUTH[COMMON] == "scan"][:2]))
    assert not suspects(told(COMMON[:3]))


def test_steady_predictions_are_no_reason_to_stop_while_outliers_are_unseen():
    learner = told()
    learner.log.record(Answers.alike([400, 401, 402], "benign"), origin=RULE)
    learner.tell(more := np.setdiff1d(range(0, 400, 10), COMMON), TRUTH[more])
    lookout = Lookout(learner)
    outlook = lookout.outlook()
    assert outlook.movement < 0.01
    assert not outlook.ready
    assert "steady, but" in outlook.advice
    assert outlook.unseen_outliers[0] >= 400
    learner.tell(outlook.unseen_outliers, TRUTH[outlook.unseen_outliers])
    assert "'theft' is new" in lookout.outlook().advice
    learner.tell(more := np.setdiff1d(range(5, 400, 10), learner.labels.ids), TRUTH[more])
    assert lookout.outlook().ready


def test_movement_and_discoveries_follow_the_answers():
    ids = np.r_[0:30, 200:210]
    outlook = Lookout(told(ids)).outlook()
    assert outlook.discoveries == [("benign", True, 1), ("scan", False, 31)]
    assert outlook.movement == pytest.approx((outlook.map["label"] == "scan").mean(), abs=0.05)


def test_the_map_keeps_classes_apart_and_marks_what_no_label_is_near():
    outlook = Lookout(told(COMMON[COMMON < 300])).outlook()
    places, truth = outlook.map.select("x", "y").to_numpy(), TRUTH[outlook.map["flow_id"]]
    apart = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(len(places))
    assert (truth[apart.argmin(axis=1)] == truth).mean() > 0.97
    assert outlook.map["unexplored"].to_numpy()[truth == "flood"].all()
    assert outlook.unexplored == pytest.approx(103 / 403, abs=0.05)


@pytest.mark.parametrize("sizes", [[1], [1, 1, 1], [1, 9]])
def test_a_tiny_pool_has_an_outlook_from_start_to_end(sizes):
    learner = Learner(pl.DataFrame({"bytes": sizes}), "random")
    outlook = Lookout(learner).outlook()
    assert (outlook.ready, outlook.unexplored) == (False, 1)
    assert outlook.map["x"].is_between(0, 1).all()
    learner.tell(range(len(sizes)), ["benign"] * len(sizes))
    assert Lookout(learner).outlook().ready


def test_a_digest_keeps_single_answers_among_many_imported_labels(monkeypatch):
    monkeypatch.setattr("flowsift.learning.digest.MOST_OTHERS", 8)
    learner = told([1, 2])
    learner.log.record(Answers(np.arange(403), pl.Series(TRUTH)), origin=Origin(Source.IMPORT))
    labels = digest(POOL, learner.labels, learner.log.single_answers())
    assert labels.ids[:2].tolist() == [1, 2]
    assert np.bincount(labels.classes).tolist() == [4, 2, 2, 2]

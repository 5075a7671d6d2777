import numpy as np
import pandas as pd
import polars as pl
import pytest

from flowsift import InputError, Learner
from flowsift.learning.strategies import STRATEGIES

TRUTH = np.repeat(["benign", "scan", "flood"], 20)


@pytest.fixture(scope="module")
def flows():
    noise = np.random.default_rng(0).random((2, 60))
    return pl.DataFrame(
        {
            "bytes": np.repeat([500, 40, 90_000], 20) + noise[0],
            "duration": np.repeat([30, 1, 600], 20) + noise[1],
        }
    )


@pytest.fixture
def learner(flows):
    return Learner(flows, "random")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_flow_is_asked_once_even_with_a_budget_above_the_pool(flows, strategy):
    learner, asked = Learner(flows, strategy, budget=1000), []
    while len(ids := learner.ask(25)):
        assert ids.dtype == np.int64
        asked.append(ids)
        learner.tell(ids[1:], TRUTH[ids[1:]])
        learner.skip(ids[:1])
    assert [len(ids) for ids in asked] == [25, 25, 10]
    assert sorted(np.concatenate(asked)) == list(range(60))


def test_asking_and_training_change_nothing(flows):
    def picks(train):
        learner = Learner(flows, random_state=3)
        learner.tell([0, 20, 40], TRUTH[[0, 20, 40]])
        if train:
            learner.ask(5)[:] = 0
            learner.train()
        return learner.ask(5).tolist()

    assert picks(train=True) == picks(train=False)


def test_a_class_first_seen_late_is_predicted(flows, learner):
    for start in (0, 10, 20, 30, 40, 50):
        learner.tell(range(start, start + 10), TRUTH[start : start + 10])
    assert (learner.train().predict(flows) == TRUTH).all()


@pytest.mark.parametrize("wrap", [list, tuple, iter, np.array, pl.Series, pd.Series])
def test_ids_and_labels_come_in_any_sequence(learner, wrap):
    learner.tell(wrap([3, 25]), wrap(["benign", "scan"]))
    assert (learner.labels.ids.tolist(), learner.labels.names) == ([3, 25], ("benign", "scan"))


@pytest.mark.parametrize(
    ("ids", "labels", "message"),
    [
        ([1, 2], ["a"], "2 ids and 1 labels"),
        ([1, 60], ["a", "b"], "no flow 60"),
        ([1, -1], ["a", "b"], "no flow -1"),
        ([1, 2.5], ["a", "b"], "no flow 2.5"),
        ([1, None], ["a", "b"], "no flow None"),
        ([True, False], ["a", "b"], "whole numbers"),
        (["1", "x"], ["a", "b"], "whole numbers"),
        (np.array([[1, 2]]), ["a"], "flat"),
        (1, ["a"], "flat"),
        ([1, 2], "ab", "one label for each"),
        ([1, 2], ["a", " "], "flow 2 is blank"),
        ([1, 2], ["a", float("nan")], "flow 2 is blank"),
        ([1, 2, 1], ["a", "b", "c"], "Flow 1 is given both 'a' and 'c'"),
    ],
)
def test_a_bad_tell_records_nothing(learner, ids, labels, message):
    with pytest.raises(InputError, match=message):
        learner.tell(ids, labels)
    assert len(learner.log) == 0


def test_agreeing_repeats_and_empty_tells_are_harmless(learner):
    learner.tell([1, 1.0], ["DDoS", "ddos "])
    learner.tell([], [])
    learner.skip([])
    assert learner.labels.ids.tolist() == [1]


def test_undo_brings_back_the_same_questions(learner):
    ids = learner.ask(5)
    learner.tell(ids, TRUTH[ids])
    assert not set(ids) & set(learner.ask(5))
    learner.undo()
    assert learner.ask(5).tolist() == ids.tolist()
    with pytest.raises(InputError, match="nothing to undo"):
        learner.undo()


def test_integer_labels_come_back_as_integers_until_text_joins_them(flows, learner):
    learner.tell([0, 40], np.array([0, 1]))
    detector = learner.train()
    assert detector.predict(flows[[0, 40]]).tolist() == [0, 1]
    assert detector.benign.tolist() == [True, False]
    learner.tell([20], ["scan"])
    assert learner.train().classes.tolist() == ["0", "1", "scan"]


def test_a_plain_string_is_one_benign_name(flows):
    learner = Learner(flows, "random", benign="Cam")
    learner.tell([0, 1], ["cam", "a"])
    assert learner.labels.benign.tolist() == [True, False]


def test_a_known_dataset_brings_its_benign_classes(shared):
    flows = pl.read_parquet(shared / "data/rt_iot2022.parquet").gather_every(500)
    learner = Learner(flows, "random")
    learner.tell([0, 1], ["MQTT_Publish", "ARP_poisioning"])
    assert learner.labels.benign.tolist() == [True, False]


def test_training_needs_a_label(learner):
    learner.skip([0])
    with pytest.raises(InputError, match="no labels"):
        learner.train()


class Fixed:
    def __init__(self, *ids):
        self.ids, self.calls = list(ids), []

    def pick(self, labels, n, budget):
        self.calls.append((len(labels), n, budget))
        return self.ids


def test_an_own_strategy_gets_the_budget_and_is_asked_once(flows):
    strategy = Fixed(4, 2)
    learner = Learner(flows, strategy, budget=7)
    assert learner.ask(2).tolist() == learner.ask(2).tolist() == [4, 2]
    assert strategy.calls == [(0, 2, 7)]


@pytest.mark.parametrize("picks", [(1,), (1, 1), (1, 2, 3), (1, 60), (1, 2.5), (1, 0)])
def test_wrong_picks_of_an_own_strategy_are_refused(flows, picks):
    learner = Learner(flows, Fixed(*picks))
    learner.tell([0], ["benign"])
    with pytest.raises(InputError, match="The strategy Fixed"):
        learner.ask(2)


@pytest.mark.parametrize("setting", [{"strategy": "sieve"}, {"budget": 0}, {"random_state": -1}])
def test_bad_settings_are_refused_at_once(flows, setting):
    with pytest.raises(InputError):
        Learner(flows, **setting)

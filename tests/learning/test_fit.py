import numpy as np
import pandas as pd
import polars as pl
import pytest

import flowsift
from flowsift.learning.training import MODELS

ATTACK = np.arange(60) >= 50
NAMES = np.where(ATTACK, "flood", "benign").tolist()
FLOWS = pl.DataFrame({"bytes": np.random.default_rng(0).normal(100, 5, 60) + 9000 * ATTACK})


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_label_column_of_any_name_is_no_feature(frame):
    flows = frame({"bytes": FLOWS["bytes"].to_numpy(), "kind": NAMES})
    assert flowsift.fit(flows, flows["kind"]).columns == ("bytes",)


def test_labels_that_only_share_a_columns_name_leave_it_a_feature():
    assert flowsift.fit(FLOWS, FLOWS["bytes"] > 1000).columns == ("bytes",)


def test_a_learner_says_when_its_labels_are_a_feature():
    flows = FLOWS.with_columns(kind=pl.Series(NAMES))
    with pytest.warns(flowsift.InputWarning, match="roles={'kind': 'label'}"):
        flowsift.Learner(flows).tell([0, 55], flows["kind"][[0, 55]])


@pytest.mark.parametrize("kind", ["float64", "bool", "Int64", "boolean", "category"])
def test_predictions_equal_zero_one_labels_of_any_type(kind):
    labels = pd.Series(ATTACK.astype(int)).astype(kind)
    learner = flowsift.Learner(FLOWS)
    learner.tell(range(60), labels)
    for detector in (learner.train(), flowsift.fit(FLOWS, labels)):
        assert detector.predict(FLOWS).tolist() == labels.tolist()
        assert detector.benign.tolist() == [True, False]


def test_a_pandas_gap_in_a_list_is_a_blank_label():
    assert flowsift.fit(FLOWS, [pd.NA, *NAMES[1:]]).classes.tolist() == ["benign", "flood"]


def test_benign_may_be_one_numpy_number_or_none():
    assert flowsift.fit(FLOWS, ATTACK + 3, benign=np.int64(4)).benign.tolist() == [False, True]
    assert flowsift.fit(FLOWS, NAMES, benign=None).benign.tolist() == [True, False]


@pytest.mark.parametrize("wrong", [{"random_state": None}, {"random_state": -1}, {"labels": None}])
def test_a_wrong_argument_is_named(wrong):
    with pytest.raises(flowsift.InputError, match=r"random_state|one label"):
        flowsift.fit(FLOWS, **{"labels": NAMES, **wrong})


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rows", [[0], [0, 55], [0] * 20])
def test_the_smallest_pools_alert_on_their_attacks_alone(rows, model):
    detector = flowsift.fit(FLOWS[rows], [NAMES[row] for row in rows], model=model)
    assert detector.detect(FLOWS[rows])["alert"].to_list() == ATTACK[rows].tolist()
    assert detector.detect(FLOWS[:0]).is_empty()

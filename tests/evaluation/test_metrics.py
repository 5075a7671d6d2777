import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from flowsift import InputError
from flowsift.evaluation.metrics import Confusion, evaluate_verdicts


def verdicts(labels, alerts, unknown=False):
    return pl.DataFrame({"label": labels, "alert": [bool(a) for a in alerts], "unknown": unknown})


@pytest.mark.filterwarnings("ignore:A single label")
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde")), min_size=1))
def test_scores_equal_scikit_learns(pairs):
    truth, predicted = map(list, zip(*pairs, strict=True))
    confusion = Confusion.of(pl.Series(truth), pl.Series(predicted))
    expected = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    _, *ours = zip(*confusion.per_class, strict=True)
    for column, reference in zip(ours, expected, strict=True):
        assert column == pytest.approx(reference.tolist())
    assert confusion.macro_f1 == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert confusion.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert confusion.counts.tolist() == metrics.confusion_matrix(truth, predicted).tolist()


def test_alert_rates_follow_the_flag_and_not_the_class_named():
    truth = pl.Series(["Normal", "Normal", "camera", "camera", "dos", "worm", "worm", None])
    said = verdicts(["normal"] * 4 + ["DoS"] + ["normal"] * 3, [1, 0, 0, 0, 1, 1, 0, 1])
    result = evaluate_verdicts(said, truth, known=["normal", "DoS"], benign=["Camera"])
    assert result.alarms.false_alarms_per_10000 == 2500
    assert result.alarms.catch_rate == pytest.approx(2 / 3)
    assert result.unseen == ("camera", "worm")
    assert result.unlabelled == 1
    assert not result.shares_no_class


def test_a_rate_over_no_flows_is_absent_and_not_zero():
    result = evaluate_verdicts(verdicts(["dos"], [1]), pl.Series(["dos"]), known=["dos"])
    assert result.alarms.false_alarms_per_10000 is None


@pytest.mark.parametrize(("known", "benign"), [("01", ("0",)), ("012", ())])
def test_zero_is_benign_only_for_a_binary_model(known, benign):
    assert evaluate_verdicts(verdicts([0], [0]), pl.Series(["0"]), known=known).benign == benign


def test_a_column_of_ids_is_not_scored_as_classes():
    ids = pl.Series("uid", range(5000)).cast(pl.String)
    with pytest.raises(InputError, match="'uid' has 5,000 different values"):
        Confusion.of(ids, ids)

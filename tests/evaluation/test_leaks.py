import numpy as np
import polars as pl
import pytest
from sklearn.metrics import balanced_accuracy_score

from flowsift.evaluation.leaks import Sign, audit_leaks
from flowsift.features import assign_roles

ROWS = 3000


@pytest.fixture
def lot():
    return np.random.default_rng(0)


@pytest.fixture
def truth(lot):
    return lot.choice(4, ROWS, p=[0.7, 0.15, 0.1, 0.05])


@pytest.fixture
def honest(lot, truth):
    return {f"m{at}": np.exp(truth * at / 3 + lot.normal(size=ROWS)) for at in range(6)}


def audit(columns, classes):
    flows = pl.DataFrame(columns)
    return audit_leaks(flows, pl.Series(classes).cast(pl.String), assign_roles(flows))


def signs(columns, classes):
    return {leak.column: leak.sign for leak in audit(columns, classes).leaks}


def test_honest_features_are_not_flagged_however_easy_the_task(lot, truth, honest):
    easy = {f"e{at}": truth * 10 + lot.random(ROWS) for at in range(8)}
    assert signs(honest, truth) == signs(honest | easy, truth) == {}


def test_luck_flags_nothing_in_a_short_wide_table(lot):
    assert signs({f"n{at}": lot.random(40) for at in range(300)}, [0, 1] * 20) == {}


def test_repeated_rows_do_not_make_measurements_look_like_clocks(lot, truth, honest):
    again = lot.integers(0, 200, ROWS)
    assert signs({name: cells[again] for name, cells in honest.items()}, truth[again]) == {}


def test_a_row_number_is_flagged_only_if_the_rows_are_in_class_order(truth, honest):
    columns = honest | {"k": np.arange(ROWS)}
    assert signs(columns, truth) == {}
    assert signs(columns, np.sort(truth)) == {"k": Sign.NO_MEASUREMENT}


def test_a_scaled_clock_is_found_with_its_twin(lot, truth, honest):
    clock = 8.3e7 + 1000 * (truth + lot.random(ROWS))
    found = signs(honest | {"a": clock, "b": clock / 2}, truth)
    assert found == {"a": Sign.LAST_DIGITS, "b": Sign.LAST_DIGITS}


def test_coarser_and_finer_labels_are_found(lot, truth, honest):
    finer = [f"kind {code}" for code in 2 * truth + lot.integers(0, 2, ROWS)]
    found = signs(honest | {"coarse": truth > 0, "fine": finer}, truth)
    assert found == {"coarse": Sign.FOLLOWS_CLASS, "fine": Sign.FOLLOWS_CLASS}


def test_a_noisy_copy_of_the_label_stands_out(lot, truth, honest):
    copy = np.where(lot.random(ROWS) < 0.03, lot.integers(0, 4, ROWS), truth)
    result = audit(honest | {"copy": copy}, truth)
    assert [(leak.column, leak.sign) for leak in result.leaks] == [("copy", Sign.OUTSTANDING)]
    assert result.scores["copy"] == pytest.approx(balanced_accuracy_score(truth, copy), abs=1e-5)


def test_a_value_that_is_missing_in_just_one_class_is_found(lot, truth, honest):
    gappy = pl.Series(np.where(truth == 0, np.nan, lot.random(ROWS)), nan_to_null=True)
    assert list(signs({"m": honest["m1"], "gappy": gappy}, truth > 0)) == ["gappy"]


def test_one_class_or_tiny_classes_give_no_audit(honest):
    assert audit(honest, [1] * ROWS) is None
    assert audit(honest, range(ROWS)) is None


@pytest.mark.parametrize(
    ("file", "label", "expected"),
    [
        ("unsw_nb15", "attack_cat", {"id", "label"}),
        ("unsw_nb15", "label", {"id", "attack_cat"}),
        ("ciciomt2024", "label", {"IAT"}),
        ("ciciot2023", "label", {"IAT", "family"}),
        ("ciciot2023", "family", {"IAT", "label"}),
        ("nsl_kdd_test", "class", set()),
    ],
)
def test_published_leaks_are_found_with_every_column_renamed(shared, file, label, expected):
    flows = pl.read_parquet(shared / "data" / f"{file}.parquet")
    names = {f"c{at}": name for at, name in enumerate(flows.columns) if name != label}
    found = signs({new: flows[old] for new, old in names.items()}, flows[label])
    assert {names[name] for name in found} == expected


def test_a_service_that_names_the_class_is_no_leak_where_a_measurement_does_too(lot, truth):
    service = [f"service {code}" for code in 2 * truth + lot.integers(0, 2, ROWS)]
    assert signs({"service": service, "size": truth * 10 + lot.random(ROWS)}, truth) == {}

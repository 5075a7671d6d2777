import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import flowsift
from flowsift import InputError
from flowsift.datasets.smart_home import generate
from flowsift.detection.detector import KIND, VERSION
from flowsift.storage import load_sections, replacing, save_sections


@pytest.fixture(scope="module")
def days():
    return generate(6000, seed=0), generate(6000, seed=0, day=1)


@pytest.fixture(scope="module")
def detector(days):
    return flowsift.fit(days[0], days[0]["label"])


@pytest.fixture(scope="module")
def saved(detector, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "home.flowsift"
    detector.save(path)
    return path


def test_a_later_day_is_judged_well_and_consistently(detector, days):
    new = days[1]
    verdicts, attack = detector.detect(new), new["label"] != "benign"
    assert (verdicts["label"] == new["label"]).mean() > 0.95
    assert verdicts["alert"].filter(attack).mean() > 0.85
    assert verdicts["alert"].filter(~attack).mean() < 0.03
    assert verdicts["label"].to_list() == detector.predict(new).tolist()
    assert verdicts["alert"].equals(verdicts["score"] > 0.5)
    assert verdicts.filter("unknown")["alert"].all()
    shares = detector.predict_proba(new)
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    assert (detector.classes[shares.argmax(axis=1)] == detector.predict(new)).all()


@given(st.integers(0, 5999), st.integers(0, 40))
def test_a_flow_gets_the_same_verdict_alone_or_in_a_batch(detector, days, start, count):
    whole = detector.detect(days[1]).slice(start, count)
    assert detector.detect(days[1].slice(start, count)).equals(whole)


def test_addresses_times_and_labels_have_no_say_and_are_not_stored(detector, days, saved):
    bare = days[1].drop("ts", "src_ip", "dst_ip", "src_port", "label")
    assert detector.detect(bare).equals(detector.detect(days[1]))
    assert days[0]["src_ip"][0].encode() not in saved.read_bytes()


def test_gaps_and_unseen_categories_get_a_verdict(detector, days):
    odd = days[1].head(3).with_columns(service=pl.lit("gopher"), duration=None, state=None)
    assert detector.detect(odd)["score"].is_between(0, 1).to_list() == [True] * 3


def test_benign_labels_alone_give_a_detector_of_the_unusual(days):
    usual, later = (day.filter(label="benign") for day in days)
    detector = flowsift.fit(usual, usual["label"])
    assert detector.detect(later)["alert"].mean() < 0.02
    verdicts = detector.detect(later.head(50).with_columns(src_pkts=10**9))
    assert verdicts["unknown"].all()
    assert verdicts["alert"].all()


def test_a_few_unlabelled_oddities_in_the_pool_do_not_become_normal():
    generator = np.random.default_rng(0)
    flows = np.concatenate([generator.normal(0, 1, (5000, 6)), generator.normal(30, 1, (5, 6))])
    detector = flowsift.fit(flows, ["benign"] * 30 + [None] * 4975)
    assert detector.detect(flows[-5:])["unknown"].all()


@pytest.mark.parametrize("rows", [1, 50])
def test_identical_flows_are_normal_and_others_are_not(rows):
    detector = flowsift.fit(pl.DataFrame({"bytes": [60] * rows}), ["benign"] * rows)
    assert detector.detect(pl.DataFrame({"bytes": [60, 9000]}))["alert"].to_list() == [False, True]


def test_whole_number_labels_come_back_as_numbers_with_zero_benign(tmp_path):
    flows = pd.DataFrame({"bytes": [60, 61, 9000, 9001]})
    flowsift.fit(flows, pd.Series([0, 0, 1, 1])).save(tmp_path / "model")
    detector = flowsift.load(tmp_path / "model")
    assert detector.predict(flows).tolist() == [0, 0, 1, 1]
    assert detector.detect(flows)["alert"].to_list() == [False, False, True, True]


@pytest.mark.parametrize(("labels", "message"), [(["a"], "2 flows and 1"), ([" ", None], "blank")])
def test_labels_that_do_not_fit_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        flowsift.fit(np.eye(2), labels)


def test_a_loaded_model_gives_the_same_verdicts(detector, days, saved):
    assert flowsift.load(saved).detect(days[1]).equals(detector.detect(days[1]))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_altered_file_is_refused(saved, where, cut):
    content = bytearray(saved.read_bytes())
    at = int(where**4 * len(content))  # often in the header
    content[at] ^= 0x55
    damaged = saved.with_name("damaged")
    damaged.write_bytes(content[:at] if cut else content)
    with pytest.raises(InputError, match="damaged"):
        flowsift.load(damaged)


@pytest.mark.parametrize(
    ("section", "array", "change"),
    [
        ("forest.0", "feature", lambda array: np.where(array == array[0], 999, array)),
        ("forest.0", "target", lambda array: array * 0),
        ("forest.0", "target", lambda array: array + 10**6),
        ("forest.0", "starts", lambda array: array * 2),
        ("forest.0", "threshold", lambda array: array[:-1]),
        ("forest.0", "mixtures", lambda array: array[:, :1]),
        ("encoder", "edges", lambda array: array[:, ::-1]),
        ("encoder", "edges", lambda array: array[:-1]),
        ("novelty", "usual_lows", lambda array: array[:, :-1]),
        ("novelty", "attacks_highs", lambda array: array[:-1]),
        ("novelty", "alien", lambda array: array[:, :-1]),
        ("classes", "emphasis", lambda array: array[:-1]),
    ],
)
def test_unsafe_arrays_are_refused_even_with_a_right_checksum(saved, section, array, change):
    sections = load_sections(saved, KIND, VERSION)
    arrays = sections[section].arrays
    arrays[array] = change(arrays[array]).astype(arrays[array].dtype)
    save_sections(saved.with_name("forged"), KIND, VERSION, sections)
    with pytest.raises(InputError, match="damaged"):
        flowsift.load(saved.with_name("forged"))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    save_sections(tmp_path / "model", KIND, VERSION + 1, {})
    with pytest.raises(InputError, match="Upgrade"):
        flowsift.load(tmp_path / "model")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_array_with_more_columns_than_training_is_refused(tmp_path):
    flows = np.random.default_rng(0).normal(size=(40, 4))
    flowsift.fit(flows[:, 1:], flows[:, 1] > 0).save(tmp_path / "model")
    with pytest.raises(InputError, match="4 columns, and the detector learnt from 3"):
        flowsift.load(tmp_path / "model").predict(flows)


def test_one_benign_name_needs_no_list(detector):
    assert detector.with_benign("port-scan").benign.sum() == 2


def test_saving_onto_a_folder_is_refused(detector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is a folder"):
        detector.save(".")

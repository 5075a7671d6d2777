import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import flowsift
from flowsift.cli import main
from flowsift.detection.detector import KIND, VERSION
from flowsift.learning import self_training
from flowsift.learning.training import MODELS
from flowsift.storage import load_sections, save_sections

NAMES = np.array(["benign", "flood", "scan", "worm"])
TRUTH = np.arange(1200) % 4
CENTRES = np.array([[0, 0, 0, 0], [0, 0, 0, 5], [40, 40, 40, 0], [40, 40, 40, 5]])
VALUES = np.random.default_rng(0).normal(CENTRES[TRUTH]) + 100
FLOWS = pl.DataFrame(VALUES, ["a", "b", "c", "d"])
LABELS = [*NAMES[TRUTH[:120]], *[None] * 1080]


@pytest.fixture(scope="module", params=list(MODELS))
def model(request):
    return request.param


@pytest.fixture(scope="module")
def detector(model):
    return flowsift.fit(FLOWS, LABELS, model=model)


def test_it_learns_and_survives_its_file(detector, tmp_path):
    assert (detector.predict(FLOWS) == NAMES[TRUTH]).mean() > 0.95
    detector.save(tmp_path / "model")
    assert flowsift.load(tmp_path / "model").detect(FLOWS).equals(detector.detect(FLOWS))


def test_a_verdict_is_the_same_alone_and_in_a_batch(detector):
    alone = pl.concat(detector.detect(FLOWS[at : at + 1]) for at in range(200, 240))
    assert alone.equals(detector.detect(FLOWS)[200:240])
    assert detector.detect(FLOWS[:0]).is_empty()


@pytest.mark.parametrize(
    "labels", [["scan"], ["benign"] * 30, ["benign", "flood"], ["benign", "flood"] * 15]
)
@pytest.mark.parametrize("unlabelled", [0, 50])
def test_the_smallest_cases_train(model, labels, unlabelled):
    flows = FLOWS[: len(labels) + unlabelled]
    detector = flowsift.fit(flows, labels + [None] * unlabelled, model=model)
    assert detector.predict(flows[: len(labels)]).tolist() == labels


def test_the_learner_trains_the_same_model_as_fit(model, detector):
    learner = flowsift.Learner(FLOWS, strategy="random")
    learner.tell(range(120), LABELS[:120])
    assert (learner.train(model).predict_proba(FLOWS) == detector.predict_proba(FLOWS)).all()


def test_self_training_differs_from_the_forest_only_through_unlabelled_flows():
    def same(labels):
        one, other = (flowsift.fit(FLOWS, labels, model=m) for m in ("forest", "self-training"))
        return np.array_equal(one.predict_proba(FLOWS), other.predict_proba(FLOWS))

    assert same(NAMES[TRUTH])
    assert not same(LABELS)


@given(st.lists(st.booleans(), max_size=40))
def test_a_small_pool_s_sample_is_every_unlabelled_flow(told):
    sample = self_training.unlabelled_sample(len(told), np.flatnonzero(told)[::-1], 0)
    assert sample.tolist() == [at for at, known in enumerate(told) if not known]


def test_a_vast_pool_s_sample_is_bounded():
    sample = self_training.unlabelled_sample(10**12, np.arange(100), 0)
    assert len(set(sample)) == self_training.MOST_JUDGED


def test_an_expert_votes_only_for_its_cluster_s_classes_even_on_conflicting_labels():
    flows = pl.concat([FLOWS, FLOWS[:1]])
    detector = flowsift.fit(flows, [*LABELS, "flood"], model="cluster-experts")
    shares = detector.predict_proba(FLOWS)
    assert not shares[TRUTH < 2, 2:].any()
    assert not shares[TRUTH >= 2, :2].any()
    assert shares[0] == pytest.approx([0.5, 0.5, 0, 0], abs=0.02)


def centres(change):
    def damage(sections):
        sections["router"].arrays["centres"] = change(sections["router"].arrays["centres"])

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        centres(lambda array: array[:, :4]),
        centres(lambda array: array[:0]),
        centres(lambda array: array[:1]),
        centres(lambda array: array.repeat(2, axis=0)),
        centres(lambda array: array.astype(np.float32)),
        lambda sections: sections.pop("router"),
        lambda sections: sections.pop("forest.1"),
        lambda sections: sections["forest.1"].arrays["target"].fill(10**6),
    ],
)
def test_a_file_whose_parts_do_not_fit_is_refused(damage, tmp_path):
    path = tmp_path / "model"
    flowsift.fit(FLOWS, LABELS, model="cluster-experts").save(path)
    sections = load_sections(path, KIND, VERSION)
    damage(sections)
    save_sections(path, KIND, VERSION, sections)
    with pytest.raises(flowsift.InputError, match="damaged"):
        flowsift.load(path)


@pytest.mark.parametrize("source", ["flows.csv --label kind", "ws"])
def test_the_command_trains_the_model_it_is_asked_for(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FLOWS.with_columns(kind=pl.Series(LABELS)).write_csv("flows.csv")
    FLOWS.write_csv("pool.csv")
    pl.DataFrame({"flow_id": range(120), "answer": LABELS[:120]}).write_csv("batch.csv")
    steps = ["init ws pool.csv", "tell ws batch.csv"] if source == "ws" else []
    for line in [*steps, f"train {source} --model cluster-experts -o model"]:
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
    assert {"router", "forest.1"} <= set(load_sections(tmp_path / "model", KIND, VERSION))


def test_a_misspelt_model_is_refused_before_any_reading(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["train", "absent.csv", "--label", "kind", "--model", "experts", "-o", "model"])
    assert "cluster-experts" in capsys.readouterr().err


def test_no_model_needs_scikit_learn(tmp_path):
    FLOWS.with_columns(kind=pl.Series(LABELS)).write_parquet(tmp_path / "flows.parquet")
    script = f"""
import sys, flowsift
flows = flowsift.read("flows.parquet")
for model in {list(MODELS)}:
    flowsift.fit(flows.drop("kind"), flows["kind"], model=model).save("model")
    flowsift.load("model").detect(flows)
assert not {{"sklearn", "imblearn"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

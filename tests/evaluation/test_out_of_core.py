"""Inputs that do not fit in memory, made so by shrinking what may be held."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from flowsift import InputError, InputWarning
from flowsift.evaluation import simulation
from flowsift.evaluation.simulation import simulate, with_mistakes
from flowsift.evaluation.split import even_sample
from flowsift.jobs.inspect import inspect_files
from flowsift.jobs.labelled import fit_files, read_labelled
from flowsift.jobs.measure import evaluate_files
from flowsift.pool import survey, table
from flowsift.report import data_facts, data_twins
from flowsift.workspace import Settings, create_workspace

SIZES = {"benign": 30_000, "beacon": 4, "flood": 10_000}  # the beacon is 0.01%


def flows_of(name, rows, seed=0):
    generator = np.random.default_rng([seed, rows])
    centre = {"benign": 100, "beacon": 3000, "flood": 140}[name]
    return pl.DataFrame(
        {
            "size": generator.normal(centre, 15, rows).round(int(name == "flood")),
            "rate": generator.normal(centre / 10, 1, rows).round(1),
            "proto": "udp" if name == "beacon" else "tcp",
            "period": 60 if name == "beacon" else None,
            "class": name,
        }
    )


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """One for each class, whose columns differ in order and type."""
    folder = tmp_path_factory.mktemp("sorted")
    flows_of("benign", SIZES["benign"]).cast({"size": int}).write_csv(folder / "1.csv")
    flows_of("beacon", SIZES["beacon"])[:, ::-1].write_csv(folder / "2.csv")
    flows_of("flood", SIZES["flood"]).write_parquet(folder / "3.parquet")
    return [str(folder)]


@pytest.fixture
def cramped(monkeypatch):
    monkeypatch.setattr(table, "BATCH_ROWS", 3000)
    monkeypatch.setattr(table, "HELD_CELLS", 12_000)
    monkeypatch.setattr(table, "RUN_ROWS", 20)
    monkeypatch.setattr(survey, "LANDMARKS", 100)
    monkeypatch.setattr(survey, "SAMPLE", 200)
    monkeypatch.setattr(survey, "CANDIDATES", 100)
    monkeypatch.setattr(survey, "MOST_HELD", 600)
    monkeypatch.setattr(data_twins, "BUCKET_ROWS", 9000)


def test_one_flow_in_ten_thousand_is_asked_about_though_the_files_are_sorted(
    files, cramped, tmp_path
):
    workspace = create_workspace(tmp_path / "ws", files, Settings())
    assert [c.name for c in workspace.columns if c.used] == ["size", "rate", "proto", "period"]
    ids, _, weights = workspace.pool.summary.landmarks
    assert weights[(workspace.pool.take(ids)["class"] == "beacon").to_numpy()].sum() == 4
    learner = workspace.learner()
    for _ in range(8):
        ids = learner.ask(10)
        learner.tell(ids, workspace.pool.take(ids)["class"])
    assert "beacon" in learner.labels.names


def test_training_on_a_sample_keeps_the_rare_class_and_evaluating_counts_every_flow(
    files, cramped, tmp_path
):
    with pytest.warns(InputWarning, match="All 40,004 flows"):
        detector, pool, used = fit_files(
            files, "class", model="forest", families=False, benign=[], roles={}, seed=0
        )
    assert len(pool) == 40_004 and used <= 3000 + 300
    assert set(detector.predict(flows_of("beacon", 20, seed=1))) == {"beacon"}
    detector.save(tmp_path / "model")
    scores = evaluate_files(tmp_path / "model", files, "class", families=False, benign=[])
    flows = pl.concat([flows_of(*each) for each in SIZES.items()], how="vertical_relaxed")
    expected = f1_score(flows["class"], detector.predict(flows).astype(str), average="macro")
    assert scores.evaluation.confusion.macro_f1 == pytest.approx(expected)
    assert sum(scores.evaluation.alerts.values()) == detector.detect(flows)["alert"].sum()


def test_a_table_on_disk_is_inspected_as_one_in_memory(files, request, monkeypatch, tmp_path):
    held = inspect_files(files, "class")
    request.getfixturevalue("cramped")
    monkeypatch.setattr(data_facts, "MOST_DISTINCT", 400)
    spooled = inspect_files(files, "class", page=tmp_path / "report.html")
    assert held.conflicts.rows and held.repeats.whole
    for fact in ("rows", "repeats", "conflicts", "shares", "roles"):
        assert getattr(spooled, fact) == getattr(held, fact)
    for ours, exact in zip(spooled.columns, held.columns, strict=True):
        assert ours.missing == exact.missing
        assert ours.distinct == pytest.approx(exact.distinct, rel=0.15 * (exact.distinct > 400))
        assert (ours.spread or ())[::4] == (exact.spread or ())[::4]
    assert "beacon" in (tmp_path / "report.html").read_text()


def test_a_simulation_on_disk_tests_a_sample_that_is_not_in_its_pool(files, cramped):
    with read_labelled(files, "class") as (flows, labels):
        assert not flows.in_memory
        trial = simulation._split(flows, labels, seed=0)
        pool = pl.concat(trial.pool.batches()).with_columns(trial.oracle.cast(str))
        test = trial.test.with_columns(trial.truth)
        whole = pl.concat(flows.batches()).with_columns(labels.cast(str))
        assert pl.concat([pool, test]).sort(pl.all()).equals(whole.sort(pl.all()))
        assert test.group_by("class").len().sort("class")["len"].to_list() == [1, 1499, 1499]
        assert trial.stands_for.sum() == pytest.approx(len(whole))
        result = simulate(flows, labels, budget=100, batch=25, seeds=[0])
    assert result.curves["sift"].macro_f1[0, -1] > 0.9 > result.curves["random"].macro_f1[0, -1]


@given(st.lists(st.integers(0, 300), min_size=3, max_size=3).filter(sum), st.integers(3, 500))
def test_an_even_sample_cuts_only_the_largest_classes(sizes, most):
    names = ["a", "b", None]
    classes = pl.Series(names, dtype=pl.Enum(["a", "b"])).gather(np.repeat([0, 1, 2], sizes))
    rows = even_sample(classes, most, seed=0)
    taken = [classes[rows].eq_missing(name).sum() for name in names]
    assert len(set(rows)) == len(rows) and min(most, sum(sizes)) - 3 < len(rows) <= most
    assert taken == [min(size, max(taken)) for size in sizes]


def test_the_stated_share_of_labels_is_wrong_and_spread_over_the_other_classes():
    labels = pl.Series(["a"] * 20_000 + ["b", "c"], dtype=pl.Enum([*"xabc"]))
    given = dict(with_mistakes(labels, 0.1, seed=0).value_counts(normalize=True).rows())
    assert given == pytest.approx({"a": 0.9, "b": 0.05, "c": 0.05}, abs=0.006)


def test_wrong_labels_lower_a_score_that_is_still_measured_against_the_truth():
    flows = pl.DataFrame({"size": np.arange(300) % 2 + np.random.default_rng(0).random(300) / 2})
    labels = pl.Series("class", ["benign", "flood"] * 150)
    options = {"budget": 20, "batch": 20, "seeds": [0]}
    assert simulate(flows, labels, **options).curves["sift"].macro_f1.min() > 0.95
    assert simulate(flows, labels, wrong_labels=0.95, **options).curves["sift"].macro_f1.max() < 0.2
    with pytest.raises(InputError, match=r"0\.05 for 5%"):
        simulate(flows, labels, wrong_labels=5)

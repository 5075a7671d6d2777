import json

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from flowsift import studies
from flowsift.cli import main
from flowsift.datasets.public import UNSW_NB15
from flowsift.learning.strategies import uncertainty
from flowsift.studies import selection
from flowsift.studies.data import Wanted, draw
from flowsift.studies.preparation import Prepared, Protocol
from flowsift.studies.uncertainty import querying
from flowsift.studies.uncertainty.experiments import Trial
from flowsift.studies.uncertainty.querying import SCORES, Querying, Votes


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(querying, "TREES", 8)


def sorted_by_class(names, rows=600, columns=("size", "gap")):
    """Weak features, and a row counter that gives the class away."""
    kind = np.arange(rows) * len(names) // rows
    noise = np.random.default_rng(0).normal(size=(len(columns), rows))
    features = {name: kind * 0.7 + each for name, each in zip(columns, noise, strict=True)}
    return pl.DataFrame({"serial": range(rows), **features, "kind": np.array(names)[kind]})


@pytest.fixture
def loop():
    lot = np.random.default_rng(0)
    matrix = lot.normal(size=(400, 3)).astype(np.float32)
    truth = (matrix[:, 0] + 0.3 * lot.normal(size=400) > 0).astype(np.int64)
    return Querying(matrix, truth, np.arange(30), np.arange(30, 300), np.arange(300, 400), 0)


def test_votes_and_their_variance_are_scikit_learns_even_with_a_class_unseen(loop):
    forest = RandomForestClassifier(9, max_depth=3, random_state=0).fit(loop.matrix, 2 * loop.truth)
    votes = Votes(forest.estimators_, forest.classes_, 3)
    shares = votes.probabilities(loop.matrix.T)
    assert pytest.approx(forest.predict_proba(loop.matrix), abs=1e-6) == shares[[0, 2]].T
    assert not shares[1].any()
    spread = np.var([tree.predict_proba(loop.matrix) for tree in forest.estimators_], axis=0)
    assert uncertainty.variance(votes, loop.matrix.T) == pytest.approx(spread.sum(1), abs=1e-5)


def test_each_query_is_new_and_costs_one_fit(loop, monkeypatch):
    sizes, fit = [], RandomForestClassifier.fit
    monkeypatch.setattr(
        RandomForestClassifier, "fit", lambda self, X, y: sizes.append(len(X)) or fit(self, X, y)
    )
    run = loop.run(uncertainty.least_confidence, 5, 1)
    loop.run(uncertainty.variance, 5, 3)
    assert sizes == [30, 31, 32, 33, 34, 35, 33, 35]
    assert len(set(run.asked)) == 5 and np.isin(run.asked, loop.candidates).all()


@pytest.mark.parametrize("score", ["margin", "entropy"])
def test_with_two_classes_three_scores_pick_the_same_rows(loop, score):
    shared = loop.run_every_score(12, 4)[score]
    assert np.array_equal(loop.run(SCORES[score], 12, 4).asked, shared.asked)


def test_a_target_stops_at_the_first_round_that_meets_it(loop):
    run = loop.run(uncertainty.margin, 60, 10)
    best = max(each.watched for each in run.rounds)
    stop = run.stopped_at(best)
    assert loop.run(uncertainty.margin, stop.queries, 10).rounds[-1] == stop
    assert all(each.watched < best for each in run.rounds if each.queries < stop.queries)
    assert run.stopped_at(best + 1e-9) is None


@pytest.mark.parametrize("rule", ["f_classif", "mutual_info", "correlation"])
def test_a_selection_finds_the_column_that_matters(loop, rule):
    matrix = np.column_stack([np.ones(400, np.float32), -loop.matrix])
    assert selection.selected_columns(matrix, loop.truth, 1, rule, 0).tolist() == [1]


def test_the_area_under_the_curve_is_scikit_learns():
    data = draw(sorted_by_class(["attack", "benign"]), "kind", lambda dataset: Wanted(1000))
    train, test = np.arange(0, 600, 2), np.arange(1, 600, 2)
    prepared = Prepared(data, data.classes, (train, test), Protocol.LEAK_FREE)
    run = Querying(prepared.matrix(np.arange(600)), prepared.truth, train, train, test, 0).run(
        None, 0, 1
    )
    expected = roc_auc_score(test < 300, run.shares[0])
    assert Trial(prepared, 0, 0, run, {}, {}, {}).figures(run)["roc_auc"] == pytest.approx(expected)


def test_the_command_finds_the_leak_in_any_table_and_writes_its_files(tmp_path, capsys):
    sorted_by_class(["fine", "[red]scan"]).write_csv(file := tmp_path / "flows.csv")
    options = ["--label", "kind", "--benign", "fine", "--quick", "-o", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="0"):
        main(["study", "uncertainty", str(file), *options])
    printed = " ".join(capsys.readouterr().out.split())
    report = json.loads((tmp_path / "out/uncertainty.json").read_text())
    assert report["published"] is None and list(report["left_out"]) == ["serial"]
    assert report["as_published"]["accuracy"] > 0.97 > 0.8 > report["leak_free"]["accuracy"]
    assert "On its own, 'serial' predicts" in printed and "leaks included" in printed
    assert f"{report['leak_free']['accuracy']:.4f}" in printed
    right = [row for row in report["tables"]["confusion"] if row["true"] == row["predicted"]]
    assert sum(row["leak-free"] for row in right) / 180 == report["leak_free"]["accuracy"]
    assert (tmp_path / "out/uncertainty-roc.png").exists()


def test_the_papers_dataset_needs_no_label_and_brings_its_published_figures():
    flows = sorted_by_class(["Normal", "DoS", "Worms"], 120, UNSW_NB15.signature)
    findings = studies.run("uncertainty", flows.rename({"kind": "attack_cat"}), quick=True, seeds=2)
    assert findings.published["accuracy"] == 0.997
    assert findings.headline.startswith("Attack or benign")


def test_a_tiny_table_with_no_benign_class_is_learnt_as_it_is():
    flows = sorted_by_class(["a", "b", "c"], 21).drop("serial")
    findings = studies.run("uncertainty", flows, "kind", quick=True)
    assert "macro_f1" in findings.leak_free and "No class is benign" in findings.notes[0]
    json.dumps(findings.as_json(), allow_nan=False)

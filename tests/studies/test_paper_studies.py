"""The self-training, cluster-experts and cbc studies, on tiny tables with tiny ensembles."""

import json
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier

from flowsift import studies
from flowsift.cli import main
from flowsift.datasets.public import BOT_IOT, CICIOT2023, RT_IOT2022, UNSW_NB15
from flowsift.errors import InputError
from flowsift.estimators import ClusterExperts, EntropySelfTraining
from flowsift.evaluation.split import stratified_split
from flowsift.studies import cbc, cluster_experts, self_training
from flowsift.studies.clustered import Answer, Sitting, mean_over_clusters
from flowsift.studies.data import Wanted, draw
from flowsift.studies.preparation import Exam, Prepared, Protocol, min_max

NAMES = ("self-training", "cluster-experts", "cbc")


@pytest.fixture(autouse=True)
def tiny_ensembles(monkeypatch):
    for package in (self_training, cluster_experts, cbc):
        quick = replace(package.experiments.QUICK, trees=3)
        monkeypatch.setattr(package.experiments, "QUICK", quick)


def table(counts, columns=("size", "gap"), apart=1.0, label="kind"):
    """Overlapping classes in runs, and a row counter that gives them away."""
    kind = np.repeat(np.arange(len(counts)), list(counts.values()))
    noise = np.random.default_rng(0).normal(size=(len(columns), len(kind)))
    features = {name: kind * apart + each for name, each in zip(columns, noise, strict=True)}
    names = np.array(list(counts))[kind]
    return pl.DataFrame({"serial": range(len(kind)), **features, label: names})


def prepare(flows, protocol):
    data = draw(flows, "kind", lambda dataset: Wanted(10_000))
    split = stratified_split(data.classes, 0.3, seed=0)
    return Prepared(data, data.classes, split, protocol, min_max)


def spy_on_fits(monkeypatch, estimator):
    seen, fit = [], estimator.fit
    monkeypatch.setattr(estimator, "fit", lambda self, X, y: seen.append((X, y)) or fit(self, X, y))
    return seen


def met(fits, rows):
    given = {row.tobytes() for X, _ in fits for row in X}
    return any(row.tobytes() in given for row in rows)


@pytest.mark.parametrize("name", NAMES)
def test_the_command_takes_any_table_and_writes_its_files(name, tmp_path, capsys):
    flows = table({"normal": 150, r"[red]$\x{$": 90, "_scan": 60})
    flows.write_csv(file := tmp_path / "flows.csv")
    with pytest.raises(SystemExit, match="0"):
        main(["study", name, str(file), "--label", "kind", "--quick", "-o", str(tmp_path)])
    printed, report = capsys.readouterr().out, json.loads((tmp_path / f"{name}.json").read_text())
    assert report["published"] is None and list(report["left_out"]) == ["serial"]
    assert report["as_published"]["accuracy"] > 0.9 > report["leak_free"]["accuracy"] > 0.4
    assert f"{report['leak_free']['accuracy']:.4f}" in printed
    assert len(list(tmp_path.glob("*.png"))) >= 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_twenty_rows_with_a_one_row_class_and_none_benign_are_enough(name):
    flows = table({"a": 17, "b": 2, "c": 1}, ["size"]).drop("serial")
    json.dumps(studies.run(name, flows, "kind", quick=True).as_json(), allow_nan=False)


@pytest.mark.parametrize("name", NAMES)
def test_without_the_extra_a_study_says_what_to_install(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match=r"pip install '.\[studies\]'"):
        studies.run(name, "never-read.csv")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cbc", {"selection": "best"}, "f_classif, mutual_info"),
        ("cbc", {"clusters": 3}, "takes no clusters"),
        ("self-training", {"cap": 0}, "at least 5"),
    ],
)
def test_a_bad_option_is_refused_before_reading(name, options, message):
    with pytest.raises(InputError, match=message):
        studies.run(name, "never-read.csv", **options)


@pytest.mark.parametrize("protocol", Protocol)
def test_self_training_meets_test_rows_only_as_published_and_keeps_its_cap(protocol, monkeypatch):
    prepared = prepare(table({"a": 150, "b": 50}), protocol)
    effort = replace(self_training.experiments.QUICK, cap=20, boosting_cap=20)
    fits, matrix = spy_on_fits(monkeypatch, EntropySelfTraining), prepared.matrix(np.arange(200))
    bench = self_training.experiments.Bench(prepared, matrix, effort, 0)
    runs = bench.compare()
    assert max(np.bincount(y[y >= 0]).max() for _, y in fits) == 20
    bench.from_few()
    assert met(fits, matrix[prepared.test]) == prepared.leaky
    for run in runs.values():
        assert run.figures["weighted_recall"] == pytest.approx(run.figures["accuracy"])
        right = 45 * run.by_class["a"] + 15 * run.by_class["b"]
        assert right / 60 == pytest.approx(run.figures["accuracy"])
        if prepared.leaky:
            threshold = run.entropy.mean() + 0.5 * run.entropy.std()
            assert run.figures["threshold"] == pytest.approx(threshold)


def test_self_training_shows_the_papers_figures_beside_its_dataset_and_labels_only():
    flows = table({"a": 30, "b": 30}, RT_IOT2022.signature[1:], label="Attack_type").with_columns(
        pl.lit(80).alias("id.resp_p"), other=pl.col("serial") % 2
    )
    findings = studies.run("self-training", flows, quick=True)
    assert findings.tables["accuracy"].rows["published"].to_list() == [1, 0.99, 0.97, 0.99, 0.97]
    assert "12 classes and this copy has 2" in " ".join(findings.notes)
    assert studies.run("self-training", flows, "other", quick=True).published is None


@pytest.mark.parametrize("protocol", Protocol)
def test_cluster_experts_balance_and_choose_on_test_rows_only_as_published(protocol, monkeypatch):
    prepared = prepare(table({"attack": 260, "benign": 40}).drop("serial"), protocol)
    fits, experiments = spy_on_fits(monkeypatch, ClusterExperts), cluster_experts.experiments
    trial = experiments.run_trial(prepared, 0, experiments.QUICK, 2)
    assert met(fits, prepared.matrix(prepared.test)) == prepared.leaky
    tested = np.bincount(trial.outcomes["whole"].exam.truth).tolist()
    assert tested == ([45, 45] if prepared.leaky else [78, 12])
    for outcome in trial.outcomes.values():
        routed = outcome.answers["routed"]
        for model in cluster_experts.paper.MODELS:
            assert np.array_equal(outcome.answers[model].homes, routed.homes)
            if prepared.leaky:
                assert outcome.figures()["accuracy"] >= outcome.figures(model)["accuracy"]


def test_cluster_experts_drop_bot_iots_counters_and_keep_scarce_benign_rows(monkeypatch):
    quick = replace(cluster_experts.experiments.QUICK, most_rows=100)
    monkeypatch.setattr(cluster_experts.experiments, "QUICK", quick)
    flows = table({"TCP": 990, "Normal": 10}, BOT_IOT.signature[2:], label="subcategory")
    flows = flows.rename({"serial": "pkSeqID"}).with_columns(
        proto=pl.lit("tcp"), dport=pl.lit("0x0050"), saddr=pl.lit("192.0.2.1")
    )
    findings = studies.run("cluster-experts", flows, quick=True, clusters=1)
    assert list(findings.left_out) == ["saddr"] and findings.published["accuracy"] == 0.9999
    cells = findings.tables["confusion"].rows.filter(figures="leak-free", balancing="whole set")
    assert cells.filter(true="benign")["rows"].sum() == 3
    right = cells.filter(pl.col("true") == pl.col("predicted"))["rows"].sum()
    assert right / cells["rows"].sum() == findings.leak_free["accuracy"]


def test_among_identical_rows_the_class_that_leads_the_file_does_not_win_the_vote():
    # Forty spots, each with 10 rows of the class that comes first and 90 of the other.
    X, y = np.tile(np.arange(40.0), 100)[:, None], np.repeat([0, 1], [400, 3600])
    exam = Exam(["first", "common"], np.ones(40, int), np.ones(40, bool))
    sitting = Sitting(X, y, X[:40], exam, {"n_clusters": 1})
    answer = sitting.answer({"k-NN": KNeighborsClassifier(algorithm="brute")})
    assert answer.predicted.mean() > 0.9


def test_equation_1_counts_every_cluster_alike():
    truth, predicted = np.array([0] * 6 + [1, 1, 0, 1]), np.array([0] * 7 + [1, 1, 1])
    homes = np.array([0] * 8 + [2] * 2)
    exam = Exam(["a", "b"], truth, np.ones(10, bool))
    figures = mean_over_clusters(exam, Answer(predicted, homes, exam.fresh, [], []))
    each = [f1_score(truth[homes == at], predicted[homes == at], average="macro") for at in (0, 2)]
    assert figures["accuracy"] == (7 / 8 + 1 / 2) / 2
    assert figures["macro_f1"] == pytest.approx(np.mean(each))


def test_the_cbc_papers_clusters_average_to_its_tables_5_and_6():
    binary, families = (cbc.paper.overall(CICIOT2023, task) for task in ("binary", "families"))
    for figures, printed in (
        (binary["XGBoost"], (0.950206, 0.748693, 0.870647, 0.772826)),
        (binary["AdaBoost"], (0.943933, 0.728789, 0.911922, 0.757562)),
        (binary["k-NN"], (0.948117, 0.746566, 0.821050, 0.762962)),
        (binary["random forest"], (0.951540, 0.763597, 0.877604, 0.787823)),
        (families["XGBoost"], (0.827652, 0.713722, 0.633530, 0.652504)),
        (families["AdaBoost"], (0.678692, 0.522679, 0.477296, 0.461659)),
        (families["k-NN"], (0.882462, 0.563006, 0.412603, 0.442582)),
        (families["random forest"], (0.828710, 0.547224, 0.437175, 0.452716)),
    ):
        assert tuple(figures.values()) == pytest.approx(printed, abs=1e-4)
    assert list(cbc.paper.overall(UNSW_NB15, "binary")) == ["random forest"]
    assert not cbc.paper.overall(UNSW_NB15, "families")


def test_cbc_groups_families_selects_on_fine_classes_and_finds_a_distant_family_unknown():
    counts = {"BenignTraffic": 100, "DDoS-UDP_Flood": 50, "DDoS-TCP_Flood": 50, "XSS": 40}
    columns = [*CICIOT2023.signature, *"abcdefgh"]
    flows = table(counts, columns, 0.3, "label").drop("serial")
    flows = flows.with_columns(pl.col(columns[:5]) + 50 * (pl.col("label") == "XSS"))
    findings = studies.run("cbc", flows, quick=True)

    withheld = {row["family"]: row for row in findings.as_json()["tables"]["withheld"]}
    assert list(withheld) == ["DDoS", "Web"] and withheld["DDoS"]["test rows"] == 30
    assert withheld["Web"]["called unknown"] == 1 and withheld["DDoS"]["called unknown"] < 0.8
    assert withheld["DDoS"]["called an attack"] == 0 < withheld["DDoS"]["caught when seen"]

    best = SelectKBest(k=10).fit(flows[columns].to_numpy(), flows["label"]).get_support()
    picked = findings.tables["columns"].rows.filter(pl.col("as published") == "yes")["column"]
    assert set(picked) == set(np.array(columns)[best])
    assert findings.published["accuracy"] == pytest.approx(0.9515, abs=1e-4)
    assert findings.as_published["accuracy"] == findings.as_published["accuracy_by_equation_1"]
    assert findings.leak_free["accuracy"] == findings.leak_free["accuracy_pooled"]


def test_cbc_selects_by_mutual_information_what_no_mean_reveals():
    flows = table({"normal": 100, "scan": 100}, list("abcdefghijkl"), 0.4).drop("serial")
    ring = np.concatenate([np.linspace(-1, 1, 100), np.tile([-3.5, 3.5], 50)])
    options = {"quick": True, "selection": "mutual_info"}
    findings = studies.run("cbc", flows.with_columns(ring=ring), "kind", **options)
    assert "ring" in findings.tables["columns"].rows["column"]

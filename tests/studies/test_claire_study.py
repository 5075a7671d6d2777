import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from flowsift import InputError, studies
from flowsift.datasets.public import CICIOT2023, N_BAIOT
from flowsift.studies import claire
from flowsift.studies.claire import contest, paper, pools
from flowsift.studies.claire.pools import Plan
from flowsift.studies.data import draw
from flowsift.studies.preparation import Prepared, Protocol


@pytest.fixture(scope="module", autouse=True)
def short_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(claire, "QUICK", replace(claire.QUICK, budgets=(20, 60), batch=40))
        yield


def flows_like(dataset, rows):
    labels = np.repeat(list(rows), list(rows.values()))
    place = np.repeat(np.arange(len(rows)), list(rows.values()))
    lot = np.random.default_rng(0)
    columns = {name: place + lot.normal(size=len(labels)) for name in dataset.signature}
    return pl.DataFrame({**columns, "label": labels})


@pytest.mark.parametrize("design", [paper.CIC, paper.NB])
def test_the_papers_shares_add_up_to_its_totals(design):
    for part, size in zip([*paper.VARIANTS, paper.TEST], design.sizes, strict=True):
        assert sum(design.rows(part).values()) == pytest.approx(size, rel=2e-4)
    assert len(design.published()) == 3 * 6 * 7


def test_ample_input_gives_pools_of_the_papers_shares_that_hold_no_test_row():
    plan = Plan(paper.NB, 2000)
    rows = dict.fromkeys([*paper.NB.percent, "mirai.ack"], 3000)
    data = draw(flows_like(N_BAIOT, rows), None, lambda dataset: plan.wanted())
    found = pools.splits(data, plan, paper.VARIANTS, seed=0)
    parts = pools.composition(data, paper.NB, found)
    assert parts["share"].to_list() == pytest.approx(parts["paper_share"].to_list(), abs=0.003)
    for pool, test in found.values():
        assert len(pool) == pytest.approx(2000, abs=6) == len(set(pool))
        assert not np.isin(pool, test).any()
    natural = data.classes.gather(found["natural"][0]).value_counts(normalize=True)
    assert natural["proportion"].to_list() == pytest.approx([1 / 7] * 7, abs=0.03)


def test_absent_and_short_classes_are_named():
    plan, rows = Plan(paper.NB, 2000), {"benign": 300, "gafgyt.tcp": 9, "gafgyt.udp": 300}
    data = draw(flows_like(N_BAIOT, rows), None, lambda dataset: plan.wanted())
    (note,) = pools.shortages(data, paper.NB)
    assert "no rows of gafgyt.combo, gafgyt.junk, gafgyt.scan" in note
    assert "gafgyt.tcp (9 of 288,643)" in note
    pool, _ = pools.splits(data, plan, ["V2"], seed=0)["V2"]
    counts = dict(data.classes.gather(pool).value_counts().rows())
    assert counts == {"benign": 210, "gafgyt.tcp": 6, "gafgyt.udp": 1}


@pytest.mark.parametrize("strategy", ["random", "lhce"])
def test_a_budgets_score_does_not_depend_on_the_other_budgets(strategy):
    plan = Plan(None, 2000)
    data = draw(flows_like(N_BAIOT, {"a": 90, "b": 90}), None, lambda dataset: plan.wanted())
    split = pools.splits(data, plan, [], seed=0)["natural"]
    held = contest.Contest(data, Prepared(data, data.classes, split, Protocol.LEAK_FREE), 0)
    assert held.run(strategy, [10], 5).scores == held.run(strategy, [10, 15], 5).scores[:4]


@pytest.fixture(scope="module")
def findings():
    rows = {"DDoS-SYN_Flood": 150, "DDoS-UDP_Flood": 150, "BenignTraffic": 150, "XSS": 40}
    flows = flows_like(CICIOT2023, rows).with_columns(IAT=pl.col("label").rank("dense") / 3)
    return studies.run("claire", flows, quick=True, strategies=["Claire"], shares=["v2"])


def test_the_headline_is_claire_at_the_largest_budget_over_four_classifiers(findings):
    scores = findings.tables["scores"].rows
    for protocol, figures in zip(
        Protocol, (findings.as_published, findings.leak_free), strict=True
    ):
        run = scores.filter(shares="natural", protocol=str(protocol), labels=60)
        assert run["classifier"].to_list() == ["J48", "naive Bayes", "1-NN", "random forest"]
        assert figures["accuracy"] == pytest.approx(run["accuracy"].mean())
    assert findings.as_published["accuracy"] > findings.leak_free["accuracy"]
    assert findings.published["macro_f1"] == 0.89 and list(findings.left_out) == ["IAT"]


def test_the_deviation_is_over_the_classifiers(findings):
    case = {"shares": "V2", "protocol": "leak-free", "labels": 20}
    each = findings.tables["scores"].rows.filter(**case)["macro_f1"].to_numpy()
    summary = findings.tables["summary"].rows.filter(**case)
    assert summary["macro_f1_sd"].item() == pytest.approx(each.std(ddof=1))


def test_every_table_and_plot_is_written(findings, tmp_path):
    findings.save(tmp_path)
    assert sorted(tmp_path.iterdir()) == sorted(findings.files(tmp_path))
    assert pl.read_csv(tmp_path / "claire-s-max.csv")["ops"].is_between(0, 1).all()


def test_any_other_table_runs_on_its_own_shares_with_nothing_published():
    flows = flows_like(N_BAIOT, {"a": 30, "b": 30}).rename(lambda name: f"my {name}")
    findings = studies.run("claire", flows, "my label", quick=True, seeds=2, strategies=["claire"])
    report = json.loads(json.dumps(findings.as_json(), allow_nan=False))
    assert report["published"] is None and report["as_published"] == report["leak_free"]
    assert report["settings"]["pool_rows"] == {"natural": 42}
    assert {row["seed"] for row in report["tables"]["scores"]} == {0, 1}


def test_a_misspelt_strategy_is_refused_before_anything_is_read():
    with pytest.raises(InputError, match="'shift' is no strategy"):
        studies.run("claire", "no-such-file.csv", strategies=["shift"])

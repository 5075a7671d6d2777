"""evaluate and simulate, run as their users run them."""

import json
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from sklearn.metrics import f1_score

import flowsift
from flowsift.datasets.smart_home import generate


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    seen, flows = generate(3000, seed=0), generate(600, seed=0, day=1)
    detector = flowsift.fit(seen.drop("label"), seen["label"])
    home = SimpleNamespace(
        model=folder / "home.flowsift",
        file=folder / "day.csv",
        flows=flows,
        verdicts=detector.detect(flows),
    )
    detector.save(home.model)
    flows.write_csv(home.file)
    return home


@pytest.mark.parametrize("command", [["detect"], ["evaluate", "--label", "label"]])
def test_a_missing_column_is_named_with_its_file(run, home, command):
    Path("logs").mkdir()
    home.flows.drop("duration").write_csv("logs/b.csv")
    message = run(*command, home.model, "logs", code=2).err
    assert "b.csv" in message
    assert "duration" in message


def test_evaluate_agrees_with_scikit_learn(run, home):
    report = json.loads(run("evaluate", home.model, home.file, "--label", "label", "--json").out)
    truth, said = home.flows["label"], home.verdicts
    assert report["macro_f1"] == pytest.approx(f1_score(truth, said["label"], average="macro"))
    false_alarms = said["alert"].filter(truth == "benign").mean()
    assert report["false_alarms_per_10000"] == pytest.approx(10_000 * false_alarms)


def test_evaluate_says_when_no_class_is_shared_and_shows_names_as_text(run, home):
    home.flows.with_columns(label=pl.lit("[/red]\x1b[2J")).write_parquet("other.parquet")
    printed = run("evaluate", home.model, "other.parquet", "--label", "label")
    assert "no class in common" in printed.err
    assert r"[/red]\x1b[2J" in printed.out


def test_evaluate_groups_a_fine_models_verdicts_into_families(run, shared):
    path = shared / "data" / "rt_iot2022.parquet"
    flows = pl.read_parquet(path).sample(4000, seed=0)
    flowsift.fit(flows[:2000], flows["Attack_type"][:2000]).save("model")
    flows[2000:].write_parquet("test.parquet")
    printed = run(
        "evaluate", "model", "test.parquet", "--label=Attack_type", "--families", "--json"
    )
    report = json.loads(printed.out)
    assert report["accuracy"] > 0.95
    assert report["benign_classes"] == ["Benign"]

    run("train", "test.parquet", "--label=Attack_type", "--families", "-o", "coarse")
    assert "Add --families" in run("evaluate", "coarse", "test.parquet", "--label=Attack_type").err


def test_simulate_shows_random_too_and_clobbers_no_plot(run, home):
    Path("learning-curves.png").write_text("mine")
    home.flows.head(40).write_csv(r"$\bad$.csv")
    printed = run("simulate", r"$\bad$.csv", "--label", "label", "--seeds", 1, "--json")
    report = json.loads(printed.out)
    assert list(report["strategies"]) == ["sift", "random"]
    assert report["budget"] == report["pool_flows"] < 40
    assert "capped" in printed.err
    assert "src_ip" in printed.err
    assert Path(report["plot"]).read_bytes().startswith(b"\x89PNG")
    assert Path("learning-curves.png").read_text() == "mine"


def test_simulate_prints_a_row_for_each_strategy(run, home):
    options = "--label label --budget 20 --seeds 2 --strategy margin --plot curves.svg"
    lines = run("simulate", home.file, *options.split()).out.splitlines()
    assert {"margin", "random"} <= {line.split()[0] for line in lines if line}
    assert Path("curves.svg").is_file()

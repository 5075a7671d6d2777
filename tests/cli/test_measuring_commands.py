"""demo, detect, evaluate and simulate, run as their users run them."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from sklearn.metrics import f1_score

import flowsift
from flowsift.cli import main
from flowsift.datasets.smart_home import generate


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ending.value.code == code, printed.err
        return printed

    return run


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    seen, flows = generate(3000, seed=0), generate(600, seed=0, day=1)
    detector = flowsift.fit(seen.drop("label"), seen["label"])
    home = SimpleNamespace(
        model=folder / "home.flowsift",
        nameless=folder / "no-benign.flowsift",
        file=folder / "day.csv",
        flows=flows,
        verdicts=detector.detect(flows),
    )
    detector.save(home.model)
    flowsift.fit(seen.drop("label"), seen["label"].replace("benign", "fine")).save(home.nameless)
    flows.write_csv(home.file)
    return home


def test_detect_prints_the_alerts_with_their_place_in_all_the_input(run, home):
    printed = run("detect", home.model, home.file, home.file)
    records = [json.loads(line) for line in printed.out.splitlines()]
    rows = pl.concat([home.verdicts] * 2)["alert"].arg_true().to_list()
    assert [record["row"] for record in records] == rows
    assert [r["input_label"] for r in records] == [home.flows["label"][row % 600] for row in rows]
    assert f"1,200 flows, {len(rows)} alerts" in printed.err


@pytest.mark.parametrize("form", ["csv", "parquet", "ndjson"])
def test_detect_all_gives_every_verdict_in_order(run, home, form):
    name, read = f"out.{form}", getattr(pl, f"read_{form}")
    assert run("detect", home.model, home.file, "--all", "-o", name).out == ""
    exact = ["label", "alert", "unknown"]
    assert read(name)[exact].rows() == home.verdicts[exact].rows()


def test_no_alerts_is_a_valid_file_and_never_called_clean(run, home):
    home.flows.filter(~home.verdicts["alert"]).write_csv("quiet.csv")
    printed = run("detect", home.model, "quiet.csv", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").is_empty()
    assert "no attacks found" in printed.err
    assert "clean" not in printed.err


def test_detect_overwrites_neither_input_nor_model(run, home):
    for victim in (home.file, home.model):
        before = victim.read_bytes()
        run("detect", home.model, home.file, "-o", victim, code=2)
        assert victim.read_bytes() == before


def test_detect_needs_a_benign_class(run, home):
    assert "--benign" in run("detect", home.nameless, home.file, code=2).err
    assert "no such class" in run("detect", home.nameless, home.file, "--benign", "x", code=2).err
    alerts = run("detect", home.nameless, home.file, "--benign", "Fine").out.splitlines()
    assert 0 < len(alerts) < 200


@pytest.mark.parametrize("command", [["detect"], ["evaluate", "--label", "label"]])
def test_a_missing_column_is_named_with_its_file(run, home, command):
    Path("logs").mkdir()
    home.flows.drop("duration").write_csv("logs/b.csv")
    message = run(*command, home.model, "logs", code=2).err
    assert "b.csv" in message
    assert "duration" in message


def test_detect_reads_a_pipe_and_imports_nothing_that_only_learning_needs(home):
    script = (
        "import atexit, sys; from flowsift.cli import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "detect", home.model, "-"],
        input=home.file.read_text(),
        capture_output=True,
        text=True,
        check=True,
    )
    assert len(done.stdout.splitlines()) == home.verdicts["alert"].sum()
    modules = set(done.stderr.split())
    assert "flowsift.detection" in modules
    assert modules.isdisjoint({"sklearn", "matplotlib", "flowsift.learning"})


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


@pytest.fixture
def short_days(monkeypatch):
    monkeypatch.setattr("flowsift.jobs.demo.FLOWS_A_DAY", 3000)


def test_the_demo_writes_nothing_unasked(run, short_days, tmp_path):
    report = json.loads(run("demo", "--json").out)
    assert report["synthetic"]
    assert report["strategies"]["sift"]["found_at"].keys() <= report["families"].keys()
    assert list(tmp_path.iterdir()) == []


def test_the_demo_fits_a_terminal_and_its_next_commands_work(run, short_days):
    lines = run("demo", "-o", "my demo").out.splitlines()
    assert "synthetic" in lines[0]
    assert max(map(len, lines)) <= 80
    assert "label" not in flowsift.read("my demo/day1.csv").columns
    for line in lines[lines.index("Try next:") + 1 :]:
        run(*shlex.split(line)[1:])
    assert "exists already" in run("demo", "-o", "my demo", code=2).err

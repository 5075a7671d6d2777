import json
import shlex

import pytest

import flowsift
from flowsift.workspace import Workspace


@pytest.fixture(autouse=True)
def short_days(monkeypatch):
    monkeypatch.setattr("flowsift.jobs.demo.FLOWS_A_DAY", 4000)


def test_the_demo_closes_the_loop_and_writes_nothing_unasked(run, tmp_path):
    report = json.loads(run("demo", "--json").out)
    assert report["synthetic"]
    assert report["new_family"] not in report["families"]
    assert report["detectors"]["sift"]["new_family_named"] == 0
    assert report["detectors"]["retrained"]["new_family_named"] > 0.5
    kinds = [record["incident"]["kind"] for record in report["incidents"]]
    assert kinds.count("new_device") == 1
    assert list(tmp_path.iterdir()) == []


def test_the_demo_fits_a_terminal_and_its_next_commands_work(run, tmp_path):
    lines = run("demo", "-o", "a b").out.splitlines()
    assert "synthetic" in lines[0]
    assert max(map(len, lines)) <= 80
    assert "label" not in flowsift.read("a b/day1/conn.log").columns
    assert len(Workspace(tmp_path / "a b/home").labels) == 110
    for line in lines[lines.index("Try next:") + 1 :]:
        if (command := shlex.split(line)[1:])[0] != "label":  # which serves until it is stopped
            run(*command)
    assert "exists already" in run("demo", "-o", "a b", code=2).err

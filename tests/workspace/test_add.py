import gzip
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from flowsift import InputError, InputWarning
from flowsift.cli import main
from flowsift.workspace import Settings, Workspace, add_files, add_flows, create_workspace


def day(number, rows=50):
    sizes = np.random.default_rng(number).integers(40, 90, rows) + 100 * number
    return pl.DataFrame({"bytes": sizes, "proto": "tcp", "label": f"day {number}"})


def saved(flows, path):
    flows.write_csv(path)
    return path


@pytest.fixture
def folder(tmp_path):
    workspace = create_workspace(tmp_path / "ws", [saved(day(0), tmp_path / "0.csv")], Settings())
    workspace.learner().tell([0, 49], ["benign", "scan"])
    return workspace.folder


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".adding"]
    return {path: path.read_bytes() for path in files}


def test_added_flows_follow_the_old_and_every_label_stays(folder, tmp_path, capsys):
    later = day(1).select("label", PROTO="proto", bytes=pl.col("bytes") + 0.5, extra=1)
    with pytest.raises(SystemExit, match="0"):
        main(["add", str(folder), str(saved(later, tmp_path / "1.csv")), "--json"])
    assert json.loads(capsys.readouterr().out) == {"added": 50, "first_id": 50, "flows": 100}
    workspace = Workspace(folder)
    assert workspace.labels.ids.tolist() == [0, 49]
    expected = [day(0).row(3), (later["bytes"][3], "tcp", "day 1")]
    assert workspace.pool.take([3, 53]).rows() == expected
    assert workspace.learner().ask(10).max() >= 50


def test_an_open_workspace_keeps_working_and_sees_the_flows_once_refreshed(folder):
    watching, idle = Workspace(folder), Workspace(folder)
    learner = watching.learner()
    for number in (1, 2, 3):
        add_flows(folder, day(number), urgent=number == 2)
    learner.tell(learner.ask(2), ["benign"] * 2)
    assert (watching.size, watching.refresh(), watching.refresh()) == (50, True, False)
    assert len(watching.pool) == len(idle.pool) == 200
    assert watching.pool.urgent.tolist() == list(range(100, 150))
    assert len(watching.labels) == 4


def test_a_file_is_known_again_when_renamed_compressed_or_grown(folder, tmp_path):
    first = tmp_path / "0.csv"
    (packed := tmp_path / "old.csv.gz").write_bytes(gzip.compress(first.read_bytes()))
    for file in (first, packed):
        with pytest.raises(InputError, match="already in the pool"):
            add_files(folder, [file])
    saved(pl.concat([day(0), day(1)]), first)
    with pytest.raises(InputError, match="size differs"):
        add_files(folder, [first])
    with pytest.warns(InputWarning, match="Only the other files"):
        assert add_files(folder, [packed, saved(day(2), tmp_path / "2.csv")]) == range(50, 100)
    assert add_files(folder, [packed], again=True) == range(100, 150)
    assert add_files(folder, [saved(day(3), first)]) == range(150, 200)


@pytest.mark.parametrize(
    ("flows", "message"),
    [
        (day(1).drop("proto"), "lack 'proto'"),
        (pl.DataFrame({"other": [1]}), "lack 'bytes', 'proto'"),
        (day(1).with_columns(bytes=pl.lit("many")), "String values in 'bytes'"),
    ],
)
def test_flows_of_another_kind_change_nothing(folder, flows, message):
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        add_flows(folder, flows)
    assert contents(folder) == before


def test_rival_adders_each_get_ids_of_their_own(folder):
    with ThreadPoolExecutor(3) as threads:
        given = list(threads.map(lambda number: add_flows(folder, day(number)), (1, 2, 3)))
    pool = Workspace(folder).pool
    assert len(pool) == 200
    assert all(pool.take(ids).equals(day(number)) for number, ids in enumerate(given, 1))


def test_an_adder_killed_at_the_last_step_leaves_the_workspace_as_it_was(folder, tmp_path):
    script = """
import os, sys
from pathlib import Path
from flowsift.workspace import add_files, manifest

manifest.Manifest.save = lambda *arguments: os._exit(9)
add_files(Path(sys.argv[1]), sys.argv[2:])
"""
    file = saved(day(1), tmp_path / "1.csv")
    assert subprocess.run([sys.executable, "-c", script, folder, file], check=False).returncode == 9
    assert len(Workspace(folder).pool) == 50
    add_flows(folder, day(2))
    assert Workspace(folder).pool.slice(50, 99).equals(day(2))

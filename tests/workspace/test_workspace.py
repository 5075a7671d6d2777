import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from flowsift import InputError, Learner, read
from flowsift.learning.events import Kind
from flowsift.pool import ParquetSegment
from flowsift.workspace import Settings, Workspace, create_workspace
from flowsift.workspace.store import SqliteStore

ROWS = 4000


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("flows"), np.random.default_rng(0)
    for day in (0, 1):
        pl.DataFrame(
            {
                "bytes": generator.integers(40, 90, ROWS // 2),
                "jitter": generator.integers(0, 9, ROWS // 2) / 4 if day else [None] * (ROWS // 2),
            }
        ).write_csv(folder / f"day{day}.csv")
    return [folder]


@pytest.fixture(scope="module")
def original(sources, tmp_path_factory):
    return create_workspace(tmp_path_factory.mktemp("empty"), sources, Settings(seed=5)).folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "odd name?#%20[1]")


def told(folder):
    labels = Workspace(folder).labels
    return {int(i): labels.names[c] for i, c in zip(labels.ids, labels.classes, strict=True)}


def test_a_flow_keeps_its_row_and_roles_are_judged_on_every_file(folder, sources):
    pool, ids = Workspace(folder).pool, [ROWS - 1, 0, ROWS // 2]
    assert pool.take(ids)["bytes"].equals(read(sources)["bytes"][ids])
    assert pool.columns == Learner(read(sources), "random").pool.columns


def test_a_moved_workspace_goes_on_where_it_stopped(folder, tmp_path):
    learner = Workspace(folder).learner()
    learner.tell([1, ROWS - 1], ["benign", "scan"])
    learner.skip([2])
    expected = learner.ask(5).tolist()
    moved = folder.rename(tmp_path / "moved")
    assert told(moved) == {1: "benign", ROWS - 1: "scan"}
    assert Workspace(moved).learner().ask(5).tolist() == expected


def test_asking_does_not_scan_the_pool(folder, monkeypatch):
    monkeypatch.delattr(ParquetSegment, "slice")
    assert len(Workspace(folder).learner().ask(3)) == 3


def test_an_open_learner_sees_what_another_is_told(folder):
    one, other = Workspace(folder).learner(), Workspace(folder).learner()
    ids = one.ask(2)
    other.tell(ids, ["benign", "scan"])
    assert not set(ids) & set(one.ask(2))


def test_creating_never_replaces_anything(folder, sources, tmp_path):
    Workspace(folder).learner().tell([0], ["scan"])
    (note := tmp_path / "note.txt").write_text("mine")
    for taken, message in [(folder, "already"), (tmp_path, "not empty"), (note, "is a file")]:
        with pytest.raises(InputError, match=message):
            create_workspace(taken, sources, Settings())
    assert (told(folder), note.read_text()) == ({0: "scan"}, "mine")


@pytest.mark.parametrize("place", ["new", "."])
def test_a_failed_start_leaves_nothing(sources, tmp_path, place):
    with pytest.raises(InputError, match="sieve"):
        create_workspace(tmp_path / place, sources, Settings(strategy="sieve"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("keep", [None, 0, 0.5])
@pytest.mark.parametrize(
    "piece",
    ["workspace.json", "labels.sqlite", "pool/summary-000001.safetensors", "pool/000000.parquet"],
)
def test_a_missing_or_cut_piece_is_named(folder, piece, keep):
    path = folder / piece
    content = path.read_bytes()
    path.unlink()
    if keep is not None:
        path.write_bytes(content[: int(len(content) * keep)])
    with pytest.raises(InputError, match=path.name):
        Workspace(folder).learner().ask(1)
    assert path.exists() == (keep is not None)


def test_an_altered_label_is_noticed(folder):
    Workspace(folder).learner().tell([0], ["flood"])
    path = folder / "labels.sqlite"
    path.write_bytes(path.read_bytes().replace(b"flood", b"blood"))
    with pytest.raises(InputError, match="damaged"):
        told(folder)


def test_the_log_of_other_flows_is_refused(folder):
    (folder / "labels.sqlite").unlink()
    SqliteStore.create(folder / "labels.sqlite", "pool-0000000000")
    with pytest.raises(InputError, match="other flows"):
        Workspace(folder)


def test_a_newer_format_is_refused(folder):
    path = folder / "workspace.json"
    path.write_text(json.dumps({"kind": "flowsift workspace", "version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        Workspace(folder)


def test_the_log_is_append_only(folder):
    Workspace(folder).learner().tell([0], ["scan"])
    with closing(sqlite3.connect(folder / "labels.sqlite")) as database:
        for statement in ("DELETE FROM events", "UPDATE events SET name = 'x'"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)


# Tells two flows at a time, each pair with a class of its own, and acknowledges each on stdout.
WRITER = """
import sys
from pathlib import Path
from flowsift.workspace import Workspace

learner = Workspace(Path(sys.argv[1])).learner()
first, count = map(int, sys.argv[2:])
print("ready", flush=True)
sys.stdin.readline()
for step in range(count):
    flow = first + 2 * step
    learner.tell([flow, flow + 1], [f"class {step}"] * 2)
    print(flow, flush=True)
"""


def start_writers(folder, firsts, count):
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, folder, str(first), str(count)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for first in firsts
    ]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * len(writers)
    return writers


def release(writer):
    print(file=writer.stdin, flush=True)


def test_a_killed_writer_loses_no_acknowledged_label(folder):
    for turn, writer in enumerate(start_writers(folder, [0, 1000], 500)):
        with writer:
            release(writer)
            acknowledged = [writer.stdout.readline() for _ in range(3 + 7 * turn)]
            writer.kill()
            acknowledged += writer.stdout.read().split()
        stored = told(folder)
        assert set(map(int, acknowledged)) <= stored.keys()
        assert all(flow ^ 1 in stored for flow in stored), "a tell is stored whole or not at all"


def test_a_writer_killed_in_the_middle_of_a_write_leaves_the_log_as_it_was(folder):
    Workspace(folder).learner().tell([0], ["scan"])
    # The first event outgrows SQLite's cache, so the file is half written when the second comes.
    script = """
import os, signal, sys
from pathlib import Path
import numpy as np
from flowsift.learning.events import Event, Kind, Origin
from flowsift.workspace import Workspace, store

def fields(event, real=store._fields):
    return real(event) if event else os.kill(os.getpid(), signal.SIGKILL)

store._fields, folder = fields, Path(sys.argv[1])
log = store.SqliteStore(folder / "labels.sqlite", Workspace(folder).fingerprint)
with log.appending() as events:
    events += [Event(Kind.SKIP, 1, 0.0, Origin(), np.arange(1_000_000)), None]
"""
    assert subprocess.run([sys.executable, "-c", script, folder], check=False).returncode == -9
    assert (folder / "labels.sqlite").stat().st_size > 1_000_000
    assert told(folder) == {0: "scan"}
    assert not len(Workspace(folder).labels.skipped)


def test_rival_writers_keep_every_label_and_one_id_for_each_class(folder):
    writers = start_writers(folder, [0, 1000], 20)
    for writer in writers:
        release(writer)
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0
    expected = {first + at: f"class {at // 2}" for first in (0, 1000) for at in range(40)}
    assert told(folder) == expected
    events = SqliteStore(folder / "labels.sqlite", Workspace(folder).fingerprint).since(0)
    assert sorted(e.classes[0] for e in events if e.kind is Kind.CLASS) == list(range(20))

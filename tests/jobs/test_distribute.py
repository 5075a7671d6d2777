"""Against a real scheduler and real workers, which these tests start on loopback."""

import gzip
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

import flowsift
from flowsift import InputError, InputWarning, progress
from flowsift.cli import main
from flowsift.datasets import smart_home, zeek_log
from flowsift.jobs import cluster, distribute, pieces
from flowsift.jobs.distribute import connected, map_flows
from flowsift.jobs.start import start_workspace
from flowsift.workspace import Workspace

pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Processes:
    def __init__(self, folder):
        self.folder, self.started = folder, []

    def dask(self, *arguments):
        with (self.folder / f"{len(self.started)}.log").open("w") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            self.started.append(subprocess.Popen(command, cwd=self.folder, stderr=log))
        return self.started[-1]

    def scheduler(self):
        file = self.folder / "scheduler.json"
        process = self.dask("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        return json.loads(file.read_text())["address"]

    def worker(self, address):
        return self.dask("worker", address, "--no-nanny", "--nthreads", "2")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """One day in a large log, an empty one, a packed one and several small ones."""
    folder, flows = tmp_path_factory.mktemp("logs"), smart_home.generate(9000, seed=0)
    for number, (start, stop) in enumerate([(0, 5000), (5000, 8000), (8000, 8500), (8500, 9000)]):
        zeek_log.write_conn_log(flows[start:stop], folder / f"conn.{2 * number}.log", seed=number)
    (folder / "conn.1.log").write_text(zeek_log.header(list(zeek_log.CONN_FIELDS), opened="-"))
    (folder / "conn.2.log.gz").write_bytes(gzip.compress((folder / "conn.2.log").read_bytes()))
    (folder / "conn.2.log").unlink()
    return folder, flows["label"]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 60_000)
    monkeypatch.setattr(pieces, "HEAD_BYTES", 8_000)


def command(*arguments, code=0):
    with pytest.raises(SystemExit) as ending:
        main([str(argument) for argument in arguments])
    assert ending.value.code == code


@contextmanager
def killing(worker):
    """Kill `worker` as soon as some flows have been dealt with."""

    @contextmanager
    def listener(title, total):
        yield lambda steps: worker.kill()

    with progress.listening(listener):
        yield
    assert worker.wait(1) == -9


def test_a_cluster_gives_the_local_results_and_clear_errors_even_as_workers_die(
    logs, tmp_path, monkeypatch, capsys
):
    # One test, since each process that it starts costs seconds.
    processes = Processes(tmp_path)
    try:
        address = processes.scheduler()
        with connected(address) as client:
            with monkeypatch.context() as patch:
                patch.setattr(cluster, "WORKERS_SECONDS", 0.1)
                with pytest.raises(InputError, match="has no workers"):
                    map_flows(len, logs[0], client)
            workers = [processes.worker(address) for _ in range(3)]
            client.wait_for_workers(3, timeout=120)
            check_the_workspace(client, logs[0], tmp_path, workers[0])
            check_the_verdicts(client, address, logs, tmp_path, workers[1])
            check_tables(client, tmp_path)
            check_faults(client, logs[0], tmp_path)
            batches = map_flows(len, logs[0], client)
            next(batches)
            processes.started[0].terminate()
            with pytest.raises(InputError, match="went away"):
                list(batches)
    finally:
        for process in processes.started:
            process.kill()
            process.wait()


def check_the_workspace(client, folder, tmp_path, victim):
    here = start_workspace(tmp_path / "here", [folder])
    with killing(victim):
        there = start_workspace(tmp_path / "there", [folder], client=client)
    assert len(there.pool.segments) > 10
    assert pl.concat(there.pool.batches()).equals(flowsift.read(folder))
    assert (there.fingerprint, there.columns) == (here.fingerprint, here.columns)
    np.testing.assert_equal(there.pool.summary.landmarks, here.pool.summary.landmarks)
    assert there.pool.summary.sources.equals(here.pool.summary.sources)
    assert len(list((there.folder / "pool").iterdir())) == len(there.pool.segments) + 1


def check_the_verdicts(client, address, logs, tmp_path, victim):
    flows = flowsift.read(logs[0])
    context = {name: "use" for name in flows.columns if name.startswith("ctx_")}
    detector = flowsift.fit(flows[::9], logs[1][::9], roles=context)
    batches = map_flows(detector.detect, logs[0], client)
    first = next(batches)
    victim.kill()
    assert pl.concat([first, *batches]).equals(detector.detect(flows))

    detector.save(model := tmp_path / "model")
    for options in (["--all"], []):
        command("detect", model, logs[0], *options, "-o", here := tmp_path / "here.jsonl")
        there = tmp_path / "there.jsonl"
        command("detect", model, logs[0], *options, "-o", there, "--scheduler", address)
        assert there.read_text() == here.read_text() != ""


def check_tables(client, tmp_path):
    """Pieces too large to keep, from files whose columns differ in order, case and type."""
    client.run(lambda: setattr(distribute, "KEPT_CELLS", 100))
    (folder := tmp_path / "tables").mkdir()
    flows = pl.DataFrame({"size": np.arange(20_000) % 977, "rate": None})
    flows.write_csv(folder / "a.csv")
    flows.select(Rate=pl.col("size") / 4, SIZE="size").write_parquet(folder / "b.parquet")
    flows.select(rate=1, size="size").write_csv(folder / "c.csv")
    command("init", tmp_path / "ws", folder, "--scheduler", client.scheduler.address)
    assert pl.concat(Workspace(tmp_path / "ws").pool.batches()).equals(flowsift.read(folder))
    flows.select(other="size").write_csv(folder / "d.csv")
    with pytest.raises(InputError, match=r"d\.csv does not have the columns"):
        start_workspace(tmp_path / "mixed", [folder], client=client)
    assert not (tmp_path / "mixed").exists()


def check_faults(client, folder, tmp_path):
    lines = (folder / "conn.0.log").read_text().splitlines(keepends=True)
    (broken := tmp_path / "conn.log").write_text("".join([*lines[:4000], "x\ty\n", *lines[4000:]]))
    with pytest.raises(InputError, match=r"conn\.log, line 4001:"):
        list(map_flows(len, broken, client))
    faults = []
    assert sum(map_flows(len, broken, client, on_bad=faults.append)) == 5000
    assert len(faults) == 1 and "line 4001" in faults[0]

    broken.write_text("".join(lines[:4000]) + lines[4000][:30])
    with pytest.warns(InputWarning, match="line 4001"):
        list(map_flows(len, broken, client))

    swapped = "".join(lines[:8]).replace("orig_pkts", "other_pkts")
    broken.write_text("".join([*lines[:2000], swapped, *lines[2000:]]))
    with pytest.raises(InputError, match="changes its #fields"):
        list(map_flows(len, broken, client))

    with (folder / "conn.4.log").open() as log:  # under a path that only this process has
        os.dup2(log.fileno(), 777)
    with open(777), pytest.raises(InputError, match="cannot read /dev/fd/777"):
        list(map_flows(len, "/dev/fd/777", client))
    with pytest.raises(InputError, match="Standard input is a stream"):
        list(map_flows(len, "-", client))


def test_an_address_where_no_scheduler_answers_is_named(logs, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "CONNECTING_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        command("init", tmp_path / "ws", logs[0], "--scheduler", address, code=2)
    assert f"{address}: no Dask scheduler" in " ".join(capsys.readouterr().err.split())


def test_what_is_no_address_is_refused():
    with pytest.raises(InputError, match="such as tcp://"), connected("nonsense://"):
        pass


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\[cluster\]"), connected("unused"):
        pass


@pytest.mark.parametrize("size", [1, 7, 8, 9, 40])
def test_every_line_is_in_one_piece_wherever_the_cuts_fall(tmp_path, size):
    text = b"a,b\n1,2\n" + b"3" * 30 + b",4\n5,6"
    (file := tmp_path / "flows.csv").write_bytes(text)
    parts = [pieces._between(file, at, at + size) for at in range(0, len(text), size)]
    assert b"".join(parts) == text
    assert all(part.endswith((b"\n", b"5,6")) for part in parts if part)

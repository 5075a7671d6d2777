"""`flowsift detect`, run as its users run it. Live runs are real processes."""

import errno
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

import flowsift
from flowsift.datasets.smart_home import generate
from flowsift.datasets.zeek_log import write_conn_log
from flowsift.errors import InputWarning
from flowsift.workspace import Workspace

FLOWS = 900


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    home = SimpleNamespace(
        model=folder / "home.flowsift",
        nameless=folder / "no-benign.flowsift",
        seen=folder / "seen.log",
        log=folder / "conn.log",
    )
    write_conn_log(generate(3000, seed=0), home.seen, labelled=True)
    write_conn_log(generate(FLOWS, seed=0, day=1), home.log)
    seen = flowsift.read(home.seen)
    home.detector = flowsift.fit(seen.drop("label"), seen["label"])
    home.detector.save(home.model)
    flowsift.fit(seen.drop("label"), seen["label"].replace("benign", "fine")).save(home.nameless)
    home.flows = flowsift.read(home.log)
    home.verdicts = home.detector.detect(home.flows)
    lines = home.log.read_bytes().splitlines(keepends=True)
    home.rows = [line for line in lines if not line.startswith(b"#")]
    home.header = b"".join(lines[: lines.index(home.rows[0])])
    return home


def parsed(text):
    """The whole lines of JSON."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def latest(records):
    """Each incident's last count."""
    incidents = (record["incident"] for record in records if "incident" in record)
    return {each["id"]: each["count"] for each in incidents if each["kind"] != "new_device"}


def test_incidents_account_for_every_alert_and_lead_to_real_flows(run, home):
    printed = run("detect", home.model, home.log)
    records, alerts = parsed(printed.out), home.verdicts["alert"].sum()
    assert sum(latest(records).values()) == alerts > 2 * len(records)
    ends = set(home.flows.filter(home.verdicts["alert"])["src_ip", "src_port", "dst_ip"].rows())
    for record in records:
        assert (record["src_ip"], record.get("src_port", 8), record["dest_ip"]) in ends
        assert record["alert"]["metadata"]["reasons"]
    assert f"{FLOWS} flows, {alerts} alerts, {len(records)} incidents" in printed.err
    run("detect", home.model, home.log, "-o", "out.csv")
    assert dict(pl.read_csv("out.csv")["id", "flows"].rows()) == latest(records)


@pytest.mark.parametrize("form", ["csv", "parquet", "ndjson"])
def test_all_gives_every_verdict_in_order(run, home, form):
    name, read = f"out.{form}", getattr(pl, f"read_{form}")
    assert run("detect", home.model, home.log, "--all", "-o", name).out == ""
    exact = ["label", "alert", "unknown", "new_device"]
    assert read(name)[exact].rows() == home.verdicts[exact].rows()
    assert read(name)["row"].to_list() == list(range(FLOWS))


def test_no_alerts_is_a_valid_file_and_never_called_clean(run, home):
    home.flows.filter(~home.verdicts["alert"]).write_parquet("quiet.parquet")
    printed = run("detect", home.model, "quiet.parquet", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").is_empty()
    assert "no attacks found" in printed.err
    assert "clean" not in printed.err


def test_the_summary_says_that_new_devices_are_only_checked_for_known_attacks(run, home):
    home.flows.head(20).with_columns(src_ip=pl.lit("10.9.9.9")).write_parquet("new.parquet")
    summary = run("detect", home.model, "new.parquet").err
    assert "never saw: 20 flows, in 1 incident. These alert only as a known attack." in summary


def test_a_damaged_device_list_is_refused_with_a_remedy_that_works(run, home):
    shutil.copy(home.model, "copy")
    Path("copy.devices").write_bytes(b"damaged")
    assert "If you delete it" in run("detect", "copy", home.log, code=2).err
    Path("copy.devices").unlink()
    run("detect", "copy", home.log)


def test_a_read_only_folder_is_named_and_not_the_scratch_file(run, home, monkeypatch, tmp_path):
    def refuse(path, *arguments, **options):  # permissions would not stop a test run by root
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    message = run("train", home.seen, "--label", "label", "-o", "model", code=2).err
    assert f"Cannot write in the folder {tmp_path.resolve()}: Permission denied" in message


def test_a_warning_is_shown_once(run, monkeypatch):
    def command(*arguments, **options):
        for _ in range(2):
            with warnings.catch_warnings():  # as libraries do between batches
                warnings.warn("ARP is not judged", InputWarning, stacklevel=1)
        sys.exit(0)

    monkeypatch.setattr(sys.modules["flowsift.cli.app"], "app", command)
    assert run("detect").err.count("ARP is not judged") == 1


def test_it_overwrites_neither_input_nor_model(run, home):
    for victim in (home.log, home.model):
        before = victim.read_bytes()
        run("detect", home.model, home.log, "-o", victim, code=2)
        run("detect", home.model, home.log, "--follow", "--checkpoint", victim, code=2)
        assert victim.read_bytes() == before


def test_it_needs_a_benign_class(run, home):
    assert "--benign" in run("detect", home.nameless, home.log, code=2).err
    assert "no such class" in run("detect", home.nameless, home.log, "--benign", "x", code=2).err
    printed = run("detect", home.nameless, home.log, "--benign", "Fine")
    assert 0 < sum(latest(parsed(printed.out)).values()) < FLOWS / 3
    assert "train --benign" in printed.err


def test_a_missing_column_is_named_with_its_file(run, home):
    home.flows.drop("duration").write_csv("b.csv")
    message = run("detect", home.model, "b.csv", code=2).err
    assert "b.csv" in message
    assert "duration" in message


def test_a_bad_line_stops_a_file_unless_it_may_be_skipped(run, home):
    Path("conn.log").write_bytes(b"".join([home.header, *home.rows[:5], b"junk\n", *home.rows[5:]]))
    assert "line 14" in run("detect", home.model, "conn.log", code=2).err
    message = run("detect", home.model, "conn.log", "--skip-bad-rows").err
    assert f"{FLOWS} flows" in message
    assert "Skipped 1 bad line." in message


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["-"], "A pipe needs no"),
        (["a.log", "b.log"], "one log file"),
        (["nowhere/conn.log"], "no such file"),
        (["conn.log", "-o", "out.parquet"], ".jsonl"),
        (["conn.log", "-o", "nowhere/out.jsonl"], "folder nowhere does not exist"),
        (["conn.log", "--checkpoint", "notes.txt"], "is no flowsift checkpoint"),
        (["conn.log.gz", "-o", "out.jsonl"], "compressed"),
    ],
)
def test_what_cannot_be_followed_is_refused(run, home, arguments, remedy):
    Path("notes.txt").write_text("mine")
    Path("conn.log.gz").write_bytes(gzip.compress(home.log.read_bytes()))
    assert remedy in run("detect", home.model, *arguments, "--follow", code=2).err
    assert Path("notes.txt").read_text() == "mine"


def strangers(home, count):
    """Log lines of a kind that training lacks: huge and slow."""
    flows = home.flows.head(count).with_columns(
        src_bytes=pl.int_range(count) * 10**8 + 10**11, duration=pl.lit(1e6)
    )
    write_conn_log(flows, Path("strange.log"))
    return "strange.log"


def test_collected_flows_are_few_asked_about_first_and_not_collected_twice(run, home):
    run("init", "home", home.seen)
    printed = run("detect", home.model, strangers(home, 600), "--collect", "home")
    assert "Time to relabel" in printed.err
    workspace = Workspace(Path("home"))
    assert 10 < len(workspace.pool.urgent) == workspace.size - 3000 <= 120
    assert (workspace.pool.take(workspace.learner().ask(3))["duration"] == 1e6).all()
    run("detect", home.model, "strange.log", "--collect", "home")
    pool = Workspace(Path("home")).pool
    assert pool.take(pool.urgent)["uid"].is_unique().all()


class Service:
    """A flowsift process in the current folder, with its output in files."""

    def __init__(self, *arguments, script="from flowsift.cli import main; main()"):
        with Path("stdout").open("ab") as out, Path("stderr").open("wb") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-c", script, "detect", *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                env=os.environ | {"XDG_STATE_HOME": str(Path("state").absolute())},
            )

    @property
    def said(self):
        return Path("stderr").read_text()

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert self.process.poll() is None, self.said
            assert time.monotonic() < deadline, self.said
            time.sleep(0.05)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(120) == (-how if how == signal.SIGKILL else 0), self.said


@pytest.fixture
def start(run):
    services = []

    def start(*arguments, **options):
        services.append(Service(*arguments, **options))
        return services[-1]

    yield start
    for service in services:
        service.process.kill()
        service.process.communicate()


def records_in(name):
    return parsed(Path(name).read_text()) if Path(name).exists() else []


def append(*parts):
    with Path("conn.log").open("ab") as log:
        log.write(b"".join(parts))


def test_a_slow_pipe_is_reported_before_it_ends_and_without_the_learning_code(run, start, home):
    script = (
        "import atexit, sys; from flowsift.cli import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    service = start(home.model, "-", script=script)
    service.process.stdin.write(b"".join([home.header, *home.rows[:300]]))
    service.process.stdin.flush()
    service.until(lambda: records_in("stdout"))
    service.process.communicate(b"".join(home.rows[300:]), timeout=120)
    assert latest(records_in("stdout")) == latest(parsed(run("detect", home.model, home.log).out))
    modules = set(service.said.split())
    assert "flowsift.detection" in modules
    assert modules.isdisjoint({"sklearn", "matplotlib", "distributed", "flowsift.learning"})


def test_following_gives_each_verdict_once_through_rotations_and_a_kill(start, home):
    arguments, rows = (home.model, "conn.log", "--follow", "--all", "-o", "out.jsonl"), home.rows
    append(home.header, *rows[:100], b"junk\n", rows[100][:30])
    service = start(*arguments)
    service.until(lambda: len(records_in("out.jsonl")) == 100)
    append(rows[100][30:], *rows[101:200])
    shutil.copy("conn.log", "conn.log.1")
    os.truncate("conn.log", 0)
    append(*rows[200:300])
    service.until(lambda: len(records_in("out.jsonl")) == 300)
    assert "conn.log, line 109" in service.said
    service.stop(signal.SIGKILL)

    with Path("out.jsonl").open("a") as out:
        out.write('{"row":300,"lab')  # as a kill in the middle of a write leaves it
    append(*rows[300:500])
    Path("conn.log.2.gz").write_bytes(gzip.compress(Path("conn.log").read_bytes()))
    Path("conn.log").unlink()
    append(home.header, *rows[500:])
    service = start(*arguments)
    service.until(lambda: len(records_in("out.jsonl")) >= FLOWS)
    service.stop()
    whole = home.flows.hstack(home.verdicts)["uid", "score", "ctx_src_flows"]
    assert pl.DataFrame(records_in("out.jsonl"))[whole.columns].rows() == whole.rows()


def test_incidents_are_told_as_they_open_and_go_on_after_a_restart(run, start, home):
    expected = latest(parsed(run("detect", home.model, home.log).out))
    append(home.header, *home.rows[:450])
    service = start(home.model, "conn.log", "--follow")
    service.until(lambda: records_in("stdout"))
    assert records_in("stdout")[0]["incident"]["status"] == "open"
    service.stop()
    assert "450 flows" in service.said

    append(*home.rows[450:])
    service = start(home.model, "conn.log", "--follow")
    service.until(lambda: latest(records_in("stdout")).keys() == expected.keys())
    checkpoint = next(Path("state/flowsift").glob("*.checkpoint"))
    rival = run("detect", home.model, "conn.log", "--follow", "--checkpoint", checkpoint, code=2)
    assert "Another flowsift" in rival.err
    service.stop(signal.SIGINT)
    assert latest(records_in("stdout")) == expected


def test_a_service_takes_a_new_model_outlives_a_damaged_one_and_collects(run, start, home):
    run("init", "home", home.seen)
    shutil.copy(strangers(home, 50), "conn.log")
    home.detector.save("model")
    service = start("model", "conn.log", "--follow", "--all", "--collect", "home")
    service.until(lambda: len(records_in("stdout")) == 50)
    Path("model").write_bytes(b"half a model")
    service.until(lambda: "Keeping the detector" in service.said)
    append(*home.rows[:10])
    service.until(lambda: len(records_in("stdout")) == 60)

    flowsift.fit(home.flows, ["benign"] * (FLOWS - 1) + ["x"]).save("model")
    service.until(lambda: "Loaded the new" in service.said)
    append(*home.rows)
    service.until(lambda: len(records_in("stdout")) == 60 + FLOWS)
    service.stop()
    assert {record["label"] for record in records_in("stdout")[60:]} <= {"benign", "x"}
    assert len(Workspace(Path("home")).pool.urgent) > 10


def test_a_followed_table_skips_text_among_numbers_and_tells_of_drift_once(start):
    sizes = pl.DataFrame({"size": [50, 60, 900] * 50})
    flowsift.fit(sizes, ["benign", "benign", "flood"] * 50).save("model")
    append(b"size,note\n", b"many,x\n", b"900,x\n")
    service = start("model", "conn.log", "--follow")
    service.until(lambda: records_in("stdout"))
    append(b"1000000,x\n" * 11_000)
    service.until(lambda: "Time to relabel" in service.said)
    service.stop()
    assert "Skipped 1 bad line." in service.said
    assert sum(latest(records_in("stdout")).values()) == 11_001
    assert [record["alert"]["signature_id"] for record in records_in("stdout")].count(1900004) == 1

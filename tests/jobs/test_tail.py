"""Every line that is written to a log is read once, whatever is done to the file."""

import gzip
import os
import shutil
import time
from copy import deepcopy
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from flowsift.errors import InputWarning
from flowsift.jobs.live.lines import Lines, Progress
from flowsift.jobs.live.tail import Tail


class Sensor:
    """Writes numbered flows, and is rotated as logrotate and Zeek do it."""

    def __init__(self, log):
        self.log, self.rows, self.unwritten, self.names = log, 0, b"", count(1)
        self.clock = time.time()
        self.put(b"n,text\n")

    def put(self, data):
        with self.log.open("ab") as file:
            file.write(data)
        self.clock += 0.01  # as real rotations are, these are apart in time
        os.utime(self.log, (self.clock, self.clock))

    def write(self, rows=3, *, hold=0):
        lines = b"".join(b"%d,%s\n" % (self.rows + at, b"x" * 40) for at in range(rows))
        data, self.rows = self.unwritten + lines, self.rows + rows
        self.put(data[: len(data) - hold])
        self.unwritten = data[len(data) - hold :]

    def much(self):
        self.write(200)

    def half(self):
        self.write(2, hold=42)

    def rename(self, name=None):
        self.write(0)
        old = self.log.rename(name or f"{self.log}.{next(self.names)}")
        self.put(b"n,text\n")
        return old

    def pack(self):
        old = self.rename()
        Path(f"{old}.gz").write_bytes(gzip.compress(old.read_bytes()))
        shutil.copystat(old, f"{old}.gz")
        old.unlink()

    def copytruncate(self):
        shutil.copy2(self.log, f"{self.log}.{next(self.names)}")
        os.truncate(self.log, 0)

    def copytruncate_with_header(self):
        self.write(0)
        self.copytruncate()
        self.put(b"n,text\n")


class Reader:
    def __init__(self, log):
        self.log, self.seen, self.bad = log, [], []
        self.tail, self.lines = Tail(log), Lines(Progress(), self.bad.append)

    def read(self):
        while piece := self.tail.read():
            for flows in self.lines.add(piece):
                self.seen += flows["n"].to_list()
        return self.seen

    def restart(self):
        self.tail.close()
        self.tail = Tail(self.log, deepcopy(self.tail.position))
        self.lines = Lines(deepcopy(self.lines.progress), self.bad.append)


@pytest.fixture
def pair(tmp_path):
    (tmp_path / "current").mkdir()
    sensor = Sensor(tmp_path / "current/conn.log")
    reader = Reader(sensor.log)
    yield sensor, reader
    reader.tail.close()


STEPS = ["write", "much", "half", "rename", "pack", "copytruncate", "copytruncate_with_header"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*STEPS, "read", "read", "restart"]), max_size=14))
@example(["much", "read", "restart", "write", "pack", "much", "pack", "write"])
@example(["read", "write", "copytruncate_with_header", "much"])
@example(["half", "read", "copytruncate", "write", "read", "restart", "write"])
def test_every_flow_is_read_once_and_in_order(steps):
    with TemporaryDirectory() as folder:
        sensor = Sensor(Path(folder, "conn.log"))
        reader = Reader(sensor.log)
        for step in [*steps, "write", "read"]:
            getattr(sensor if step in STEPS else reader, step)()
        reader.tail.close()
    assert reader.seen == list(range(sensor.rows))
    assert not reader.bad


def test_a_renamed_log_is_read_until_its_writer_moves_on(pair):
    sensor, reader = pair
    sensor.write()
    reader.read()
    sensor.log = sensor.log.rename(sensor.log.with_name("anything"))
    reader.log.touch()
    reader.read()
    sensor.write()
    reader.read()
    sensor.log = reader.log
    sensor.put(b"text,n\nx,6\n")
    assert reader.read() == list(range(7))


def test_zeeks_archive_is_searched_for_what_was_logged_while_stopped(pair, tmp_path):
    sensor, reader = pair
    sensor.write()
    reader.read()
    reader.restart()
    (tmp_path / "2025-03-03").mkdir()
    for hour in (10, 11):
        sensor.write()
        old = sensor.rename(tmp_path / "moved")
        name = f"2025-03-03/conn.{hour}:00:00-{hour + 1}:00:00.log.gz"
        (tmp_path / name).write_bytes(gzip.compress(old.read_bytes()))
        old.unlink()
    assert reader.read() == list(range(9))


def test_earlier_rotations_and_other_logs_are_left_alone(tmp_path):
    sensor = Sensor(tmp_path / "eve.json")
    sensor.write()
    sensor.rename()
    reader = Reader(sensor.log)
    (tmp_path / "eve.1.json").write_text("n,text\n99,x\n")
    sensor.write()
    sensor.rename()
    sensor.write()
    assert reader.read() == list(range(3, 9))
    reader.tail.close()


def test_a_log_emptied_and_refilled_between_two_looks_is_read_from_its_top(pair):
    sensor, reader = pair
    sensor.much()
    reader.read()
    os.truncate(sensor.log, 0)
    sensor.write(500)
    assert reader.read() == list(range(700))


def test_a_log_that_vanished_while_stopped_is_reported(pair):
    sensor, reader = pair
    sensor.write()
    reader.read()
    reader.restart()
    sensor.rename().unlink()
    sensor.write()
    with pytest.warns(InputWarning, match="missed"):
        assert reader.read() == list(range(6))


def test_an_endless_line_is_one_bad_line_and_takes_no_room(pair):
    sensor, reader = pair
    sensor.write()
    for _ in range(3):
        sensor.put(b"9" * 900_000)
        reader.read()
    assert len(reader.lines.progress.partial) < 1_100_000
    sensor.put(b"\n")
    sensor.write()
    assert reader.read() == list(range(6))
    assert len(reader.bad) == 1


def test_a_deleted_log_is_read_to_its_end(pair):
    sensor, reader = pair
    sensor.write()
    reader.read()
    sensor.write()
    sensor.rename().unlink()
    sensor.write()
    assert reader.read() == list(range(9))


def test_a_damaged_archive_is_reported_and_passed(pair):
    sensor, reader = pair
    sensor.write(50_000)
    sensor.pack()
    archive = next(sensor.log.parent.glob("*.gz"))
    archive.write_bytes(archive.read_bytes()[:-8] + b"no check")
    sensor.write()
    with pytest.warns(InputWarning, match="missed"):
        assert reader.read()[-3:] == [50_000, 50_001, 50_002]

"""Captures that arrive over time: pipes and rotated files."""

import gzip
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars.testing import assert_frame_equal

from flowsift.errors import InputError, InputWarning
from flowsift.readers import read, read_batches

from .traffic import MACS, assortment, ethernet, pcap, pcapng, spaced, tcp, udp

PATIENCE = 60
TIMED = spaced(assortment())


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input, and a way to wait for the next batch from it."""
    reading, writing = os.pipe()
    with (
        os.fdopen(reading) as stdin,
        ThreadPoolExecutor(1) as thread,
        os.fdopen(writing, "wb", buffering=0) as writer,
    ):
        monkeypatch.setattr("sys.stdin", stdin)
        batches = read_batches("-")
        yield writer, lambda: thread.submit(next, batches).result(PATIENCE)


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_a_pipe_gives_what_the_file_gives(flows_of, pipe, packed):
    writer, _ = pipe
    writer.write(packed(pcap(TIMED)))
    writer.close()
    assert_frame_equal(read("-"), flows_of(pcap(TIMED)))


def test_a_finished_flow_comes_out_while_the_pipe_is_open(pipe):
    writer, next_batch = pipe
    capture = pcap([(0, tcp("S")), (6, udp()), (7, udp())])
    writer.write(capture[:-9])
    assert next_batch()["state"].to_list() == ["S0"]
    writer.write(capture[-9:])
    writer.close()
    assert next_batch().select("proto", "src_pkts").rows() == [("udp", 2)]


def test_flows_time_out_on_a_quiet_network(pipe):
    writer, next_batch = pipe
    writer.write(pcap([(0, tcp("S")), (4.9, udp())]))
    assert next_batch()["proto"].to_list() == ["tcp"]


def test_a_live_capture_tells_of_skipped_packets_before_it_ends(pipe):
    writer, next_batch = pipe
    writer.write(pcap([(0, ethernet(tcp("S"))), (4.9, MACS + b"\x88\xcc" + bytes(40))], 1))
    with pytest.warns(InputWarning, match="so far, skipped 1 of 2"):
        next_batch()


def test_an_unknown_link_type_is_refused_while_the_pipe_is_open(pipe):
    writer, next_batch = pipe
    writer.write(pcap(TIMED[:1], 187))
    with pytest.raises(InputError, match="Bluetooth"):
        next_batch()


def test_flows_run_on_across_rotated_files(flows_of, tmp_path):
    (tmp_path / "ring").mkdir()
    for number, start in enumerate(range(0, len(TIMED), 2)):
        (tmp_path / f"ring/lan.pcap{number or ''}").write_bytes(pcap(TIMED[start : start + 2]))
    assert_frame_equal(read(tmp_path / "ring"), flows_of(pcap(TIMED)))


def test_recordings_of_the_same_time_are_kept_apart(flows_of, tmp_path):
    alone = flows_of(pcap(TIMED), "a.pcap")
    (tmp_path / "b.pcapng").write_bytes(pcapng(TIMED))
    assert sorted(read(tmp_path).rows(), key=str) == sorted(alone.rows() * 2, key=str)

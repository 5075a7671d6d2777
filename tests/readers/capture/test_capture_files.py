"""Containers and link layers, and what happens to input that cannot be used."""

import gzip
import os
import struct
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from flowsift.errors import InputError, InputWarning
from flowsift.readers import read_batches
from flowsift.readers.capture import reading
from flowsift.schema import flow_dtypes

from . import traffic
from .traffic import CLIENT, MACS, SERVER, START, ethernet, pcap, pcapng, spaced, tcp, udp

TIMED = spaced(traffic.assortment())


def test_a_conversation_becomes_one_row_of_the_flow_schema(flows_of):
    flows = flows_of(pcap([(0.25, udp(10)), (0.5, udp(30, back=True)), (1.75, udp(20))]))
    began = datetime.fromtimestamp(START + 0.25, UTC)
    assert dict(flows.schema) == flow_dtypes()
    assert flows.rows() == [
        (began, CLIENT, 40000, SERVER, 5683, "udp", None, "SF", 1.5, 2, 1, 86, 58)
    ]


@pytest.mark.parametrize(
    "capture",
    [
        pytest.param(pcap(TIMED, order=">"), id="big-endian"),
        pytest.param(pcap(TIMED, magic=0xA1B23C4D), id="nanoseconds"),
        pytest.param(pcap(TIMED, magic=0xA1B23C4D, order=">"), id="big-endian nanoseconds"),
        pytest.param(pcap(TIMED, magic=0xA1B2CD34), id="modified pcap"),
        pytest.param(pcap(TIMED, snap=108), id="short snap length"),
        pytest.param(pcap(TIMED, 101 | 0x24000000), id="checksum bits in the link type"),
        pytest.param(gzip.compress(pcap(TIMED), mtime=0), id="gzip"),
        pytest.param(pcapng(TIMED), id="pcapng"),
        pytest.param(pcapng(TIMED, order=">", resolution=9), id="big-endian pcapng"),
        pytest.param(pcapng(TIMED, resolution=128 + 10), id="binary resolution"),
        pytest.param(pcapng(TIMED, resolution=15, offset=START), id="time offset"),
        pytest.param(pcapng(TIMED[:4]) + pcapng(TIMED[4:], order=">", resolution=3), id="sections"),
        pytest.param(pcap(TIMED[:4]) + pcap(TIMED[4:9], order=">") + pcapng(TIMED[9:]), id="cat"),
        pytest.param(pcapng(TIMED[:4]) + pcap(TIMED[4:]), id="cat, pcapng first"),
    ],
)
def test_every_container_gives_the_same_flows(flows_of, capture):
    assert_frame_equal(flows_of(capture), flows_of(pcap(TIMED)))


@pytest.mark.parametrize("name", traffic.LINKS)
def test_every_link_layer_gives_the_same_flows(flows_of, name):
    link, wrap = traffic.LINKS[name]
    wrapped = [(time, wrap(packet)) for time, packet in TIMED]
    assert_frame_equal(flows_of(pcap(wrapped, link)), flows_of(pcap(TIMED)))


def test_each_interface_has_its_own_link_type_and_clock(flows_of):
    late = (START + 3) * 10**3
    old_block = struct.pack("<HH4I", 1, 9, late >> 32, late & 0xFFFFFFFF, 38, 38) + udp()
    capture = [
        traffic.section(),
        traffic.interface(1, resolution=9),
        traffic.packet_block(START * 10**9, ethernet(udp())),
        traffic.block(5, bytes(20)),
        traffic.interface(101, resolution=3),
        traffic.packet_block((START + 2) * 10**3, udp(back=True), 1),
        traffic.block(2, old_block),
    ]
    flows = flows_of(b"".join(capture))
    assert flows.select("duration", "src_pkts", "dst_pkts").rows() == [(3.0, 2, 1)]


def test_packets_with_no_usable_time_are_counted_with_a_warning(flows_of):
    simple = traffic.block(3, struct.pack("<I", 38) + udp())
    with pytest.warns(InputWarning, match="2 of 3 packets have no usable time"):
        flows = flows_of(pcapng([(0, udp())]) + simple + traffic.packet_block(1 << 62, udp()))
    assert flows.select("duration", "src_pkts").rows() == [(0, 3)]


def test_every_skipped_packet_is_counted_by_reason(flows_of):
    frames = [
        ethernet(udp()),
        *[MACS + b"\x88\xcc" + bytes(40)] * 3,
        *[ethernet(udp())[:36]] * 2,
        ethernet(b"\x41" + udp()[1:]),
    ]
    told = r"skipped 6 of 7 packets: 3 neither IP nor ARP \(LLDP\); 2 cut .*; 1 with a malformed"
    with pytest.warns(InputWarning, match=told):
        assert flows_of(pcap(spaced(frames), 1)).height == 1


@pytest.mark.parametrize("container", [pcap, pcapng])
def test_an_unknown_link_type_is_refused_by_name(flows_of, container):
    with pytest.raises(InputError, match=r"link type .*\(230, IEEE 802.15.4"):
        flows_of(container(TIMED, 230))


def test_an_unknown_link_type_beside_a_known_one_is_reported(flows_of):
    with pytest.warns(InputWarning, match="1 of a link type that flowsift does not read"):
        assert flows_of(pcapng([(0, udp())], 187) + pcapng([(1, udp())])).height == 1


def test_encrypted_wifi_is_refused_with_the_remedy(flows_of):
    frames = [traffic.wifi(udp(), "0841"), traffic.wifi(udp(), "8000")]
    with pytest.raises(InputError, match=r"1 of Wi-Fi management.*1 of encrypted Wi-Fi"):
        flows_of(pcap(spaced(frames), 105))


@pytest.mark.parametrize("container", [pcap, pcapng])
@pytest.mark.parametrize("kept", [1, 11, 17, 40])
def test_a_capture_cut_mid_packet_gives_everything_before_the_cut(flows_of, container, kept):
    whole = container(TIMED[:5])
    with pytest.warns(InputWarning, match=f"cut short after packet 5.* {kept} bytes"):
        cut = flows_of(container(TIMED)[: len(whole) + kept])
    assert_frame_equal(cut, flows_of(whole))


def test_a_cut_gzip_gives_everything_before_the_cut(flows_of):
    packed = gzip.compress(pcap(spaced([udp()] * 1000)), compresslevel=0)
    with pytest.warns(InputWarning, match="cut"):
        flows = flows_of(packed[: len(packed) // 2])
    assert flows["src_pkts"].item() == 499


@pytest.mark.parametrize(
    ("sound", "damage", "cause"),
    [
        (pcap(TIMED), struct.pack("<4I", START, 0, 1 << 30, 60), "a packet .* limit of 1,048,576"),
        (pcapng(TIMED), struct.pack("<4I", 6, 1 << 30, 0, 0), "a block .* limit of 16,777,216"),
        (pcapng(TIMED), bytes(16), "length is wrong"),
        (pcapng(TIMED), traffic.packet_block(0, udp(), 1), "no known interface"),
        (pcapng(TIMED), traffic.interface(resolution=100), "impossible clock"),
    ],
    ids=range(5),
)
def test_damage_is_refused_with_its_place(flows_of, sound, damage, cause):
    with pytest.raises(InputError, match=f"byte {len(sound):,}: .*{cause}.*head -c {len(sound)}"):
        flows_of(sound + damage)


def syn_flood(count, gap):
    return pcap(spaced((tcp("S", (n % 60000, 1 + n // 60000)) for n in range(count)), gap))


def test_only_flows_that_are_open_at_once_count_against_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_OPEN_FLOWS", 50)
    monkeypatch.setattr("flowsift.readers.capture.meter._LEAST_ROOM", 64)
    (tmp_path / "slow").write_bytes(syn_flood(500, 0.25))
    (tmp_path / "fast").write_bytes(syn_flood(500, 0.001))
    sizes = [batch.height for batch in read_batches(tmp_path / "slow")]
    assert sum(sizes) == 500
    assert max(sizes) < 100
    with pytest.raises(InputError, match="more flows are open at once than the limit of 50"):
        list(read_batches(tmp_path / "fast"))


def test_damaged_captures_overrun_nothing():
    fuzz = [sys.executable, Path(__file__).with_name("fuzz.py"), "150"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(fuzz, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "'read'" in run.stdout
    assert "'refused'" in run.stdout


def test_reading_a_table_leaves_the_kernels_alone(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    script = "import sys, flowsift.readers as r; r.read(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "table.csv"])
    assert b"flowsift.readers.capture.magic" in modules
    assert b"flowsift.readers.capture.meter" not in modules

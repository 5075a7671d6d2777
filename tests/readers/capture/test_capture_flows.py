"""How packets are gathered into flows."""

import random
from collections import Counter
from ipaddress import IPv6Address
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from flowsift.errors import InputWarning
from flowsift.readers.capture import series
from flowsift.readers.capture.addresses import as_text
from flowsift.readers.capture.index import EMPTY, indexed, look_ahead, new_secret
from flowsift.readers.capture.records import FLOW
from flowsift.readers.streams import Source

from .traffic import (
    CLIENT,
    CLIENT6,
    SERVER,
    SERVER6,
    arp,
    assortment,
    fragments,
    icmp,
    ip,
    pcap,
    spaced,
    tcp,
    udp,
)

COUNTS = "src_pkts", "dst_pkts", "src_bytes", "dst_bytes"
BOTH_VERSIONS = pytest.mark.parametrize("hosts", [(CLIENT, SERVER), (CLIENT6, SERVER6)])


@pytest.mark.parametrize(
    ("exchange", "state"),
    [
        ("S S", "S0"),
        ("S sa A AD", "S1"),
        ("S sa A FA fa A", "SF"),
        ("S sa A FA R fa", "SF"),
        ("S sa A FA fa R", "SF"),
        ("S ra", "REJ"),
        ("S sa A FA a", "S2"),
        ("S sa A fa A", "S3"),
        ("S sa R", "RSTO"),
        ("S sa AD r", "RSTR"),
        ("S R", "RSTOS0"),
        ("AD r", "RSTRH"),
        ("S F", "SH"),
        ("AD fa", "SHR"),
        ("AD a", "OTH"),
        ("R", "OTH"),
        ("sa S A", "S1"),
    ],
)
def test_tcp_states_have_zeeks_meanings(flows_of, exchange, state):
    flows = flows_of(pcap(spaced(map(tcp, exchange.split()))))
    sent = sum(map(str.isupper, exchange.split()))
    expected = CLIENT, state, sent, len(exchange.split()) - sent
    assert flows.select("src_ip", "state", "src_pkts", "dst_pkts").rows() == [expected]


def test_the_last_ack_is_counted_but_does_not_lengthen_the_flow(flows_of):
    flows = flows_of(pcap(spaced(map(tcp, ["S", "sa", "FA", "fa", "A"]), 1)))
    assert flows.select("duration", "src_pkts").rows() == [(3.0, 3)]


def test_a_syn_starts_a_new_flow_unless_it_is_a_repeat(flows_of):
    packets = [tcp("S"), tcp("S"), tcp("S", opening=7), tcp("ra"), tcp("S", opening=7)]
    flows = flows_of(pcap(spaced(packets)))
    assert flows.select("state", "src_pkts").rows() == [("S0", 2), ("REJ", 1), ("S0", 1)]


@pytest.mark.parametrize(
    ("opening", "later", "timeout"),
    [
        ([udp()], udp(), 60),
        ([udp(ports=(40000, 53))], udp(ports=(40000, 53)), 10),
        ([icmp(8)], icmp(8), 60),
        ([tcp("S")], tcp("S"), 5),
        ([tcp("S"), tcp("sa")], tcp("A"), 300),
        ([tcp("S", (9, 23)), tcp("sa", (9, 23))], tcp("A", (9, 23)), 3599.95),
        ([tcp("S"), tcp("sa"), tcp("R")], tcp("a"), 5),
    ],
    ids=["udp", "dns", "icmp", "unanswered", "established", "telnet", "closed"],
)
def test_a_flow_ends_when_it_has_been_idle_for_its_timeout(flows_of, opening, later, timeout):
    for wait, expected in ((timeout - 0.1, 1), (timeout + 0.1, 2)):
        assert flows_of(pcap([*spaced(opening, 0), (wait, later)])).height == expected


def test_a_long_flow_is_cut_each_hour_and_keeps_its_direction_and_state(flows_of):
    packets = [tcp("sa"), *[tcp("ad")] * 71, tcp("FA"), tcp("fa")]
    flows = flows_of(pcap([(0, tcp("S")), *spaced(packets, 100)]))
    assert flows.select("src_ip", "state", "duration", "src_pkts", "dst_pkts").rows() == [
        (CLIENT, "S1", 3500, 1, 36),
        (CLIENT, "S1", 3500, 0, 36),
        (CLIENT, "SF", 100, 1, 1),
    ]


@pytest.mark.parametrize(
    ("first", "source"),
    [
        (tcp("ad", (40000, 443)), CLIENT),
        (tcp("sa", (40000, 80)), CLIENT),
        (tcp("ad", (8080, 22)), CLIENT),
        (tcp("ad", (40000, 9000)), SERVER),
        (tcp("S", (80, 40000)), CLIENT),
        (udp(ports=(40000, 53), back=True), CLIENT),
        (udp(ports=(123, 123), back=True), SERVER),
        (udp(ports=(67, 68), hosts=(SERVER, "255.255.255.255")), SERVER),
    ],
    ids=range(8),
)
def test_a_flow_first_seen_from_a_server_port_is_turned_round(flows_of, first, source):
    assert flows_of(pcap([(0, first)]))["src_ip"].item() == source


def test_icmp_questions_pair_with_their_answers_and_errors_with_nothing(flows_of):
    back, six = (SERVER, CLIENT), (CLIENT6, SERVER6)
    packets = icmp(8), icmp(0, 0, back), icmp(3, 3), icmp(3, 3, back), icmp(135, 0, six)
    flows = flows_of(pcap(spaced(packets)))
    assert flows.select("proto", "src_ip", "src_port", "dst_port", "dst_pkts").rows() == [
        ("icmp", CLIENT, 8, 0, 1),
        ("icmp", CLIENT, 3, 3, 0),
        ("icmp", SERVER, 3, 3, 0),
        ("icmp", CLIENT6, 135, 136, 0),
    ]


def test_an_arp_request_and_its_reply_are_one_flow(flows_of):
    flows = flows_of(pcap(spaced([arp(1, CLIENT, SERVER), arp(2, SERVER, CLIENT)]), 1))
    assert flows.select("proto", "src_ip", *COUNTS).rows() == [("arp", CLIENT, 1, 1, 28, 28)]


def test_other_protocols_have_a_name_or_a_number_and_no_ports(flows_of):
    flows = flows_of(pcap(spaced([ip(47, b"12345678"), ip(253, b"12345678")])))
    assert flows.select("proto", "dst_port").rows() == [("gre", 0), ("253", 0)]


def test_ports_are_found_behind_ipv6_extension_headers(flows_of):
    packet = udp(hosts=(CLIENT6, SERVER6), extensions=(0, 60, 43, 51))
    flows = flows_of(pcap([(0, packet)]))
    assert flows.select("proto", "dst_port", "src_bytes").row(0) == ("udp", 5683, len(packet))


def test_a_segment_left_to_the_network_card_takes_its_length_from_the_frame(flows_of):
    packet = tcp("A")[:2] + b"\0\0" + tcp("A")[4:] + bytes(70_000)
    assert flows_of(pcap([(0, packet)], snap=64))["src_bytes"].item() == 70_040


@BOTH_VERSIONS
def test_fragments_in_any_order_count_as_the_whole_datagram(flows_of, hosts):
    whole = flows_of(pcap([(0, udp(1000, hosts=hosts))]))
    for pieces in permutations(fragments(1000, hosts)):
        assert_frame_equal(flows_of(pcap(spaced(pieces, 0))), whole)


@BOTH_VERSIONS
def test_fragments_whose_first_is_lost_become_a_flow_with_no_ports(flows_of, hosts):
    flows = flows_of(pcap(spaced(fragments(1000, hosts)[1:])))
    size = len(udp(1000, hosts=hosts)) - 400
    assert flows.select("proto", "dst_port", *COUNTS).rows() == [("udp", 0, 1, 0, size, 0)]


def test_flows_come_out_as_they_finish(flows_of):
    packets = [tcp("A"), udp(), tcp("S", (1, 2))]
    assert flows_of(pcap(spaced(packets)))["dst_port"].to_list() == [2, 5683, 9000]


def test_one_wild_time_does_not_shatter_the_flows_after_it(flows_of):
    timed = [(0, udp()), (1e9, icmp(8)), *((second, udp()) for second in range(1, 9))]
    with pytest.warns(InputWarning, match="time steps back .* in 1 place"):
        assert flows_of(pcap(timed))["src_pkts"].to_list() == [1, 1, 8]


def test_packets_slightly_out_of_order_stay_in_their_flow(flows_of):
    flows = flows_of(pcap([(2, udp()), (0, udp()), (1, udp())]))
    assert flows.select("duration", "src_pkts").rows() == [(2.0, 3)]


def test_counts_equal_a_tally_of_the_packets(flows_of):
    chance, tally, packets = random.Random(0), Counter(), []
    for _ in range(5000):
        host, port, back = chance.randrange(30), 30000 + chance.randrange(30), chance.random() < 0.5
        hosts = (f"10.0.0.{host}", SERVER) if host % 2 else (f"fd00:{host + 1}::1", SERVER6)
        packets.append(udp(chance.randrange(99), (port, 123), hosts, back=back))
        tally[hosts[0], port, "dst_pkts" if back else "src_pkts"] += 1
        tally[hosts[0], port, "dst_bytes" if back else "src_bytes"] += len(packets[-1])
    flows = flows_of(pcap(spaced(packets, 0.001))).unpivot(COUNTS, index=["src_ip", "src_port"])
    assert {row[:3]: row[3] for row in flows.rows() if row[3]} == tally


@pytest.mark.parametrize("seed", range(3))
def test_flows_do_not_depend_on_how_the_bytes_arrive(flows_of, monkeypatch, seed):
    chance = random.Random(seed)
    times = np.cumsum(chance.choices([0, 0, 1, 5, 60], k=400)).tolist()
    capture = pcap(zip(times, chance.choices(assortment(), k=400), strict=True))
    at_once = flows_of(capture)
    monkeypatch.setattr("flowsift.readers.capture.meter._LEAST_ROOM", 4)
    size = chance.randrange(5, 200)
    pieces = (capture[at : at + size] for at in range(0, len(capture), size))
    batches = series([Source("pieces", pieces)])
    assert_frame_equal(pl.concat(batch.frame for batch in batches), at_once)


@given(st.lists(st.sampled_from([0, 0, 0, 1, 0xAB, 0xF00, 0x8000]), min_size=8, max_size=8))
def test_ipv6_addresses_are_written_as_the_standard_library_writes_them(groups):
    packed = np.array(groups, ">u2").tobytes()
    high, low = np.frombuffer(packed, ">i8").astype(np.int64).reshape(2, 1)
    assert as_text(high, low).item() == str(IPv6Address(packed))


@pytest.mark.parametrize("shift", [0, 16, 32, 48])
def test_patterned_addresses_do_not_pile_up_in_the_index(shift):
    flows = np.zeros(30_000, FLOW)
    flows["low"][:, 0] = np.arange(len(flows)) << shift
    flows["low"][:, 1] = -flows["low"][:, 0] - 1  # The sum and the XOR of the two never change.
    look_ahead(flows, flows, np.full(1, EMPTY, np.int32), new_secret())
    free = np.flatnonzero(indexed(flows, len(flows)) == EMPTY)
    assert np.diff(free).max() < 200

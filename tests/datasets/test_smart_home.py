from ipaddress import ip_address, ip_network

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from flowsift.datasets.smart_home import generate

RESERVED = ["192.168.0.0/16", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"]


@settings(max_examples=8)
@given(flows=st.sampled_from([0, 1, 7, 5000]), seed=st.integers(0, 99), day=st.integers(0, 9))
def test_every_flow_is_physically_possible(flows, seed, day):
    home = generate(flows, seed=seed, day=day)
    c = pl.col
    rules = home.select(
        sent=c("src_bytes").is_between(28 * c("src_pkts"), 1508 * c("src_pkts")),
        received=c("dst_bytes").is_between(28 * c("dst_pkts"), 1508 * c("dst_pkts")),
        started=c("src_pkts") > 0,
        silence=((c("state") == "S0") == (c("dst_pkts") == 0)) | (c("proto") == "icmp"),
        instant=(c("src_pkts") + c("dst_pkts") > 1) | (c("duration") == 0),
        two_hosts=c("src_ip") != c("dst_ip"),
    )
    assert len(home) == flows
    assert home["ts"].is_sorted()
    assert [rule.name for rule in rules if not rule.all()] == []


def test_a_seed_repeats_and_a_later_day_is_later():
    today = generate(2000, seed=3)
    assert today.equals(generate(2000, seed=3))
    assert not today.equals(generate(2000, seed=4))
    assert generate(2000, seed=3, day=1)["ts"].min() > today["ts"].max()


def test_the_home_is_mostly_benign_with_very_unequal_families():
    sizes = dict(generate(40_000, seed=0)["label"].value_counts().rows())
    assert sizes.pop("benign") > 32_000
    assert len(sizes) == 8
    assert max(sizes.values()) > 50 * min(sizes.values())


def test_no_address_belongs_to_anyone():
    home = generate(20_000, seed=0)
    for address in {*home["src_ip"], *home["dst_ip"]}:
        assert any(ip_address(address) in ip_network(network) for network in RESERVED)

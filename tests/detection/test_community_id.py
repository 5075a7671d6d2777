import json

import pytest

from flowsift.detection.community_id import community_id


def test_it_matches_the_specifications_reference_data(shared):
    cases = json.loads((shared / "formats/community-id/baseline_deflt.json").read_text())
    assert {case["proto"] for case in cases} >= {1, 6, 17, 46, 58, 132}
    for case in cases:
        ends = case["saddr"], case["daddr"], case["sport"], case["dport"]
        assert community_id(str(case["proto"]), *ends) == case["communityid"]


def test_captures_read_by_flowsift_give_the_reference_ids(shared):
    import flowsift

    folder = shared / "formats/community-id"
    known = {
        case["communityid"] for case in json.loads((folder / "baseline_deflt.json").read_text())
    }
    for name in ("tcp", "udp", "sctp", "icmp", "icmp6", "ipv6"):
        flows = flowsift.read(folder / f"{name}.pcap")[
            "proto", "src_ip", "dst_ip", "src_port", "dst_port"
        ]
        assert {community_id(*flow) for flow in flows.rows()} <= known, name


@pytest.mark.parametrize(
    ("one", "other", "ask", "answer"),
    [("10.0.0.9", "10.0.0.1", 8, 0), ("fe80::9", "fe80::1", 128, 129)],
)
def test_a_ping_and_its_reply_are_one_flow_but_errors_go_one_way(one, other, ask, answer):
    assert community_id("icmp", one, other, ask, 0) == community_id("icmp", other, one, answer, 0)
    assert community_id("icmp", one, other, 3, 1) != community_id("icmp", other, one, 1, 3)


@pytest.mark.parametrize(
    "flow",
    [
        ("arp", "10.0.0.1", "10.0.0.2", 0, 0),
        ("tcp", "camera", "10.0.0.2", 1, 2),
        ("tcp", "10.0.0.1", "10.0.0.2", 1, None),
        ("udp", "10.0.0.1", "10.0.0.2", 70_000, 2),
        ("999", "10.0.0.1", "10.0.0.2", 1, 2),
    ],
)
def test_what_is_no_ip_flow_has_no_id(flow):
    assert community_id(*flow) is None

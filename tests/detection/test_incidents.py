import json
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flowsift
from flowsift.detection.community_id import community_id
from flowsift.detection.drift import WINDOW, Drift
from flowsift.detection.endpoints import endpoints
from flowsift.detection.eve import alert_record, incident_table
from flowsift.detection.grouping import CAPACITY
from flowsift.detection.incidents import Findings, Incidents, incidents_in
from flowsift.detection.reasons import reasons

NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
CAMERA, PLUG, VICTIM = "192.168.1.20", "192.168.1.21", "203.0.113.9"


def flows_of(count, *, attack=True, seconds=None, **columns):
    """Attack flows differ from benign ones only in that nothing comes back."""
    rng = np.random.default_rng(count)
    seconds = np.arange(count) / 1000 if seconds is None else np.asarray(seconds)
    cells = {
        "ts": (pl.Series(seconds * 1e6).cast(pl.Duration("us")) + NOON),
        "src_ip": CAMERA,
        "src_port": 40_000,
        "dst_ip": VICTIM,
        "dst_port": 80,
        "proto": "tcp",
        "service": None,
        "state": "S0",
        "duration": 1.0,
        "src_pkts": rng.integers(2, 4, count),
        "dst_pkts": 2,
        "src_bytes": 120,
        "dst_bytes": 0 if attack else 900,
    }
    return pl.DataFrame(cells | columns).with_columns(pl.col(pl.Int32).cast(pl.Int64))


def hosts(network, count):
    return [f"{network}.{at >> 16}.{at >> 8 & 255}.{at & 255}" for at in range(count)]


@pytest.fixture(scope="module")
def detector():
    flows = pl.concat([flows_of(400, attack=False, src_ip=[CAMERA, PLUG] * 200), flows_of(400)])
    return flowsift.fit(flows, ["benign"] * 400 + ["flood"] * 400)


def test_a_flood_is_one_incident_with_its_window_and_totals(detector):
    flows = pl.concat([flows_of(7, attack=False), flows_of(50_000)])
    (flood,) = incidents_in(detector, flows.iter_slices(20_000))
    assert (flood.family, flood.source, flood.target, flood.port) == ("flood", CAMERA, VICTIM, "80")
    assert (flood.flows, flood.first_row, flood.last_row) == (50_000, 7, 50_006)
    assert (flood.start, flood.end) == (NOON, flows["ts"].max() + timedelta(seconds=1))
    assert flood.totals["src_pkts"] == flows["src_pkts"][7:].sum()


@pytest.mark.parametrize("targets", [2, 10, 300, 40_000])
def test_a_scan_is_one_incident_that_counts_its_targets(detector, targets):
    (scan,) = incidents_in(detector, [flows_of(2 * targets, dst_ip=hosts(11, targets) * 2)])
    assert scan.targets.total == pytest.approx(targets, rel=0.2 if targets > 10 else 0)
    assert scan.targets.listed == hosts(11, min(targets, 10))


@pytest.mark.parametrize(
    ("network", "targets", "most"),
    [(11, VICTIM, 1), (10, VICTIM, 4), (11, hosts(12, 20_000), 1)],
    ids=["forged outside", "forged inside", "forged at both ends"],
)
def test_forged_sources_are_a_handful_of_incidents(detector, network, targets, most):
    found = incidents_in(
        detector, [flows_of(20_000, src_ip=hosts(network, 20_000), dst_ip=targets)]
    )
    assert len(found) <= most
    assert sum(each.flows for each in found if each.kind == "attack") == 20_000
    assert re.fullmatch(r"about [\d,]+ hosts", found[0].source)


def test_a_known_device_is_not_lost_in_a_crowd(detector):
    flows = flows_of(1002, src_ip=[*hosts(11, 1000), CAMERA, PLUG])
    assert {CAMERA, PLUG} <= {each.source for each in incidents_in(detector, [flows])}


def test_an_hours_silence_or_a_days_length_ends_an_incident(detector):
    assert len(incidents_in(detector, [flows_of(4, seconds=[0, 3000, 7000, 7001])])) == 2
    beacon = incidents_in(detector, [flows_of(400, seconds=np.arange(400) * 600)])
    assert [each.flows for each in beacon] == [145, 145, 110]


def test_late_flows_and_wild_times_split_nothing_else(detector):
    seconds = np.arange(1000.0)
    seconds[[300, 600]] = 2e9, -80_000
    found = incidents_in(detector, [flows_of(1000, seconds=seconds)])
    assert [each.flows for each in found] == [998, 1, 1]


def test_a_new_device_is_one_incident_and_its_attack_another(detector):
    week = np.arange(50) * 12_000
    quiet = flows_of(50, attack=False, seconds=week, src_ip="192.168.1.99", dst_ip=hosts(11, 50))
    found = incidents_in(detector, [quiet, flows_of(5, src_ip="192.168.1.99")])
    assert [(each.family, each.flows) for each in found] == [("new device", 55), ("flood", 5)]


@settings(max_examples=8)
@given(st.integers(0, 1000), st.lists(st.integers(1, 299), max_size=4, unique=True))
def test_batches_and_restarts_change_nothing(detector, seed, cuts):
    rng = np.random.default_rng(seed)
    flows = flows_of(
        300,
        seconds=np.arange(300) * 60 + rng.integers(-5000, 0, 300),
        src_ip=rng.choice([CAMERA, PLUG, *hosts(10, 9), *hosts(11, 40)], 300),
        dst_ip=rng.choice(hosts(12, 3), 300),
        dst_bytes=rng.choice([0, 900], 300),
    )
    incidents = Incidents()
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), 300], strict=True):
        batch, before, incidents = flows[start:stop], incidents, Incidents()
        incidents.restore(before.to_sections())
        incidents.add(detector, Findings.among(batch, detector.detect(batch)), start)
    whole = incidents_in(detector, [flows])
    assert {each.id: each for each in incidents.close_all()} == {each.id: each for each in whole}
    counted = sum(each.flows for each in whole if each.kind != "new_device")
    assert counted == detector.detect(flows)["alert"].sum()


def test_a_full_table_closes_old_incidents_and_loses_no_flow(detector):
    count = CAPACITY + 50
    flows, incidents = flows_of(count, seconds=np.arange(count) * 4000), Incidents()
    early = incidents.add(detector, Findings.among(flows, detector.detect(flows)), 0)
    assert early
    assert [each.first_row for each in early + incidents.close_all()] == list(range(count))


def test_live_news_comes_at_opening_at_great_growth_and_at_the_end(detector, monkeypatch):
    incidents, told = Incidents(), []
    for count in (2, 50, 200, 5):
        flows = flows_of(count)
        incidents.add(detector, Findings.among(flows, detector.detect(flows)), 0)
        told += incidents.news() + incidents.close_idle()
    monkeypatch.setattr("time.time", lambda: 1e11)
    told += incidents.close_idle()
    assert [(each.flows, each.closed) for each in told] == [(2, False), (252, False), (257, True)]
    assert len({each.id for each in told}) == 1


def test_a_table_without_addresses_or_times_gives_an_incident_a_family():
    table = pl.DataFrame({"size": [1, 500, 9000] * 100})
    detector = flowsift.fit(table, ["scan", "benign", "flood"] * 100)
    found = incidents_in(detector, table.iter_slices(70))
    assert Counter((each.family, each.flows) for each in found) == {
        ("scan", 100): 1,
        ("flood", 100): 1,
    }
    assert alert_record(found[0]).keys() == {
        "timestamp",
        "flow_id",
        "event_type",
        "alert",
        "incident",
    }
    assert incident_table(found)["source"].null_count() == 2


@pytest.mark.parametrize(
    "names",
    [
        ("stime", "saddr", "sport", "daddr", "dport", "proto"),
        ("Timestamp", "IPV4_SRC_ADDR", "L4_SRC_PORT", "IPV4_DST_ADDR", "L4_DST_PORT", "PROTOCOL"),
    ],
)
@pytest.mark.parametrize("time", [NOON, NOON.timestamp() * 1000, "2025-03-03 13:00:00+01:00"])
def test_other_tables_names_for_the_ends_are_understood(names, time):
    table = pl.DataFrame([[time, CAMERA, 5, VICTIM, 80, 6]], names, orient="row")
    found = endpoints(table)["start", "src_ip", "src_port", "dst_ip", "dst_port", "proto"]
    assert found.row(0) == (NOON.timestamp(), CAMERA, 5, VICTIM, 80, "tcp")


def test_reasons_name_the_column_that_decides(detector):
    flows = pl.concat([flows_of(1), flows_of(1, attack=False, src_bytes=10**9)])
    known, strange = reasons(detector, flows, detector.detect(flows))
    assert known[0] == "bytes received: 0 (low)"
    assert strange[0] == "bytes sent: 1,000,000,000 (far above all in training)"


def test_an_alert_has_the_fields_and_types_of_suricatas(detector, shared):
    import gzip

    with gzip.open(shared / "formats/suricata/eve.json.gz") as log:
        theirs = next(event for event in map(json.loads, log) if event["event_type"] == "alert")
    ours = json.loads(json.dumps(alert_record(incidents_in(detector, [flows_of(3)])[0])))
    for mine, other in (
        (ours, theirs),
        (ours["alert"], theirs["alert"]),
        (ours["flow"], theirs["flow"]),
    ):
        for name in other.keys() - {"pcap_cnt", "host"}:
            assert type(mine[name]) is type(other[name]), name
    assert re.sub(r"\d", "0", ours["timestamp"]) == re.sub(r"\d", "0", theirs["timestamp"])
    assert ours["proto"] == theirs["proto"]
    assert ours["community_id"] == community_id("tcp", CAMERA, VICTIM, 40_000, 80)


def test_icmp_alerts_have_a_type_and_code_in_place_of_ports(detector):
    pings = flows_of(
        1, proto="icmp", src_ip="2001:db8::1", dst_ip="2001:db8::2", src_port=128, dst_port=129
    )
    record = alert_record(incidents_in(detector, [pings])[0])
    assert (record["proto"], record["icmp_type"], record["icmp_code"]) == ("IPv6-ICMP", 128, 0)
    assert "src_port" not in record


@pytest.mark.parametrize("batch", [777, 4 * WINDOW])
def test_drift_names_the_stretch_with_many_unfamiliar_flows(detector, batch):
    unfamiliar = np.arange(4 * WINDOW) % 100 == 0
    unfamiliar[2 * WINDOW : 3 * WINDOW : 4] = True
    drift, found = Drift(), []
    for start in range(0, len(unfamiliar), batch):
        part = unfamiliar[start : start + batch]
        found += drift.add(detector, len(part), np.flatnonzero(part))
    assert [(each.first_row, each.share) for each in found] == [(2 * WINDOW, 0.25)]

"""Searches, rules, conversations and imports."""

import ipaddress
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowsift import InputError, Learner, read
from flowsift.pool import Pool
from flowsift.workspace.bulk import label_by_rule, label_conversation
from flowsift.workspace.imports import import_column, import_file
from flowsift.workspace.search import Filter, fields, find

START = datetime(2024, 5, 1, tzinfo=UTC)
HOSTS = ["10.0.0.1", "10.0.0.129", "10.0.1.1", "110.0.0.1", "fd00::1", "fd00:0:0:1::1"]
FLOWS = pl.DataFrame(
    {
        "ts": [START + timedelta(minutes=at) for at in range(120)],
        "uid": [f"C{at}" for at in range(120)],
        "src_ip": HOSTS * 20,
        "dst_ip": ["8.8.8.8"] * 119 + ["10.0.0.1"],
        "dst_port": [23] * 90 + [8080] * 29 + [None],
        "proto": ["tcp"] * 100 + ["udp"] * 20,
        "bytes": [40 + at % 7 for at in range(120)],
        "label": ["Scan", "scan ", "benign", "-", None, "benign"] * 20,
    }
)
POOL = Pool.of(FLOWS)


@pytest.fixture
def learner():
    return Learner(POOL, "random")


def names(learner, ids):
    return learner.log.lookup(ids)["label"].to_list()


@given(st.sampled_from(HOSTS), st.integers(0, 128))
def test_networks_match_as_the_standard_library_has_it(host, bits):
    bits %= ipaddress.ip_address(host).max_prefixlen + 1
    network = ipaddress.ip_network(f"{host}/{bits}", strict=False)
    expected = [at for at, ip in enumerate(HOSTS * 20) if ipaddress.ip_address(ip) in network]
    assert find(POOL, Filter.parse(src_ip=f"{host}/{bits}")).tolist() == expected


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"src_ip": " ", "proto": None}, range(120)),
        ({"dst_port": "80, 8000-8100", "proto": "6"}, range(90, 100)),
        ({"host": "10.0.0.1", "proto": "UDP"}, [102, 108, 114, 119]),
        ({"since": "2024-05-01T02:10+02:00", "until": "2024-05-01 00:12"}, [10, 11]),
        ({"equals": {"UID": "c7"}}, [7]),
        ({"equals": {"flow_id": "7.0"}}, [7]),
        ({"equals": {"ts": "2024-05-01T00:07:00Z"}}, [7]),
        ({"equals": {"uid": "' OR 1=1 --"}}, []),
    ],
)
def test_a_search_finds_the_flows_that_meet_every_condition(conditions, expected):
    assert find(POOL, Filter.parse(**conditions)).tolist() == list(expected)


def test_a_research_table_is_searched_by_its_own_names_and_spellings():
    table = {"saddr": HOSTS[:2], "dport": ["0x0017", "80"], "stime": [1714521600.5, 1714525200.0]}
    pool = Pool.of(pl.DataFrame(table))
    assert fields(pool.columns) == ["src_ip", "host", "dst_port", "since", "until"]
    rule = Filter.parse(src_ip="10.0.0.0/8", dst_port=23, until="2024-05-01T00:30")
    assert find(pool, rule).tolist() == [0]


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"src_ip": "10.0.0"}, "no address"),
        ({"src_ip": ",", "dst_port": 23}, "holds no value"),
        ({"dst_port": "90-80"}, "no port"),
        ({"since": "03/07/2024"}, "no time"),
        ({"since": "2024-05-02", "until": "2024-05-01"}, "before"),
        ({"src_port": "1"}, "no column for src_port"),
        ({"port": "1"}, "no field 'port'"),
        ({"equals": {"bytes": "many"}}, "no value"),
        ({}, "needs a condition"),
    ],
)
def test_a_bad_rule_is_refused(learner, conditions, message):
    with pytest.raises(InputError, match=message):
        label_by_rule(learner, Filter.parse(**conditions), "scan")
    assert not len(learner.log)


def test_a_rule_is_counted_first_spares_answers_weighs_little_and_is_undone_at_once(learner):
    learner.tell([0, 1], ["benign", "scan"])
    rule = Filter.parse(dst_port=23)
    counted = label_by_rule(learner, rule, "scan", preview=True)
    assert (counted.added, counted.kept, counted.repeated, len(learner.labels)) == (88, 1, 1, 2)
    label_by_rule(learner, rule, "scan")
    assert names(learner, [0, 1, 2, 90]) == ["benign", "scan", "scan", None]
    assert learner.labels.weights[:2].tolist() == [1, 1]
    assert 9 < learner.labels.weights[2:].sum() <= 10
    assert label_by_rule(learner, rule, "scan").step is None
    assert learner.log.undo().text == "the rule dst_port 23 as scan"
    assert len(learner.labels) == 2


def test_a_conversation_is_one_step_that_outranks_rules_but_not_single_answers(learner):
    learner.tell([6], ["benign"])
    receipt = label_conversation(learner, 0, "c2")
    assert (receipt.added, receipt.kept, receipt.new_classes) == (14, 1, ("c2",))
    assert learner.labels.weights.sum() <= 4
    label_by_rule(learner, Filter.parse(src_ip="10.0.0.1"), "scan")
    assert names(learner, [0, 6, 84, 90]) == ["c2", "benign", "c2", "scan"]
    learner.log.undo(receipt.step)
    assert names(learner, [0, 6, 84]) == [None, "benign", None]


def test_a_column_is_imported_without_its_blanks_and_never_if_it_is_a_feature(learner):
    learner.tell([0], ["flood"])
    assert import_column(learner, "Label").receipt.added == 79
    assert names(learner, range(6)) == ["flood", "Scan", "benign", None, None, "benign"]
    with pytest.raises(InputError, match="is a feature"):
        import_column(learner, "proto")


@pytest.mark.parametrize(
    ("content", "match", "expected", "unmatched"),
    [
        ("flow_id,verdict\n3.0,a\n500,a\n4,\n12.000,a\n", (), [3], 2),
        ("\ufeffUID;bytes;Label\r\n C3;1;a\r\nC3;1;A\r\n;2;a\r\n", (), [3], 1),
        ("src_ip,dst_port,label\nFD00::1,8080,a\n", (), [94, 100, 106, 112, 118], 0),
        ("when,label\n1714521780,a\n", ("when=ts",), [3], 0),
    ],
)
def test_a_file_is_matched_to_flows(learner, tmp_path, content, match, expected, unmatched):
    (path := tmp_path / "labels.csv").write_text(content)
    assert import_file(learner, path, match=match).unmatched == unmatched
    assert (learner.labels.ids.tolist(), learner.labels.names) == (expected, ("a",))


def test_a_row_that_covers_many_flows_weighs_as_a_rule_does(learner, tmp_path):
    (path := tmp_path / "hosts.csv").write_text("dst_ip,label\n8.8.8.8,benign\n10.0.0.1,scan\n")
    import_file(learner, path)
    labels = learner.labels
    assert np.bincount(labels.classes, labels.weights) == pytest.approx([10, 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("uid,label\nC1,a\nC2,a\nc1,b\n", "rows 2 and 4"),
        ("uid,label,family\nC1,a,b\n", "label, family"),
        ("bytes,label\n40,a\n", "which columns"),
        ("uid,label\nX,a\n", "no row matches"),
        ("flow_id,answer,flowsift_pool\n1,a,pool-1\n", "is a batch"),
    ],
)
def test_a_doubtful_file_is_refused_whole(learner, tmp_path, content, message):
    (path := tmp_path / "labels.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        import_file(learner, path)
    assert not len(learner.log)


def test_a_labelled_zeek_log_labels_its_own_flows_by_uid(shared):
    path = shared / "formats/zeek-labeled/iot23-honeypot-4-1.conn.log.labeled"
    learner = Learner(flows := read(path), "random")
    assert import_file(learner, path, "label").receipt.added == len(flows)
    assert learner.labels.benign.tolist() == [True]

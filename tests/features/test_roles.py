from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from flowsift import InputError
from flowsift.datasets import smart_home
from flowsift.features import assign_roles
from flowsift.features.roles import conversation_key

ROWS = 400
generator = np.random.default_rng(0)
SIZES = generator.integers(40, 1500, ROWS)


def judged(name, cells=SIZES, **overrides):
    return assign_roles(pl.DataFrame({name: cells, "bytes": SIZES}), overrides)[0]


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("label", "Label,label ,attack_cat,Attack_type,class,detailed-label,true_8class_label"),
        ("identifier", "id,Flow ID,uid,pkSeqID,Unnamed: 0,index,seq,flow_id"),
        ("address", "src_ip,SrcAddr,id.orig_h,IPV4_DST_ADDR,daddr,Source IP,smac"),
        ("time", "ts,Timestamp,StartTime,stime,FLOW_START_MILLISECONDS"),
        ("port", "sport,src_port,Source Port,id.orig_p,L4_SRC_PORT,tcp.srcport"),
    ],
)
def test_names_that_give_a_column_away_keep_it_out(role, names):
    for name in names.split(","):
        column = judged(name)
        assert (column.role, column.used, bool(column.reason)) == (role, False, True), name


@pytest.mark.parametrize(
    "name",
    [
        *("dst_host_same_src_port_rate", "ct_dst_sport_ltm", "is_sm_ips_ports", "orig_ip_bytes"),
        *("duration", "Time_To_Live", "N_IN_Conn_P_SrcIP", "idle.min", "Number", "dst_host_count"),
    ],
)
def test_measurements_with_suggestive_names_are_features(name):
    assert (judged(name).role, judged(name).used) == ("number", True)


@pytest.mark.parametrize(
    ("role", "cells"),
    [
        ("identifier", np.arange(ROWS)),
        ("identifier", np.tile(np.arange(ROWS // 2), 2)),
        ("identifier", generator.permutation(600)[:ROWS].astype(float)),
        ("identifier", [f"C{value:x}" for value in generator.integers(1 << 60, size=ROWS)]),
        ("address", [f"192.0.2.{size % 9}" for size in SIZES]),
        ("address", [f"fe80::{size:x}" for size in SIZES]),
        ("address", [f"AA:BB:CC:00:11:{size % 80 + 10}" for size in SIZES]),
        ("time", 1.7e9 + SIZES),
        ("time", 1_700_000_000_000 + SIZES),
        ("time", [f"10/03/2024 11:{size % 60:02}" for size in SIZES]),
        ("time", [datetime(2024, 1, 1) + timedelta(int(size)) for size in SIZES]),
    ],
)
def test_values_give_a_column_away_whatever_its_name(role, cells):
    assert (judged("c7", cells).role, judged("c7", cells).used) == (role, False)


@pytest.mark.parametrize(
    ("role", "cells"),
    [
        ("number", np.sort(SIZES)),
        ("number", generator.integers(1 << 32, size=ROWS)),
        ("number", np.full(ROWS, np.nan)),
        ("number", np.full(ROWS, np.inf)),
        ("number", [hex(size) if size % 2 else "-" for size in SIZES]),
        ("category", ["tcp", "udp"] * (ROWS // 2)),
    ],
)
def test_ordinary_values_are_features(role, cells):
    assert (judged("c7", cells).role, judged("c7", cells).used) == (role, True)


def test_the_user_has_the_last_word():
    assert judged("sport", SPORT="use").used
    assert judged("id", id="use").role == "number"
    assert judged("ttl", ttl="category").role == "category"
    assert not judged("ttl", ttl="ignore").used


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"nope": "use"}, "no column 'nope'"), ({"ttl": "colour"}, "'colour' is no role")],
)
def test_a_wrong_override_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        judged("ttl", **overrides)


def test_a_table_with_no_feature_says_why():
    with pytest.raises(InputError, match="src_ip: an address"):
        assign_roles(pl.DataFrame({"src_ip": ["192.0.2.1"], "label": ["x"]}))


def test_a_conversation_is_both_addresses_the_service_port_and_the_protocol():
    names = ["src_ip", "src_port", "dst_ip", "dst_port", "proto", "bytes"]
    flows = pl.DataFrame({name: [1] for name in names})
    assert conversation_key(assign_roles(flows)) == ["src_ip", "dst_ip", "dst_port", "proto"]
    assert conversation_key(assign_roles(flows.drop("src_ip", "dst_ip"))) == []


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("rt_iot2022", {"Unnamed: 0", "id.orig_p", "Attack_type"}),
        ("unsw_nb15", {"id", "attack_cat", "label"}),
        ("nsl_kdd", {"class", "difficulty"}),
        ("nbaiot", {"label", *(f"HH_jit_L{decay}_mean" for decay in (5, 3, 1, 0.1, 0.01))}),
        ("ciciot2023", {"IAT", "label", "family"}),
        ("ciciomt2024", {"IAT", "label"}),
        (
            "bot_iot",
            {"pkSeqID", "seq", "saddr", "daddr", "sport", "attack", "category", "subcategory"},
        ),
    ],
)
def test_a_public_dataset_loses_its_labels_and_leaks_and_nothing_else(shared, name, left_out):
    columns = assign_roles(pl.read_parquet(shared / "data" / f"{name}.parquet"))
    assert {column.name for column in columns if not column.used} == left_out


def test_a_sensors_labels_and_own_columns_are_features_only_on_request():
    flows = smart_home.generate(200, seed=0).with_columns(
        alerted=pl.col("label") != "benign", orig_bytes=pl.col("src_bytes") // 2, mac=pl.lit("a")
    )

    def features(overrides):
        return {column.name for column in assign_roles(flows, overrides) if column.used}

    shared = {"dst_port", "proto", "duration", "src_pkts", "dst_pkts", "src_bytes", "dst_bytes"}
    assert features({}) == shared
    assert features({"state": "use", "orig_bytes": "use"}) == shared | {"state", "orig_bytes"}
    assert conversation_key(assign_roles(flows)) == ["src_ip", "dst_ip", "dst_port", "proto"]

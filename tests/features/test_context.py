from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import flowsift
from flowsift.errors import InputError
from flowsift.features import context
from flowsift.features.context import COLUMNS, Context, with_context
from flowsift.features.intake import read_batches
from flowsift.schema import flow_dtypes

NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def flows_at(seconds, **columns):
    usual = {"src_ip": "10.0.0.1", "dst_ip": "10.0.0.2", "dst_port": 80, "proto": "tcp"}
    usual |= {"duration": 0.0, "dst_pkts": 5} | columns
    starts = [None if each is None else NOON + timedelta(seconds=float(each)) for each in seconds]
    cells = {name: usual.get(name) for name in flow_dtypes()} | {"ts": starts}
    return pl.DataFrame(cells).cast(flow_dtypes())


def traffic(seed, rows, hosts=4, pace=1.0):
    """Out of order, as a sensor logs it, with some gaps."""
    rng = np.random.default_rng(seed)
    seconds = (rng.exponential(pace, rows).cumsum() - 90 * (rng.random(rows) < 0.2)).round()
    names = [None, *(f"10.0.0.{host}" for host in range(hosts))]
    return flows_at(
        [None if rng.random() < 0.02 else each for each in seconds],
        src_ip=[names[at] for at in rng.integers(len(names), size=rows)],
        dst_ip=[names[at] for at in rng.integers(len(names), size=rows)],
        dst_port=[[None, 0, 23, 80][at] for at in rng.integers(4, size=rows)],
        proto=rng.choice(["tcp", "udp", "arp"], rows, p=[0.6, 0.3, 0.1]),
        duration=rng.choice([0, 0.25, 30], rows),
        dst_pkts=rng.integers(3, size=rows),
    )


def by_definition(flows, horizon):
    """The words of docs/context.md, a row at a time."""
    rows, table = flows.to_dicts(), []
    for row in rows:
        row["arp"] = row["proto"] == "arp"
        row["end"] = row["ts"] and row["ts"] + timedelta(seconds=row["duration"])
    for at, flow in enumerate(rows):
        values = {}
        for side, host, peer in [("src", "src_ip", "dst_ip"), ("dst", "dst_ip", "src_ip")]:
            if flow["end"] is None:
                continue
            logged = rows[max(0, at - horizon) : at + 1]
            latest = [f for f in logged if (f[host], f["arp"]) == (flow[host], flow["arp"])][-32:]
            past = [f for f in latest if f["end"] and abs(f["end"] - flow["end"]) <= MINUTE]
            overflowing = len(latest) == 32 and past[0] is latest[0] and len(past) > 16
            span = max(gap(f, flow) for f in past) if overflowing else MINUTE
            values[f"ctx_{side}_flows"] = len(past) * MINUTE // span
            values[f"ctx_{side}_peers"] = len({f[peer] for f in past})
            values[f"ctx_{side}_ports"] = len({f["dst_port"] for f in past})
            failed = [f["dst_pkts"] < (2 if f["proto"] == "tcp" else 1) for f in past]
            values[f"ctx_{side}_failed"] = np.mean(failed)
            if side == "src":
                alike = [
                    f for f in past if (f[peer], f["dst_port"]) == (flow[peer], flow["dst_port"])
                ]
                gaps = [gap(*pair) for pair in pairwise(alike[-3:])]
                values["ctx_regularity"] = min(gaps) / max(gaps) if len(gaps) == 2 else 0
        table.append([values.get(name) for name in COLUMNS])
    return pl.DataFrame(table, dict.fromkeys(COLUMNS, pl.Float32), orient="row")


def gap(one, other):
    return max(abs(one["end"] - other["end"]), timedelta(milliseconds=1))


@given(
    seed=st.integers(0, 1000),
    hosts=st.sampled_from([1, 3, 40]),
    pace=st.sampled_from([0.01, 1.0, 10.0]),
    horizon=st.sampled_from([7, 90, 1000]),
    cuts=st.lists(st.integers(0, 600), max_size=4),
)
def test_values_follow_the_definition_however_the_flows_are_cut(seed, hosts, pace, horizon, cuts):
    flows = traffic(seed, 600, hosts, pace)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(context, "HORIZON", horizon)
        patch.setattr(context, "CHUNK_ROWS", 550)
        stream, parts = Context(), []
        for start, stop in pairwise([0, *sorted(cuts), len(flows)]):
            parts.append(stream.add(flows[start:stop]))
            stream = Context.from_bytes(stream.to_bytes())
        assert_frame_equal(pl.concat(parts), with_context(flows), check_exact=True)
    assert_frame_equal(pl.concat(parts).select(COLUMNS), by_definition(flows, horizon))


def test_a_context_primed_with_the_tail_gives_a_partition_the_same_values(monkeypatch):
    monkeypatch.setattr(context, "HORIZON", 50)
    flows, primed, relayed = traffic(0, 400, pace=0.3), Context(), Context()
    primed.prime(flows[250:280])
    primed.prime(flows[280:300])
    relayed.prime(primed.past)
    expected = with_context(flows)[300:]
    assert not with_context(flows[300:]).equals(expected)
    assert primed.add(flows[300:]).equals(expected)
    assert relayed.add(flows[300:]).equals(expected)
    assert len(primed.past) == 50


def test_a_scan_a_flood_and_a_beacon_each_show():
    scan = with_context(flows_at(range(20), dst_ip=[f"10.1.0.{n}" for n in range(20)], dst_pkts=1))
    assert scan.select("^ctx_src_.*$", "ctx_dst_flows").row(-1) == (20, 20, 1, 1, 1)
    flood = with_context(flows_at(np.arange(500) / 100))
    assert flood["ctx_dst_flows"][-1] == pytest.approx(6000, rel=0.05)
    assert with_context(flows_at([0, 20, 40, 45]))["ctx_regularity"].to_list() == [0, 0, 1, 0.25]


def test_a_late_flow_does_not_hide_a_flood():
    seconds = np.arange(200) / 100
    seconds[190] = -300
    assert with_context(flows_at(seconds))["ctx_src_flows"][-1] == pytest.approx(6000, rel=0.05)


def test_an_older_capture_read_after_a_newer_one_keeps_its_values():
    newer = traffic(1, 300)
    older = traffic(2, 300).with_columns(pl.col("ts") - timedelta(days=400))
    assert with_context(pl.concat([newer, older]))[300:].equals(with_context(older))


@pytest.mark.parametrize(
    "wild",
    [
        pl.lit(2**63 - 1).cast(pl.Datetime("us", "UTC")).alias("ts"),
        pl.lit(-(2**63)).cast(pl.Datetime("us", "UTC")).alias("ts"),
        pl.lit(1e12).alias("duration"),
    ],
)
def test_one_wild_time_only_leaves_its_own_flow_out(wild):
    flows = flows_at(range(0, 200, 5))
    counted = with_context(pl.concat([flows[:20], flows[20].with_columns(wild), flows[20:]]))
    assert pl.concat([counted[:20], counted[21:]]).equals(with_context(flows))
    assert counted["ctx_src_flows"][20] == 1


def test_files_and_batches_give_the_values_of_one_table(tmp_path):
    flows = traffic(3, 300)
    flows[:120].write_parquet(tmp_path / "a.parquet")
    flows[120:].write_parquet(tmp_path / "b.parquet")
    assert_frame_equal(flowsift.read(tmp_path), with_context(flows))
    assert_frame_equal(pl.concat(read_batches(tmp_path)), with_context(flows))


def test_a_converted_table_keeps_its_context_when_it_is_sampled(tmp_path):
    sample = with_context(traffic(4, 300)).sample(40, shuffle=True, seed=0)
    sample.write_parquet(tmp_path / "sample.parquet")
    assert_frame_equal(flowsift.read(tmp_path / "sample.parquet"), sample)


def test_rows_without_context_gain_it_beside_rows_that_have_it():
    flows = flows_at(range(10))
    mixed = pl.concat([with_context(flows)[3:5], flows[5:]], how="diagonal")
    assert with_context(mixed)["ctx_src_flows"].to_list() == [4, 5, 3, 4, 5, 6, 7]


def test_other_tables_pass_through():
    table = pl.DataFrame({"duration": [1.0], "src_bytes": [60]})
    assert Context().add(table) is table


def test_a_pandas_frame_gets_the_same_context():
    pandas = pytest.importorskip("pandas")
    flows = traffic(5, 200)
    own = pandas.DataFrame(flows.to_dict(as_series=False))
    assert with_context(own).select(COLUMNS).equals(with_context(flows).select(COLUMNS))


def test_a_frame_that_cannot_have_context_is_told_why():
    with pytest.raises(InputError, match="lack 'dst_ip'"):
        with_context(flows_at([0]).drop("dst_ip"))
    with pytest.raises(InputError, match="Convert it to a Datetime"):
        with_context(flows_at([0]).with_columns(ts=1.7e9))


def test_damaged_state_is_refused():
    stream = Context()
    stream.add(traffic(6, 100))
    other = pl.DataFrame({"end": [1]}).write_ipc(None).getvalue()
    for data in (b"", stream.to_bytes()[:-20], other):
        with pytest.raises(ValueError, match="saved context"):
            Context.from_bytes(data)

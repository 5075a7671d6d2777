import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import flowsift
from flowsift.datasets import smart_home
from flowsift.datasets.zeek_log import write_conn_log
from flowsift.features import assign_roles


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    write_conn_log(smart_home.generate(300, seed=0), folder / "conn.log", labelled=True)
    uid = flowsift.read(folder)["uid"][0]
    hello = {"ts": 1.0, "uid": uid, "server_name": "=cmd|'/c calc'!A0"}
    (folder / "ssl.log").write_text(json.dumps(hello) + "\n")
    return folder


@pytest.mark.parametrize("name", ["flows.parquet", "flows.csv", "flows.jsonl"])
def test_a_converted_table_reads_back_with_the_same_values_and_roles(run, logs, name):
    assert "300 flows" in run("convert", logs, "-o", name).out
    original, converted = flowsift.read(logs), flowsift.read(name)
    assert_frame_equal(converted, original, check_exact=True)
    assert assign_roles(converted) == assign_roles(original)


def test_a_name_from_the_traffic_is_no_formula_in_a_spreadsheet(run, logs):
    run("convert", logs, "-o", "flows.csv")
    assert pl.read_csv("flows.csv")["dst_name"][0].startswith("'=")


def test_a_bad_line_leaves_the_old_output_unless_it_may_be_skipped(run, logs):
    with (logs / "conn.log").open("a") as log:
        log.write("not a flow\n")
    Path("flows.csv").write_text("old")
    assert "line 310" in run("convert", logs, "-o", "flows.csv", code=2).err
    assert Path("flows.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["flows.csv", "logs"]
    printed = run("convert", logs, "-o", "flows.csv", "--skip-bad-rows", "--json")
    assert json.loads(printed.out) == {"output": "flows.csv", "flows": 300, "skipped": 1}
    assert "line 310" in printed.err


def test_an_input_is_not_overwritten(run, logs):
    assert "one of the inputs" in run("convert", logs, "-o", logs / "conn.log", code=2).err

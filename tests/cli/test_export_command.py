import json
import sys
from pathlib import Path

import polars as pl
import pytest

import flowsift


@pytest.fixture
def model(tmp_path):
    flows = pl.DataFrame({"proto": ["tcp", "udp"] * 5, "bytes": range(10, 0, -1), "dst_port": 53})
    flowsift.fit(flows, ["camera", "scan"] * 5).save(tmp_path / "model.flowsift")
    return tmp_path / "model.flowsift"


def test_the_command_and_the_header_both_list_the_inputs(run, model):
    printed = run("export", model, "-o", "edge.h", "--prefix", "edge", "--benign", "camera")
    lines = [line.split()[:2] for line in printed.out.splitlines()[1:4]]
    assert lines == [
        ["numbers[0]", "bytes"],
        ["numbers[1]", "dst_port"],
        ["categories[0]", "proto"],
    ]
    assert "edge_detect" in printed.out
    assert "warning" not in printed.err
    header = Path("edge.h").read_text()
    assert "EDGE_NUMBER_DST_PORT = 1" in header
    assert '"camera", harmless' in header


def test_the_json_report_is_the_onnx_files_metadata(run, model):
    onnx = pytest.importorskip("onnx")
    printed = run("export", model, "-o", "edge.onnx", "--json")
    stored = {each.key: json.loads(each.value) for each in onnx.load("edge.onnx").metadata_props}
    assert json.loads(printed.out) == stored
    assert (stored["numbers"], stored["categories"]) == (["bytes", "dst_port"], ["proto"])
    assert "--benign NAME" in printed.err


def test_without_the_extra_onnx_names_it_and_c_still_works(run, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert ".[export]" in run("export", model, "-o", "edge.onnx", code=2).err
    run("export", model, "-o", "edge.h")
    assert [path.suffix for path in Path().glob("edge.*")] == [".h"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "edge.c"], ".onnx for an ONNX model or .h"),
        (["-o", "nowhere/edge.h"], "does not exist"),
        (["-o", "model.flowsift"], "would destroy it"),
        (["-o", "edge.h", "--benign", "kamera"], "no such class"),
    ],
)
def test_a_wrong_request_is_refused_with_the_cause(run, model, arguments, message):
    assert message in run("export", model, *arguments, code=2).err

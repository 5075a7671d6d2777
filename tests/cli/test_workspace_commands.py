import csv
import io
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import polars as pl
import pytest

import flowsift
from flowsift.cli import console, main
from flowsift.report.spreadsheet import spreadsheet_safe
from flowsift.workspace import Workspace

FLOWS = pl.DataFrame(
    {
        "bytes": [500 + at % 7 if at < 20 else 40 + at % 3 for at in range(30)],
        "service": ["http"] * 20 + ["=cmd|'/c calc'!A1"] * 10,
        "flow_id": range(9000, 9030),
        "src_ip": "10.0.0.2",
        "dst_port": [80] * 20 + [23] * 10,
        "ts": [1_700_000_000.25 + at for at in range(30)],
        "Label": ["camera"] * 20 + ["scan"] * 10,
    }
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    FLOWS.write_csv(folder / "flows.csv")
    with pytest.raises(SystemExit, match="0"):
        main(["init", str(folder / "ws"), str(folder / "flows.csv")])
    return folder


@pytest.fixture
def run(original, tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds flows.csv and its workspace, ws."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "here"))

    def run(line, code=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        out, err = capsys.readouterr()
        assert ended.value.code == code, err
        return SimpleNamespace(out=out, err=err)

    return run


def tell(run, rows, options="", code=0):
    Path("told.csv").write_text(f"flow_id,answer\n{rows}\n")
    return run(f"tell ws told.csv {options}", code)


def status(run):
    return json.loads(run("status ws --json").out)


def classes(run):
    return {each["name"]: each["labels"] for each in status(run)["classes"]}


def test_the_loop_ends_in_a_detector(run):
    for _ in range(2):
        run("ask ws -n 4 -o batch.csv")
        batch = pl.read_csv("batch.csv")
        batch.with_columns(answer=FLOWS["Label"][batch["flow_id"]]).write_csv("batch.csv")
        assert "4 new labels" in run("tell ws batch.csv --benign Camera").out
    assert (status(run)["flows"], status(run)["labelled"]) == (30, 8)
    assert "Benign: camera" in run("train ws -o ws/model").out
    assert flowsift.load("ws/model").predict(FLOWS).tolist() == FLOWS["Label"].to_list()


def test_a_batch_shows_readable_evidence_and_no_label_or_formula(run):
    rows = list(csv.DictReader(io.StringIO(run("ask ws -n 99").out)))
    row = next(row for row in rows if row["flow_id"] == "20")
    assert len(rows) == 30
    assert list(row.items())[1:-1] == [
        ("answer", ""),
        ("ts", "2023-11-14T22:13:40.250Z"),
        ("src_ip", "10.0.0.2"),
        ("dst_port", "23"),
        ("service", "'=cmd|'/c calc'!A1"),
        ("bytes", "42"),
        ("flow_id (in the data)", "9020"),
    ]


@pytest.mark.parametrize("text", ["=1", "+A1", "-1+A1", "@SUM(1)", " =1", "\t=1", "a;=1", "a\n@b"])
def test_no_cell_can_start_a_formula_with_any_separator(text):
    written = spreadsheet_safe(pl.DataFrame({text: [text]})).write_csv()
    for separator in ",;\t":
        cells = [c for row in csv.reader(io.StringIO(written), delimiter=separator) for c in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffFlow_ID;ANSWER;bytes\r\n12.0;DDoS;1,5\r\n3;ddos ;2\r\n4;;2\r\n5;Skip;2\r\n;;\r\n",
        "note,Answer ,flow id\nx,SKIP,5\n,DDoS,12\n,DDoS,12\n, ddos,3\n",
    ],
)
def test_a_batch_is_accepted_as_spreadsheets_save_it(run, content):
    Path("batch.csv").write_bytes(content.encode())
    run("tell ws batch.csv")
    assert (classes(run), status(run)["skipped"]) == ({"DDoS": 2}, 1)


def test_a_batch_is_accepted_as_xlsx(run):
    book = openpyxl.Workbook()
    for row in [("flow_id", "answer"), (12.0, 1), (3, 0), (4, None)]:
        book.active.append(row)
    book.save("batch.xlsx")
    assert "1 (attack), 0 (benign)" in run("tell ws batch.xlsx").out


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("30,scan", "row 3: there is no flow 30"),
        ("1.5,scan", "row 3: flow_id '1.5'"),
        ("1.000,scan", "row 3: flow_id '1.000'"),
        ("-1,scan", "row 3: flow_id '-1'"),
        (",scan", "row 3: the answer 'scan' has no flow_id"),
        ("2,#N/A", "row 3: the answer '#N/A'"),
        ("2,?", "row 3: the answer '?'"),
        ("0,skip", "rows 2 and 3: Flow 0 is given both 'benign' and 'skip'"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_recorded(run, row, message):
    assert message in tell(run, f"0,benign\n{row}", code=2).err
    assert status(run)["labelled"] == 0


def test_a_slip_for_benign_is_pointed_out(run):
    remarks = tell(run, "0,bengin\n1,dos\n2,ddos\n3,Normal").err
    assert remarks.count("counts as an attack") == 1
    assert "If you meant 'benign'" in remarks


def test_a_second_answer_column_is_refused(run):
    Path("batch.csv").write_text("flow_id,answer,Answer\n1,,scan\n")
    assert "2 columns called 'answer'" in run("tell ws batch.csv", 2).err


def test_telling_twice_is_harmless_and_undo_takes_back_one_batch(run):
    tell(run, "0,benign\n1,scan")
    assert "1 new label, 1 correction" in tell(run, "1,flood\n2,flood").out
    assert "nothing new" in tell(run, "1,flood\n2,flood").out
    assert "Took back a batch of 2 answers" in run("tell ws --undo").out
    assert classes(run) == {"benign": 1, "scan": 1}


def test_a_command_s_undo_leaves_what_a_tab_has_answered_since(run):
    tell(run, "0,benign")
    Workspace(Path("ws")).log.answer(20, "benign", by="tab")
    assert "Took back flow 0 as benign" in run("tell ws --undo").out
    assert "made elsewhere" in run("tell ws --undo", 2).err
    (step,) = json.loads(run("status ws --history --json").out)
    assert (step["by"], step["flow"], classes(run)) == ("tab", 20, {"benign": 1})
    run(f"tell ws --undo-step {step['number']}")
    assert classes(run) == {}


def test_a_rule_is_only_counted_until_it_is_confirmed(run):
    rule = "tell ws --where dst_port=23 --where src_ip=10.0.0.0/8 --as scan"
    assert "Would record 10 new labels" in run(rule).out
    assert classes(run) == {}
    run(f"{rule} --yes")
    found = pl.read_csv(io.StringIO(run("ask ws --where bytes=40").out))
    assert found.select("flow_id", "label so far").rows() == [(at, "scan") for at in (21, 24, 27)]


def test_imported_classes_can_be_tidied_and_their_mistakes_listed(run):
    tell(run, "3,scan")
    run("tell ws --label label")
    run("tell ws --rename camera doorbell")
    run("tell ws --note 3 =1+1")
    first = pl.read_csv(io.StringIO(run("ask ws --mistakes").out)).row(0)
    assert first[:5] == (3, None, "scan", "doorbell", "'=1+1")
    run("tell ws --merge doorbell scan")
    assert classes(run) == {"scan": 30}


def test_an_audit_resumes_keeps_its_detector_and_loses_no_confirming_answer(run):
    tell(run, "0,benign\n20,scan")
    run("tell ws --where dst_port=80 --as benign --yes")
    run("tell ws --conversation 20 --as scan")
    for remark in ("Started audit 1, with 28", "Resuming audit 1, with 14"):
        assert remark in run("ask ws --audit -n 14 -o batch.csv").err
        batch = pl.read_csv("batch.csv")
        truth = FLOWS["Label"].replace("camera", "benign")[batch["flow_id"]]
        batch.with_columns(answer=truth).write_csv("batch.csv")
        assert "not been told" in run("ask ws --audit -o batch.csv", 2).err
        run("tell ws batch.csv")
    (audit,) = status(run)["audits"]
    alerts = flowsift.load(audit["model"]).detect(FLOWS)["alert"]
    assert audit["counted"] == 28
    assert audit["recall"]["low"] == pytest.approx(alerts[21:].mean())
    assert "Precision, with its 95% interval" in run("status ws").out


def test_a_batch_fits_only_workspaces_of_the_same_flows(run):
    FLOWS.reverse().write_csv("other.csv")
    run("init other other.csv")
    run("init again flows.csv")
    run("ask ws -o batch.csv")
    pl.read_csv("batch.csv").with_columns(answer=pl.lit("scan")).write_csv("batch.csv")
    assert "another workspace" in run("tell other batch.csv", 2).err
    run("tell again batch.csv")


@pytest.mark.parametrize("rows", ["0,scan", "0,skip", "x,scan"])
def test_asking_never_overwrites_answers_that_are_not_told(run, rows):
    Path("batch.csv").write_text(content := f"flow_id,answer\n{rows}\n")
    run("ask ws -o batch.csv", 2)
    assert Path("batch.csv").read_text() == content


def test_a_finished_pool_gives_an_empty_batch(run):
    tell(run, "\n".join(f"{flow},benign" for flow in range(30)))
    for _ in range(2):
        assert "Nothing is left" in run("ask ws -o batch.csv").err
        assert "nothing new" in run("tell ws batch.csv").out


@pytest.mark.parametrize(
    "line",
    [
        "ask ws -o flows.csv",
        "ask ws -o ws/labels.sqlite",
        "train ws -o ws/labels.sqlite",
        "train ws -o ws/pool/000000.parquet",
        "train ws -o {original}/flows.csv",
        "train flows.csv --label label -o ./flows.csv",
        "train *.csv --label label -o flows.csv",
    ],
)
def test_an_output_never_replaces_an_input(run, original, line):
    tell(run, "0,benign")
    line = line.format(original=original)
    before = Path(line.split()[-1]).read_bytes()
    run(line, 2)
    assert Path(line.split()[-1]).read_bytes() == before


def test_only_benign_answers_are_never_called_clean(run):
    for result in (tell(run, "0,benign"), run("status ws"), run("train ws -o model")):
        assert "no attacks found" in result.out
        assert "clean" not in result.out + result.err


def test_training_points_out_a_missing_or_misspelt_benign_class(run):
    warnings = run("train flows.csv --label label --benign camra -o model").err
    assert "'camra' matches no class" in warnings
    assert "`flowsift detect` will refuse" in warnings


def test_the_label_column_is_never_a_feature_whatever_its_name(run):
    FLOWS.rename({"Label": "Kind"}).write_csv("kinds.csv")
    report = json.loads(run("train kinds.csv --label kind --use Kind -o model --json").out)
    assert set(report["features"]) == {"bytes", "service", "dst_port"}


def test_known_datasets_bring_families_and_benign_classes(run, shared):
    def trained(line):
        report = json.loads(run(f"train {line} -o model --json").out)
        return {each["name"].lower(): each["benign"] for each in report["classes"]}

    pl.read_parquet(shared / "data/nsl_kdd.parquet").head(100).write_parquet("kdd.parquet")
    assert trained("kdd.parquet --label class --families").keys() >= {"normal", "dos", "probe"}
    shutil.copy(shared / "formats/zeek-labeled/iot23-44-1.pipe.csv", "iot.csv")
    assert trained("iot.csv --label detailed-label")["benign"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("status nowhere", "flowsift init"),
        ("init new missing.csv", "missing.csv"),
        ("init new flows.csv --role bytes=colour", "COL=ROLE"),
        ("init new flows.csv --use ts --ignore TS", "Keep one"),
        ("init flows.csv/new flows.csv", "flows.csv"),
        ("ask ws -o batch.xlsx", "CSV"),
        ("tell ws", "--undo"),
        ("tell ws --undo", "nothing to undo"),
        ("tell ws --where dst_port=23", "--as"),
        ("tell ws --where src_ip= --where dst_port=23 --as scan --yes", "FIELD=VALUE"),
        ("tell ws --import flows.csv", "which columns"),
        ("tell ws --note 30 odd", "no flow 30"),
        ("tell ws --undo --merge a b", "one thing"),
        ("ask ws --audit", "no labels"),
        ("ask ws --audit --mistakes", "only one"),
        ("tell ws flows.csv", "no column 'answer'"),
        ("train ws -o model", "no labels"),
        ("train ws --ignore bytes -o model", "flowsift init"),
        ("train flows.csv -o model", "--label"),
        ("train flows.csv --label kind -o model", "no column 'kind'"),
        ("train flows.csv --label label --families -o model", "--families"),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    result = run(line, 2)
    assert message in result.err.splitlines()[-1]
    assert result.out == ""


def test_class_names_stay_text_on_the_terminal(run):
    for result in (tell(run, "0,[/red]:smile:\x1b[2J"), run("status ws")):
        assert r"[/red]:smile:\x1b[2J" in result.out


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "flowsift", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"polars", "numpy", "numba", "sklearn", "matplotlib"}


def test_a_closed_pipe_ends_quietly(original):
    reading, writing = os.pipe()
    os.close(reading)
    line = [sys.executable, "-m", "flowsift", "ask", original / "ws"]
    result = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writing)
    assert "error" not in result.stderr.lower()


def test_ctrl_c_ends_quietly_and_leaves_no_half_workspace(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("flowsift.workspace.create.assign_roles", interrupt)
    assert "Traceback" not in run("init new flows.csv", 130).err
    assert sorted(path.name for path in Path().iterdir()) == ["flows.csv", "ws"]


def test_only_a_stage_that_lasts_is_announced(monkeypatch):
    notes, noted = [], threading.Event()
    monkeypatch.setattr(console, "note", lambda text: (notes.append(text), noted.set()))
    with console.StageDisplay(patience=60)("Quick", None):
        pass
    with console.StageDisplay(patience=0)("Slow", 3):
        assert noted.wait(30)
    assert notes == ["Slow..."]


def test_a_batch_cut_inside_its_last_answer_is_refused(run):
    run("ask ws -n 2 -o batch.csv")
    header, first, second = Path("batch.csv").read_text().splitlines()
    cut = f"{header}\n{first.replace(',,', ',benign,', 1)}\n{second.partition(',')[0]},ben"
    Path("batch.csv").write_text(cut)
    assert "may be cut short" in run("tell ws batch.csv", code=2).err
    assert status(run)["labelled"] == 0

import csv
import io
import json
from datetime import datetime, timedelta

import polars as pl
import pytest

from flowsift import InputError
from flowsift.report.records import write_json_lines, write_records

DRIFTING = [
    pl.DataFrame({"n": [1], "port": [80], "note": [None]}),
    pl.DataFrame({"port": ["http"], "n": [2.5], "note": ["=1+1"], "late": [True]}),
]
ODD = pl.DataFrame(
    {
        "rate": [float("nan"), float("inf")],
        "raw": [b"\xff", None],
        "names": [["a"], None],
        "span": [timedelta(seconds=1), None],
        "ts": [datetime(2025, 1, 1), None],
        "text": ["\x1b[2J\x9b\u202e\u00e9", None],
    }
)


def test_json_lines_are_strict_json_that_a_terminal_will_not_obey():
    stream = io.BytesIO()
    write_json_lines([ODD, ODD.clear()], stream)
    text = stream.getvalue().decode()
    records = [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]
    assert [record["rate"] for record in records] == [None, None]
    assert records[0]["ts"].startswith("2025-01-01T00:00:00")
    assert records[0]["text"] == ODD["text"][0]
    assert text.replace("\n", "").isprintable()


def test_parquet_holds_batches_that_differ_in_columns_and_types(tmp_path):
    write_records(DRIFTING, tmp_path / "out[1].parquet")
    assert pl.read_parquet(tmp_path / "out[1].parquet", glob=False).rows() == [
        (1.0, "80", None, None),
        (2.5, "http", "=1+1", True),
    ]


def test_csv_lines_up_such_batches_and_holds_no_formula(tmp_path):
    write_records(DRIFTING, tmp_path / "out.csv")
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["n", "port", "note", "late"],
        ["1", "80", "", ""],
        ["2.5", "http", "'=1+1", "true"],
    ]


@pytest.mark.parametrize(("name", "read"), [("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet)])
@pytest.mark.parametrize("rows", [0, 2])
def test_a_table_of_any_types_is_valid_with_or_without_rows(tmp_path, name, read, rows):
    write_records([ODD.head(rows)], tmp_path / name)
    assert read(tmp_path / name).shape == (rows, ODD.width)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
def test_a_failure_midway_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def failing():
        yield DRIFTING[0]
        raise InputError("bad line")

    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match="bad line"):
        write_records(failing(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_json_is_not_written_under_another_formats_name(tmp_path):
    with pytest.raises(InputError, match=r"does not write \.xlsx"):
        write_records(DRIFTING, tmp_path / "alerts.xlsx")

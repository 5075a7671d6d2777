"""What the cells of a table become."""

import json
import math
from datetime import datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from flowsift.datasets.public import NSL_KDD, UNSW_NB15_FULL
from flowsift.errors import InputError
from flowsift.readers import blocks, kinds, read, read_batches

PLAIN = "port,service,dur,label\n80,http,0.5,Benign\n1443,-,1234.25,None\n53,dns,,Port scan\n"
FLOWS = pl.DataFrame(
    {
        "port": [80, 1443, 53],
        "service": ["http", "-", "dns"],
        "dur": [0.5, 1234.25, None],
        "label": ["Benign", "None", "Port scan"],
    }
)
HEADER, *ROWS = PLAIN.splitlines(keepends=True)
SEMICOLONS = PLAIN.replace(",", ";")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="flows.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "flows.xlsx")
        return tmp_path / "flows.xlsx"

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 4000)
    monkeypatch.setattr(blocks, "BLOCK", 4000)


SPELLINGS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "no last line end": PLAIN.rstrip(),
    "padded": PLAIN.replace(",", " , "),
    "quoted": "".join('"' + '", "'.join(row.split(",")) + '"\n' for row in PLAIN.splitlines()),
    "empty rows": HEADER + "\n" + ROWS[0] + "  \n,,,\n" + ROWS[1] + ROWS[2] + ",,,\n\n",
    "empty columns": PLAIN.replace("\n", ",,\n"),
    "rows end in a separator": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "title": "Flows of March,,,\n\nExported,2024-03-31\n" + PLAIN,
    "units": HEADER + "-,,(s),\n" + "".join(ROWS),
    "joined files": HEADER + ROWS[0] + "\ufeff" + HEADER.upper() + ROWS[1] + ROWS[2],
    "excel's hint": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",")
    .replace(";1234", ";1.234")
    .replace("14", "1.4"),
    "thousands commas": PLAIN.replace("1234.25", '"1,234.25"').replace("1443", '"1,443"'),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\xa0234"),
    "hexadecimal": PLAIN.replace("80", "0x0050"),
    "missing marker": PLAIN.replace(",,", ",n/a,"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_reads_the_same_however_it_was_saved(saved, spelling):
    assert_frame_equal(read(saved(SPELLINGS[spelling])), FLOWS)


def test_extreme_numbers_are_ordinary(saved):
    flows = read(saved("rate,count\nNaN,-1\nInfinity,9007199254740993\n1e27,-\n"))
    assert math.isnan(flows["rate"][0])
    assert flows["rate"][1:].to_list() == [math.inf, 1e27]
    assert flows["count"].to_list() == [-1, 9007199254740993, None]


def test_labels_that_differ_in_a_bad_byte_stay_different(saved):
    labels = read(saved(b"n,label\n1,Web \x96 XSS\n2,Web \x97 XSS\n"))["label"]
    assert labels.to_list() == ["Web \\x96 XSS", "Web \\x97 XSS"]


def test_blank_and_repeated_names_are_made_distinct(saved):
    assert read(saved(", len,len\n0,1,2\n")).row(0, named=True) == {
        "Unnamed: 0": 0,
        "len": 1,
        "len.1": 2,
    }


@pytest.mark.parametrize("name", ["PKTS", "PAR1", "x^2"])
def test_a_first_column_named_like_a_magic_number_is_a_column(saved, name):
    assert read(saved(f"{name},b\nx^,2\n")).to_dicts() == [{name: "x^", "b": 2}]


def test_year_first_times_are_read_and_ambiguous_ones_stay_text(saved):
    flows = read(
        saved("a,b,c\n2024-03-01T10:00:00.5+0200,2024/03/01 08:00:00.5,01/03/2024 08:00\n")
    )
    moment = datetime(2024, 3, 1, 8, 0, 0, 500_000)
    assert flows.rows() == [(moment, moment, "01/03/2024 08:00")]


def test_an_address_is_no_number_among_decimal_commas(saved):
    assert read(saved("ip;dur\n192.168.100.103;0,5\n")).rows() == [("192.168.100.103", 0.5)]


def test_a_column_of_decimal_commas_beside_one_of_points_keeps_its_scale(saved):
    flows = read(saved('ts,dur\n17.25,"0,5"\n18.5,"1,234"\n'))
    assert flows.rows() == [(17.25, 0.5), (18.5, 1.234)]


def test_a_comma_that_may_be_either_mark_is_refused(saved):
    with pytest.raises(InputError, match=r"line 2: 'n' is \"1,234\", where the comma may"):
        read(saved("port;n\n80;1,234\n"))


@pytest.mark.parametrize("row", [0, 2500])
@pytest.mark.usefixtures("small_blocks")
def test_a_stray_in_a_numeric_column_is_refused_with_its_line(saved, row):
    rows = [f'{n},"two\nlines"\n' for n in range(3000)]
    rows[row] = '"1,5s",x\n'
    with pytest.raises(InputError, match=rf"csv, line {4 + 2 * row}: 'dur' is \"1,5s\", not a num"):
        read(saved("Title\ndur,host\n\n" + "".join(rows)))


@pytest.mark.usefixtures("small_blocks")
def test_labels_and_sparse_columns_may_mix_numbers_and_words(saved):
    rows = "0,0,\n" * 3000 + "0,0,17\n0,0,18\nDDoS,None,see ticket\n"
    flows = read(saved("Label,attack_type,remark\n" + rows))
    assert flows[-2:].rows() == [("0", "0", "18"), ("DDoS", "None", "see ticket")]


@pytest.mark.usefixtures("small_blocks")
def test_a_column_may_change_its_spelling_late(saved):
    path = saved("a,b,c,d\n" + "1,,80,\n" * 3000 + "1.5,2.5,0x50,dns\n")
    flows = read(path)
    assert flows.dtypes == [pl.Float64, pl.Float64, pl.Int64, pl.String]
    assert flows[-2:].rows() == [(1.0, None, 80, None), (1.5, 2.5, 80, "dns")]
    sizes = [len(batch) for batch in read_batches(path)]
    assert sum(sizes) == 3001
    assert max(sizes) < 600


@given(
    rows=st.lists(
        st.tuples(
            st.none() | st.integers(-(2**63), 2**63 - 1),
            st.none() | st.floats(allow_nan=False),
            st.none() | st.text('a,;"\né', max_size=4).map("x{}x".format),
        ),
        max_size=25,
    ),
    cut=st.integers(1, 25),
    block=st.integers(60, 300),
    second=st.sampled_from(["write_csv", "write_parquet"]),
)
def test_the_result_does_not_depend_on_the_cuts(tmp_path_factory, rows, cut, block, second):
    folder = tmp_path_factory.mktemp("parts")
    rows = [(1, 0.5, "x"), *(row for row in rows if row != (None, None, None))]
    flows = pl.DataFrame(rows, ["count", "rate", "host"], orient="row")
    flows[:cut].write_csv(folder / "1")
    getattr(flows[cut:].select("host", "rate", COUNT="count"), second)(folder / "2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kinds, "EVIDENCE", 3)
        patch.setattr(blocks, "FIRST_BLOCK", block)
        patch.setattr(blocks, "BLOCK", block // 4)
        assert_frame_equal(read(folder), flows, check_exact=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "443,ssl,0.\n", "line 5: 3 fields where the header has 4"),
        (HEADER + "80,http\n" + ROWS[2], "line 2: 2 fields"),
        (HEADER + '80,"a,b,c"\n' + ROWS[2], "line 2: 2 fields"),
        (PLAIN + "443,ssl,0.5,a,b\n", "line 5: 5 fields"),
        (PLAIN + '443,ssl,0.5,"Port sc\n', "line 5: a quoted cell"),
        (PLAIN + "Total,,1234.75,\n", "line 5 is a row of totals"),
        ("a,b,\n" + "1,2,\n" * 200 + "1,2,3\n", "line 202: column 3 has a value but no name"),
        ("".join(ROWS), "has no header"),
        (HEADER, "has no rows"),
        ("\n \n", "is empty"),
        ("These are my notes.\nThey are not flows.\n", "is not a table"),
        ('{"a": 1}\n\n{"a": 2\n', "line 3: not one whole JSON object"),
        ('[{"a": 1}]', "one object on each line"),
        ('{"a": 1}\n{"a": 2}\n{"a": "two"}\n', "line 3: 'a' is \"two\""),
        ("a,b\n1,2\n1," + "x" * blocks.MAX_LINE, "line 3: longer than the limit"),
        ("a," * 10_001, "columns, over the limit"),
        ("*,b\nx,1\n", "for a pattern"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_malformed_table_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(InputError, match=f"flows.csv.*{message}"):
        read(saved(content))


def test_a_stray_quote_inside_a_cell_is_text(saved):
    assert read(saved('n,host\n1,5" disk\n2,b\n3,7" disk\n'))["host"].to_list() == [
        '5" disk',
        "b",
        '7" disk',
    ]


def test_headerless_nsl_kdd_gets_its_names(saved):
    flows = read(saved("0,tcp,http,SF," + "0," * 37 + "normal,20\n"))
    assert tuple(flows.columns) == NSL_KDD.headerless
    assert flows["class"].to_list() == ["normal"]


def test_headerless_unsw_nb15_gets_its_names_and_its_normal_class(saved):
    start = "10.0.0.1,0x000b,10.0.0.2,53,udp,CON," + "0," * 41
    flows = read(saved(f"{start},0\n{start} Fuzzers ,1\n"))
    assert tuple(flows.columns) == UNSW_NB15_FULL.headerless
    assert flows.select("sport", "attack_cat").rows() == [(11, "Normal"), (11, "Fuzzers")]


@pytest.mark.parametrize("gap", ["\n", "\n\n"], ids=["regular", "irregular"])
def test_json_keys_may_nest_and_come_and_go(saved, gap):
    records = [{"flow": {"pkts": 1}, "vlan": [1, 2]}, {"ok": True, "flow": {"pkts": 2, "age": 0.5}}]
    assert read(saved(gap.join(map(json.dumps, records)))).to_dicts() == [
        {"flow.pkts": 1, "flow.age": None, "vlan": "[1,2]", "ok": None},
        {"flow.pkts": 2, "flow.age": 0.5, "vlan": None, "ok": "true"},
    ]


@pytest.mark.usefixtures("small_blocks")
def test_a_json_key_may_first_appear_late(saved):
    flows = read(saved('{"a": 1}\n' * 2000 + '{"a": Infinity, "b": 7}\n'))
    assert flows[-2:].rows() == [(1.0, None), (math.inf, 7)]


def test_parquet_types_are_widened_and_its_text_stays_text(tmp_path):
    narrow = {"a": pl.UInt8, "b": pl.UInt64, "c": pl.Float32, "d": pl.Categorical}
    pl.DataFrame([(1, 2**63, 0.5, "007")], narrow, orient="row").write_parquet(tmp_path / "f")
    flows = read(tmp_path / "f")
    assert flows.dtypes == [pl.Int64, pl.Float64, pl.Float64, pl.String]
    assert flows.rows() == [(1, 2.0**63, 0.5, "007")]


def test_a_workbook_is_read_across_sheets_and_past_titles_and_notes(workbook):
    first = [["Flows"], [], FLOWS.columns, *FLOWS[:2].rows()]
    path = workbook(Notes=[["Taken in March"]], A=first, B=[FLOWS.columns, FLOWS.row(2)])
    assert_frame_equal(read(path), FLOWS)


def test_a_workbook_keeps_every_digit_and_its_times(workbook):
    row = (1.5e-12, 0.123456789012345, 1e27, datetime(2024, 3, 1, 8, 30))
    assert read(workbook(A=[list("abcd"), row])).rows() == [row]


def test_a_stray_in_a_workbook_is_refused_with_its_row(workbook):
    with pytest.raises(InputError, match="sheet 'A', row 6: 'b' is \"soon\""):
        read(workbook(A=[[], [], ["a", "b"], [1, 2], [1, 2], [1, "soon"]]))


def test_as_text_a_filled_batch_keeps_its_cells_and_pads_short_rows(saved, workbook):
    header = ["flow_id", "answer", "dur"]
    paths = [
        saved("flow_id;answer;dur\n12; None ;0,5\n13;007\n14\n;;\n"),
        workbook(A=[header, [12.0, " None ", "0,5"], [13, "007"], [14]]),
    ]
    for path in paths:
        batch = pl.concat(read_batches(path, text=True))
        assert batch.columns == header
        assert batch.rows() == [("12", "None", "0,5"), ("13", "007", None), ("14", None, None)]


@pytest.mark.parametrize("name", ["rt_iot2022", "nf_bot_iot"])
def test_a_real_dataset_survives_csv(shared, tmp_path, name):
    flows = read(shared / "data" / f"{name}.parquet").gather_every(5)
    flows.write_csv(tmp_path / "flows.csv")
    assert_frame_equal(read(tmp_path / "flows.csv"), flows, check_exact=True)


def test_accountants_negatives_and_repeated_thousands_points_are_numbers(saved):
    flows = read(saved("window,load\n(1),180.363.632\n2-,1.800.000.000\n5,7\n"))
    assert flows.rows() == [(-1, 180_363_632), (-2, 1_800_000_000), (5, 7)]


def test_numbers_with_units_are_refused_and_a_row_of_units_is_dropped(saved):
    with pytest.raises(InputError, match="line 2: 'duration' is \"12 ms\", not a number"):
        read(saved("port,duration\n80,12 ms\n53,1.5 s\n22,3 s\n"))
    assert read(saved("port,duration\n-,ms\n80,12\n53,7\n")).rows() == [(80, 12), (53, 7)]


def test_dates_that_are_not_ambiguous_are_times(saved):
    flows = read(saved("port,seen\n80,01.03.2024 10:00:00\n53,1 Mar 2024 10:00:00\n"))
    assert flows["seen"].dt.to_string("%F %R").to_list() == ["2024-03-01 10:00"] * 2


def test_bad_lines_are_skipped_on_request_and_one_quote_costs_one_line(saved):
    good = "".join(f"{port},1\n" for port in range(40))
    heard = []
    flows = read(saved(f'port,bytes\n{good}1\n2,"x\n3,x\n4,5,6\n{good}'), on_bad=heard.append)
    assert flows["port"].to_list() == list(range(40)) * 2
    lines = sorted(message.split(", line ")[1][:2] for message in heard)
    assert lines == ["42", "43", "44", "45"]

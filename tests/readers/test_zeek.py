import gzip
import json
import os
import pickle
import threading
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from flowsift.datasets import recognise, smart_home
from flowsift.datasets.zeek_log import write_conn_log
from flowsift.errors import InputError, InputWarning
from flowsift.readers import LineParser, blocks, is_line_format, read, read_batches
from flowsift.schema import FLOW_COLUMNS

pytestmark = pytest.mark.filterwarnings("error::flowsift.errors.InputWarning")

PCAP = b"\xd4\xc3\xb2\xa1\x02\0\x04\0" + bytes(16)
FIELDS = {
    "ts": "time",
    "uid": "string",
    "id.orig_h": "addr",
    "id.orig_p": "port",
    "id.resp_h": "addr",
    "id.resp_p": "port",
    "proto": "enum",
    "service": "string",
    "duration": "interval",
    "conn_state": "string",
    "local_orig": "bool",
    "orig_pkts": "count",
    "orig_ip_bytes": "count",
    "resp_pkts": "count",
    "resp_ip_bytes": "count",
    "history": "string",
}
ROWS = [
    "1700000000.250001 C1 10.0.0.5 40000 192.0.2.1 443 tcp ssl 1.5 SF T 5 700 4 900 ShADadFf",
    "1700000001.000000 C2 10.0.0.5 40001 192.0.2.2 23 tcp - - S0 T 1 60 0 0 S",
    "1700000002.000000 C3 fe80::1 5353 ff02::fb 53 udp dns 0.25 SF F 1 80 1 120 Dd",
]
FLOWS = pl.DataFrame(
    {
        "ts": pl.Series([1700000000250001, 1700000001000000, 1700000002000000]),
        "src_ip": ["10.0.0.5", "10.0.0.5", "fe80::1"],
        "src_port": [40000, 40001, 5353],
        "dst_ip": ["192.0.2.1", "192.0.2.2", "ff02::fb"],
        "dst_port": [443, 23, 53],
        "proto": ["tcp", "tcp", "udp"],
        "service": ["ssl", None, "dns"],
        "state": ["SF", "S0", "SF"],
        "duration": [1.5, 0, 0.25],
        "src_pkts": [5, 1, 1],
        "dst_pkts": [4, 0, 1],
        "src_bytes": [700, 60, 80],
        "dst_bytes": [900, 0, 120],
        "uid": ["C1", "C2", "C3"],
        "local_orig": [True, True, False],
        "history": ["ShADadFf", "S", "Dd"],
    }
).cast({"ts": pl.Datetime("us", "UTC")})


def log(rows=ROWS, fields=FIELDS, path="conn"):
    header = ["#set_separator ,", "#empty_field (empty)", "#unset_field -", f"#path {path}"]
    header += [" ".join(["#fields", *fields]), " ".join(["#types", *fields.values()])]
    return "#separator \\x09\n" + "\n".join([*header, *rows, ""]).replace(" ", "\t")


def json_log(time=float, dot="."):
    types = {"time": time, "interval": float, "port": int, "count": int, "bool": "T".__eq__}
    records = (
        {
            name.replace(".", dot): types.get(kind, str)(cell)
            for (name, kind), cell in zip(FIELDS.items(), row.split(), strict=True)
            if cell != "-"
        }
        for row in ROWS
    )
    return "".join(json.dumps(record) + "\n" for record in records)


def iso(seconds):
    return datetime.fromtimestamp(float(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="conn.log"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return save


REVERSED = log([" ".join(row.split()[::-1]) for row in ROWS[1:]], dict(reversed(FIELDS.items())))
DNS_FIELDS = {"ts": "time", "uid": "string", "id.orig_h": "addr", "trans_id": "count"}
DNS_FIELDS |= {"query": "string", "answers": "vector[string]"}
FORMS = {
    "tsv": log() + "#close\t2023-11-14-23-00-00\n",
    "windows": ("\ufeff" + log()).replace("\n", "\r\n"),
    "utf-16": log().encode("utf-16"),
    "no last line break": log().rstrip(),
    "blank lines": log().replace("\n1700000001", "\n\n1700000001") + "\n",
    "trailing spaces": log().replace("\n", " \n"),
    "stray tab": "\t" + log(),
    "other markers": log().replace("\t-", "\tNULL").replace("\t", "|").replace("x09", "x7c"),
    "joined": log(ROWS[:1]) + "#close\tx\n" + log(ROWS[1:]),
    "joined with other columns": log(ROWS[:1]) + REVERSED,
    "json": json_log(),
    "json with iso times": json_log(iso),
    "json with milliseconds": json_log(lambda seconds: float(seconds) * 1000),
    "json with underscores": json_log(dot="_"),
    "zeek-cut": "\n".join([" ".join(FIELDS), *ROWS]).replace(" ", "\t"),
    "semicolons": "\n".join([" ".join(FIELDS), *ROWS]).replace(" ", ";"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_log_gives_the_same_flows(saved, form):
    assert_frame_equal(read(saved(FORMS[form])), FLOWS, check_exact=True)


def test_written_traffic_is_read_back_with_or_without_the_header(tmp_path, saved):
    flows = smart_home.generate(2000, seed=1)
    write_conn_log(flows, tmp_path / "home.log", labelled=True)
    assert_frame_equal(read(tmp_path / "home.log").select(flows.columns), flows, check_exact=True)
    write_conn_log(flows, tmp_path / "home.log")
    tail = "".join((tmp_path / "home.log").read_text().splitlines(keepends=True)[-11:])
    assert_frame_equal(read(saved(tail)), read(tmp_path / "home.log").tail(10))


def test_only_the_columns_that_are_asked_for_come_beside_the_schema(saved):
    for form in ("tsv", "json"):
        flows = read(saved(FORMS[form]), columns=["history", "absent"])
        assert_frame_equal(flows, FLOWS.select(*FLOW_COLUMNS, "history"))


def test_a_protocol_that_zeek_does_not_follow_is_named_from_its_number(saved):
    row = ROWS[1].replace("tcp", "unknown_transport") + " 47"
    assert read(saved(log([row], FIELDS | {"ip_proto": "count"})))["proto"].item() == "gre"


def test_iot23_labels_are_split_and_every_row_has_a_detailed_one(saved):
    labels = ["benign   -", "Malicious   C&C-Torii", "Malicious   -"]
    lines = log().splitlines()
    ends = [""] * 5 + [
        f"   {end}" for end in ["label   detailed-label", "string   string", *labels]
    ]
    flows = read(saved("\r\n".join(map(str.__add__, lines, ends))))
    assert flows["label"].to_list() == ["Benign", "Malicious", "Malicious"]
    assert flows["detailed-label"].to_list() == ["Benign", "C&C-Torii", "Malicious"]
    assert_frame_equal(flows.select(FLOWS.columns), FLOWS)


@pytest.mark.parametrize("columns", [None, []])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ROWS[0].replace("1.5", "1,5s"), "'duration' is \"1,5s\", not a number"),
        (ROWS[0].replace("1700000000.250001", "noon"), "'ts' is \"noon\", not a time"),
        (ROWS[0].replace("10.0.0.5", "-"), "'id.orig_h' is \"\", where an address belongs"),
        (ROWS[0].rpartition(" ")[0], "15 fields where #fields has 16"),
        (ROWS[0] + " more", "17 fields where #fields has 16"),
    ],
    ids=["number", "time", "address", "short", "long"],
)
def test_a_bad_line_is_named_and_on_request_skipped(saved, row, message, columns):
    path = saved(log(ROWS[:1]) + log([row, *ROWS[1:]]))
    with pytest.raises(InputError, match=f"conn.log, line 16: {message}"):
        read(path, columns=columns)
    heard = []
    flows = read(path, columns=columns, on_bad=heard.append)
    assert_frame_equal(flows, FLOWS.select(flows.columns))
    assert len(heard) == 1


@pytest.mark.parametrize("form", ["tsv", "json", "semicolons"])
def test_a_log_cut_in_a_line_gives_the_lines_before(saved, form):
    text = FORMS[form]
    with pytest.warns(InputWarning, match="ends in the middle of this line"):
        assert_frame_equal(read(saved(text[: text.index("ff02") + 2])), FLOWS[:2])


def test_a_log_that_was_cut_and_begun_again_loses_one_line(saved):
    with pytest.warns(InputWarning, match="line 9: the file ends"):
        assert_frame_equal(read(saved(log()[: log().index("40001")] + log(ROWS[1:]))), FLOWS)


def test_a_gzip_file_that_is_cut_gives_every_whole_line_before(saved):
    data = gzip.compress(log().encode(), compresslevel=0)  # stored, so the cut can be placed
    with pytest.warns(InputWarning, match="is cut short"):
        assert_frame_equal(read(saved(data[: data.rindex(b"Dd") + 1])), FLOWS[:2])


def day_of_logs(saved):
    saved(log(ROWS[:2]), "logs/2023-11-14/conn.22:00:00-23:00:00.log.gz")
    saved(json_log().splitlines(keepends=True)[2], "logs/2023-11-14/conn.23:00:00-00:00:00.log.gz")
    lookups = [
        "1699999000.000000 C8 10.0.0.5 1 old.example 192.0.2.2",
        "1699999990.000000 C3 10.0.0.5 2 new.example cdn.example,192.0.2.1,192.0.2.2",
        "1699999999.000000 C9 10.0.0.6 3 neighbour.example 192.0.2.2",
        "1700000500.000000 C7 10.0.0.5 4 later.example 192.0.2.2",
    ]
    saved(log(lookups, DNS_FIELDS, "dns"), "logs/2023-11-14/dns.22:00:00-23:00:00.log.gz")
    hello = {"ts": 1700000000.3, "uid": "C1", "server_name": "cloud.example", "established": True}
    saved(json.dumps(hello) + "\n", "logs/2023-11-14/ssl.log")
    saved(log(["1.0 x"], {"ts": "time", "name": "string"}, "weird"), "logs/2023-11-14/weird.log")
    saved(">== Total === 2023-11-14\n - Connections 3\n", "logs/2023-11-14/conn-summary.log.gz")
    return saved("", "logs/2023-11-14/stderr.log").parents[1]


def test_a_folder_gives_its_connections_with_the_names_from_its_other_logs(saved):
    flows = read(day_of_logs(saved))
    assert_frame_equal(flows.select(FLOWS.columns), FLOWS)
    assert flows["dst_name"].to_list() == ["cloud.example", "new.example", None]
    assert flows["dns_query"].to_list() == [None, None, "new.example"]


def test_a_zipped_folder_gives_its_connections(saved, tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        for file in day_of_logs(saved).glob("*/*"):
            archive.write(file, file.name)
    assert_frame_equal(read(tmp_path / "logs.zip"), FLOWS)


def test_a_broken_name_log_costs_only_names(saved):
    saved(log(["broken"], DNS_FIELDS, "dns"), "dns.log")
    with pytest.warns(InputWarning, match="names are left out"):
        assert read(saved(log()).parent).height == 3


def test_another_log_in_the_same_stream_is_left_out(saved):
    dns = log(["1.0 C8 10.0.0.5 1 a.example -"], DNS_FIELDS, "dns")
    with pytest.warns(InputWarning, match="Zeek's dns log too"):
        assert_frame_equal(read(saved(log(ROWS[:1]) + dns + log(ROWS[1:]))), FLOWS)


def test_a_file_that_is_named_twice_is_read_once(saved, tmp_path):
    path = saved(log())
    (tmp_path / "link").symlink_to(path)
    with pytest.warns(InputWarning, match="among the inputs twice"):
        assert_frame_equal(read([path, tmp_path]), FLOWS)


@pytest.mark.parametrize("form", ["tsv", "json", "semicolons"])
def test_small_files_are_read_together_and_a_fault_names_its_own_file(saved, tmp_path, form):
    text = FORMS[form].rstrip() + "\n"
    for number in range(12):
        saved(text.replace("40000", str(number)), f"conn.{number}.log")
    (batch,) = read_batches(tmp_path)
    assert batch["src_port"][::3].to_list() == list(range(12))
    saved(
        text.replace("0.25,", '"x",').replace("0.25;", "x;").replace("0.25\t", "x\t"), "conn.7.log"
    )
    line = text[: text.index("ff02")].count("\n") + 1
    with pytest.raises(InputError, match=f"conn.7.log, line {line}: 'duration'"):
        read(tmp_path)


@given(st.sampled_from(["joined with other columns", "json", "semicolons"]), st.data())
def test_chunks_of_lines_give_the_flows_of_the_whole(form, data):
    lines = FORMS[form].encode().splitlines(keepends=True)
    cuts = sorted(data.draw(st.sets(st.integers(1, len(lines) - 1), max_size=4)))
    parser, frames = LineParser("conn.log"), []
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        frames.append(parser.parse(b"".join(lines[start:end])))
        parser = pickle.loads(pickle.dumps(parser))
    assert_frame_equal(pl.concat(frame for frame in frames if frame is not None), FLOWS)


def test_blocks_can_end_anywhere(saved, monkeypatch):
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 37)
    monkeypatch.setattr(blocks, "BLOCK", 53)
    assert_frame_equal(read(saved(FORMS["joined with other columns"].replace("\n", "\r\n"))), FLOWS)


def test_only_plain_text_can_be_cut_at_line_breaks():
    text = log().encode()
    heads = [text, gzip.compress(text), FORMS["utf-16"], b"PAR1\x15\0", PCAP]
    assert list(map(is_line_format, heads)) == [True, False, False, False, False]


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_gives_its_flows_before_it_closes(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    first_is_read = threading.Event()

    def write():
        with pipe.open("w") as stream:
            stream.write(log()[: log().index("40001")])
            stream.flush()
            first_is_read.wait(20)
            stream.write(log()[log().index("40001") :])

    writer = threading.Thread(target=write)
    writer.start()
    batches = read_batches(pipe)
    first = next(batches)
    first_is_read.set()
    assert_frame_equal(first, FLOWS[:1])
    assert_frame_equal(pl.concat(batches), FLOWS[1:])
    writer.join()


def test_the_published_iot23_logs_have_their_published_classes(shared):
    folder = shared / "formats/zeek-labeled"
    mirai = read(folder / "iot23-34-1.conn.log.labeled")
    sizes = {"Benign": 1923, "C&C": 6706, "DDoS": 14394, "PartOfAHorizontalPortScan": 122}
    assert dict(mirai["detailed-label"].value_counts().rows()) == sizes
    assert recognise(mirai.columns).name == "iot-23"
    re_export = read(folder / "iot23-44-1.pipe.csv")
    sizes = {"Benign": 211, "C&C": 14, "C&C-FileDownload": 11, "DDoS": 1}
    assert dict(re_export["detailed-label"].value_counts().rows()) == sizes
    assert set(read(folder)["label"]) == {"Benign", "Malicious"}

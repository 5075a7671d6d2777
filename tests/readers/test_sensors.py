"""The same traffic as each sensor would log it: a web request, a probe, a lookup and a ping."""

import gzip
import json
import warnings
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from flowsift.errors import InputError, InputWarning
from flowsift.features import assign_roles
from flowsift.readers import LineParser, blocks, read
from flowsift.readers.sensors import nfdump
from flowsift.schema import FLOW_COLUMNS, SHARED_FEATURES, flow_dtypes

pytestmark = pytest.mark.filterwarnings("error::flowsift.errors.InputWarning")

START = datetime(2024, 3, 1, 14, 0, tzinfo=UTC)
FLOWS = pl.DataFrame(
    [
        (START, "10.0.0.5", 40000, "192.0.2.1", 80, "tcp", None, "SF", 1.5, 5, 4, 700, 900),
        (START, "10.0.0.5", 40001, "192.0.2.2", 23, "tcp", None, "S0", 0.0, 1, 0, 60, 0),
        (START, "10.0.0.5", 40002, "10.0.0.1", 53, "udp", None, "SF", 0.25, 1, 1, 80, 120),
        (START, "10.0.0.5", 8, "10.0.0.1", 0, "icmp", None, "OTH", 2.0, 3, 3, 252, 252),
    ],
    flow_dtypes(),
    orient="row",
)


def eve(link=14, **more):
    events = [
        {"event_type": "http", "flow_id": 0, "http": {"hostname": "web.example"}},
        {"event_type": "alert", "flow_id": 0, "flow": {"pkts_toserver": 1}},
        {"event_type": "netflow", "flow_id": 0, "netflow": {"pkts": 5}},
    ]
    flags = [("1b", "1b"), ("02", "00")]
    for number, flow in enumerate(FLOWS.iter_rows(named=True)):
        event = {"event_type": "flow", "flow_id": number, "proto": flow["proto"].upper(), **more}
        event |= {"src_ip": flow["src_ip"], "dest_ip": flow["dst_ip"], "app_proto": "failed"}
        if flow["proto"] == "icmp":
            event |= {"icmp_type": 8, "icmp_code": 0}
        else:
            event |= {"src_port": flow["src_port"], "dest_port": flow["dst_port"]}
        if flow["proto"] == "tcp":
            event["tcp"] = {"tcp_flags_ts": flags[number][0], "tcp_flags_tc": flags[number][1]}
        event["flow"] = {
            "pkts_toserver": flow["src_pkts"],
            "pkts_toclient": flow["dst_pkts"],
            "bytes_toserver": flow["src_bytes"] + link * flow["src_pkts"],
            "bytes_toclient": flow["dst_bytes"] + link * flow["dst_pkts"],
            "start": "2024-03-01T16:00:00.000000+0200",
            "end": f"2024-03-01T16:00:{flow['duration']:09.6f}+0200",
            "alerted": not number,
        }
        events.append(event)
    logged = {"timestamp": "2024-03-01T17:00:00.000000+0200"}
    return "".join(json.dumps(logged | event) + "\n" for event in events)


# The answer comes first in the file, and the clock cannot tell which side began.
NFDUMP = """ts,te,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt
T,T,1.400,192.0.2.1,10.0.0.5,80,40000,TCP,...AP.SF,4,900,0,0
T,T,1.500,10.0.0.5,192.0.2.1,40000,80,TCP,...AP.SF,5,700,0,0
T,T,0.000,10.0.0.5,192.0.2.2,40001,23,TCP,......S.,1,60,0,0
T,T,    0.250,10.0.0.5,10.0.0.1,40002,53,UDP,........,1,80,1,120
T,T,2.000,10.0.0.5,10.0.0.1,0,2048,ICMP,........,3,252,0,0
T,T,2.000,10.0.0.1,10.0.0.5,0,0,ICMP,........,3,252,0,0
Summary
flows,bytes,packets,avg_bps,avg_pps,avg_bpp
6,2364,18,9456,9,131
""".replace("T,T,", "2024-03-01 14:00:00,2024-03-01 14:00:02,")
NEW_NFDUMP = """firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows
T.000,1.400,6,10.0.0.5,40000,192.0.2.1,80,5,700,1
T.000,0.000,6,10.0.0.5,40001,192.0.2.2,23,1,60,1
T.250,0.000,17,10.0.0.1,53,10.0.0.5,40002,1,120,1
T.000,0.000,17,10.0.0.5,40002,10.0.0.1,53,1,80,1
T.100,1.400,6,192.0.2.1,80,10.0.0.5,40000,4,900,1
T.000,1.990,1,10.0.0.5,0,10.0.0.1,8.0,3,252,1
T.010,1.990,1,10.0.0.1,0,10.0.0.5,0.0,3,252,1
""".replace("T.", "2024-03-01 14:00:00.")
ARGUS = """\
StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes,SrcPkts
T,0.000000,man,0,0,,0,0,STA,0,0,0,0
T,1.500000,tcp,10.0.0.5,40000,   ->,192.0.2.1,80,FSPA_FSPA,9,1726,770,5
T,0.000000,tcp,10.0.0.5,40001,   ->,192.0.2.2,23,REQ,1,74,74,1
T,0.250000,udp,10.0.0.5,40002,  <->,10.0.0.1,53,CON,2,228,94,1
T,2.000000,icmp,10.0.0.5,0x0008,  <->,10.0.0.1,0x7208,ECO,6,588,294,3
""".replace("\nT,", "\n2024/03/01 14:00:00.000000,")
CIC_ROWS = """
10.0.0.5,40000,192.0.2.1,80,6,01/03/2024 02:00:00 PM,1500000,5,4,432.0,684.0,168,136,NeedManualLabel
10.0.0.5,40001,192.0.2.2,23,6,01/03/2024 02:00:00 PM,0,1,0,0.0,0.0,40,0,PortScan
10.0.0.5,40002,10.0.0.1,53,17,01/03/2024 02:00:00 PM,250000,1,1,52.0,92.0,-1073741320,20,BENIGN
"""
CIC_HEADERS = [
    " Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration,"
    " Total Fwd Packets, Total Backward Packets,Total Length of Fwd Packets,"
    " Total Length of Bwd Packets, Fwd Header Length, Bwd Header Length, Label",
    "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Tot Fwd Pkts,Tot Bwd Pkts,"
    "TotLen Fwd Pkts,TotLen Bwd Pkts,Fwd Header Len,Bwd Header Len,Label",
    "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Total Fwd Packet,"
    "Total Bwd packets,Total Length of Fwd Packet,Total Length of Bwd Packet,Fwd Header Length,"
    "Bwd Header Length,Label",
]
LOGS = {
    "suricata": eve(),
    "suricata on a vlan": eve(22, vlan=[10, 20]),
    "suricata with a blank line": eve().replace("\n", "\r\n\r\n"),
    "nfdump": NFDUMP,
    "nfdump with dotted icmp": NFDUMP.replace("2048", "8.0"),
    "nfdump from a spreadsheet": NFDUMP.replace(",40000,", ',"40,000",').replace("y\n", "y,,,\n"),
    "argus": ARGUS,
    "argus since 1970": ARGUS.replace("2024/03/01 14:00:00", "1709301600").replace(",", "\t"),
    "flow table": FLOWS.write_csv(),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="flows"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("sensor", LOGS)
def test_every_sensor_gives_the_same_flows_and_features(saved, sensor):
    flows = read(saved(LOGS[sensor]))
    assert_frame_equal(flows[:, : len(FLOW_COLUMNS)], FLOWS, check_exact=True)
    assert {column.name for column in assign_roles(flows) if column.used} == set(SHARED_FEATURES)


def test_new_nfdump_has_no_flags_and_the_same_flows(saved):
    assert_frame_equal(read(saved(NEW_NFDUMP)).drop("state", "flows"), FLOWS.drop("state"))


def test_nfdumps_fast_form_has_times_in_milliseconds(saved):
    text = (
        "cnt,af,firstSeen,lastSeen,proto,srcAddr,srcPort,dstAddr,dstPort,flags,packets,bytes\n"
        "1,2,1709301600000,1709301601400,6,10.0.0.5,40000,192.0.2.1,80,...AP.SF,5,700\n"
        "2,2,1709301600100,1709301601500,6,192.0.2.1,80,10.0.0.5,40000,...AP.SF,4,900\n"
    )
    assert_frame_equal(read(saved(text)).select(FLOW_COLUMNS), FLOWS[:1], check_exact=True)


@given(st.sampled_from(list(LOGS)), st.data())
def test_a_damaged_log_is_read_or_refused_and_never_crashes(tmp_path_factory, sensor, data):
    text = LOGS[sensor].encode()
    at, lost = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 40))
    path = tmp_path_factory.mktemp("damaged") / "flows"
    path.write_bytes(text[:at] + data.draw(st.binary(max_size=3)) + text[at + lost :])
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        try:
            assert read(path).height <= text.count(b"\n") + 3
        except InputError as error:
            assert str(path) in str(error)


@pytest.mark.parametrize("header", CIC_HEADERS, ids=["2017", "2018", "4"])
def test_cicflowmeters_payloads_become_ip_bytes(saved, header):
    flows = read(saved(header + CIC_ROWS))
    assert_frame_equal(flows.select(FLOW_COLUMNS).drop("state"), FLOWS[:3].drop("state"))
    assert flows["Label"].to_list() == [None, "PortScan", "BENIGN"]
    assert {column.name for column in assign_roles(flows) if column.used} == set(SHARED_FEATURES)


def test_a_twelve_hour_clock_without_am_or_pm_is_pointed_out(saved):
    with pytest.warns(InputWarning, match="no AM or PM"):
        read(saved(CIC_HEADERS[0] + CIC_ROWS.replace(" PM", "")))


def test_sensors_can_be_mixed_in_one_input(saved, tmp_path):
    for name in ("argus", "nfdump", "suricata"):
        saved(LOGS[name], f"{name}.log")
    saved("03/01/2024-16:00:00.0  [**] [1:1:1] Probe [**]\n", "fast.log")
    flows = read(tmp_path)
    assert_frame_equal(flows.select(FLOW_COLUMNS), pl.concat([FLOWS] * 3))
    assert flows["alerted"].to_list() == [None] * 8 + [True, False, False, False]
    assert flows["dst_name"].drop_nulls().to_list() == ["web.example"]


def test_packets_too_small_for_an_ethernet_header_have_none_taken_off(saved):
    text = eve(link=0).replace('"bytes_toserver": 60', '"bytes_toserver": 40')
    assert read(saved(text))["src_bytes"].to_list() == [700, 40, 80, 252]
    parser = LineParser("eve.json")
    parser.parse(eve().encode())
    with pytest.warns(InputWarning, match="no Ethernet header"):
        parser.parse(text.encode())


def test_suricata_lines_that_are_bad_or_cut_are_named(saved):
    lines = eve().splitlines(keepends=True)
    text = "".join([*lines[:4], lines[4][:50] + "\n", lines[5].replace("53", '"dns"'), lines[6]])
    heard = []
    assert read(saved(text), on_bad=heard.append)["dst_port"].to_list() == [80, 0]
    assert [message.split(", ")[1][:6] for message in heard] == ["line 5", "line 6"]
    with pytest.warns(InputWarning, match="line 7: the file ends"):
        assert read(saved(eve()[:-40])).height == 3


def test_suricata_without_flow_events_is_told_how_to_log_them(saved):
    alerts = saved("".join(eve().splitlines(keepends=True)[:3]))
    with pytest.warns(InputWarning, match="suricata.yaml"), pytest.raises(InputError):
        read(alerts)


def test_argus_packets_in_total_are_shared_out_with_a_warning(saved):
    text = "".join(line.rpartition(",")[0] + "\n" for line in ARGUS.splitlines())
    with pytest.warns(InputWarning, match="packets only in total"):
        assert_frame_equal(read(saved(text)).select(FLOW_COLUMNS), FLOWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARGUS.replace("Dur", "sTos"), "no duration.*ra -r"),
        (ARGUS.replace("2024/03/01 ", ""), "no dates.*ra -r"),
        (ARGUS.replace(",80,", ",no-such-service,"), "line 3: 'Dport'.*ra -n"),
        (NEW_NFDUMP.replace("duration", "tos"), "no durations"),
        (NFDUMP.replace("2024-03-01 14:00:00", "45352.5833"), "'ts' is \"45352.5833\", not a time"),
        (NFDUMP.replace("2024-03-01", "01/03/2024"), "not a time. Write it year first"),
        (NFDUMP.splitlines()[0] + "\nNo matching flows\n", "has no rows"),
        ("No matching flows\n", "nfdump's word that it found no flows"),
        ("Date first seen          Duration Proto\n", "TZ=UTC nfdump -r .* -o csv"),
    ],
    ids=lambda value: "" if "\n" in value else value[:16],
)
def test_what_cannot_be_converted_is_refused_with_the_remedy(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))


RECORDS = st.lists(
    st.tuples(st.booleans(), st.integers(1, 3), st.integers(0, 200), st.integers(1, 9)),
    min_size=1,
    max_size=25,
)


def netflow(records):
    lines = [NEW_NFDUMP.splitlines()[0]]
    for back, port, second, packets in records:
        ends = [f"10.0.0.5,{40000 + port}", "10.0.0.1,53"][:: -1 if back else 1]
        lines.append(f"{1709301600 + second},0,17,{','.join(ends)},{packets},{packets * 50},1")
    return "\n".join(lines) + "\n"


@given(RECORDS)
def test_pairing_keeps_every_packet_with_its_sender(records):
    flows = LineParser("flows").parse(netflow(records).encode())
    from_client = pl.when(pl.col("src_ip") == "10.0.0.5").then("src_pkts").otherwise("dst_pkts")
    assert flows.select(from_client.sum()).item() == sum(n for back, *_, n in records if not back)
    assert flows["src_pkts"].sum() + flows["dst_pkts"].sum() == sum(n for *_, n in records)
    assert flows["duration"].max() <= 60


def test_directions_are_paired_across_blocks(saved, monkeypatch):
    records = [(back, port, port + back, 1) for port in range(60) for back in (False, True)]
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 900)
    monkeypatch.setattr(blocks, "BLOCK", 900)
    monkeypatch.setattr(nfdump, "WAITING_RECORDS", 3)
    flows = read(saved(netflow(records)))
    assert flows["src_port"].to_list() == list(range(40000, 40060))
    assert flows["dst_pkts"].to_list() == [1] * 60


def test_nfdumps_sample_keeps_the_totals_of_its_summary(shared):
    path = shared / "formats/generated/test1.nfdump-1.7.1.csv"
    records, size, packets = map(int, path.read_text().splitlines()[-1].split(",")[:3])
    flows = read(path)
    assert flows.height + (flows["dst_pkts"] > 0).sum() == records
    assert (flows["src_bytes"] + flows["dst_bytes"]).sum() == size
    assert (flows["src_pkts"] + flows["dst_pkts"]).sum() == packets


def test_suricatas_sample_has_a_flow_for_each_flow_event(shared):
    path = shared / "formats/suricata/eve.json.gz"
    events = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    counts = [event["flow"] for event in events if event["event_type"] == "flow"]
    flows = read(path)
    assert flows["ts"].to_list() == [datetime.fromisoformat(flow["start"]) for flow in counts]
    sizes = [flow["bytes_toserver"] - 14 * flow["pkts_toserver"] for flow in counts]
    assert flows["src_bytes"].to_list() == sizes


def test_argus_and_zeek_agree_on_the_lookups_of_one_capture(shared):
    argus = read(shared / "formats/generated/philips-hue.ra-epoch.csv")
    zeek = read(shared / "formats/zeek-tsv/iot23-b1.conn.log")
    lookups = zeek.filter(history="Dd", dst_port=53).join(argus, ["ts", "src_port"])
    same = lookups.select(pl.col(name) == pl.col(f"{name}_right") for name in SHARED_FEATURES)
    assert lookups.height > 20
    assert same.mean().min_horizontal().item() > 0.95


@pytest.mark.parametrize("folder", ["argus", "cicflowmeter", "zeek-json", "zeek-tsv"])
def test_real_samples_are_in_the_flow_schema(shared, folder):
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        flows = read(shared / "formats" / folder)
    assert flows[:, : len(FLOW_COLUMNS)].schema == pl.Schema(flow_dtypes())
    assert flows.select("ts", *SHARED_FEATURES).null_count().sum_horizontal().item() == 0

"""Real captures, against what Zeek and nfstream made of them."""

import polars as pl
import pytest

from flowsift.features import intake
from flowsift.features.context import DEFAULT_FEATURES, with_context
from flowsift.readers import read
from flowsift.schema import SHARED_FEATURES

pytestmark = pytest.mark.filterwarnings("ignore::flowsift.errors.InputWarning")

ENDS = "src_ip", "src_port", "dst_ip", "dst_port"
ZEEK_NAMES = {
    **dict(zip(ENDS, ("id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p"), strict=True)),
    "state": "conn_state",
    "src_pkts": "orig_pkts",
    "dst_pkts": "resp_pkts",
    "src_bytes": "orig_ip_bytes",
    "dst_bytes": "resp_ip_bytes",
}
# The size of the link header, and the flows that our shorter timeouts add.
NFSTREAM = {
    "coap_mqtt.pcap": (14, 1),
    "dhcp_big_endian.pcapng": (14, 0),
    "dhcp_little_endian.pcapng": (14, 0),
    "http_ipv6.pcap": (14, 0),
    "mdns.pcap": (16, 24),
    "modbus.pcap": (14, 0),
    "nats.pcap": (4, 0),
    "nest_log_sink.pcap": (14, 1),
    "raw.pcap": (0, 0),
    "synscan.pcap": (14, 0),
}


def ip_flows(path):
    return (
        read(path)
        .filter(pl.col("proto") != "arp")
        .with_columns(packets=pl.col("src_pkts") + pl.col("dst_pkts"))
        .with_columns(octets=pl.col("src_bytes") + pl.col("dst_bytes"))
    )


def test_every_sample_capture_gives_flows(shared):
    captures = [*shared.glob("formats/*/*.pcap"), *shared.glob("formats/*/*.pcapng")]
    assert len(captures) > 40
    for capture in captures:
        assert read(capture).drop("service").null_count().sum_horizontal().item() == 0


def test_flows_equal_those_in_zeeks_logs(shared):
    logs = sorted(shared.glob("formats/pcap-zeek/*.conn.log"))
    assert logs
    for log in logs:
        lines = [line.split("\t") for line in log.read_text().splitlines()]
        names = next(line[1:] for line in lines if line[0] == "#fields")
        rows = [dict(zip(names, line, strict=True)) for line in lines if line[0][0] != "#"]
        theirs = [
            (float(row["duration"].replace("-", "0")), *(row[name] for name in ZEEK_NAMES.values()))
            for row in rows
        ]
        ours = ip_flows(log.with_name(log.name.removesuffix(".conn.log")))
        ours = ours.select("duration", pl.col(list(ZEEK_NAMES)).cast(pl.String))
        assert sorted(ours.rows()) == sorted(theirs), log.name


@pytest.mark.parametrize("name", NFSTREAM)
def test_counts_equal_nfstreams_but_for_link_headers_and_timeouts(shared, name):
    header, more_flows = NFSTREAM[name]
    ours = ip_flows(shared / "formats/pcap-nfstream" / name)
    theirs = pl.read_csv(shared / f"formats/pcap-nfstream/{name}.expected.csv")
    packets = theirs["bidirectional_packets"]
    assert (ours.height, ours["packets"].sum()) == (theirs.height + more_flows, packets.sum())
    assert more_flows or sorted(ours["packets"]) == sorted(packets)
    padding = theirs["bidirectional_bytes"].sum() - ours["octets"].sum() - header * packets.sum()
    assert 0 <= padding <= (2 * packets.sum() if header == 14 else 0)


def test_fragments_give_nfstreams_packets_and_the_bytes_that_it_leaves_out(shared):
    ours = ip_flows(shared / "formats/pcap-nfstream/dns_fragmented.pcap")
    theirs = pl.read_csv(shared / "formats/pcap-nfstream/dns_fragmented.pcap.expected.csv")
    assert sorted(ours["packets"]) == sorted(theirs["bidirectional_packets"])
    assert ours["octets"].sum() > theirs["bidirectional_bytes"].sum()


def test_a_capture_and_its_zeek_log_give_a_detector_the_same_features(shared):
    ours = intake.read(shared / "formats/pcap-iot/philips-hue.pcap")
    log = read(shared / "formats/zeek-tsv/iot23-b1.conn.log")
    theirs = with_context(log.filter(pl.col("ts").dt.month() == 9))
    sound = theirs.filter(~pl.col("history").fill_null("").str.contains("[Cc]"))
    both = sound.join(ours, on=["ts", *ENDS, "proto"], suffix="_ours", coalesce=False)
    same = [
        pl.col(name).eq_missing(pl.col(f"{name}_ours"))
        if name == "proto"
        else pl.col(name).is_close(pl.col(f"{name}_ours"), abs_tol=2e-6, nans_equal=True)
        for name in (*SHARED_FEATURES, *DEFAULT_FEATURES)
    ]
    agreeing = both.filter(same).height
    print(f"{sound.height} rows with sound checksums, {both.height} matched, {agreeing} agree")
    assert both.height >= 0.99 * sound.height
    assert agreeing >= 0.95 * both.height

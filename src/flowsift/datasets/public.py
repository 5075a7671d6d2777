"""The public datasets that are recognised by their columns."""

from collections.abc import Iterable
from dataclasses import replace

from flowsift.datasets import families, layouts, publications
from flowsift.datasets.description import Dataset
from flowsift.errors import InputError
from flowsift.schema import name_key

_ROW_NUMBER = "a row number that follows the label"
_TESTBED_ADDRESS = "names the testbed's attackers and victims"
_SOURCE_PORT = "a source port that tells the capture runs apart"
_CAPTURE_TIME = "holds the time of capture, which gives the class away"


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


RT_IOT2022 = Dataset(
    name="rt-iot2022",
    title="RT-IoT2022",
    credit="Sharmila and Nagapadma, 2023",
    publication=publications.RT_IOT2022,
    signature=_names("id.resp_p fwd_pkts_tot fwd_pkts_payload.avg fwd_last_window_size"),
    labels=("Attack_type",),
    benign=("MQTT_Publish", "Thing_Speak", "Wipro_bulb"),
    # The first column has no name in the published file; pandas and `read` call it this.
    leaks={"Unnamed: 0": _ROW_NUMBER, "id.orig_p": _SOURCE_PORT},
    families=families.RT_IOT2022,
)

UNSW_NB15 = Dataset(
    name="unsw-nb15",
    title="UNSW-NB15",
    credit="Moustafa and Slay, 2015",
    publication=publications.UNSW_NB15,
    signature=_names("sttl dttl smean dmean ct_state_ttl ct_srv_src"),
    labels=("attack_cat", "label"),
    benign=("Normal",),
    leaks={"id": _ROW_NUMBER},
)

UNSW_NB15_FULL = replace(
    UNSW_NB15,
    name="unsw-nb15-full",
    title="UNSW-NB15 (the four full files)",
    publication=publications.UNSW_NB15_FULL,
    signature=_names("sttl dttl smeansz dmeansz ct_state_ttl ct_srv_src"),
    labels=("attack_cat", "Label"),
    leaks={},
    families={"Backdoors": "Backdoor"},
    headerless=_names("""
        srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service
        Sload Dload Spkts Dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len
        Sjit Djit Stime Ltime Sintpkt Dintpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl
        ct_flw_http_mthd is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm
        ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm attack_cat Label"""),
)

NSL_KDD = Dataset(
    name="nsl-kdd",
    title="NSL-KDD",
    credit="Tavallaee et al., 2009",
    publication=publications.NSL_KDD,
    signature=_names("protocol_type wrong_fragment num_failed_logins dst_host_srv_count"),
    labels=("class",),
    benign=("normal",),
    leaks={"difficulty": "counts the classifiers that got this row's label right"},
    families=families.NSL_KDD,
    headerless=_names("""
        duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot
        num_failed_logins logged_in num_compromised root_shell su_attempted num_root
        num_file_creations num_shells num_access_files num_outbound_cmds is_host_login
        is_guest_login count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate
        same_srv_rate diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count
        dst_host_same_srv_rate dst_host_diff_srv_rate dst_host_same_src_port_rate
        dst_host_srv_diff_host_rate dst_host_serror_rate dst_host_srv_serror_rate
        dst_host_rerror_rate dst_host_srv_rerror_rate class difficulty"""),
)

N_BAIOT = Dataset(
    name="n-baiot",
    title="N-BaIoT",
    credit="Meidan et al., 2018",
    publication=publications.N_BAIOT,
    signature=_names("MI_dir_L5_weight H_L0.01_variance HH_L3_magnitude HpHp_L0.1_pcc"),
    labels=("label",),
    benign=("benign",),
    leaks={f"HH_jit_L{decay}_mean": _CAPTURE_TIME for decay in ("5", "3", "1", "0.1", "0.01")},
    families=families.N_BAIOT,
    path_pattern=layouts.N_BAIOT,
)

CICIOT2023 = Dataset(
    name="ciciot2023",
    title="CICIoT2023",
    credit="Neto et al., 2023",
    publication=publications.CICIOT2023,
    signature=("flow_duration", "Header_Length", "Protocol Type", "urg_count", "Tot sum"),
    labels=("label", "family"),
    benign=("BenignTraffic", "Benign"),
    leaks={"IAT": _CAPTURE_TIME},
    families=families.CICIOT2023,
)

CICIOT2023_39 = replace(
    CICIOT2023,
    name="ciciot2023-39",
    title="CICIoT2023 (the 39-feature edition)",
    publication=publications.CICIOT2023_39,
    signature=("Time_To_Live", "Header_Length", "Protocol Type", "IGMP", "Tot sum"),
    leaks={},  # In this edition IAT is a true gap between packets.
    path_pattern=layouts.CIC_CAPTURE,
)

CICIOMT2024 = Dataset(
    name="ciciomt2024",
    title="CICIoMT2024",
    credit="Dadkhah et al., 2024",
    publication=publications.CICIOMT2024,
    signature=("Duration", "Header_Length", "Protocol Type", "IGMP", "Tot sum", "Magnitue"),
    labels=("label",),
    benign=("Benign",),
    leaks={"IAT": _CAPTURE_TIME},
    families=families.CICIOMT2024,
    path_pattern=layouts.CIC_CAPTURE,
)

BOT_IOT = Dataset(
    name="bot-iot",
    title="Bot-IoT",
    credit="Koroniotis et al., 2019",
    publication=publications.BOT_IOT,
    signature=_names("proto dport stddev mean min max srate drate"),
    labels=("subcategory", "category", "attack"),
    benign=("Normal",),
    leaks={
        "pkSeqID": _ROW_NUMBER,
        "seq": "the sensor's record counter, which follows the label",
        "saddr": _TESTBED_ADDRESS,
        "daddr": _TESTBED_ADDRESS,
    },
)

NF_V2 = Dataset(
    name="nf-v2",
    title="NF-BoT-IoT-v2 or a sister NetFlow v2 dataset",
    credit="Sarhan, Layeghy and Portmann, 2022",
    publication=publications.NF_V2,
    signature=_names("""
        L7_PROTO CLIENT_TCP_FLAGS SRC_TO_DST_SECOND_BYTES NUM_PKTS_UP_TO_128_BYTES
        DNS_TTL_ANSWER FTP_COMMAND_RET_CODE"""),
    labels=("Attack", "Label"),
    benign=("Benign",),
    leaks={
        "IPV4_SRC_ADDR": _TESTBED_ADDRESS,
        "IPV4_DST_ADDR": _TESTBED_ADDRESS,
        "L4_SRC_PORT": _SOURCE_PORT,
    },
)

IOT_23 = Dataset(
    name="iot-23",
    title="IoT-23",
    credit="Garcia, Parmisano and Erquiaga, 2020",
    publication=publications.IOT_23,
    # Only the label column tells IoT-23 from anyone's own Zeek log.
    signature=_names("history orig_bytes resp_bytes missed_bytes detailed-label"),
    labels=("detailed-label", "label"),
    benign=("Benign", "-"),  # As published, benign rows have "-" as their detailed label.
)

DATASETS = (
    RT_IOT2022,
    UNSW_NB15,
    UNSW_NB15_FULL,
    NSL_KDD,
    N_BAIOT,
    CICIOT2023,
    CICIOT2023_39,
    CICIOMT2024,
    BOT_IOT,
    NF_V2,
    IOT_23,
)


def recognise(columns: Iterable[str]) -> Dataset | None:
    """The public dataset that has these columns, in any order or letter case.

    >>> recognise(["sttl", "dttl", "smean", "dmean", "ct_state_ttl", "ct_srv_src", "dur"]).title
    'UNSW-NB15'
    >>> recognise(["duration", "proto", "label"]) is None
    True
    """
    keys = {name_key(column) for column in columns}
    matches = (known for known in DATASETS if keys.issuperset(map(name_key, known.signature)))
    return next(matches, None)


def dataset_named(name: str) -> Dataset:
    """The public dataset of this name, whatever its case and punctuation.

    >>> dataset_named("RT_IoT2022").name
    'rt-iot2022'
    """
    for dataset in DATASETS:
        if _bare(dataset.name) == _bare(name):
            return dataset
    known = ", ".join(dataset.name for dataset in DATASETS)
    raise InputError(f"flowsift knows no dataset '{name}'. Choose from: {known}.")


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name_key(name)))

"""How publishers lay out the datasets whose classes are in the paths of their files."""

import re
from pathlib import Path

_SUFFIXES = r"(?:\.[a-z]+)*$"

# Danmini_Doorbell/benign_traffic.csv, .../gafgyt_attacks/combo.csv, or flat: 1.gafgyt.combo.csv
N_BAIOT = rf"[./](?:(benign)(?:_traffic)?|(gafgyt|mirai)(?:_attacks)?[./]([a-z]+)){_SUFFIXES}"
# DDoS-ICMP_Flood12.pcap.csv, DDoS-HTTP_Flood-.pcap.csv, TCP_IP-DoS-SYN3_train.pcap.csv
CIC_CAPTURE = rf"/([a-z_-]+?)-?\d*(?:_train|_test)?{_SUFFIXES}"

_DESCRIPTION = re.compile(r"N_BaIoT_dataset_description.*\.txt")
_ARCHIVES = ("gafgyt_attacks.rar", "mirai_attacks.rar")
_FLAT_COPY_NOTES = ("data_summary.csv", "device_info.csv", "features.csv")


def is_paperwork(file: Path) -> bool:
    """Whether a file in an N-BaIoT download only describes the flows, or is unpacked already."""
    if file.name in _ARCHIVES:
        return any(file.with_suffix("").glob("*.csv"))
    if file.name in _FLAT_COPY_NOTES:
        return any(file.parent.glob("[1-9].benign.csv"))
    return bool(_DESCRIPTION.fullmatch(file.name))

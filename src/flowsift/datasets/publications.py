"""Who published each dataset, on what terms, and how to get it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

TERMS_CAVEAT = "Terms are as third parties quote them, and unverified: read the publisher's page."


class Download(NamedTuple):
    """One file inside a zip archive that needs no form."""

    url: str
    member: str
    sha256: str  # of the member, not of the archive


@dataclass(frozen=True, kw_only=True)
class Publication:
    citation: str
    terms: str
    page: str
    layout: str
    steps: tuple[str, ...]
    """What to do on the publisher's page."""
    path: str
    """What to give to flowsift afterwards."""
    download: Download | None = None


_FORM = "Follow the download link, and fill in the publisher's form if it asks."

RT_IOT2022 = Publication(
    citation="B. S. Sharmila and R. Nagapadma. Quantized autoencoder (QAE) intrusion detection "
    "system for anomaly detection in resource-constrained IoT devices using RT-IoT2022 dataset. "
    "Cybersecurity 6, 41, 2023. doi:10.1186/s42400-023-00178-5",
    terms="CC BY 4.0",
    page="https://archive.ics.uci.edu/dataset/942/rt-iot2022",
    layout="A zip file that holds RT_IOT2022: a CSV file with no suffix, of 123,117 flows in 12 "
    "classes. Its first column has no name.",
    steps=("Download the zip file, and unpack it.",),
    path="RT_IOT2022",
    download=Download(
        "https://archive.ics.uci.edu/static/public/942/rt-iot2022.zip",
        "RT_IOT2022",
        "956956c09c1764584fa08acd0f6876475626bcedcd6a6b1f8c492c2e9a2089ea",
    ),
)

UNSW_NB15 = Publication(
    citation="N. Moustafa and J. Slay. UNSW-NB15: a comprehensive data set for network intrusion "
    "detection systems. MilCIS, 2015. doi:10.1109/MilCIS.2015.7348942",
    terms="academic use",
    page="https://research.unsw.edu.au/projects/unsw-nb15-dataset",
    layout="UNSW_NB15_training-set.csv and UNSW_NB15_testing-set.csv, with headers. Mirrors often "
    "swap the two names: the test file is the one with 82,332 rows.",
    steps=("Follow the download link, and save the training and testing sets.",),
    path="UNSW_NB15_training-set.csv",
)

UNSW_NB15_FULL = replace(
    UNSW_NB15,
    layout="UNSW-NB15_1.csv to UNSW-NB15_4.csv, of 49 columns with no header. attack_cat is blank "
    "in normal rows, which flowsift reads as Normal.",
    steps=("Follow the download link, and save the four numbered CSV files.",),
    path="UNSW-NB15_[1-4].csv",
)

NSL_KDD = Publication(
    citation="M. Tavallaee, E. Bagheri, W. Lu and A. Ghorbani. A detailed analysis of the KDD CUP "
    "99 data set. IEEE CISDA, 2009.",
    terms="free with citation",
    page="https://www.unb.ca/cic/datasets/nsl.html",
    layout="KDDTrain+.txt (125,973 rows) and KDDTest+.txt (22,544), of 43 columns with no header. "
    "17 attack types occur only in the test file.",
    steps=(_FORM, "Save KDDTrain+.txt and KDDTest+.txt."),
    path="KDDTrain+.txt",
)

N_BAIOT = Publication(
    citation="Y. Meidan et al. N-BaIoT: network-based detection of IoT botnet attacks using deep "
    "autoencoders. IEEE Pervasive Computing 17(3), 12-22, 2018.",
    terms="CC BY 4.0",
    page="https://archive.ics.uci.edu/dataset/442/detection+of+iot+botnet+attacks+n+baiot",
    layout="A folder for each device, with benign_traffic.csv, gafgyt_attacks.rar and "
    "mirai_attacks.rar. A common flat copy has 1.benign.csv, 1.gafgyt.combo.csv and so on. The "
    "class is in each file's path, and becomes the column label.",
    steps=(
        "Download the zip file, and unpack it into a folder N-BaIoT.",
        "With unrar, unar or 7-Zip, unpack each .rar file into a folder of the same name, as in "
        "Danmini_Doorbell/gafgyt_attacks/combo.csv. Both archives hold a scan.csv and a udp.csv.",
    ),
    path="N-BaIoT",
)

CICIOT2023 = Publication(
    citation="E. C. P. Neto, S. Dadkhah, R. Ferreira, A. Zohourian, R. Lu and A. A. Ghorbani. "
    "CICIoT2023: a real-time dataset and benchmark for large-scale attacks in IoT environment. "
    "Sensors 23(13), 5941, 2023. doi:10.3390/s23135941",
    terms="free with citation",
    page="https://www.unb.ca/cic/datasets/iotdataset-2023.html",
    layout="169 part-*.csv files of 46 features and a label with 34 classes. --families groups "
    "them into 8, and --binary into 2.",
    steps=(
        _FORM,
        "Save the part-*.csv files in a folder CICIoT2023. If the files on offer have 39 "
        "features, see ciciot2023-39.",
    ),
    path="CICIoT2023",
)

CICIOT2023_39 = replace(
    CICIOT2023,
    layout="A folder for each class, with files such as Benign_Final/BenignTraffic1.pcap.csv, "
    "whose name becomes the column label; or MERGED_CSV/Merged01.csv and so on, which have a label "
    "column. --families groups the 34 classes into 8, and --binary into 2.",
    steps=(_FORM, "Save the class folders, or else the merged files, in a folder CICIoT2023."),
)

CICIOMT2024 = Publication(
    citation="S. Dadkhah, E. C. P. Neto, R. Ferreira, R. C. Molokwu, S. Sadeghi and A. A. "
    "Ghorbani. CICIoMT2024: a benchmark dataset for multi-protocol security assessment in IoMT. "
    "Internet of Things 28, 101351, 2024. doi:10.1016/j.iot.2024.101351",
    terms="free with citation",
    page="https://www.unb.ca/cic/datasets/iomt-dataset-2024.html",
    layout="Folders train and test, with files such as Recon-Ping_Sweep_train.pcap.csv, of 45 "
    "features. The class, one of 19, is in each file's name, and becomes the column label.",
    steps=(_FORM, "From the Wi-Fi and MQTT attacks, save the CSV folders train and test."),
    path="train",
)

BOT_IOT = Publication(
    citation="N. Koroniotis, N. Moustafa, E. Sitnikova and B. Turnbull. Towards the development of "
    "realistic botnet dataset in the Internet of Things for network forensic analytics: Bot-IoT "
    "dataset. Future Generation Computer Systems 100, 779-796, 2019. "
    "doi:10.1016/j.future.2019.05.041",
    terms="academic use",
    page="https://research.unsw.edu.au/projects/bot-iot-dataset",
    layout="Files for each attack, such as Data_exfiltration.csv, with semicolons; and a selection "
    "of the 10 best features. Some ports are hexadecimal. Nearly every row is an attack.",
    steps=("Follow the download link, and save CSV files of one layout in a folder Bot-IoT.",),
    path="Bot-IoT",
)

NF_V2 = Publication(
    citation="M. Sarhan, S. Layeghy and M. Portmann. Towards a standard feature set for network "
    "intrusion detection system datasets. Mobile Networks and Applications 27(1), 357-370, 2022. "
    "doi:10.1007/s11036-021-01843-0",
    terms="not known",
    page="https://staff.itee.uq.edu.au/marius/NIDS_datasets/",
    layout="NetFlow records with a header. Attack holds the class, and Label is 0 or 1.",
    steps=("Choose one of the v2 datasets, and save its CSV file.",),
    path="NF-BoT-IoT-v2.csv",
)

IOT_23 = Publication(
    citation="S. Garcia, A. Parmisano and M. J. Erquiaga. IoT-23: a labeled dataset with malicious "
    "and benign IoT network traffic. 2020. doi:10.5281/zenodo.4743746",
    terms="CC BY 4.0",
    page="https://www.stratosphereips.org/datasets-iot23",
    layout="A folder for each capture, with Zeek's log and two label columns in "
    "bro/conn.log.labeled.",
    steps=("Download a capture's conn.log.labeled.",),
    path="conn.log.labeled",
)

"""Datasets that are published with the class in each file's path."""

import json
import zipfile

import polars as pl
import pytest

from flowsift import InputError, read
from flowsift.cli import main
from flowsift.datasets.public import CICIOMT2024, CICIOT2023_39, N_BAIOT
from flowsift.jobs.labelled import Labelling


def write(path, dataset, value=1.5, **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = {name: [value, value + 0.25, value] for name in dataset.signature}
    pl.DataFrame({**rows, **more}).write_csv(path)
    return path


@pytest.mark.parametrize(
    ("dataset", "path", "label"),
    [
        (N_BAIOT, "Ennio_Doorbell/benign_traffic.csv", "benign"),
        (N_BAIOT, "Ennio_Doorbell/gafgyt_attacks/udp.csv", "gafgyt.udp"),
        (N_BAIOT, "benign/mirai_attacks/udpplain.csv", "mirai.udpplain"),
        (N_BAIOT, "1.benign.csv", "benign"),
        (N_BAIOT, "benign.copy/9.mirai.udp.csv", "mirai.udp"),
        (CICIOT2023_39, "Benign_Final/BenignTraffic1.pcap.csv", "BenignTraffic"),
        (CICIOT2023_39, "DDoS-PSHACK_FLOOD12.pcap.csv", "DDoS-PSHACK_Flood"),
        (CICIOMT2024, "train/TCP_IP-DDoS-ICMP8_train.pcap.csv", "TCP_IP-DDoS-ICMP"),
        (CICIOMT2024, "test/Benign_test.pcap.csv", "Benign"),
    ],
)
def test_the_path_gives_the_class(tmp_path, dataset, path, label):
    assert read(write(tmp_path / path, dataset))["label"].to_list() == [label] * 3


def test_the_published_files_are_labelled(shared):
    found = read(shared / "formats/datasets/CICIoMT2024")["label"].unique().sort().to_list()
    assert found == ["ARP_Spoofing", "MQTT-DoS-Connect_Flood", "Recon-Ping_Sweep"]


def test_a_folder_counts_when_it_is_the_current_one_or_in_a_zip_file(tmp_path, monkeypatch):
    file = write(tmp_path / "mirai_attacks/scan.csv", N_BAIOT)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(file, "Doorbell/gafgyt_attacks/scan.csv")
    monkeypatch.chdir(file.parent)
    assert read(["scan.csv", "../all.zip"])["label"][::3].to_list() == ["mirai.scan", "gafgyt.scan"]


def test_a_label_column_outranks_the_path(tmp_path):
    flows = read(write(tmp_path / "XSS.pcap.csv", CICIOT2023_39, Label=["a", "b", "c"]))
    assert flows.columns[-1] == "Label" and flows["Label"].to_list() == ["a", "b", "c"]


def test_a_path_that_names_no_class_is_never_guessed_at(tmp_path):
    unnamed = write(tmp_path / "udp.csv", N_BAIOT)
    assert "label" not in read(unnamed).columns
    with pytest.raises(InputError, match="Keep the published names"):
        next(Labelling([unnamed], "label", families=False).batches())
    write(tmp_path / "1.benign.csv", N_BAIOT)
    with pytest.raises(InputError, match=r"udp\.csv names no class of N-BaIoT"):
        read(tmp_path)


def test_an_archive_is_skipped_only_once_it_is_unpacked(tmp_path):
    write(tmp_path / "Doorbell/benign_traffic.csv", N_BAIOT)
    (tmp_path / "N_BaIoT_dataset_description_v1.txt").write_text("About the data.\n")
    (tmp_path / "Doorbell/mirai_attacks.rar").write_bytes(b"Rar!\x1a\x07\x00")
    with pytest.raises(InputError, match="Unpack it first"):
        read(tmp_path)
    write(tmp_path / "Doorbell/mirai_attacks/ack.csv", N_BAIOT)
    assert len(read(tmp_path)) == 6


def test_a_detector_is_trained_and_evaluated_on_the_flat_copy(tmp_path, capsys):
    folder, model = tmp_path / "flat", str(tmp_path / "model.flowsift")
    write(folder / "1.benign.csv", N_BAIOT)
    write(folder / "1.gafgyt.junk.csv", N_BAIOT, value=900.5)
    (folder / "features.csv").write_text("Feature Name,Feature Description\nH,host\n")
    for command in (["train", str(folder), "-o", model], ["evaluate", model, str(folder)]):
        with pytest.raises(SystemExit, match="0"):
            main([*command, "--label", "label", "--json"])
        report = json.loads(capsys.readouterr().out)
    assert report["confusion"] == {"classes": ["benign", "gafgyt.junk"], "counts": [[3, 0], [0, 3]]}

import hashlib
import io
import json
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from flowsift.datasets import DATASETS, families, public
from flowsift.datasets.publications import Download

FLOWS = b",size,Attack_type\n" + b"0,1,MQTT_Publish\n" * 20_000


def zipped(name, content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(name, content)
    return archive.getvalue()


@pytest.fixture
def publisher(monkeypatch):
    """A local server, which takes the place of every download address."""
    site = SimpleNamespace(body=zipped("RT_IOT2022", FLOWS), status=200, withheld=0, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests += 1
            self.send_response(site.status)
            self.send_header("Content-Length", str(len(site.body) + site.withheld))
            self.end_headers()
            self.wfile.write(site.body)

        def log_message(self, *details):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/rt.zip"
        local = Download(url, "RT_IOT2022", hashlib.sha256(FLOWS).hexdigest())
        datasets = [
            replace(d, publication=replace(d.publication, download=local))
            if d.publication.download
            else d
            for d in DATASETS
        ]
        monkeypatch.setattr(public, "DATASETS", datasets)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield site
        server.shutdown()


def test_fetch_unpacks_the_verified_file_and_downloads_it_once(run, publisher):
    for _ in range(2):
        printed = run("datasets", "fetch", "rt_iot2022", "-o", "new/data")
    assert "flowsift inspect new/data/RT_IOT2022 --label Attack_type" in printed.out
    assert [file.read_bytes() for file in Path("new/data").iterdir()] == [FLOWS]
    assert publisher.requests == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": zipped("RT_IOT2022", b"other")}, "SHA-256"),
        ({"body": zipped("other", FLOWS)}, "holds RT_IOT2022"),
        ({"body": b"<html>Moved</html>"}, "not a sound zip"),
        ({"status": 404, "body": b""}, "404"),
        ({"withheld": 10}, "could not be downloaded"),
    ],
)
def test_a_failed_fetch_leaves_nothing(run, publisher, monkeypatch, tmp_path, fault, message):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    vars(publisher).update(fault)
    assert message in run("datasets", "fetch", "rt_iot2022", "-o", "data", code=2).err
    assert not list(tmp_path.iterdir())


def test_fetch_keeps_another_file_of_the_same_name(run, publisher):
    Path("RT_IOT2022").write_text("mine")
    assert "Move it" in run("datasets", "fetch", "rt_iot2022", code=2).err
    assert Path("RT_IOT2022").read_text() == "mine"


def test_fetch_prints_the_steps_where_it_cannot_download(run, publisher):
    assert "unrar" in run("datasets", "fetch", "nbaiot").out
    assert not list(Path().iterdir())


def test_every_listed_dataset_is_described(run):
    for facts in json.loads(run("datasets", "--json").out)["datasets"]:
        described = run("datasets", facts["name"]).out
        assert all(facts[key] in described for key in ("citation", "layout", "terms", "page"))
    assert "rt-iot2022" in run("datasets").out
    assert "rt-iot2022" in run("datasets", "kdd98", code=2).err


def test_the_checksum_is_the_recorded_one(shared):
    url, _, sha256 = public.RT_IOT2022.publication.download
    record = (shared / "data/README.md").read_text()
    assert url in record and sha256 in record


@pytest.mark.parametrize(("options", "count"), [([], 34), (["--families"], 8), (["--binary"], 2)])
def test_ciciot2023_has_three_grains_in_every_command(run, options, count):
    names = [name for name in families.CICIOT2023 if name != "Benign"]
    sizes = np.arange(len(names)).repeat(6)
    flows = dict.fromkeys(public.CICIOT2023.signature, sizes) | {"label": np.repeat(names, 6)}
    pl.DataFrame(flows).write_csv("part-0.csv")
    data = ["part-0.csv", "--label", "label", "--json"]
    run("train", *data, "-o", "fine")
    classes = json.loads(run("train", *data, *options, "-o", "model").out)["classes"]
    assert (len(classes), sum(each["benign"] for each in classes)) == (count, 1)
    for model in ("fine", "model"):
        assert json.loads(run("evaluate", model, *data, *options).out)["macro_f1"] == 1
    curves = json.loads(run("simulate", *data, *options, "--budget", 10, "--seeds", 1).out)
    assert len(curves["classes"]) == count


def test_binary_follows_the_benign_option(run):
    pl.DataFrame({"size": [1, 5, 9] * 4, "kind": ["cam", "plug", "scan"] * 4}).write_csv("f.csv")
    data = ["f.csv", "--label", "kind", "--binary", "--benign", "cam", "--benign", "plug"]
    assert "Benign: Benign" in run("train", *data, "-o", "model").out
    assert json.loads(run("evaluate", "model", *data, "--json").out)["macro_f1"] == 1
    assert "no such class" in run("train", *data, "--benign", "kam", "-o", "model", code=2).err


@pytest.mark.parametrize(
    ("file", "label"),
    [
        ("RT_IOT2022", "Attack_type"),
        ("UNSW-NB15_1.csv", "attack_cat"),
        ("UNSW_NB15_testing-set.csv", "attack_cat"),
        ("KDDTrain+.txt", "class"),
        ("N-BaIoT", "label"),
        ("CICIoT2023-46-recoded-labels.csv", "true_8class_label"),
        ("CICIoT2023-39", "label"),
        ("CICIoMT2024", "label"),
        ("Bot-IoT/Data_exfiltration.csv", "category"),
        ("Bot-IoT/10_best_tabs.csv", "category"),
        ("Bot-IoT/10_best_resaved.csv", "subcategory"),
    ],
)
def test_published_files_are_inspected_and_trained_on_as_they_are(run, shared, file, label):
    data = [shared / "formats/datasets" / file, "--label", label, "--json"]
    report = json.loads(run("inspect", *data).out)
    trained = json.loads(run("train", *data, "-o", "model").out)
    assert report["dataset"] and trained["labelled"] == report["rows"]
    assert set(trained["features"]) == {each["name"] for each in report["columns"] if each["used"]}


def test_the_ciciot2023_file_with_a_stray_hyphen_has_its_class():
    path = "/CSV/DDoS-HTTP_Flood/DDoS-HTTP_Flood-.pcap.csv"
    assert public.CICIOT2023_39.class_in(path) == "DDoS-HTTP_Flood"

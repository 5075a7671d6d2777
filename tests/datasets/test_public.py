import polars as pl
import pytest

from flowsift.datasets import DATASETS, recognise
from flowsift.readers import read
from flowsift.schema import name_key

TABLES = {
    "rt_iot2022": "rt-iot2022",
    "unsw_nb15": "unsw-nb15",
    "nsl_kdd": "nsl-kdd",
    "nbaiot": "n-baiot",
    "ciciot2023": "ciciot2023",
    "ciciomt2024": "ciciomt2024",
    "bot_iot": "bot-iot",
    "nf_bot_iot": "nf-v2",
}
PUBLISHED = {
    "datasets/RT_IOT2022": "rt-iot2022",
    "datasets/UNSW-NB15_1.csv": "unsw-nb15-full",
    "datasets/UNSW_NB15_testing-set.csv": "unsw-nb15",
    "datasets/KDDTrain+.txt": "nsl-kdd",
    "datasets/N-BaIoT": "n-baiot",
    "datasets/CICIoT2023-46-recoded-labels.csv": "ciciot2023",
    "datasets/CICIoT2023-39": "ciciot2023-39",
    "datasets/CICIoMT2024": "ciciomt2024",
    "datasets/Bot-IoT/Data_exfiltration.csv": "bot-iot",
    "datasets/Bot-IoT/10_best_tabs.csv": "bot-iot",
    "zeek-labeled/iot23-44-1.pipe.csv": "iot-23",
    "zeek-json": None,
    "argus/test4.binetflow": None,
    "cicflowmeter/2017-long-names.csv": None,
    "cicflowmeter/2018-short-names.csv": None,
    "generated/philips-hue.ra-epoch.csv": None,
}


def table(shared, name):
    return pl.read_parquet(shared / "data" / f"{name}.parquet")


@pytest.mark.parametrize(("file", "name"), TABLES.items())
def test_a_dataset_is_recognised_without_its_labels_and_leaks(shared, file, name):
    columns = list(pl.read_parquet_schema(shared / "data" / f"{file}.parquet"))
    dataset = recognise(columns)
    described = {*dataset.labels, *dataset.leaks}
    assert dataset.name == name
    assert described <= set(columns)
    assert recognise(f" {c.upper()}" for c in reversed(columns) if c not in described) is dataset


@pytest.mark.parametrize(("file", "name"), PUBLISHED.items())
def test_published_files_are_recognised_and_sensor_logs_are_not(shared, file, name):
    assert getattr(recognise(read(shared / "formats" / file).columns), "name", None) == name


def test_no_signature_hides_another():
    assert [recognise(dataset.signature) for dataset in DATASETS] == list(DATASETS)


@pytest.mark.parametrize(
    "file", ["rt_iot2022", "nsl_kdd", "nsl_kdd_test", "nbaiot", "ciciot2023", "ciciomt2024"]
)
def test_every_published_class_has_a_family(shared, file):
    flows = table(shared, file)
    dataset = recognise(flows.columns)
    assert set(flows[dataset.labels[0]]) <= set(dataset.families)


def test_ciciot2023_families_are_the_published_ones_in_any_letter_case(shared):
    flows = table(shared, "ciciot2023")
    dataset = recognise(flows.columns)
    for label, family in flows.select("label", "family").unique().rows():
        assert dataset.family_of(label.upper()) == family
    assert dataset.family_of("Something new") == "Something new"


def test_nsl_kdd_families_have_their_published_sizes(shared):
    flows = table(shared, "nsl_kdd")
    families = flows["class"].replace(dict(recognise(flows.columns).families))
    sizes = {"normal": 67343, "DoS": 45927, "Probe": 11656, "R2L": 995, "U2R": 52}
    assert dict(families.value_counts().rows()) == sizes


def test_the_unnamed_first_column_of_rt_iot2022_is_a_declared_leak(shared):
    columns = read(shared / "formats/datasets/RT_IOT2022").columns
    assert name_key(columns[0]) in map(name_key, recognise(columns).leaks)

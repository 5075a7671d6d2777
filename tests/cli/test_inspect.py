import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

SCRIPT = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text, self.plotted = [], [], [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        (self.plotted if self.tags[-1:] == ["text"] else self.text).append(data.strip())


@pytest.fixture
def inspect(run):
    def inspect(columns, *options):
        pl.DataFrame(columns).write_parquet("flows.parquet")
        run("inspect", "flows.parquet", *options)
        printed = run("inspect", "flows.parquet", *options, "--json", "--report", "page.html")
        return json.loads(printed.out, parse_constant=pytest.fail)

    return inspect


def test_counts_are_those_of_a_small_table(inspect):
    report = inspect(
        {
            "uid": [*"aabcdef"],
            "proto": ["tcp"] * 4 + ["udp", "udp", "-"],
            "size": [1.0, 1.0, 1.0, 1.0, np.inf, np.nan, 9.0],
            "kind": ["ok", "ok", "ok", "scan", "scan", None, "ok"],
        },
        *("--label", "kind"),
    )
    uid, proto, size, kind = report["columns"]
    assert (uid["used"], uid["role"], proto["missing"], kind["missing"]) == (0, "identifier", 1, 1)
    assert (size["missing"], size["infinite"], size["spread"]["most"]) == (1, 1, 9)
    assert report["duplicates"] == {"whole": 1, "on_features": 3}
    assert [each["rows"] for each in report["shares"]] == [
        {"ok": 4, "scan": 2},
        {"tcp": 4, "udp": 2, "-": 1},
    ]
    assert report["conflicts"] == {
        "rows": 4,
        "groups": 1,
        "best_accuracy": pytest.approx(5 / 6),
        "commonest": [[["ok", "scan"], 4]],
    }
    assert report["leaks"] is None


def test_correlations_are_spearmans(inspect):
    first, noise = np.random.default_rng(0).integers(0, 30, (2, 200))
    second = np.exp(-first - noise / 3)
    report = inspect({"a": first, "b": second, "flat": [1] * 200})
    expected = pytest.approx(spearmanr(first, second).statistic, abs=1e-5)
    assert report["correlations"]["strongest"] == [["a", "b", expected]]


def test_a_leak_says_whether_it_is_left_out_and_its_remedy_works(inspect):
    lot, kind = np.random.default_rng(0), np.arange(200) // 100
    flows = {"id": range(200), "a hint": kind, "size": lot.random(200), "kind": kind}
    leaks = {leak["column"]: leak for leak in inspect(flows, "--label", "kind")["leaks"]}
    assert {name: leak["left_out"] for name, leak in leaks.items()} == {"id": 1, "a hint": 0}
    assert "--ignore 'a hint'" in leaks["a hint"]["remedy"]
    leaks = inspect(flows, "--label", "kind", "--ignore", "a hint", "--use", "id")["leaks"]
    assert {leak["column"]: leak["left_out"] for leak in leaks} == {"id": 0, "a hint": 1}


def test_names_stay_text_in_a_page_that_loads_nothing(inspect):
    lot, names = np.random.default_rng(0), [SCRIPT, r"$\frac{$", "_under", "攻撃 #010203"]
    flows = {name: lot.random(80) for name in names}
    inspect(flows | {"proto": names * 20, "</title><b>": names * 20}, "--label", "</title><b>")
    page = Page("page.html")
    assert not {"script", "link", "iframe"} & set(page.tags)
    assert set(names) <= set(page.text) & set(page.plotted)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert "http" not in Path("page.html").read_text().replace("http-equiv", "")


def test_a_one_row_class_among_its_twins_is_on_the_map():
    from flowsift.pool import Pool
    from flowsift.report.data_plots import map_flows

    pool = Pool.of(pl.DataFrame({"size": [1, 5] * 500}))
    groups = map_flows(pool, pl.Series(["flood"] * 999 + ["rare"])).groups
    assert {group.name for group in groups if len(group.places)} == {"flood", "rare"}


@pytest.mark.parametrize("options", [(), ("--label", "kind")])
@pytest.mark.parametrize("rows", [1, 50])
def test_one_row_however_often_repeated(inspect, rows, options):
    report = inspect({"size": [3] * rows, "rate": [0.5] * rows, "kind": ["ok"] * rows}, *options)
    assert report["duplicates"] == {"whole": rows - 1, "on_features": rows - 1}
    assert (report["leaks"], report["correlations"]["strongest"]) == (None, [])


def test_a_table_of_categories_and_odd_types(inspect):
    lot = np.random.default_rng(0)
    flows = {name: lot.choice([*"abc"], 300) for name in ("service", "state", "x", "kind")}
    flows |= {"up": lot.random(300) > 0.5, "lists": [[1, 2], None] * 150, "void": [None] * 300}
    flows |= {"huge": lot.choice([1e308, -1e308, 1], 300), "endless": [np.inf] * 300}
    flows |= {"dport": ["0x50", "http", "443"] * 100, "day": np.arange(300).astype("datetime64[D]")}
    report = inspect(flows, "--label", "kind")
    assert [each["title"] for each in report["shares"]] == ["Classes", "Services", "States"]
    assert report["leaks"] == []


def test_a_wide_table(inspect):
    values = np.random.default_rng(0).random((400, 30))
    report = inspect({f"c{at}": cells for at, cells in enumerate(values)} | {"twin": values[7]})
    assert report["correlations"]["near_copies"] == ["twin"]


def test_the_page_never_replaces_an_input(run):
    Path("flows.csv").write_text("size,rate\n1,2\n")
    assert "destroy" in run("inspect", "flows.csv", "--report", "flows.csv", code=2).err
    assert "size, rate" in run("inspect", "flows.csv", "--label", "kind", code=2).err

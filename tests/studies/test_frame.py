"""What every study shares: drawing rows, the two preparations, and the result."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from flowsift import InputError, studies
from flowsift.cli import console, study
from flowsift.report.charts import Bars, Plot
from flowsift.report.findings import Findings, Table
from flowsift.studies import data as drawing
from flowsift.studies.data import Wanted, draw
from flowsift.studies.preparation import Prepared, Protocol, standardised


def table(rows=1000):
    lot = np.random.default_rng(0)
    kind = np.where(np.arange(rows) % 50 == 0, "rare", "common")
    return pl.DataFrame({"id": range(rows), "size": lot.random(rows), "kind": kind})


def drawn(flows, wanted=None):
    return draw(flows, "kind", lambda dataset: wanted or Wanted(10_000))


def test_the_draw_does_not_depend_on_how_the_input_is_cut(tmp_path):
    for at, part in enumerate(table().iter_slices(70)):
        part.write_csv(tmp_path / f"{at:02}.csv")
    wanted = Wanted(100, {"RARE": 15})
    cut, whole = drawn(tmp_path, wanted), drawn(table(), wanted)
    assert cut.flows["id"].to_list() == whole.flows["id"].to_list()
    assert cut.totals == {"common": 980, "rare": 20}
    assert cut.natural.sum() == 100 and (cut.classes == "rare").sum() == 15
    assert (cut.classes == "rare").to_list() == (cut.flows["id"] % 50 == 0).to_list()
    assert 400 < cut.flows["id"].filter(cut.natural).mean() < 600


def test_the_rows_held_do_not_grow_with_the_input():
    held, lot = drawing._Held(Wanted(100)), np.random.default_rng(0)
    for _ in range(100):
        held.add(table(20), pl.DataFrame({"class": "a", "lot": lot.random(20)}))
        assert sum(map(len, held._flows)) <= 125


def test_unlabelled_rows_are_counted_and_spellings_agree_across_files(tmp_path):
    table(50).write_csv(tmp_path / "a.csv")
    shouted = pl.when(pl.col("id") < 40).then(pl.col("kind").str.to_uppercase())
    table(50).with_columns(kind=shouted).write_csv(tmp_path / "b.csv")
    data = drawn(tmp_path)
    assert (data.totals, data.unlabelled) == ({"common": 88, "rare": 2}, 10)


@pytest.mark.parametrize(
    ("flows", "label", "message"),
    [
        (table(), None, "Give --label one of: id, size, kind"),
        (table().with_columns(kind=pl.lit("a")), "kind", "two classes or more"),
        (table(500), "size", "two rows a class"),
        (table(0), "kind", "0 labelled rows"),
    ],
)
def test_input_that_no_study_can_use_is_refused(flows, label, message):
    with pytest.raises(InputError, match=message):
        studies.run("uncertainty", flows, label)


def test_a_misspelt_name_or_another_studys_option_is_refused():
    with pytest.raises(InputError, match="Choose from: claire"):
        studies.run("clare", table())
    with pytest.raises(InputError, match="takes no strategies"):
        studies.run("uncertainty", table(), strategies=["sift"])


@pytest.mark.parametrize("protocol", Protocol)
def test_only_the_published_protocol_lets_test_rows_or_identifiers_in(protocol):
    split = np.arange(700), np.arange(700, 1000)
    moved = table().with_columns(size=pl.col("size") + 50 * (pl.col("id") >= 700))
    before, after = (
        Prepared(data, data.classes, split, protocol, standardised)
        for data in (drawn(table()), drawn(moved))
    )
    leaky = protocol is Protocol.AS_PUBLISHED
    assert before.features == (["id", "size"] if leaky else ["size"])
    assert np.array_equal(before.matrix(split[0]), after.matrix(split[0])) != leaky
    known, queried = before.unlabelled(seed=0)
    assert np.isin(queried, split[1]).any() == leaky
    assert not np.isin(known, queried).any() and len(queried) == (300 if leaky else 70)


def test_gaps_infinities_and_new_categories_become_finite_numbers():
    odd = pl.Series([None, float("inf"), -1e300, 2.5] * 250)
    data = drawn(table().with_columns(odd=odd, proto=pl.Series(["tcp"] * 999 + ["new"])))
    split = np.arange(700), np.arange(700, 1000)
    prepared = Prepared(data, data.classes, split, Protocol.LEAK_FREE, standardised)
    assert np.isfinite(prepared.matrix(np.arange(1000))).all()


@given(st.integers(0, 1000))
def test_scores_agree_with_scikit_learn_with_and_without_duplicates(seed):
    lot = np.random.default_rng(seed)
    size, kind = lot.integers(0, 60, 80) / 2, lot.choice(list("abc"), 80)
    data = drawn(pl.DataFrame({"size": size, "kind": kind}))
    prepared = Prepared(data, data.classes, (np.arange(40), np.arange(40, 80)), Protocol.LEAK_FREE)
    predicted = lot.integers(0, 3, 40)
    scores, fresh = prepared.scores(predicted), ~np.isin(size[40:], size[:40])
    for suffix, among in (("", slice(None)), ("_without_duplicates", fresh)):
        truth, called = kind[40:][among], np.array(list("abc"))[predicted][among]
        expected = precision_recall_fscore_support(truth, called, average="macro", zero_division=0)
        found = [scores[f"macro_{key}{suffix}"] for key in ("precision", "recall", "f1")]
        assert found == pytest.approx(expected[:3])
        assert scores[f"accuracy{suffix}"] == pytest.approx(np.mean(truth == called))


def test_class_names_stay_text_in_the_files(tmp_path):
    name = r"=1+$\nonsense{$"
    Findings(
        study="s",
        title="",
        data="",
        headline="",
        published=None,
        as_published={"accuracy": 1.0},
        leak_free={"accuracy": 0.5},
        settings={},
        left_out={},
        notes=[],
        tables={"t": Table("", pl.DataFrame({"class": [name], "a\nb": [float("nan")]}))},
        plots={"p": Plot(name, [Bars(name, "", {name: 1})])},
    ).save(tmp_path / "new")
    report = json.loads((tmp_path / "new/s.json").read_text())
    assert report["tables"]["t"] == [{"class": name, "a b": None}]
    assert pl.read_csv(tmp_path / "new/s-t.csv")["class"].to_list() == [f"'{name}"]
    assert (tmp_path / "new/s-p.png").read_bytes().startswith(b"\x89PNG")


def test_a_table_too_wide_for_the_terminal_is_shown_in_parts_with_no_word_cut(monkeypatch, capsys):
    monkeypatch.setattr(console.stdout, "_width", 60)
    figures = {f"model {at}": [at + 0.25, at + 0.5] for at in range(9)}
    rows = pl.DataFrame({"figures": "as published", "cluster": [0, 1], **figures})
    study._show_table(Table("Wide", rows))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    for cluster in (0, 1):
        own = [line[3:] for line in lines if line[:3] == ["as", "published", str(cluster)]]
        shown = [float(cell) for part in own for cell in part]
        assert len(own) > 1 and shown == [each[cluster] for each in figures.values()]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "flowsift", "study", "--help"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "uncertainty" in printed.stdout
    assert not any(name in printed.stderr for name in ("polars", "numpy", "sklearn", "matplotlib"))

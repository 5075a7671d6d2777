import io
import shutil

import polars as pl
import pytest

from flowsift import InputError, load
from flowsift.datasets.smart_home import generate
from flowsift.features.intake import read
from flowsift.jobs.workbench import Workbench
from flowsift.jobs.workbench.finish import MODEL_FILE, Trained, answers_csv
from flowsift.jobs.workbench.sitting import Answer, AnsweredElsewhereError
from flowsift.workspace import Settings, Workspace, add_files, create_workspace
from flowsift.workspace.batch import read_answers

FLOWS = generate(400, seed=0)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbench")
    FLOWS.write_parquet(folder / "flows.parquet")
    create_workspace(folder / "home", [folder / "flows.parquet"], Settings())
    return folder


@pytest.fixture
def workspace(original, tmp_path):
    return Workspace(shutil.copytree(original / "home", tmp_path / "home"))


def shown(sitting, tab):
    card = sitting.next_card(tab, auditing=False)
    return card and card.flow.id


def test_each_tab_keeps_its_own_card_and_undoes_its_own_answer(workspace):
    sitting = Workbench(workspace).sitting()
    one, two = shown(sitting, "one"), shown(sitting, "two")
    assert one != two
    sitting.answer(Answer(one, "scan", None, False), "one")
    following = shown(sitting, "one")
    assert shown(sitting, "two") == two
    assert following not in (one, two)
    sitting.answer(Answer(two, "benign", None, False), "two")
    sitting.undo("one", auditing=False)
    assert shown(sitting, "one") == one
    assert workspace.labels.ids.tolist() == [two]


def test_a_label_that_the_card_did_not_show_is_not_replaced(workspace):
    sitting = Workbench(workspace).sitting()
    Workspace(workspace.folder).learner().tell([3], ["scan"])
    with pytest.raises(AnsweredElsewhereError, match="'scan'"):
        sitting.answer(Answer(3, "benign", None, False), "tab")
    assert workspace.labels.names == ("scan",)
    assert sitting.answer(Answer(3, "benign", "scan", False), "tab").corrected == 1


def test_a_family_can_be_benign_from_its_first_answer(workspace):
    sitting = Workbench(workspace).sitting()
    sitting.answer(Answer(3, "backup", None, True, harmless=True), "tab")
    assert workspace.labels.benign.tolist() == [True]
    assert sitting.undo("tab", auditing=False).flow == 3
    assert not len(workspace.labels)


def test_the_benign_key_goes_to_an_imported_name_for_it(workspace):
    sitting = Workbench(workspace).sitting()
    assert sitting.tally().plain_benign == "benign"
    sitting.learner.tell([0, 1], ["scan", "Normal"])
    assert sitting.tally().plain_benign == "Normal"


def test_the_last_flows_are_dealt_even_if_a_closed_tab_held_one_and_then_added_ones(
    workspace, tmp_path
):
    bench = Workbench(workspace)
    sitting = bench.sitting()
    held = shown(sitting, "closed")
    spare = [flow for flow in range(len(FLOWS)) if flow != held]
    sitting.learner.skip(spare[2:])
    dealt = []
    while (flow := shown(sitting, "open")) is not None:
        dealt.append(flow)
        sitting.answer(Answer(flow, "benign", None, False), "open")
    assert sorted(dealt) == sorted([held, *spare[:2]])

    generate(50, seed=1).write_parquet(tmp_path / "more.parquet")
    add_files(workspace.folder, [tmp_path / "more.parquet"])
    assert shown(bench.sitting(), "open") >= len(FLOWS)


def test_top_alerts_are_those_of_the_file_that_is_downloaded(workspace, original, tmp_path):
    learner = workspace.learner()
    learner.tell(range(200), FLOWS["label"][:200])
    trained = Trained.of(learner, false_alarms=0.01)
    for name, content in trained.files.items():
        (tmp_path / name).write_bytes(content)
    detector = load(tmp_path / MODEL_FILE)
    verdicts = detector.detect(read(original / "flows.parquet"))
    assert detector.devices is not None
    assert trained.alerts == verdicts["alert"].sum() > 0
    top = verdicts[trained.top_alerts["flow_id"]]
    assert top["alert"].all()
    assert top["score"].to_list() == trained.top_alerts["score"].to_list()
    assert trained.is_current(learner.labels)
    learner.tell([0], ["another"])
    assert not trained.is_current(learner.labels)


def test_downloaded_answers_can_be_told_again_and_run_no_formula(workspace, tmp_path):
    workspace.log.answer(5, "scan")
    workspace.log.answer(6, None)
    workspace.log.note(5, "=1+1")
    workspace.log.note(7, "only a note")
    (tmp_path / "answers.csv").write_text(answers_csv(workspace))
    answers, _ = read_answers(workspace, tmp_path / "answers.csv")
    assert dict(zip(answers.flows.tolist(), answers.names, strict=True)) == {5: "scan", 6: None}
    workspace.log.answer(5, "@SUM(A1)")
    row = pl.read_csv(io.StringIO(answers_csv(workspace))).filter(flow_id=5)
    assert row.select("answer", "flowsift_note").row(0) == ("'@SUM(A1)", "'=1+1")


def test_training_without_a_benign_label_says_what_to_do(workspace):
    learner = workspace.learner()
    learner.tell([0], ["scan"])
    with pytest.raises(InputError, match="Label some flows benign"):
        Trained.of(learner, false_alarms=0.01)

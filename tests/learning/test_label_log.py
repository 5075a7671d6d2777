from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowsift import InputError
from flowsift.learning.answers import NO_ANSWERS, Answers
from flowsift.learning.events import Kind, Origin, Source
from flowsift.learning.log import LabelLog, MemoryStore


def answers(told):
    return Answers(np.array(list(told), np.int64), pl.Series(list(told.values()), dtype=pl.String))


def log_of(*batches):
    log = LabelLog()
    for told in batches:
        log.record(answers(told))
    return log


def standing(log):
    labels = log.labels()
    return {int(i): labels.names[c] for i, c in zip(labels.ids, labels.classes, strict=True)}


def flags(log, declared=()):
    labels = log.labels(declared)
    return dict(zip(labels.names, labels.benign.tolist(), strict=True))


batches = st.dictionaries(st.integers(0, 7), st.sampled_from(["a", "b", "c", None]), max_size=5)


@given(st.lists(batches | st.just("undo"), max_size=12))
def test_any_history_adds_up_as_plain_dictionaries_do(steps):
    store = MemoryStore()
    log, history = LabelLog(store), [({}, set())]
    for step in steps:
        if step != "undo":
            log.record(answers(step))
            known, skipped = history[-1]
            known = known | {flow: name for flow, name in step.items() if name}
            state = known, (skipped | step.keys()) - known.keys()
            history += [state] * (state != history[-1])
        elif history[1:]:
            log.undo()
            history.pop()
        for reader in (log, LabelLog(store)):
            known, skipped = history[-1]
            assert standing(reader) == known
            assert sorted(reader.labels().skipped) == sorted(skipped)
            assert sorted(reader.labels().names) == sorted(set(known.values()))


def test_answers_come_oldest_first_and_a_correction_is_new():
    log = log_of({5: "a", 2: "b", 9: "a"}, {1: "b", 5: "b"})
    assert log.labels().ids.tolist() == [2, 9, 1, 5]


def test_spellings_are_one_class_shown_as_first_told():
    assert standing(log_of({0: "DDoS"}, {1: "ddos "})) == {0: "DDoS", 1: "DDoS"}


def test_an_undone_spelling_is_forgotten_and_its_id_is_not_reused():
    store = MemoryStore()
    log = LabelLog(store)
    log.record(answers({0: "dDOS"}))
    log.undo()
    log.record(answers({0: "DDoS"}))
    assert standing(log) == {0: "DDoS"}
    assert [e.classes[0] for e in store.since(0) if e.kind is Kind.CLASS] == [0, 1]


def test_the_receipt_counts_each_kind_of_change():
    log = log_of({0: "a", 1: "a", 2: "a", 3: None})
    receipt = log.record(answers({0: "a", 1: "b", 2: None, 3: None, 4: None, 5: "A", 6: "c"}))
    assert (receipt.added, receipt.corrected, receipt.repeated) == (2, 1, 2)
    assert (receipt.skipped, receipt.kept, receipt.new_classes) == (1, 1, ("b", "c"))


def test_a_preview_records_nothing():
    log = LabelLog()
    assert log.preview(answers({0: "a"})).added == 1
    assert len(log) == 0


def test_zero_is_benign_only_while_the_classes_are_zero_and_one():
    log = log_of({0: "0", 1: "1"})
    assert flags(log) == {"0": True, "1": False}
    log.record(answers({2: "2"}))
    assert not any(flags(log).values())
    log.undo()
    assert flags(log)["0"]


def test_a_renamed_class_keeps_its_labels_its_flag_and_its_old_name():
    log = log_of({0: "cam", 1: "scan"})
    log.rename("CAM", "Front camera")
    log.record(answers({2: "cam"}))
    assert standing(log) == {0: "Front camera", 1: "scan", 2: "Front camera"}
    assert flags(log, ["cam"]) == {"Front camera": True, "scan": False}


def test_a_merge_takes_the_kept_name_and_flag_and_can_be_undone():
    log = log_of({0: "cam", 1: "scan"})
    log.record(NO_ANSWERS, benign=["cam"])
    before = log.labels()
    log.merge("cam", into="scan")
    assert standing(log) == {0: "scan", 1: "scan"}
    assert flags(log, ["cam"]) == {"scan": False}
    assert before.classes.tolist() == [0, 1]
    log.undo()
    assert flags(log) == {"cam": True, "scan": False}


def test_a_class_can_be_marked_benign_before_it_has_labels():
    log = LabelLog()
    log.record(NO_ANSWERS, benign=["Bulb"])
    assert log.labels().names == ()
    log.record(answers({0: "bulb"}))
    assert flags(log) == {"Bulb": True}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.rename("a", "B"), "Merge"),
        (lambda log: log.rename("a", " "), "blank"),
        (lambda log: log.merge("a", "z"), "no class 'z'"),
        (lambda log: log.record(answers({7: "c"}), benign=[""]), "blank"),
        (lambda log: log.record(answers({7: "c"}), origin=Origin(weight=0)), "weight"),
    ],
)
def test_a_refused_change_leaves_no_trace(change, message):
    log = log_of({0: "a", 1: "b"})
    events = len(log)
    with pytest.raises(InputError, match=message):
        change(log)
    assert len(log) == events


def test_an_answer_carries_its_origin_and_an_audit_counts_even_when_it_confirms():
    store = MemoryStore()
    log, audit = LabelLog(store), Origin(Source.AUDIT, probability=0.01)
    log.record(answers({0: "a", 1: "a"}), origin=Origin(Source.RULE, weight=0.25))
    log.record(answers({1: "a"}), origin=audit)
    log.record(answers({1: "a"}), origin=audit)
    assert log.labels().weights.tolist() == [0.25, 1]
    np.testing.assert_equal(log.labels().probabilities, [np.nan, 0.01])
    assert [e.origin for e in store.since(0) if e.kind is Kind.LABEL].count(audit) == 2


moves = st.tuples(
    st.sampled_from(["left", "right"]),
    st.just("undo") | st.tuples(st.integers(0, 3), st.sampled_from(["a", "b", "c"])),
)


@given(st.lists(moves, min_size=6, max_size=16))
def test_each_writer_undoes_only_its_own_answers(moves):
    store, told = MemoryStore(), []
    logs = {"left": LabelLog(store), "right": LabelLog(store)}
    for writer, move in moves:
        if move != "undo":
            same_flow = [each for each in told if each[1][0] == move[0]]
            told += [(writer, move)] * (same_flow[-1:] != [(writer, move)])
            logs[writer].answer(*move, by=writer)
        elif own := [at for at, each in enumerate(told) if each[0] == writer]:
            assert logs[writer].undo(by=writer).flow == told.pop(own[-1])[1][0]
        else:
            with pytest.raises(InputError, match="nothing to undo"):
                logs[writer].undo(by=writer)
        for log in logs.values():
            assert standing(log) == dict(move for _, move in told)


@pytest.mark.parametrize("name", ["scan", None])
def test_an_answer_that_agrees_with_another_writer_outlives_their_undo(name):
    log = LabelLog()
    log.answer(3, name, by="left")
    assert log.answer(3, name, by="right").repeated == 1
    log.undo(by="left")
    assert log.labels().settled.tolist() == [3]


def test_threads_sharing_a_log_lose_nothing():
    log = LabelLog()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda flow: (log.answer(flow, f"c{flow % 5}"), log.labels()), range(60)))
    assert standing(log) == {flow: f"c{flow % 5}" for flow in range(60)}


def test_any_step_can_be_undone_once_unless_two_classes_would_share_a_name():
    log = log_of({0: "a"}, {1: "b"})
    log.rename("a", "c", by="left")
    log.rename("b", "a", by="right")
    with pytest.raises(InputError, match="two classes called 'a'"):
        log.undo(by="left")
    assert log.undo(step=0).text == "flow 0 as a"
    assert standing(log) == {1: "a"}
    assert [step.number for step in log.history()] == [3, 2, 1]
    with pytest.raises(InputError, match="already"):
        log.undo(step=0)


def test_renaming_benign_keeps_it_harmless_and_a_mark_can_be_taken_away():
    log = log_of({0: "benign", 1: "cam"})
    log.rename("benign", "household")
    log.mark("cam", benign=True)
    assert flags(log) == {"household": True, "cam": True}
    log.mark("cam", benign=False)
    assert flags(log) == {"household": True, "cam": False}


def test_attack_and_benign_keep_their_meaning_whatever_becomes_of_their_class():
    log = log_of({0: "attack", 1: "benign"})
    log.rename("attack", "mirai")
    log.merge("benign", into="mirai")
    log.record(answers({2: "attack", 3: "benign"}))
    assert standing(log) == {0: "mirai", 1: "mirai", 2: "attack", 3: "benign"}


def test_the_review_lists_single_answers_skips_and_notes_newest_first():
    log = log_of({4: "a"}, {2: None}, {9: "b"})
    log.record(answers({5: "a", 6: "a"}), origin=Origin(Source.RULE, 0.5))
    log.note(4, " ask the owner ")
    log.note(6, "noisy")
    log.note(9, "gone")
    log.note(9, "")
    assert log.review().drop("time").rows() == [
        (6, "a", "rule", "noisy"),
        (9, "b", "hand", None),
        (2, None, "hand", None),
        (4, "a", "hand", "ask the owner"),
    ]
    assert log.lookup([7, 5, 7])["label"].to_list() == [None, "a", None]


def test_a_new_answer_does_not_copy_a_rule_and_no_change_alters_labels_already_read():
    log = LabelLog()
    log.record(Answers.alike(np.arange(20_000), "flood"), origin=Origin(Source.RULE, 0.001))
    before = log.labels()
    log.answer(30_000, "benign")
    assert np.shares_memory(log.labels().ids, before.ids)
    log.answer(7, "benign")
    log.merge("flood", into="benign")
    assert log.labels().ids[-2:].tolist() == [30_000, 7]
    assert (before.ids == np.arange(20_000)).all()
    assert (before.names, before.classes.max()) == (("flood",), 0)

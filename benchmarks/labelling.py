"""What helps an analyst: finding mistakes, unnamed attacks, advice on stopping, and a quick log.

    FLOWSIFT_SHARED=FOLDER python benchmarks/labelling.py mistakes|unnamed|stopping [--seeds 0 1 2]
    python benchmarks/labelling.py log [--rule 1000000]

FOLDER holds `yardstick.py`, which defines the tasks, and its `data/`. Prints a Markdown table.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from audits import pool_of, shared_tasks, spend
from sklearn.metrics import f1_score
from table_rows import show

import flowsift
from flowsift.learning.answers import Answers
from flowsift.learning.events import Origin, Source
from flowsift.learning.families import UNKNOWN_FAMILY, with_families
from flowsift.learning.log import LabelLog
from flowsift.learning.mistakes import suspects
from flowsift.learning.model import examples_of, learn_forest
from flowsift.learning.outlook import Lookout
from flowsift.workspace.store import SqliteStore

MOST_LABELS = 300


def mistakes(task, seed):
    """100 answers, of which 5 are wrong and steer the later picks."""
    flows, truth, _ = pool_of(task, None, seed)
    generator, names = np.random.default_rng(seed), np.unique(truth)
    learner = flowsift.Learner(flows, benign=task.benign, random_state=seed)
    wrong = generator.permutation(100) < 5
    for errors in wrong.reshape(-1, 10):
        ids = learner.ask(10)
        shift = errors * generator.integers(1, len(names), 10)
        learner.tell(ids, names[(np.searchsorted(names, truth[ids]) + shift) % len(names)])
    listed = [each.flow for each in suspects(learner)]
    planted = learner.labels.ids[wrong]
    return np.isin(planted, listed[:10]).mean(), np.isin(planted, listed).mean(), len(listed)


def unnamed(task, seed):
    """Macro-F1 at 150 labels, with a quarter of attacks unnamed or one family, apart and joined."""
    flows, test, truth, expected = task.split(seed)
    picker = flowsift.Learner(flows, benign=task.benign, random_state=seed)
    spend(picker, truth, 150)
    pool, ids, generator = picker.pool, picker.labels.ids, np.random.default_rng(seed)
    attacks, codes = ~picker.labels.benign[picker.labels.classes], pool.summary.encoder.encode(test)
    family, scores = generator.choice(truth[ids][attacks]), []
    for hidden, name in (
        (attacks & (generator.random(len(ids)) < 0.25), UNKNOWN_FAMILY),
        (truth[ids] == family, family),
    ):
        learner = flowsift.Learner(pool, "random", task.benign)
        learner.tell(ids, np.where(hidden, UNKNOWN_FAMILY, truth[ids]))
        for labels in (learner.labels, with_families(pool, learner.labels)):
            names = np.array([name if each == UNKNOWN_FAMILY else each for each in labels.names])
            votes = learn_forest(examples_of(pool, labels), seed).probabilities(codes)
            predicted = names[votes.argmax(axis=0)]
            scores.append(f1_score(expected, predicted, labels=np.unique(truth), average="macro"))
    return scores


def stopping(task, seed):
    """Labels spent when the advice is first to stop, and macro-F1 then and at MOST_LABELS."""
    flows, test, truth, expected = task.split(seed)
    benign = task.benign or truth[:1]  # the advice is never to stop without a benign class
    learner = flowsift.Learner(flows, benign=benign, random_state=seed)
    lookout, scores = Lookout(learner), []
    while len(learner.labels) < MOST_LABELS and not lookout.outlook().ready:
        spend(learner, truth, len(learner.labels) + 10)
    for labels in (spent := len(learner.labels), MOST_LABELS):
        spend(learner, truth, labels)
        scores.append(
            f1_score(expected, learner.train().predict(test).astype(str), average="macro")
        )
    return spent, *scores


def log_times(rule):
    """Milliseconds to read the labels after each kind of change, under a rule of `rule` flows."""
    with tempfile.TemporaryDirectory() as folder:
        SqliteStore.create(path := Path(folder, "labels.sqlite"), "pool")
        log = LabelLog(SqliteStore(path, "pool"))
        log.record(Answers.alike(2 * np.arange(rule), "flood"), origin=Origin(Source.RULE, 1e-5))
        changes = {
            "an answer": lambda turn: log.answer(2 * turn + 1, "benign"),
            "an answer within the rule": lambda turn: log.answer(2 * turn, "benign"),
            "an undo": lambda turn: log.undo(),
        }
        show("after", "writing: median ms", "reading: median ms", "reading: 95th percentile")
        show(*["---"] * 4)
        for name, change in changes.items():
            clock = []
            for turn in range(100):
                start, _, written = time.perf_counter(), change(turn), time.perf_counter()
                log.labels()
                clock.append((written - start, time.perf_counter() - written))
            times = *np.median(clock, axis=0), np.quantile(clock, 0.95, axis=0)[1]
            show(name, *(f"{1000 * each:.1f}" for each in times))


MEASURES = {
    "mistakes": (mistakes, ("found in the first 10", "found in the list", "length of the list")),
    "unnamed": (unnamed, ("a quarter: apart", "joined", "one family: apart", "joined")),
    "stopping": (stopping, ("labels at the advice", "macro-F1 then", f"at {MOST_LABELS}")),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=[*MEASURES, "log"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rule", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.measure == "log":
        log_times(options.rule)
        return
    (measure, heads), rows = MEASURES[options.measure], []
    show("task", *heads)
    show(*["---"] * (1 + len(heads)))
    for name, task in shared_tasks().items():
        rows.append(np.mean([measure(task, seed) for seed in options.seeds], axis=0))
        show(name, *(f"{each:.3g}" for each in rows[-1]))
    show("**mean**", *(f"{each:.3g}" for each in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()

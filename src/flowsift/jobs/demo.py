"""The whole loop on a synthetic home: learn on one day, meet news on the next, and learn that."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from flowsift.datasets.smart_home import generate
from flowsift.datasets.smart_home_habits import BENIGN, SPEAKERS
from flowsift.datasets.zeek_log import write_conn_log
from flowsift.detection import Detector
from flowsift.detection.incident import Incident
from flowsift.detection.incidents import incidents_in
from flowsift.errors import InputError
from flowsift.evaluation.metrics import Evaluation, evaluate_verdicts
from flowsift.evaluation.simulation import BASELINE, answer_until
from flowsift.features.context import with_context
from flowsift.features.intake import read
from flowsift.jobs.collect import Collector, candidates_among
from flowsift.jobs.detect import classes_of
from flowsift.learning import Learner
from flowsift.progress import stage
from flowsift.report.records import write_records
from flowsift.workspace import Workspace, create_workspace
from flowsift.workspace.manifest import Settings

STRATEGY = "sift"
FLOWS_A_DAY, BUDGET, BATCH = 40_000, 100, 10
NEW_FAMILY, NEW_DEVICE = "udp-flood", SPEAKERS[-1]  # which the first day lacks


class DemoFiles(NamedTuple):
    day1: Path
    day2: Path
    day3: Path  # the only one with labels
    workspace: Path
    model: Path
    retrained: Path

    @classmethod
    def under(cls, folder: Path) -> "DemoFiles":
        names = ("day3.csv", "home", "home.flowsift", "retrained.flowsift")
        logs = (folder / day / "conn.log" for day in ("day1", "day2"))
        return cls(*logs, *(folder / name for name in names))


class Result(NamedTuple):
    """A detector on the third day."""

    evaluation: Evaluation
    alerted: float  # the share of the new family's flows
    named: float


@dataclass(frozen=True)
class Demo:
    flows: int  # on the first day
    families: dict[str, int]  # its attack families and their flows, largest first
    found_at: dict[str, dict[str, int]]  # by strategy: the label that first named each family
    incidents: list[Incident]  # of the second day, largest first
    second_day: pl.DataFrame
    collected: int
    answers: dict[str, int]  # given for collected flows
    results: dict[str, Result]  # for the two strategies, and "retrained"

    def truth(self, incident: Incident) -> str:
        """What the incident's example flow really is."""
        return str(self.second_day["label"][incident.example["row"]])


@contextmanager
def files_in(folder: Path | None) -> Iterator[DemoFiles]:
    """Where the demo's files go. None may exist, since it could be the user's own."""
    if folder is None:
        with TemporaryDirectory(prefix="flowsift-demo-") as scratch:
            yield DemoFiles.under(Path(scratch))
        return
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give -o a folder.")
    for path in (files := DemoFiles.under(folder)):
        if path.exists():
            raise InputError(f"{path} exists already. Remove it, or give -o another folder.")
    yield files


def run_demo(files: DemoFiles, seed: int) -> Demo:
    day1, day2, day3 = (generate(FLOWS_A_DAY, seed=seed, day=day) for day in range(3))
    day1 = day1.filter(pl.col("label") != NEW_FAMILY, pl.col("src_ip") != NEW_DEVICE)
    for flows, log in ((day1, files.day1), (day2, files.day2)):
        log.parent.mkdir(parents=True, exist_ok=True)
        write_conn_log(flows, log, seed=seed)
    write_records([day3], files.day3)

    workspace = create_workspace(files.workspace, [files.day1], Settings(seed=seed))
    learners = {
        STRATEGY: workspace.learner(),
        BASELINE: Learner(workspace.pool, BASELINE, random_state=seed),
    }
    with stage("Labelling the synthetic flows", 2 * BUDGET) as advance:
        for learner in learners.values():
            answer_until(BUDGET, learner, day1["label"], batch=BATCH, advance=advance)
    found_at = {name: _found_at(each, day1["label"]) for name, each in learners.items()}
    detectors = {name: learner.train() for name, learner in learners.items()}
    detector = detectors[STRATEGY]
    detector.save(files.model)

    logged, collector = read(files.day2), Collector(files.workspace)
    collector.add(candidates_among(detector, logged, detector.detect(logged)))
    collector.flush()
    learner = Workspace(files.workspace).learner()
    answers = _label_next(learner, [day1, day2])
    detectors["retrained"] = learner.train()
    detectors["retrained"].save(files.retrained)

    attacks, test = day1.filter(pl.col("label") != BENIGN)["label"], with_context(day3)
    return Demo(
        len(day1),
        _counts(attacks),
        found_at,
        incidents_in(detector, [logged]),
        day2,
        sum(collector.collected.values()),
        _counts(answers),
        {name: _result(each, test) for name, each in detectors.items()},
    )


def _found_at(learner: Learner, truth: pl.Series) -> dict[str, int]:
    answers = truth.gather(learner.labels.ids)
    return {answers[at]: at + 1 for at in answers.arg_unique() if answers[at] != BENIGN}


def _label_next(learner: Learner, days: list[pl.DataFrame]) -> pl.Series:
    """One more batch, answered by finding each flow among those generated."""
    ids, key = learner.ask(BATCH), ["ts", "src_ip", "src_port"]
    truth = pl.concat(days).unique(key).select(*key, "label")
    answers = learner.pool.take(ids).join(truth, key, "left", maintain_order="left")["label"]
    learner.tell(ids, answers)
    return answers


def _counts(labels: pl.Series) -> dict[str, int]:
    return dict(sorted(labels.value_counts().rows(), key=lambda row: (-row[1], row[0])))


def _result(detector: Detector, flows: pl.DataFrame) -> Result:
    verdicts = detector.detect(flows.drop("label"))
    new = verdicts.filter(flows["label"] == NEW_FAMILY)
    return Result(
        evaluate_verdicts(verdicts, flows["label"], known=classes_of(detector)),
        *new.select(pl.col("alert").mean(), (pl.col("label") == NEW_FAMILY).mean()).row(0),
    )

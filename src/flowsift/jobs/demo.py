"""The whole loop on a synthetic home: learn from one day, and be tested on the next."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from flowsift.datasets.smart_home import generate
from flowsift.datasets.smart_home_habits import BENIGN
from flowsift.detection import Detector
from flowsift.errors import InputError
from flowsift.evaluation.metrics import Evaluation, evaluate_verdicts
from flowsift.evaluation.simulation import BASELINE, answer_until
from flowsift.jobs.detect import classes_of
from flowsift.learning import Learner
from flowsift.pool import Pool
from flowsift.progress import Advance, stage
from flowsift.report.records import write_records

STRATEGY = "sift"
FLOWS_A_DAY, BUDGET, BATCH = 40_000, 100, 10


class DemoFiles(NamedTuple):
    unlabelled: Path
    labelled: Path
    model: Path


@dataclass(frozen=True)
class Run:
    """What one way of picking flows led to."""

    found_at: dict[str, int]  # for each attack family found, the label that first named it
    detector: Detector
    verdicts: pl.DataFrame  # on the second day
    evaluation: Evaluation


@dataclass(frozen=True)
class Demo:
    first_day: pl.DataFrame
    second_day: pl.DataFrame
    runs: dict[str, Run]

    @property
    def families(self) -> dict[str, int]:
        """The first day's attack families and their flows, largest first."""
        attacks = self.first_day.filter(pl.col("label") != BENIGN)
        return dict(attacks.group_by("label").len().sort(-pl.col("len").cast(int), "label").rows())

    def sample_alerts(self, count: int) -> pl.DataFrame:
        """Alerts of different kinds, drawn at random, so right or wrong, each with the `truth`."""
        flows = self.second_day.rename({"label": "truth"}).hstack(self.runs[STRATEGY].verdicts)
        drawn = flows.filter("alert").sample(fraction=1, shuffle=True, seed=0)
        named = (pl.col("label") != BENIGN) & ~pl.col("unknown")
        kind = pl.when(named).then("label").when("unknown").then(pl.lit("unknown"))
        drawn = drawn.with_columns(verdict=kind.otherwise(pl.lit("suspicious")))
        return drawn.filter(pl.col("verdict").is_first_distinct()).head(count).sort("ts")

    def save(self, files: DemoFiles) -> None:
        files.model.parent.mkdir(parents=True, exist_ok=True)
        write_records([self.first_day.drop("label")], files.unlabelled)
        write_records([self.second_day], files.labelled)
        self.runs[STRATEGY].detector.save(files.model)


def files_in(folder: Path) -> DemoFiles:
    """Where the demo's files would go. None may exist, since it could be the user's own."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give -o a folder.")
    files = DemoFiles(folder / "day1.csv", folder / "day2.csv", folder / "demo.flowsift")
    for path in files:
        if path.exists():
            raise InputError(f"{path} exists already. Remove it, or give -o another folder.")
    return files


def run_demo(seed: int) -> Demo:
    first_day, second_day = (generate(FLOWS_A_DAY, seed=seed, day=day) for day in (0, 1))
    pool = Pool.of(first_day.drop("label"), seed=seed)

    def run(strategy: str, advance: Advance) -> Run:
        learner = Learner(pool, strategy, budget=BUDGET, random_state=seed)
        answer_until(BUDGET, learner, first_day["label"], batch=BATCH, advance=advance)
        answers = first_day["label"].gather(learner.labels.ids)
        found_at = {answers[at]: at + 1 for at in answers.arg_unique() if answers[at] != BENIGN}
        detector = learner.train()
        verdicts = detector.detect(second_day.drop("label"))
        evaluation = evaluate_verdicts(verdicts, second_day["label"], known=classes_of(detector))
        return Run(found_at, detector, verdicts, evaluation)

    with stage("Labelling the synthetic flows", 2 * BUDGET) as advance:
        runs = {strategy: run(strategy, advance) for strategy in (STRATEGY, BASELINE)}
    return Demo(first_day, second_day, runs)

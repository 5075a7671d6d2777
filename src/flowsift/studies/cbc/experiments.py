"""Every fit that the study makes on one split."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.evaluation.split import Rows
from flowsift.report.findings import Figures
from flowsift.studies.cbc.paper import BINARY, CLUSTERS, MODELS, SELECTED
from flowsift.studies.clustered import Answer, Effort, Sitting
from flowsift.studies.data import Data
from flowsift.studies.models import FOREST, classifiers, run_all
from flowsift.studies.preparation import Exam, Matrix, Prepared, Protocol, min_max, share
from flowsift.studies.selection import selected_columns
from flowsift.studies.tasks import BENIGN

MOST_WITHHELD = 12


FULL = Effort(150_000, 5000, 100)
QUICK = Effort(12_000, 500, 30)


@dataclass(frozen=True)
class Trial:
    """One protocol on one split."""

    columns: list[str]
    test: Matrix
    exams: dict[str, Exam]  # by task
    answers: dict[str, dict[str, Answer]]  # by task and model


@dataclass(frozen=True)
class Bench:
    """One split."""

    data: Data
    tasks: Mapping[str, pl.Series]  # the class of every row
    train: Rows
    test: Rows
    selection: str
    effort: Effort
    seed: int

    def run(self, protocol: Protocol) -> Trial:
        """Each classifier on each task."""
        columns, names = self._select(self.train, protocol)
        models = classifiers(MODELS, self.effort.trees)
        sittings = {task: self._sitting(task, self.train, protocol, columns) for task in self.tasks}
        jobs = {
            (task, model): job
            for task, sitting in reversed(sittings.items())  # the slower task goes first
            for model, job in sitting.each_alone(models).items()
        }
        done = run_all(f"Training in each cluster, {protocol}", jobs)
        return Trial(
            names,
            sittings[BINARY].X_test,
            {task: sitting.exam for task, sitting in sittings.items()},
            {task: {model: done[task, model] for model in MODELS} for task in sittings},
        )

    def withhold(self, families: pl.Series, seen: Answer) -> dict[str, Figures]:
        """Take each attack family out of training, and see what is made of its test rows.

        `seen` is the answer of the forest that was trained on every family.
        """
        attacks = families.filter(~self._benign).alias("name").value_counts()
        largest = attacks.sort("count", "name", descending=[True, False]).head(MOST_WITHHELD)
        jobs: dict[str, Callable[[], Figures]] = {
            name: partial(self._without, (families == name).to_numpy(), seen)
            for name in largest["name"]
            if (families.gather(self.test) == name).any()
        }
        return run_all("Withholding each family", jobs)

    def _without(self, family: NDArray[np.bool_], seen: Answer) -> Figures:
        # Scaling and selection are fitted again, or they would know of the family.
        train = self.train[~family[self.train]]
        columns, _ = self._select(train, Protocol.LEAK_FREE)
        sitting = self._sitting(BINARY, train, Protocol.LEAK_FREE, columns)
        answer = sitting.answer(classifiers([FOREST], self.effort.trees))
        own, benign = family[self.test], self._benign[self.test]
        figures = {"test_rows": float(own.sum()), "unknown": share(answer.unknown[own])}
        figures["others_unknown"] = share(answer.unknown[~own])
        if self._benign.any():
            harmless = sitting.exam.names.index(BENIGN)
            attack = answer.predicted != harmless
            figures["caught_when_seen"] = share(seen.predicted[own] != harmless)
            figures["called_attack"] = share(attack[own])
            figures["caught"] = share((attack | answer.unknown)[own])
            figures["false_alarms"] = share((attack | answer.unknown)[benign])
        return figures

    @cached_property
    def _benign(self) -> NDArray[np.bool_]:
        return (self.tasks[BINARY] == BENIGN).to_numpy()

    def _select(self, train: Rows, protocol: Protocol) -> tuple[Rows, list[str]]:
        """The best columns for the data's own classes, before they are grouped."""
        prepared = Prepared(self.data, self.data.classes, (train, self.test), protocol, min_max)
        rows = prepared.fitted_on
        matrix, truth = prepared.matrix(rows), prepared.truth[rows]
        columns = np.sort(selected_columns(matrix, truth, SELECTED, self.selection, self.seed))
        return columns, [prepared.features[at] for at in columns]

    def _sitting(self, task: str, train: Rows, protocol: Protocol, columns: Rows) -> Sitting:
        prepared = Prepared(self.data, self.tasks[task], (train, self.test), protocol, min_max)
        return Sitting.of(prepared, columns).using(
            n_clusters=CLUSTERS[task],
            balance="cluster",
            undersample=False,
            smote_cap=self.effort.cap,
            random_state=self.seed,
        )

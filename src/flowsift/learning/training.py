"""From labels to a detector."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from flowsift.datasets import recognise
from flowsift.detection import Detector
from flowsift.detection.detector import class_array
from flowsift.detection.novelty import Novelty
from flowsift.errors import InputError
from flowsift.features import Column, Flows
from flowsift.features.frames import as_series
from flowsift.learning.labels import Labels, class_names
from flowsift.learning.model import TREES, examples_of, learn_forest
from flowsift.pool import Pool
from flowsift.progress import stage
from flowsift.schema import benign_flags


def train_detector(
    pool: Pool, labels: Labels, *, seed: int, whole_numbers: bool = False
) -> Detector:
    """The same pool, labels and seed always give the same detector."""
    summary, examples = pool.summary, examples_of(pool, labels)
    with stage("Training", TREES) as advance:
        forest = learn_forest(examples, seed, advance)
    return Detector(
        class_array([int(name) for name in labels.names] if whole_numbers else [*labels.names]),
        labels.benign,
        summary.encoder,
        forest,
        Novelty.of(summary.landmarks, examples.codes, summary.encoder, seed),
    )


def benign_names(declared: str | Iterable[str], columns: Iterable[Column]) -> tuple[str, ...]:
    """The declared harmless classes, and those of the dataset that has these columns."""
    names = [declared] if isinstance(declared, str | int) else declared
    dataset = recognise(column.name for column in columns)
    return (*class_names(names).drop_nulls(), *(dataset.benign if dataset else ()))


def fit(
    flows: "Flows | Pool",
    labels: Iterable[object],
    *,
    benign: str | Iterable[str] = (),
    roles: Mapping[str, str] | None = None,
    random_state: int = 0,
) -> Detector:
    """Train on labels that exist already: one for each flow, blank where there is none."""
    pool = flows if isinstance(flows, Pool) else Pool.of(flows, roles=roles, seed=random_state)
    given = as_series(labels)
    answers = class_names(given)
    if len(answers) != len(pool):
        raise InputError(
            f"There are {len(pool):,} flows and {len(answers):,} labels. Give one each."
        )
    ids, answers = answers.is_not_null().arg_true().to_numpy(), answers.drop_nulls()
    if answers.is_empty():
        raise InputError("Every label is blank. Label at least one flow.")
    names = answers.unique().sort().to_list()
    known = Labels(
        ids.astype(np.int64),
        answers.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64),
        np.ones(len(ids)),
        tuple(names),
        np.array(benign_flags(names, benign_names(benign, pool.columns))),
        np.empty(0, np.int64),
    )
    return train_detector(pool, known, seed=random_state, whole_numbers=given.dtype.is_integer())

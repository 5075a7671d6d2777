"""From labels to a detector."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import polars as pl

from flowsift.datasets import recognise
from flowsift.detection import Detector
from flowsift.detection.detector import class_array
from flowsift.detection.devices import Devices
from flowsift.detection.router import Experts
from flowsift.errors import InputError
from flowsift.features import Column, Flows, as_frame
from flowsift.features.frames import as_series
from flowsift.forest import Examples, Forest
from flowsift.learning.answers import whole_number
from flowsift.learning.calibration import DEFAULT_FALSE_ALARMS, calibrate, check_budget
from flowsift.learning.experts import learn_experts
from flowsift.learning.labels import Labels, are_whole_numbers, class_names, copies_column
from flowsift.learning.model import TREES, emphasis_of, examples_of, learn_forest
from flowsift.learning.self_training import self_train
from flowsift.learning.thinning import thinned
from flowsift.pool import Pool
from flowsift.progress import stage
from flowsift.schema import benign_flags

DEFAULT_MODEL = "forest"
Trainer = Callable[[Pool, Labels, Examples, int], Forest | Experts]


def _one_forest(pool: Pool, labels: Labels, examples: Examples, seed: int) -> Forest:
    with stage("Training", TREES) as advance:
        return learn_forest(examples, seed, advance)


MODELS: dict[str, Trainer] = {
    "forest": _one_forest,
    "self-training": self_train,
    "cluster-experts": learn_experts,
}


def check_model(name: str) -> None:
    if name not in MODELS:
        raise InputError(f"There is no model called {name!r}. Choose from {', '.join(MODELS)}.")


def train_detector(
    pool: Pool,
    labels: Labels,
    *,
    seed: int,
    model: str = DEFAULT_MODEL,
    false_alarms: float = DEFAULT_FALSE_ALARMS,
    whole_numbers: bool = False,
) -> Detector:
    """The same pool, labels and seed always give the same detector."""
    check_model(model)
    check_budget(false_alarms)
    summary, labels = pool.summary, thinned(pool, labels)
    examples = examples_of(pool, labels)
    forest = MODELS[model](pool, labels, examples, seed)

    def retrain(fewer: Labels) -> Forest | Experts:
        return MODELS[model](pool, fewer, examples_of(pool, fewer), seed)

    return Detector(
        class_array([int(name) for name in labels.names] if whole_numbers else [*labels.names]),
        labels.benign,
        emphasis_of(labels),
        summary.encoder,
        forest,
        *calibrate(pool, labels, examples.codes, forest, retrain, false_alarms, seed),
        len(pool.columns),
        Devices(summary.sources) if len(summary.sources) else None,
    )


def benign_names(declared: str | Iterable[str], columns: Iterable[Column]) -> tuple[str, ...]:
    """The declared harmless classes, and those of the dataset that has these columns."""
    names = [declared] if isinstance(declared, str) or not np.iterable(declared) else declared
    dataset = recognise(column.name for column in columns)
    return (*class_names(names).drop_nulls(), *(dataset.benign if dataset else ()))


def fit(
    flows: "Flows | Pool",
    labels: Iterable[object],
    *,
    model: str = DEFAULT_MODEL,
    false_alarms: float = DEFAULT_FALSE_ALARMS,
    benign: str | Iterable[str] = (),
    roles: Mapping[str, str] | None = None,
    random_state: int = 0,
) -> Detector:
    """Train on labels that exist already: one for each flow, blank where there is none.

    Labels that are a column of `flows` keep it out of the features, whatever its name.
    `model` and `false_alarms` are as in `Learner.train`.
    """
    seed, given = whole_number(random_state, "random_state", least=0), as_series(labels)
    if isinstance(flows, Pool):
        pool = flows
    else:
        frame = as_frame(flows)
        own = {given.name: "label"} if copies_column(given, frame) else {}
        pool = Pool.of(frame, roles={**own, **(roles or {})}, seed=seed)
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
    return train_detector(
        pool,
        known,
        seed=seed,
        model=model,
        false_alarms=false_alarms,
        whole_numbers=are_whole_numbers(given),
    )

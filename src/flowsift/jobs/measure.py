"""Labelled files put to the test: against a saved detector, or as a simulation's oracle."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from flowsift.datasets import Dataset, recognise
from flowsift.detection import Detector, load
from flowsift.evaluation.metrics import Evaluation, distinct_classes, evaluate_verdicts
from flowsift.jobs.detect import benign_classes, blaming, classes_of, require_classes
from flowsift.jobs.labelled import ATTACK, BENIGN, Labelling, attack_or_benign
from flowsift.progress import stage
from flowsift.schema import name_key


@dataclass(frozen=True)
class ModelTest:
    evaluation: Evaluation
    model_classes: list[str]
    model_has_benign: bool
    needs_families: bool  # one side names families, and the other their member classes


def evaluate_files(
    model: Path,
    sources: Sequence[str],
    label: str,
    *,
    families: bool,
    binary: bool = False,
    benign: Sequence[str],
) -> ModelTest:
    """Score a saved detector on labelled files. `families` and `binary` group both sides."""
    detector = load(model).with_benign(benign)
    verdicts, truth, columns = _tallied(detector, sources, label, families)
    dataset, known = recognise([*columns, truth.name]), classes_of(detector)
    with blaming(sources):
        harmless = harmless_classes(columns, truth, benign, known) + benign_classes(detector)
    groups = None
    if binary:
        groups = [BENIGN if flag else ATTACK for flag in detector.benign]
        truth, harmless = attack_or_benign(truth, harmless), []
    elif dataset and families:
        groups = [dataset.family_of(name) for name in known]
    if groups:
        verdicts = verdicts.with_columns(pl.col("label").cast(pl.String).replace(known, groups))
        known = list(dict.fromkeys(groups))
    evaluation = evaluate_verdicts(verdicts, truth.cast(pl.String), known=known, benign=harmless)
    return ModelTest(
        evaluation,
        known,
        model_has_benign=bool(detector.benign.any()),
        needs_families=dataset is not None and _differ_in_grain(evaluation.unseen, known, dataset),
    )


def _tallied(
    detector: Detector, sources: Sequence[str], label: str, families: bool
) -> tuple[pl.DataFrame, pl.Series, list[str]]:
    """Each kind of verdict with its number of `flows`, its true class, and the input's columns."""
    labelling = Labelling(sources, label, families=families)
    tallies: list[pl.DataFrame] = []
    with stage("Detecting") as advance:
        for flows, truth in labelling.batches():
            with blaming(sources):
                distinct_classes(truth)  # refuses a column of identifiers at once
                verdicts = detector.detect(flows)["label", "alert", "unknown"]
            verdicts = verdicts.with_columns(truth=truth, flows=pl.lit(1, pl.Int64))
            every = pl.concat([*tallies, verdicts]).group_by(
                pl.exclude("flows"), maintain_order=True
            )
            tallies = [every.sum()]
            advance(len(flows))
    return tallies[0], labelling.named(tallies[0]["truth"]), flows.columns


def harmless_classes(
    columns: Sequence[str],
    labels: pl.Series,
    declared: Sequence[str],
    also_known: Sequence[str] = (),
) -> list[str]:
    """The classes `declared` with --benign, and those that a recognised dataset calls benign."""
    require_classes(declared, list(dict.fromkeys([*also_known, *distinct_classes(labels)])))
    dataset = recognise([*columns, labels.name])  # the label column may be part of the signature
    return [*declared, *(dataset.benign if dataset else ())]


def _differ_in_grain(unseen: Sequence[str], known: Sequence[str], dataset: Dataset) -> bool:
    return any(
        {name_key(dataset.family_of(name)) for name in fine} & set(map(name_key, coarse))
        for fine, coarse in ((unseen, known), (known, unseen))
    )

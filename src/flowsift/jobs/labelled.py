"""Flows that come with their labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from flowsift.datasets import recognise
from flowsift.detection import Detector
from flowsift.errors import InputError
from flowsift.evaluation.label_column import label_column
from flowsift.features.intake import read
from flowsift.jobs.detect import require_classes
from flowsift.learning import fit
from flowsift.learning.labels import class_names
from flowsift.learning.training import benign_names
from flowsift.pool import Pool
from flowsift.progress import stage
from flowsift.schema import benign_flags, name_key

BENIGN, ATTACK = "Benign", "Attack"


def read_labelled(
    sources: Sequence[str | Path], label: str, *, families: bool = False
) -> tuple[pl.DataFrame, pl.Series]:
    """Read `sources`, and return the flows without the column `label`, and that column as text.

    Blank labels come back as nulls. With `families`, a known dataset's classes are grouped.
    """
    with stage("Reading the flows"):
        flows = read(sources)
    place = ", ".join(map(str, sources))
    column = label_column(flows.columns, label, place)
    classes = class_names(flows[column]).alias(column)
    if classes.null_count() == len(classes):
        raise InputError(f"{place}: the column '{column}' is empty. Name another with --label.")
    dataset, flows = recognise(flows.columns), flows.drop(column)
    if dataset and not recognise(flows.columns):
        # IoT-23 is known by its label column alone, so later steps cannot learn that "-" is benign.
        classes = classes.replace(dict.fromkeys(dataset.benign, dataset.benign[0]))
    if families:
        if dataset is None or not dataset.families:
            raise InputError(
                f"{place} is not a dataset whose families flowsift knows. Leave out --families."
            )
        classes = classes.replace(
            {name: dataset.family_of(name) for name in classes.drop_nulls().unique()}
        )
    return flows, classes


def attack_or_benign(classes: pl.Series, harmless: Sequence[str]) -> pl.Series:
    """Two classes in place of many. Blank labels stay blank."""
    names = classes.drop_nulls().unique().to_list()
    sides = [BENIGN if flag else ATTACK for flag in benign_flags(names, harmless)]
    return classes.replace(names, sides)


def fit_files(
    sources: Sequence[str | Path],
    label: str,
    *,
    model: str,
    families: bool,
    binary: bool = False,
    benign: Sequence[str],
    roles: Mapping[str, str],
    seed: int,
) -> tuple[Detector, Pool, int]:
    """Train on labelled files. Also returns their flows, and how many of those have a label."""
    flows, classes = read_labelled(sources, label, families=families)
    # The label column is gone by now, and no wish can make a feature of it.
    roles = {name: role for name, role in roles.items() if name_key(name) != name_key(label)}
    pool = Pool.of(flows, roles=roles, seed=seed)
    if binary:
        require_classes(benign, classes.drop_nulls().unique(maintain_order=True).to_list())
        classes, benign = attack_or_benign(classes, benign_names(benign, pool.columns)), []
    return (
        fit(pool, classes, model=model, benign=benign, random_state=seed),
        pool,
        len(classes) - classes.null_count(),
    )

"""Flows that come with their labels."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from flowsift.datasets import recognise
from flowsift.errors import InputError
from flowsift.learning.labels import class_names
from flowsift.readers import read
from flowsift.schema import name_key


def read_labelled(
    sources: Sequence[str | Path], label: str, *, families: bool = False
) -> tuple[pl.DataFrame, pl.Series]:
    """Read `sources`, and return the flows without the column `label`, and that column as text.

    Blank labels come back as nulls. With `families`, a known dataset's classes are grouped.
    """
    flows = read(list(sources))
    place = ", ".join(map(str, sources))
    column = _find_column(flows.columns, label, place)
    classes = class_names(flows[column]).alias(column)
    if classes.null_count() == len(classes):
        raise InputError(f"{place}: the column '{column}' is empty. Name another with --label.")
    if families:
        dataset = recognise(flows.columns)
        if dataset is None or not dataset.families:
            raise InputError(
                f"{place} is not a dataset whose families flowsift knows. Leave out --families."
            )
        classes = classes.replace(
            {name: dataset.family_of(name) for name in classes.drop_nulls().unique()}
        )
    return flows.drop(column), classes


def _find_column(columns: list[str], label: str, place: str) -> str:
    matches = [name for name in columns if name_key(name) == name_key(label)]
    if not matches:
        raise InputError(
            f"{place} has no column '{label}'. Give --label one of: {', '.join(columns)}."
        )
    return label if label in matches else matches[0]

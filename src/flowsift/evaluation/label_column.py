"""Which column holds the truth."""

from collections.abc import Sequence

from flowsift.datasets import recognise
from flowsift.errors import InputError
from flowsift.features import find_column


def label_column(columns: Sequence[str], label: str | None, place: str) -> str:
    """The column called `label`, or without one, a known dataset's finest label column."""
    dataset = recognise(columns)
    known = dataset.labels if dataset else ()
    for name in known if label is None else [label]:
        if (column := find_column(columns, name)) is not None:
            return column
    fault = "no label column that flowsift knows" if label is None else f"no column '{label}'"
    remedy = f"Give --label one of: {', '.join(columns)}."
    if dataset and dataset.path_pattern and not any(find_column(columns, name) for name in known):
        remedy = (
            f"{dataset.title} has its classes in the paths of its files, and this path names "
            "none. Keep the published names and folders, or add a column of classes."
        )
    raise InputError(f"{place} has {fault}. {remedy}")

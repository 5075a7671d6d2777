"""The classes that a study learns, made from those that its data has."""

from collections.abc import Sequence

import polars as pl

from flowsift.errors import InputError
from flowsift.schema import benign_flags, name_key
from flowsift.studies.data import Data

ATTACK, BENIGN = "attack", "benign"


def attack_or_benign(data: Data, declared: Sequence[str]) -> tuple[pl.Series, list[str]]:
    """The papers' two classes, or else the data's own with a note that says so."""
    for name in declared:
        if name_key(name) not in map(name_key, data.totals):
            raise InputError(
                f"{data.place} has no class {name!r}. Give --benign one of: "
                f"{', '.join(data.totals)}."
            )
    names = data.classes.unique().to_list()
    flags = benign_flags(names, [*declared, *(data.dataset.benign if data.dataset else ())])
    if any(flags) and not all(flags):
        return data.classes.replace(names, [BENIGN if flag else ATTACK for flag in flags]), []
    return data.classes, [
        f"{'Every' if all(flags) else 'No'} class is benign, so the classes are learnt as they "
        "are, not as attack or benign. --benign NAME names a harmless class."
    ]


def families(data: Data) -> pl.Series:
    """Each row's family. A class that has none is its own."""
    names = data.classes.unique().to_list()
    if data.dataset is None:
        return data.classes
    return data.classes.replace(names, list(map(data.dataset.family_of, names)))

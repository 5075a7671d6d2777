"""Flows that come with their labels."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from flowsift.datasets import Dataset, recognise
from flowsift.detection import Detector
from flowsift.errors import InputError, InputWarning
from flowsift.evaluation.label_column import label_column
from flowsift.evaluation.split import even_sample
from flowsift.features.intake import read_batches
from flowsift.jobs.detect import name_of, require_classes
from flowsift.learning import fit
from flowsift.learning.calibration import DEFAULT_FALSE_ALARMS
from flowsift.learning.labels import class_names
from flowsift.learning.training import benign_names
from flowsift.pool import Pool, Table
from flowsift.pool.parts import spooled
from flowsift.schema import benign_flags, name_key

BENIGN, ATTACK = "Benign", "Attack"
MOST_TRAINED = 500_000  # rows; the forest's size, and the time it takes to ask, grow with them


class Labelling:
    """Parts flows from their classes, a batch at a time. Classes travel as numbers.

    With `families`, a known dataset's classes are grouped.
    """

    def __init__(self, sources: Sequence[str | Path], label: str, *, families: bool) -> None:
        self._sources, self._label, self._families = sources, label, families
        self._column: str | None = None
        self._dataset: Dataset | None = None
        self._aliases: dict[str, str] = {}
        self._classes: dict[str, tuple[int, str]] = {}  # by key: a number, and the first spelling

    def batches(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        """Flows without the label column, and each one's class number: null where it is blank."""
        for flows in read_batches(self._sources):
            column = self._column = self._column or self._find_column(flows.columns)
            blank = pl.repeat(None, len(flows), dtype=pl.String, eager=True)
            names = class_names(flows.get_column(column, default=blank))
            numbers = {
                name: self._number(name) for name in names.drop_nulls().unique(maintain_order=True)
            }
            classes = names.replace_strict(numbers, default=None, return_dtype=pl.UInt32)
            yield flows.drop(column, strict=False), classes.alias(column)
        if not self._classes:
            raise InputError(
                f"{self._place}: the column '{self._column}' is empty. Name another with --label."
            )

    def named(self, numbers: pl.Series) -> pl.Series:
        """Class numbers as an Enum, which takes a byte or two for each flow."""
        names = [name for _, name in self._classes.values()]
        return pl.Series(self._column, names, pl.Enum(names)).gather(numbers)

    @property
    def _place(self) -> str:
        return name_of([str(source) for source in self._sources])

    def _find_column(self, columns: list[str]) -> str:
        column = label_column(columns, self._label, self._place)
        if len(columns) == 1:
            raise InputError(f"{self._place} has no column but '{column}'. Give the flows too.")
        dataset = self._dataset = recognise(columns)
        if dataset and not recognise([name for name in columns if name != column]):
            # IoT-23 is known by this column alone, so no later step can learn that "-" is benign.
            self._aliases = dict.fromkeys(dataset.benign, dataset.benign[0])
        if self._families and (dataset is None or not dataset.families):
            raise InputError(
                f"{self._place} is not a dataset whose families flowsift knows. "
                "Leave out --families."
            )
        return column

    def _number(self, name: str) -> int:
        name = self._aliases.get(name, name)
        if self._families and self._dataset:
            name = self._dataset.family_of(name)
        return self._classes.setdefault(name_key(name), (len(self._classes), name))[0]


@contextmanager
def read_labelled(
    sources: Sequence[str | Path], label: str, *, families: bool = False
) -> Iterator[tuple[Table, pl.Series]]:
    """The flows without the column `label`, on disk if many, and that column as an Enum."""
    labelling, numbers = Labelling(sources, label, families=families), []

    def flows_alone() -> Iterator[pl.DataFrame]:
        for flows, classes in labelling.batches():
            numbers.append(classes.shrink_dtype())
            yield flows

    with spooled(flows_alone()) as table:
        classes = pl.concat([labelling.named(each) for each in numbers], rechunk=True)
        numbers.clear()
        yield table, classes


def attack_or_benign(classes: pl.Series, harmless: Sequence[str]) -> pl.Series:
    """Two classes in place of many. Blank labels stay blank."""
    names = classes.unique().drop_nulls().to_list()
    sides = [BENIGN if flag else ATTACK for flag in benign_flags(names, harmless)]
    return classes.replace_strict(names, sides, return_dtype=pl.Enum([BENIGN, ATTACK]))


def other_roles(roles: Mapping[str, str], label: str) -> dict[str, str]:
    """The label column is gone from the flows, and no wish can make a feature of it."""
    return {name: role for name, role in roles.items() if name_key(name) != name_key(label)}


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
    false_alarms: float = DEFAULT_FALSE_ALARMS,
) -> tuple[Detector, Pool, int]:
    """Train on labelled files, of any size.

    Also returns their pool, for its length and columns alone, and how many labels were used.
    """
    with read_labelled(sources, label, families=families) as (table, classes):
        pool = learnt = Pool.of(table, roles=other_roles(roles, label), seed=seed)
        most = min(MOST_TRAINED, table.rows_held)
        if len(pool) > most:
            # Before --binary, so that a rare attack is not lost among the floods.
            learnt, ids = pool.narrowed(even_sample(classes, most, seed=seed))
            classes = classes.gather(ids)
            warnings.warn(
                f"All {len(pool):,} flows shape the detector's idea of the usual, and its trees "
                f"learn from {len(ids):,}: all of the small classes, and a sample of the rest.",
                InputWarning,
                stacklevel=2,
            )
    if binary:
        require_classes(benign, classes.drop_nulls().unique(maintain_order=True).to_list())
        classes, benign = attack_or_benign(classes, benign_names(benign, pool.columns)), []
    detector = fit(
        learnt,
        classes.cast(pl.String),
        model=model,
        benign=benign,
        false_alarms=false_alarms,
        random_state=seed,
    )
    return detector, pool, classes.count()

"""A study's rows, drawn from input of any size in one pass."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.datasets import Dataset, recognise
from flowsift.errors import InputError
from flowsift.evaluation.label_column import label_column
from flowsift.evaluation.metrics import distinct_classes
from flowsift.features import Column, Flows, as_frame, assign_roles
from flowsift.learning.labels import class_names
from flowsift.progress import stage
from flowsift.readers import Sources, read_batches
from flowsift.schema import name_key

Source: TypeAlias = "Sources | Flows"

FEWEST_ROWS = 20


@dataclass(frozen=True)
class Wanted:
    """Which rows a study needs."""

    rows: int  # drawn evenly, so that classes keep their natural shares
    of_class: Mapping[str, int] = field(default_factory=dict)  # topped up to this many
    families: bool = False


@dataclass(frozen=True)
class Data:
    place: str  # the input, as errors name it
    dataset: Dataset | None
    flows: pl.DataFrame  # in the order of the input, without the label column
    classes: pl.Series
    natural: NDArray[np.bool_]  # the rows of the even draw
    columns: tuple[Column, ...]
    totals: Mapping[str, int]  # rows of each class in the whole input
    unlabelled: int

    def is_from(self, dataset: Dataset) -> bool:
        return self.dataset is dataset

    @property
    def has_finest_labels(self) -> bool:
        """Whether the classes are a known dataset's own, and not a grouping of them."""
        finest = self.dataset.labels[:1] if self.dataset else ()
        return name_key(self.classes.name) in map(name_key, finest)

    def describe(self) -> str:
        total = sum(self.totals.values())
        drawn = f"{len(self.flows):,} rows drawn from " if len(self.flows) < total else ""
        blank = f"; {self.unlabelled:,} rows with no label left out" if self.unlabelled else ""
        return (
            f"{self.dataset.title if self.dataset else self.place}: {drawn}{total:,} rows, "
            f"{len(self.totals):,} classes from the column '{self.classes.name}'{blank}."
        )


def draw(source: Source, label: str | None, want: Callable[[Dataset | None], Wanted]) -> Data:
    """Read `source` once, holding little more than the rows that `want` asks of its dataset.

    Every row draws a lot and the lowest lots stay, so the result does not depend on how the
    input is cut into files and batches.
    """
    place, batches = _opened(source)
    totals: Counter[str] = Counter()
    unlabelled, lots = 0, np.random.default_rng(0)
    with stage("Reading the flows") as advance:
        first = next(batches)
        column, dataset = label_column(first.columns, label, place), recognise(first.columns)
        wanted = want(dataset)
        held, spelling = _Held(wanted), _Spelling(dataset if wanted.families else None)
        for batch in chain([first], batches):
            classes = spelling.of(class_names(batch[column]).alias(column))
            tags = pl.DataFrame({"class": classes, "lot": lots.random(len(batch))})
            held.add(batch.drop(column).filter(classes.is_not_null()), tags.drop_nulls())
            totals.update(dict(tags["class"].drop_nulls().value_counts().rows()))
            unlabelled += classes.null_count()
            advance(len(batch))
    flows, tags = held.thinned()
    if len(totals) < 2 or len(flows) < max(FEWEST_ROWS, 2 * len(totals)):
        raise InputError(
            f"{place}: the column '{column}' gives {totals.total():,} labelled rows in "
            f"{len(totals):,} class{'' if len(totals) == 1 else 'es'}. "
            f"A study needs two classes or more, {FEWEST_ROWS} rows, and "
            "two rows a class on average. Give more flows, or name another column with --label."
        )
    try:
        columns = assign_roles(flows)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    natural = (tags["lot"].rank("ordinal") <= wanted.rows).to_numpy()
    ranked = dict(sorted(totals.items(), key=lambda total: (-total[1], total[0])))
    classes = tags["class"].alias(column)
    return Data(place, dataset, flows, classes, natural, columns, ranked, unlabelled)


def _opened(source: Source) -> tuple[str, Iterator[pl.DataFrame]]:
    if isinstance(source, str | os.PathLike):
        return str(source), read_batches(source)
    if isinstance(source, list | tuple):
        more = f" and {len(source) - 1:,} more" if source[1:] else ""
        return "".join(map(str, source[:1])) + more, read_batches(source)
    return "The table", iter([as_frame(source)])


class _Spelling:
    """Gives a class, or its family, the same name in every batch."""

    def __init__(self, families_of: Dataset | None) -> None:
        self._dataset = families_of
        self._first: dict[str, str] = {}

    def of(self, classes: pl.Series) -> pl.Series:
        names = {}
        for name in distinct_classes(classes):
            group = self._dataset.family_of(name) if self._dataset else name
            names[name] = self._first.setdefault(name_key(group), group)
        return classes.replace(names)


class _Held:
    """The rows with the lowest lots so far, overall and in each class that is topped up."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._flows: list[pl.DataFrame] = []
        self._tags: list[pl.DataFrame] = []
        self._limit = wanted.rows

    def add(self, flows: pl.DataFrame, tags: pl.DataFrame) -> None:
        self._flows.append(flows)
        self._tags.append(tags)
        if sum(map(len, self._tags)) > 1.25 * self._limit:
            self._limit = len(self.thinned()[1])

    def thinned(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        tags, rank = pl.concat(self._tags), pl.col("lot").rank("ordinal")
        stays = rank <= self._wanted.rows
        for name, rows in self._wanted.of_class.items():
            stays |= (pl.col("class").str.to_lowercase() == name.lower()) & (
                pl.col("place") <= rows
            )
        kept = tags.with_columns(place=rank.over("class")).select(stays).to_series()
        self._flows = [pl.concat(self._flows, how="diagonal_relaxed").filter(kept)]
        self._flows = [self._flows[0].rechunk()]  # a second step, once the old rows are freed
        self._tags = [tags.filter(kept)]
        return self._flows[0], self._tags[0]

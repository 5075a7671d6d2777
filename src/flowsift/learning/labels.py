"""What is known so far, as strategies and training see it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.errors import InputError
from flowsift.features.frames import as_series, is_opaque
from flowsift.schema import name_key


@dataclass(frozen=True)
class Labels:
    """The standing answers, oldest first. Every class in `names` has at least one."""

    ids: NDArray[np.int64]  # flow ids, each once
    classes: NDArray[np.int64]  # for each id, a position in `names`
    weights: NDArray[np.float64]  # for each id; an answer given by hand weighs 1
    names: tuple[str, ...]
    benign: NDArray[np.bool_]  # for each name
    skipped: NDArray[np.int64]  # flows shown and passed over; none of them is in `ids`
    # For each id, its chance of being drawn by an audit, or NaN if it was picked.
    probabilities: NDArray[np.float64] | None = None
    # Flows that have a label, but were left out of `ids` to save time.
    omitted: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def settled(self) -> NDArray[np.int64]:
        """The flows that must not be asked about again."""
        return np.concatenate([self.ids, self.skipped, self.omitted])

    def settled_among(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Those of a few `ids` that are settled, found without sorting millions of labels."""
        settled = self.settled
        return settled.compress(np.isin(settled, ids))

    def only(self, kept: NDArray[np.bool_]) -> Self:
        """The answers that `kept` marks, with the others omitted. A class left empty is dropped."""
        if kept.all():
            return self
        present, classes = np.unique(self.classes[kept], return_inverse=True)
        return replace(
            self,
            ids=self.ids[kept],
            classes=classes,
            weights=self.weights[kept],
            names=tuple(self.names[each] for each in present),
            benign=self.benign[present],
            probabilities=None if self.probabilities is None else self.probabilities[kept],
            omitted=np.concatenate([self.omitted, self.ids[~kept]]),
        )


def are_whole_numbers(labels: pl.Series) -> bool:
    """Whether predictions must be numbers too, to compare equal with these labels."""
    if labels.dtype.is_float():
        numbers = labels.drop_nans()
        return bool(((numbers == numbers.floor()) & (numbers.abs() < 1e6)).all())
    return labels.dtype.is_integer() or labels.dtype == pl.Boolean


def copies_column(labels: pl.Series, flows: pl.DataFrame) -> bool:
    """Whether the labels are the column of `flows` that has their name."""
    column = flows.get_column(labels.name, default=None)
    if column is None or is_opaque(column):
        return False
    return class_names(column).equals(class_names(labels))


def class_names(labels: Iterable[object]) -> pl.Series:
    """Labels as text. Blanks become null, and a class keeps the spelling that came first.

    >>> class_names(["DDoS", "ddos ", " ", None]).to_list(), class_names([1.0, 0.0]).to_list()
    (['DDoS', 'DDoS', None, None], ['1', '0'])
    """
    cells = as_series(labels)
    if cells.dtype.is_nested():
        raise InputError("Labels must be one name for each flow, not a table or nested lists.")
    if cells.dtype == pl.Boolean:
        cells = cells.cast(pl.Int8)
    text = cells.cast(pl.String)
    if cells.dtype.is_float():
        text = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    first: dict[str, str] = {}
    spellings = {
        spelling: first.setdefault(name_key(spelling), " ".join(spelling.split())) or None
        for spelling in text.drop_nulls().unique(maintain_order=True)
    }
    return text.replace_strict(spellings, default=None, return_dtype=pl.String)

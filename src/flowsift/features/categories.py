"""Categories as they are compared: without case or padding, and with one spelling of "missing"."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.compiled import kernel
from flowsift.errors import InputError
from flowsift.features.frames import is_opaque
from flowsift.readers.cells import MISSING

_TEXT = pl.first().cast(pl.String).str.strip_chars().str.to_lowercase()
# A column of codes has 6 in one file, and 6.0 in another that has gaps.
_CODE = _TEXT.str.replace(r"^(-?\d+)\.0$", "${1}")
_TIDY = pl.when(~_TEXT.is_in(MISSING)).then(_CODE).otherwise(pl.lit("-"))


def as_categories(cells: pl.Series) -> pl.Series:
    """A column's values as tidy text.

    >>> as_categories(pl.Series([" TCP", "6.0", "n/a", None])).to_list()
    ['tcp', '6', '-', '-']
    """
    _check(cells)
    return cells.to_frame().select(_TIDY).to_series()


def distinct_categories(cells: pl.Series) -> tuple[list[str], NDArray[np.uint32]]:
    """Each distinct cell, tidied, and which of them each row holds. Tidying every row is slow."""
    _check(cells)
    firsts, which = first_sightings(cells.hash().to_numpy(writable=True))
    return as_categories(cells.gather(firsts)).to_list(), which


def _check(cells: pl.Series) -> None:
    if is_opaque(cells):
        raise InputError(f"Column {cells.name!r} holds {cells.dtype} values, not categories.")


@kernel
def first_sightings(hashes: NDArray[np.uint64]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    slots = 2
    while slots < 2 * len(hashes):
        slots *= 2
    table, mask = np.zeros(slots, np.uint32), np.uint64(slots - 1)  # holds `which` + 1
    firsts, which = np.empty(len(hashes), np.uint32), np.empty(len(hashes), np.uint32)
    count = 0
    for row in range(len(hashes)):
        slot = hashes[row] & mask
        while table[slot] and hashes[firsts[table[slot] - 1]] != hashes[row]:
            slot = (slot + np.uint64(1)) & mask
        if not table[slot]:
            firsts[count] = row
            count += 1
            table[slot] = count
        which[row] = table[slot] - 1
    return firsts[:count], which

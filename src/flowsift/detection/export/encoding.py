"""The encoder as plain tables, which any language can apply with comparisons alone.

The tables are found by asking the encoder's own code, so they cannot drift from it.
"""

import sys
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.detection.detector import Detector
from flowsift.features import Encoder, bins
from flowsift.features.categories import as_categories
from flowsift.readers.cells import MISSING

LARGEST = sys.float_info.max  # stands for infinity, which C cannot spell without a library
_PAST_CASED = 0x20000  # no later character is a space or has a case


class Input(NamedTuple):
    """One value that an export expects."""

    name: str
    kind: str  # "number", "port" or "text"
    place: int  # among the numbers (ports included), or among the categories
    known: list[str]  # the ports or categories that have a byte of their own


class Flags(NamedTuple):
    """A column's bytes: one for each of `levels`, from `first` on, and then "any other"."""

    place: int
    first: int
    levels: list[str]

    @property
    def ports(self) -> NDArray[np.float64]:
        """The levels as numbers. A missing port is NaN, which equals nothing."""
        numbers = [np.nan if level == "-" else float(level) for level in self.levels]
        return np.array(numbers).clip(-LARGEST, LARGEST)


@dataclass(frozen=True)
class Encoding:
    inputs: list[Input]
    limits: NDArray[np.float64]  # [number, byte]: the least value that reaches it, else NaN
    ports: list[Flags]
    categories: list[Flags]
    width: int

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        ports: list[Flags] = []
        categories: list[Flags] = []
        first = len(encoder.numeric)
        for name, levels in encoder.levels.items():
            if name in encoder.ports:
                ports.append(Flags(encoder.numeric.index(name), first, levels))
            else:
                categories.append(Flags(len(categories), first, levels))
            first += len(levels) + 1
        limits = np.array([_limits(edges) for edges in encoder.edges]).reshape(-1, 256)
        return cls(inputs_of(encoder), limits, ports, categories, encoder.width)

    @property
    def number_inputs(self) -> list[Input]:
        return [each for each in self.inputs if each.kind != "text"]

    @property
    def category_inputs(self) -> list[Input]:
        return [each for each in self.inputs if each.kind == "text"]


def inputs_of(encoder: Encoder) -> list[Input]:
    """The numbers in their order, and then the categories in theirs."""
    texts = [name for name in encoder.levels if name not in encoder.ports]
    numbers = [
        Input(name, "port" if name in encoder.ports else "number", at, encoder.levels.get(name, []))
        for at, name in enumerate(encoder.numeric)
    ]
    return numbers + [
        Input(name, "text", at, encoder.levels[name]) for at, name in enumerate(texts)
    ]


def interface(detector: Detector) -> dict[str, object]:
    """What a caller has to know, fit for JSON."""
    inputs = inputs_of(detector.encoder)
    return {
        "numbers": [each.name for each in inputs if each.kind != "text"],
        "categories": [each.name for each in inputs if each.kind == "text"],
        "known": {each.name: each.known for each in inputs if each.known},
        "classes": detector.classes.tolist(),
        "benign": detector.classes[detector.benign].tolist(),
    }


def spellings(level: str) -> list[str]:
    """Every text, in lower case and without padding, that counts as this category.

    >>> spellings("tcp"), spellings("6"), "n/a" in spellings("-")
    (['tcp'], ['6', '6.0'], True)
    """
    candidates = pl.Series(list(dict.fromkeys([level, f"{level}.0", *MISSING])))
    return candidates.filter(as_categories(candidates) == level).to_list()


@cache
def spaces() -> list[str]:
    """The characters that count as padding."""
    every = _characters()
    return every.filter(every.str.strip_chars() == "").to_list()


@cache
def capitals() -> list[tuple[str, str]]:
    """Each capital with its lower case, which can be two characters, or depend on its place."""
    every = _characters()
    table = pl.DataFrame({"capital": every, "small": every.str.to_lowercase()})
    final_sigma = ("\N{GREEK CAPITAL LETTER SIGMA}", "\N{GREEK SMALL LETTER FINAL SIGMA}")
    return [*table.filter(pl.col("capital") != pl.col("small")).rows(), final_sigma]


def _characters() -> pl.Series:
    return pl.Series([chr(code) for code in range(_PAST_CASED) if not 0xD800 <= code < 0xE000])


def _limits(edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bisects all the finite doubles. The edges will not do: the kernel rounds them to cells."""
    ruler, wanted, found = bins.ruler_for(edges), np.arange(256), np.empty(256, np.uint8)
    top = np.float64(LARGEST).view(np.int64)
    low, high = np.full(256, -top), np.full(256, top + 1)
    while (low < high).any():
        middle = (low & high) + ((low ^ high) >> 1)  # their sum would overflow
        values = _nth_double(middle)
        values.flags.writeable = False
        bins.write_bins(values, ruler, found)
        reached = (found >= wanted) | (low == high)
        low, high = np.where(reached, low, middle + 1), np.where(reached, middle, high)
    return np.where(low > top, np.nan, _nth_double(low))


def _nth_double(steps: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.copysign(np.abs(steps).view(np.float64), steps)

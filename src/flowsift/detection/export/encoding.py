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
from flowsift.features.context import DESCRIPTIONS
from flowsift.readers.cells import MISSING
from flowsift.schema import SHARED_FEATURES

NUMBERS, CATEGORIES = "numbers", "categories"
LARGEST = sys.float_info.max  # stands for infinity, which C cannot spell without a library
_PAST_CASED = 0x20000  # no later character is a space or has a case
_MEANINGS = {
    "dst_port": "the responder's port; for ICMP the answering type, or else the code",
    "proto": "the protocol's name; ICMPv6 is icmp",
    "duration": "seconds from the first packet to the last",
    "src_pkts": "packets from the host that began the flow",
    "dst_pkts": "packets from the responder",
    "src_bytes": "bytes from the host that began the flow, IP headers included",
    "dst_bytes": "bytes from the responder, IP headers included",
    **DESCRIPTIONS,
}


class Input(NamedTuple):
    """One value that an export expects."""

    name: str
    field: str  # NUMBERS, which include the ports, or CATEGORIES
    place: int
    known: list[str]  # the ports or categories that have a byte of their own
    meaning: str  # blank for a column that is not flowsift's own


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

    def given_in(self, field: str) -> list[Input]:
        return [each for each in self.inputs if each.field == field]


def inputs_of(encoder: Encoder) -> list[Input]:
    """The numbers in their order, and then the categories in theirs."""
    # Other tables use some of the flow schema's names for other things.
    meanings = _MEANINGS if set(encoder.columns).issuperset(SHARED_FEATURES) else {}
    texts = [name for name in encoder.levels if name not in encoder.ports]
    return [
        Input(name, field, place, encoder.levels.get(name, []), meanings.get(name, ""))
        for field, names in ((NUMBERS, encoder.numeric), (CATEGORIES, texts))
        for place, name in enumerate(names)
    ]


def interface(detector: Detector) -> dict[str, object]:
    """What a caller has to know, fit for JSON."""
    inputs = inputs_of(detector.encoder)
    return {
        NUMBERS: [each.name for each in inputs if each.field == NUMBERS],
        CATEGORIES: [each.name for each in inputs if each.field == CATEGORIES],
        "meanings": {each.name: each.meaning for each in inputs if each.meaning},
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

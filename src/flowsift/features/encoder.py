"""Flows as bytes. The encoder keeps no state, so a flow's bytes never depend on its batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.compiled import on_all_cores
from flowsift.errors import InputError
from flowsift.features import bins
from flowsift.features.categories import distinct_categories
from flowsift.features.frames import as_numbers, find_column
from flowsift.features.profile import Profile
from flowsift.schema import CONTEXT_PREFIX
from flowsift.storage import Section

Codes = NDArray[np.uint8]  # [feature, row]
Result = TypeVar("Result")

MOST_LEVELS = 16
MOST_PORTS = 8
PRESENT = 127  # two different categories lie as far apart as the two ends of a number
CHUNK_ROWS = 32_768  # few enough for the bytes to stay in cache until the model reads them
SMALLEST_CHUNK = 4_096


@dataclass(frozen=True)
class Encoder:
    """One byte for each number, and one for each common category or port and for "any other"."""

    numeric: tuple[str, ...]
    ports: tuple[str, ...]
    edges: NDArray[np.float64]  # [numeric column, 256]
    levels: dict[str, list[str]]

    @classmethod
    def of(cls, profile: Profile) -> Self:
        edges = [
            bins.bin_edges(sample, *bounds)
            for sample, bounds in zip(profile.values, profile.bounds, strict=True)
        ]
        levels = {
            name: list(counts)[: MOST_PORTS if name in profile.ports else MOST_LEVELS]
            for name, counts in profile.counts.items()
        }
        return cls(profile.numeric, profile.ports, np.array(edges).reshape(-1, 256), levels)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.numeric, *self.levels]))

    @property
    def width(self) -> int:
        return len(self.numeric) + sum(len(levels) + 1 for levels in self.levels.values())

    def encode(self, flows: pl.DataFrame) -> Codes:
        return np.concatenate(self.map(lambda codes: codes, flows), axis=1)

    def magnitudes(self, codes: Codes) -> NDArray[np.float64]:
        """Roughly the values that `codes` came from: for a number, the lower edge of its bin."""
        values, numbers = codes.astype(np.float64), len(self.numeric)
        edge = codes[:numbers].clip(bins.LOWEST + 1, bins.HIGHEST) - 1
        values[:numbers] = np.take_along_axis(self.edges, edge, axis=1)
        return values

    def map(self, work: Callable[[Codes], Result], flows: pl.DataFrame) -> list[Result]:
        """Encode `flows` in chunks on all cores, and hand each chunk to `work`, in order."""
        cells = self._match(flows)
        # Not cut by the number of cores, or a pool's landmarks would differ between machines.
        size = min(max(SMALLEST_CHUNK, -(-len(flows) // 8)), CHUNK_ROWS)

        def encode_and_work(start: int) -> Result:
            rows = min(size, len(flows) - start)
            chunk = {name: column.slice(start, rows) for name, column in cells.items()}
            return work(self._encode_chunk(chunk, rows))

        return on_all_cores(encode_and_work, range(0, max(1, len(flows)), size))

    def _match(self, flows: pl.DataFrame) -> dict[str, pl.Series]:
        present = flows.columns
        found = {name: find_column(present, name) for name in self.columns}
        if missing := [repr(name) for name, column in found.items() if column is None]:
            more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
            remedy = "Give flows of the same kind, or learn again without what is missing."
            if all(name.startswith(f"'{CONTEXT_PREFIX}") for name in missing):
                remedy = (
                    "They describe the flows around each flow: call flowsift.with_context on all "
                    "the flows, in the order of their log, before sampling or splitting them."
                )
            raise InputError(
                f"The flows lack {'columns' if missing[1:] else 'the column'} "
                f"{', '.join(missing[:10])}{more}, which the detector learnt from. {remedy}"
            )
        return {name: flows[column] for name, column in found.items() if column is not None}

    def _encode_chunk(self, cells: dict[str, pl.Series], rows: int) -> Codes:
        codes = np.empty((self.width, rows), np.uint8)
        port_numbers = {}
        for at, name in enumerate(self.numeric):
            values = as_numbers(cells[name], port=name in self.ports)
            bins.write_bins(values, self._rulers[at], codes[at])
            if name in self.ports:
                port_numbers[name] = values
        start = len(self.numeric)
        for name, levels in self.levels.items():
            flags = codes[start : start + len(levels) + 1]
            if name in self.ports:
                ports = np.array([np.nan if port == "-" else float(port) for port in levels])
                np.equal(port_numbers[name], ports[:, None], out=flags[:-1].view(bool))
            else:
                every = np.arange(len(levels), dtype=np.uint8)[:, None]
                np.equal(self._level_of(name, cells[name]), every, out=flags[:-1].view(bool))
            flags[-1] = ~flags[:-1].view(bool).any(axis=0)
            flags *= PRESENT
            start += len(flags)
        return codes

    def _level_of(self, name: str, cells: pl.Series) -> NDArray[np.uint8]:
        """Each cell's place among the column's levels, or one past them."""
        levels = self.levels[name]
        spellings, which = distinct_categories(cells)
        places = [levels.index(each) if each in levels else len(levels) for each in spellings]
        return np.array(places, np.uint8).take(which)

    @cached_property
    def _rulers(self) -> list[bins.Ruler]:
        return [bins.ruler_for(edges) for edges in self.edges]

    def to_section(self) -> Section:
        settings = {"numeric": self.numeric, "ports": self.ports, "levels": self.levels}
        return Section(settings, {"edges": self.edges})

    @classmethod
    def from_section(cls, section: Section) -> Self:
        """Rebuild an encoder, raising ValueError if the kernel could not safely use it."""
        settings, edges = section.settings, section.arrays["edges"]
        numeric, ports = tuple(map(str, settings["numeric"])), tuple(settings["ports"])
        levels = {name: list(map(str, each)) for name, each in dict(settings["levels"]).items()}
        if edges.dtype != np.float64 or edges.shape != (len(numeric), 256):
            raise ValueError("the bin edges do not fit the columns")
        rising = (edges[:, 1:] >= edges[:, :-1])[:, : bins.HIGHEST - 1].all()
        if not rising or not np.isnan(edges[:, -1]).all() or (edges[:, -2] < edges[:, -3]).any():
            raise ValueError("the bin edges are out of order")
        if not set(ports) <= set(numeric) or any(len(each) > 255 for each in levels.values()):
            raise ValueError("the categories do not fit the columns")
        return cls(numeric, ports, edges, levels)

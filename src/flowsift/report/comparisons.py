"""Panels that set several things side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.report.charts import COLOURS, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LAYERS = 12


class Series(NamedTuple):
    values: Sequence[float | None]
    colour: str


@dataclass(frozen=True)
class GroupedBars:
    """Shares from 0 to 1: a group for each name, and in it a bar of each series."""

    title: str
    across: str
    names: Sequence[str]
    series: Mapping[str, Series]

    def draw(self, axes: "Axes") -> None:
        places, height = np.arange(len(self.names)), 0.8 / len(self.series)
        for at, (name, (values, colour)) in enumerate(self.series.items()):
            shifted = places - 0.4 + (at + 0.5) * height
            bars = axes.barh(shifted, np.array(values, float), height, color=colour, label=name)
            axes.bar_label(bars, fmt="{:.3f}", padding=2, fontsize=7.5)
        axes.set_yticks(places, shortened(self.names))
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
        axes.set(xlabel=self.across, xlim=(0, 1.16), ylim=(len(places) - 0.5, -0.5))


@dataclass(frozen=True)
class Shaded:
    """A table of shares from 0 to 1, darker where they fall short. NaN leaves a cell blank."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: NDArray[np.float64]
    decimals: int = 2

    def draw(self, axes: "Axes") -> None:
        shades = np.sqrt(1 - self.cells)  # or 0.99 would look the same as 1
        axes.imshow(shades, cmap="Oranges", vmin=0, vmax=1, aspect="auto")
        for (row, column), cell in np.ndenumerate(self.cells):
            text = "" if np.isnan(cell) else f"{cell:.{self.decimals}f}"
            ink = "white" if shades[row, column] > 0.65 else "black"
            axes.text(column, row, text, ha="center", va="center", color=ink, size=8)
        axes.set_xticks(range(len(self.columns)), [fill(name, 9) for name in self.columns], size=8)
        axes.set_yticks(range(len(self.rows)), shortened(self.rows))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)


@dataclass(frozen=True)
class Scatter:
    """Groups of [point, 2] coordinates, with a legend of the panel's own."""

    title: str
    across: str
    up: str
    groups: Mapping[str, NDArray[Any]]

    def draw(self, axes: "Axes") -> None:
        looks, marks = product("o^s", COLOURS), []
        for points, (marker, colour) in zip(self.groups.values(), looks, strict=False):
            look: Any = {"s": 9, "c": colour, "marker": marker, "alpha": 0.6, "lw": 0}
            # In layers that interleave with the other groups', so that none buries the rest.
            layers = [
                axes.scatter(*points[at::_LAYERS].T, zorder=-at / _LAYERS, **look)
                for at in range(_LAYERS)
            ]
            marks.append(layers[0])
        where: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "handletextpad": 0}
        names = shortened(list(self.groups))[: len(marks)]
        axes.legend(marks, names, frameon=False, markerscale=2, fontsize=8, **where)
        axes.set(xlabel=self.across, ylabel=self.up)

"""Plots as plain descriptions. Matplotlib is imported only when one is saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct with colour blindness, then black and grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], COLOURS[-1]
_LONGEST_NAME = 30
_STYLE: Any = {
    "text.parse_math": False,  # a `$` in a class's name is text
    "text.usetex": False,
    "font.size": 9,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
}


class Panel(Protocol):
    @property
    def title(self) -> str: ...

    def draw(self, axes: "Axes") -> None: ...


class Line(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    style: str = "-"  # in Matplotlib's shorthand, such as "o--"
    band: tuple[ArrayLike, ArrayLike] | None = None


@dataclass(frozen=True)
class Lines:
    title: str
    across: str
    up: str
    lines: Mapping[str, Line]  # those with a name are in the plot's legend
    limits: tuple[float, float] | None = None
    log_ticks: Sequence[int] = ()  # makes the horizontal axis logarithmic

    def draw(self, axes: "Axes") -> None:
        for name, line in self.lines.items():
            axes.plot(line.x, line.y, line.style, color=line.colour, ms=3.5, lw=1.4, label=name)
            if line.band:
                axes.fill_between(line.x, *line.band, color=line.colour, alpha=0.13, lw=0)
        axes.set(xlabel=self.across, ylabel=self.up, ylim=self.limits)
        axes.ticklabel_format(axis="y", useOffset=False)
        if self.log_ticks:
            axes.set_xscale("log")
            axes.set_xticks(self.log_ticks, [f"{tick:,}" for tick in self.log_ticks])
            axes.minorticks_off()
        axes.grid()


@dataclass(frozen=True)
class Bars:
    title: str
    across: str
    values: Mapping[str, float]
    form: str = "{:,.0f}"
    marked: Sequence[str] = ()  # these bars are red

    def draw(self, axes: "Axes") -> None:
        colours = [RED if name in self.marked else BLUE for name in self.values]
        bars = axes.barh(range(len(colours)), list(self.values.values()), color=colours)
        axes.bar_label(bars, fmt=self.form, padding=2, fontsize=8)
        axes.set_yticks(range(len(colours)), shortened(list(self.values)))
        axes.set(xlabel=self.across, ylim=(max(len(colours), 4) - 0.4, -0.6), xmargin=0.16)
        axes.locator_params(axis="x", nbins=5)


@dataclass(frozen=True)
class Grid:
    """A square matrix of counts, shaded by share of the row, or of correlations."""

    title: str
    names: Sequence[str]
    cells: NDArray[Any]
    across: str = ""
    up: str = ""

    def draw(self, axes: "Axes") -> None:
        counts, size = self.cells.dtype.kind == "i", len(self.names)
        shades = self.cells / self.cells.sum(1, keepdims=True).clip(1) if counts else self.cells
        axes.imshow(shades, cmap="Blues" if counts else "RdBu", vmin=0 if counts else -1, vmax=1)
        if size <= 12:
            for (row, column), cell in np.ndenumerate(self.cells):
                ink = "white" if abs(shades[row, column]) > 0.6 else "black"
                text, points = f"{cell:,}" if counts else f"{cell:.2f}", 10 if size < 5 else 7
                axes.text(column, row, text, ha="center", va="center", color=ink, size=points)
        slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if size > 2 else {}
        axes.set_xticks(range(size), shortened(self.names), **slant)
        axes.set_yticks(range(size), shortened(self.names))
        axes.set(xlabel=self.across, ylabel=self.up)


@dataclass(frozen=True)
class Boxes:
    title: str
    across: str
    samples: Mapping[str, NDArray[Any]]

    def draw(self, axes: "Axes") -> None:
        quartiles = [
            np.percentile(sample, [0, 25, 50, 75, 100]) for sample in self.samples.values()
        ]
        for place, (least, low, middle, high, most) in enumerate(quartiles):
            axes.plot([least, most], [place, place], "|-", color=GREY, lw=1, zorder=1)
            axes.barh(place, high - low, 0.6, low, color=BLUE)
            axes.plot(middle, place, "|", color=RED, ms=14, mew=2)
        axes.set_yticks(range(len(quartiles)), shortened(list(self.samples)))
        axes.set_xscale("symlog")
        axes.xaxis.set_major_formatter(
            lambda value, _: f"{value:.3g}".replace("e+0", "e").replace("+", "")
        )
        axes.grid(axis="x")
        least, most = np.min(quartiles), np.max(quartiles)
        axes.set_xlim(min(0, 2 * least) - 0.2, max(1, 2 * most))
        axes.set_xlabel(self.across)
        axes.invert_yaxis()


@dataclass(frozen=True)
class Plot:
    title: str
    panels: Sequence[Panel | None]  # row by row; None leaves a gap
    columns: int = 2
    panel_size: tuple[float, float] = (4.8, 3.6)  # in inches

    def save(self, path: Path) -> None:
        """Draw the panels under one title and over one legend, as a PNG file."""
        import matplotlib
        from matplotlib.figure import Figure

        columns = min(self.columns, len(self.panels))
        rows, (width, height) = -(-len(self.panels) // columns), self.panel_size
        with matplotlib.rc_context(_STYLE):
            size = (max(width * columns, 6.4), height * rows + 0.7)
            figure = Figure(figsize=size, layout="constrained")
            legend: dict[str, Any] = {}
            for place, panel in enumerate(self.panels, 1):
                if panel is None:
                    continue
                axes = figure.add_subplot(rows, columns, place, title=panel.title)
                panel.draw(axes)
                handles, names = axes.get_legend_handles_labels()
                legend |= dict(zip(names, handles, strict=True))
            figure.suptitle(self.title, fontweight="bold", wrap=True)
            if legend:
                where: Any = {"loc": "outside lower center", "ncols": int(size[0] // 1.8)}
                figure.legend(legend.values(), legend, frameon=False, **where)
            figure.savefig(path, format="png", dpi=130)


def shortened(names: Sequence[str]) -> list[str]:
    return [
        name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…" for name in names
    ]

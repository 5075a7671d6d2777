"""The data report's plots, as SVG that takes its ink from the page."""

import io
import re
import warnings
from dataclasses import dataclass
from itertools import product
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

from flowsift.pool import Pool
from flowsift.report import charts
from flowsift.report.data_facts import Correlations, bounded, finite

_MOST_IN_GRID, _MOST_BOXES = 30, 16
_INK = "#010203"  # stands for the page's text colour until the SVG is written
_PAGE_STYLE: Any = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), _INK),
    "svg.fonttype": "none",
    "svg.hashsalt": "flowsift",
    "svg.image_inline": True,
    "image.interpolation": "none",
    "font.family": "DejaVu Sans",
}
# No black, which a dark page would hide.
_COLOURS = [colour for colour in charts.COLOURS if colour not in ("#000000", charts.GREY)]
_MARKERS = {"o": "●", "^": "▲", "s": "■", "D": "◆", "v": "▼", "*": "★"}


@dataclass(frozen=True)
class Group:
    name: str
    colour: str
    marker: str
    places: NDArray[np.float32]  # [landmark, (x, y)]
    weights: NDArray[np.float64]

    @property
    def symbol(self) -> str:
        return _MARKERS[self.marker]


@dataclass(frozen=True)
class FlowMap:
    groups: list[Group]  # the commonest first, so that rare ones are drawn on top
    variance: float  # the share that the two axes hold
    title: str = ""

    def draw(self, axes: Axes) -> None:
        for group in self.groups:
            # A few sizes, each drawn as one marker used many times, keep the file small.
            powers = np.log10(group.weights).round()
            for power in np.unique(powers)[::-1]:
                x, y = group.places[powers == power].T
                look: Any = {"ms": 3.5 + 2.5 * power, "alpha": 0.75, "mew": 0}
                axes.plot(x, y, group.marker, color=group.colour, **look)
        axes.set_axis_off()


def map_flows(pool: Pool, names: pl.Series) -> FlowMap:
    """The pool's landmarks on their two principal components, grouped by each row's name."""
    ids, _, weights = pool.summary.landmarks
    looks = list(product(_MARKERS, _COLOURS))
    rows = names.rename("name").to_frame().with_row_index("first")
    tally = rows.group_by("name").agg(pl.col("first").first(), pl.len()).drop_nulls()
    tally = tally.sort("len", "name", descending=[True, False]).head(len(looks))
    # A class that lies wholly among another's flows may have no landmark of its own.
    absent = tally.filter(~pl.col("name").is_in(names.gather(ids).implode()))["first"].to_numpy()
    ids, weights = np.append(ids, absent), np.append(weights, np.ones(len(absent)))
    places, variance = _principal_plane(pool.codes(ids).T.astype(np.float32))

    def group(name: str, marker: str, colour: str, members: pl.Series) -> Group:
        return Group(name, colour, marker, places[members.to_numpy()], weights[members.to_numpy()])

    shown = names.gather(ids)
    groups = [
        group(name, *look, shown.eq_missing(name))
        for name, look in zip(tally["name"], looks, strict=False)
    ]
    if (rest := ~shown.is_in(tally["name"].implode()).fill_null(False)).any():
        groups.insert(0, group("other or blank" if groups else "flows", "o", charts.GREY, rest))
    return FlowMap(groups, variance)


def _principal_plane(points: NDArray[np.float32]) -> tuple[NDArray[np.float32], float]:
    """By subspace iteration, whose cost grows only in step with the number of columns."""
    centred = points - points.mean(axis=0)
    basis = np.random.default_rng(0).standard_normal((centred.shape[1], 8), np.float32)
    for _ in range(8):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    left, lengths, _ = np.linalg.svd(centred @ basis, full_matrices=False)
    places = np.zeros((len(points), 2), np.float32)
    places[:, : len(lengths)] = (left * lengths)[:, :2]
    total = float(np.square(centred).sum())
    return places, float(np.square(places).sum()) / total if total else 1.0


def correlation_grid(correlations: Correlations) -> charts.Grid | None:
    """Alike columns side by side. Of too many columns, near copies are the first to go."""
    names = correlations.names
    if len(names) < 2:
        return None
    copies = set(correlations.near_copies)
    kept = sorted(range(len(names)), key=lambda at: names[at] in copies)[:_MOST_IN_GRID]
    tree = linkage(np.abs(correlations.matrix[np.ix_(kept, kept)]), "average")
    order = np.array(kept)[leaves_list(tree)]
    return charts.Grid("", [names[at] for at in order], correlations.matrix[np.ix_(order, order)])


def boxes(columns: dict[str, pl.Series]) -> charts.Boxes:
    """A box for each of `columns` that has a finite value."""
    samples = {name: bounded(finite(cells)) for name, cells in columns.items()}
    return charts.Boxes("", "", {name: values for name, values in samples.items() if len(values)})


def commonest_classes(classes: pl.Series) -> dict[str, pl.Series]:
    """The rows of as many classes as one box plot has room for."""
    rows = classes.rename("class").to_frame().with_row_index().drop_nulls()
    groups = rows.group_by("class").agg("index", pl.len())
    groups = groups.sort("len", "class", descending=[True, False]).head(_MOST_BOXES)
    return dict(zip(groups["class"], groups["index"], strict=True))


def as_svg(panel: charts.Panel, width: float, height: float) -> str:
    """An <svg> element, in which Matplotlib has escaped all text. Sizes are in inches."""
    text = io.StringIO()
    with matplotlib.rc_context(charts._STYLE | _PAGE_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        figure = Figure(figsize=(width, height), layout="constrained")
        axes = figure.add_subplot()
        panel.draw(axes)
        if axes.get_xscale() == "symlog":  # or the powers of ten run into each other
            axes.locator_params(axis="x", numticks=6)
        figure.savefig(text, format="svg", transparent=True)
    opening, body = text.getvalue().split("</metadata>", 1)
    size = re.findall(r'viewBox="[^"]+"', opening)[0]
    body = re.sub(rf'(style="[^"<>]*?){_INK}', r"\1currentColor", body)
    return f'<svg {size} style="max-width:{width * 1.2:.1f}in">{body}'

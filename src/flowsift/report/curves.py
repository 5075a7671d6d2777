"""Learning curves as a picture."""

from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from flowsift.errors import InputError
from flowsift.evaluation.simulation import BASELINE, Simulation
from flowsift.storage import replacing

# Okabe and Ito's colours, which stay distinct with colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "osD^vPX"
_GREY = "#666666"


def picture_format(path: Path) -> str:
    """The format that `path` asks for. Call it before long work, to fail early."""
    suffix = path.suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    return suffix[1:]


def plot_curves(simulation: Simulation, path: Path, *, title: str) -> None:
    """Draw macro-F1 and classes found against labels spent, and write the picture to `path`."""
    # A `$` in a file's name is text, whatever the user's matplotlibrc says.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = _draw(simulation, title)
        with replacing(path) as scratch:
            figure.savefig(scratch, format=picture_format(path), dpi=150)


def _draw(simulation: Simulation, title: str) -> Figure:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    scores, found = figure.subplots(1, 2)
    spent, classes = simulation.checkpoints, len(simulation.classes)
    looks = zip(cycle(_COLOURS), cycle(_MARKERS))
    for name, curve in simulation.curves.items():
        colour, marker = (_GREY, ".") if name == BASELINE else next(looks)
        line = "--" if name == BASELINE else "-"
        for axes, runs in ((scores, curve.macro_f1), (found, curve.classes_found)):
            axes.plot(spent, runs.mean(0), line, color=colour, marker=marker, ms=4, label=name)
            axes.fill_between(spent, runs.min(0), runs.max(0), color=colour, alpha=0.13, lw=0)

    scores.set_title(f"Macro-F1 on {simulation.test_flows:,} held-out flows", loc="left")
    scores.set_ylim(0, 1.03)
    found.set_title(f"Classes found, of {classes:,}", loc="left")
    found.set_ylim(0, 1.03 * classes)
    found.axhline(classes, color=_GREY, lw=0.8, ls=":")
    found.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    for axes in (scores, found):
        axes.set_xlabel(f"Labels spent, from a pool of {simulation.pool_flows:,} flows")
        axes.set_xlim(0, 1.03 * spent[-1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)

    seeds = len(simulation.seeds)
    figure.suptitle(title, fontweight="bold")
    figure.legend(
        *scores.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=6,
        frameon=False,
        title=f"Mean of {seeds} seeds; bands run from worst to best" if seeds > 1 else "One seed",
    )
    return figure

"""Learning curves, time per layer (Figure 6), and purity and variance (Figure 4)."""

from itertools import cycle

import polars as pl

from flowsift.report.charts import COLOURS, GREY, Bars, Line, Lines, Plot
from flowsift.studies.claire.pools import NATURAL
from flowsift.studies.claire.tables import CLAIRE, METRICS, PUBLISHED, Results
from flowsift.studies.preparation import Protocol

_TITLES = {
    PUBLISHED: "the paper's figures",
    str(Protocol.AS_PUBLISHED): "as published, leaks included",
    str(Protocol.LEAK_FREE): "leak-free",
}


def plots(results: Results, sizes: pl.DataFrame) -> dict[str, Plot]:
    curves = {metric.replace("_", "-"): _curves(results, metric) for metric in METRICS}
    return {**curves, "seconds": _seconds(results), "s-max": _sizes(sizes)}


def _curves(results: Results, metric: str) -> Plot:
    """A row of panels for each source of figures, and a column for each pool."""
    figures = results.every_source.drop_nulls(metric)
    pools = figures["shares"].unique(maintain_order=True)
    names = [name for name in figures["strategy"].unique(maintain_order=True) if name != "random"]
    inks = zip(cycle(COLOURS[:-1]), cycle(f"{marker}-" for marker in "osD^vP"))
    looks = {**dict(zip(names, inks, strict=False)), "random": (GREY, ".--")}
    shown = figures[metric].to_numpy()
    limits, panels = (shown.min() - 0.03, shown.max() + 0.03), []  # one scale, or gaps would hide
    for source in reversed(_TITLES):  # the published row is last, since it has no natural pool
        for shares in pools:
            cases = figures.filter(protocol=source, shares=shares)
            lines = {
                str(name): Line(case["labels"], case[metric], *looks[name])
                for (name,), case in cases.group_by("strategy", maintain_order=True)
            }
            title = f"{shares}: {_TITLES[source]}"
            panels.append(Lines(title, "Labels", METRICS[metric], lines, limits) if lines else None)
    while panels[-1] is None:
        panels.pop()
    if len(pools) == 1:
        return Plot(METRICS[metric], panels)
    return Plot(METRICS[metric], panels, len(pools), (3.3, 2.9))


def _seconds(results: Results) -> Plot:
    spent = results.seconds().filter(shares=NATURAL)
    whole = spent.filter(layer="all").select("strategy", "seconds")
    layers = spent.filter(pl.col("layer") != "all", strategy=CLAIRE).select("layer", "seconds")
    panels = (
        Bars("Each strategy", "Seconds", dict(whole.rows()), "{:.3f}"),
        Bars("CLAIRE's layers", "Seconds", dict(layers.rows()), "{:.3f}"),
    )
    return Plot("Time to choose the largest budget's rows: natural shares, leak-free", panels)


def _sizes(sizes: pl.DataFrame) -> Plot:
    ticks = [100, 1000, 10_000]
    panels = [
        Lines(title, "s_max", "", {"": Line(sizes["s_max"], sizes[key], style="o-")}, None, ticks)
        for key, title in (
            ("ops", "Purity (OPS)"),
            ("ovs", "Variance (OVS)"),
            ("clusters", "Clusters"),
        )
    ]
    return Plot("The first layer against its largest cluster size", panels, 3, (3.5, 3))

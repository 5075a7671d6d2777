"""The data report as one HTML file that needs no script and loads nothing."""

from pathlib import Path

import jinja2
import polars as pl
from markupsafe import Markup

from flowsift.pool import Pool
from flowsift.report import charts, data_plots
from flowsift.report.data_report import DataReport, brief, percent
from flowsift.storage import replacing

_MOST_BOX_PLOTS, _MOST_BOXED_COLUMNS = 6, 48


def write_page(
    path: Path, report: DataReport, pool: Pool, flows: pl.DataFrame, classes: pl.Series | None
) -> None:
    """`flows` are those of `pool`, with numbers as numbers."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("flowsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "brief": brief, "grouped": "{:,}".format}
    coloured_by = report.shares[0].column if report.shares else None
    if classes is not None:
        names = classes
    elif coloured_by is not None:
        names = flows[coloured_by].cast(pl.String)
    else:
        names = pl.repeat(None, len(flows), dtype=pl.String, eager=True)
    flow_map = data_plots.map_flows(pool, names)
    grid = data_plots.correlation_grid(report.correlations)
    side = min(7.0, 2.6 + 0.3 * len(grid.names)) if grid else 0
    page = environment.get_template("data_report.html").render(
        report=report,
        flow_map=flow_map,
        coloured_by=coloured_by,
        map_svg=_drawn(flow_map, 8, 5),
        grid=grid,
        grid_svg=grid and _drawn(grid, side, side),
        boxes=[
            (title, _drawn(boxes, 4.6, 0.5 + 0.23 * len(boxes.samples)))
            for title, boxes in _box_plots(report, flows, classes)
            if boxes.samples
        ],
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _box_plots(
    report: DataReport, flows: pl.DataFrame, classes: pl.Series | None
) -> list[tuple[str, charts.Boxes]]:
    """By class for the features that predict it best, or else one box for each feature."""
    numeric = [facts for facts in report.columns if facts.spread and facts.column.used]
    varied = [facts.column.name for facts in numeric if facts.distinct > 1]
    if classes is None or report.audit is None:
        names = varied[:_MOST_BOXED_COLUMNS]
        halves = names[: -(-len(names) // 2)], names[-(-len(names) // 2) :]
        return [("", data_plots.boxes({name: flows[name] for name in half})) for half in halves]
    scores, copies = report.audit.scores, set(report.correlations.near_copies)
    copies -= {leak.column for leak in report.open_leaks}
    best = sorted(varied, key=lambda name: (name in copies, -scores[name]))[:_MOST_BOX_PLOTS]
    rows_of = data_plots.commonest_classes(classes)
    return [
        (name, data_plots.boxes({kind: flows[name].gather(rows) for kind, rows in rows_of.items()}))
        for name in best
    ]


def _drawn(panel: charts.Panel, width: float, height: float) -> Markup:
    return Markup(data_plots.as_svg(panel, width, height))

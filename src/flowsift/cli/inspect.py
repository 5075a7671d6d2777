"""`flowsift inspect`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowsift.cli import console, options
from flowsift.cli.console import counted, listed
from flowsift.cli.tables import show_table

if TYPE_CHECKING:
    from flowsift.report.data_facts import Shares
    from flowsift.report.data_report import DataReport

_MOST_COLUMNS, _MOST_VALUES, _MOST_PAIRS = 120, 8, 5


def inspect(
    files: options.Files,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of classes: audit it for leaks.")
    ] = None,
    page: Annotated[
        Path | None,
        typer.Option("--report", metavar="OUT.html", help="Also write a page with plots."),
    ] = None,
    use: options.Use = None,
    ignore: options.Ignore = None,
    roles: options.Roles = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Show what the data holds, and what leaks."""
    from flowsift.jobs.inspect import inspect_files

    options.refuse_overwriting(page, files)
    overrides = options.role_overrides(use, ignore, roles)
    report = inspect_files(files, label, roles=overrides, page=page, seed=seed)
    if as_json:
        console.show_json(report.as_json())
    else:
        _show(report)
    if page:
        console.note(f"Wrote {page}.")
    elif not as_json:
        console.note("Add --report OUT.html for box plots, a correlation grid and a map.")


def _show(report: "DataReport") -> None:
    known = f", recognised as {report.dataset.title}" if report.dataset else ""
    console.say(
        f"{report.source}: {counted(report.rows, 'row')}, "
        f"{counted(len(report.columns), 'column')}, "
        f"{counted(len(report.features), 'feature')}{known}.\n"
    )
    _show_columns(report)
    if report.left_out:
        _heading("Left out of the features")
    for reason, names in report.left_out.items():
        console.say(f"{listed(names)}: {reason}")
    _heading("Missing values and duplicates")
    gaps = [facts.column.name for facts in report.columns if facts.missing]
    console.say(f"{counted(report.missing, 'missing cell')}{', in ' * bool(gaps)}{listed(gaps)}.")
    if endless := [facts.column.name for facts in report.columns if facts.infinite]:
        console.say(f"Infinite values in {listed(endless)}.")
    console.say(report.repeat_words)
    for shares in report.shares:
        _show_shares(shares, report.rows)
    _heading("Correlations")
    console.say(report.correlation_words)
    for first, second, value in report.correlations.strongest[:_MOST_PAIRS]:
        console.say(f"  {value:+.3f}  {first} and {second}")
    if report.conflicts:
        _heading("Conflicting labels")
        console.say(report.conflict_words)
        for names, rows in report.conflicts.commonest:
            console.say(f"  {counted(rows, 'row')}: {listed(names)}")
    _show_audit(report)


def _heading(title: str) -> None:
    console.say(f"\n{title}", style="bold")


def _show_columns(report: "DataReport") -> None:
    from flowsift.report.data_report import brief

    rows = []
    for facts in report.columns[:_MOST_COLUMNS]:
        column, counts = facts.column, [f"{facts.missing:,}", f"{facts.distinct:,}"]
        spread = map(brief, facts.spread[::2]) if facts.spread else [""] * 3
        rows.append([column.name, column.role + " *" * (not column.used), *counts, *spread])
    show_table(["column", "role", "missing", "distinct", "min", "median", "max"], rows, text=[0, 1])
    if more := report.columns[_MOST_COLUMNS:]:
        console.say(f"and {len(more):,} more, which --json and --report list.")
    if report.left_out:
        console.say("* Not a feature.")


def _show_shares(shares: "Shares", total: int) -> None:
    from flowsift.report.data_report import percent

    counts = list(shares.rows.items())
    rest = [] if shares.title == "Classes" else counts[_MOST_VALUES:]
    counts = counts[: len(counts) - len(rest)]
    if others := shares.other_values + len(rest):
        counts.append((f"({others:,} more)", shares.other_rows + sum(rows for _, rows in rest)))
    if shares.blank:
        counts.append(("(blank)", shares.blank))
    _heading(shares.title)
    rows = ([name, f"{count:,}", percent(count / total)] for name, count in counts)
    show_table([shares.column, "rows", "share"], rows)


def _show_audit(report: "DataReport") -> None:
    _heading("Leak audit")
    console.say(report.audit_words)
    for leak in report.audit.leaks if report.audit else ():
        style = "bold red" if leak in report.open_leaks else "yellow"
        console.say(f"\n{leak.column} scores {leak.score:.3f}", style=style)
        console.say(f"  {leak.evidence}\n  {report.remedy(leak)}")

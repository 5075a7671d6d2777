"""`flowsift study`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flowsift import studies
from flowsift.cli import console, options
from flowsift.cli.tables import show_table

if TYPE_CHECKING:
    from flowsift.report.findings import Findings, Table

_GAP = 2  # between columns
_WRAPS_AT = 36  # a longer cell is a sentence, and may take several lines


def study(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(studies.STUDIES)}.")
    ],
    files: options.Files,
    label: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of classes. A known dataset needs none."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Fewer rows and runs, to finish in about a minute.")
    ] = False,
    seeds: Annotated[int | None, typer.Option(min=1, metavar="N", help="Runs to average.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FOLDER", help="Write every table and plot here."),
    ] = None,
    strategies: Annotated[
        list[str] | None,
        typer.Option("--strategy", metavar="NAME", help="claire: compare only these. Repeatable."),
    ] = None,
    shares: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="claire: only these pools: natural, V1, V2 or V3."),
    ] = None,
    benign: options.Benign = None,
    targets: Annotated[
        list[float] | None,
        typer.Option("--target", metavar="X", help="uncertainty: an accuracy to stop at."),
    ] = None,
    cap: Annotated[
        int | None,
        typer.Option(metavar="N", help="Studies with SMOTE: balance classes at N rows or fewer."),
    ] = None,
    clusters: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="cluster-experts: this many, not the elbow's."),
    ] = None,
    selection: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="cbc: f_classif, mutual_info or correlation."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run a published method, as published and leak-free."""
    given = {
        "strategies": strategies,
        "shares": shares,
        "benign": benign,
        "targets": targets,
        "cap": cap,
        "clusters": clusters,
        "selection": selection,
    }
    if output:  # now, so that a folder that cannot be made costs no waiting
        output.mkdir(parents=True, exist_ok=True)
    chosen = {option: value for option, value in given.items() if value}
    findings = studies.run(name, files, label, quick=quick, seeds=seeds, **chosen)

    # A long run must lose neither its figures to a full disk, nor its files to a closed pipe.
    try:
        if as_json:
            console.show_json(findings.as_json())
        else:
            _show(findings)
    finally:
        if output:
            _save(findings, output, files)
    if not output and not as_json:
        console.note("For the plots and the full tables, add -o FOLDER.")


def _save(findings: "Findings", folder: Path, inputs: list[str]) -> None:
    for file in findings.files(folder):
        options.refuse_overwriting(file, inputs)
    findings.save(folder)
    console.note(f"Wrote {len(findings.files(folder))} files to {folder}.")


def _show(findings: "Findings") -> None:
    console.say(findings.title, style="bold")
    console.stdout.print(findings.data)
    if findings.settings["quick"]:
        console.say("A quick run: expect the figures to move in a full one.")
    _show_table(findings.side_by_side())
    for note in findings.notes:
        console.stdout.print(f"\n{note}")
    for table in findings.tables.values():
        if table.shown:
            _show_table(table)


def _show_table(table: "Table") -> None:
    rows = table.rows
    console.stdout.print(f"\n{table.title}", style="bold")
    cells = {name: [_cell(value, table.decimals) for value in rows[name]] for name in rows.columns}
    for part, names in enumerate(_parts(cells, console.stdout.width)):
        if part:
            console.stdout.print()
        text = [at for at, name in enumerate(names) if not rows[name].dtype.is_numeric()]
        show_table(names, zip(*(cells[name] for name in names), strict=True), text=text)
    if table.caption:
        console.stdout.print(table.caption, style="dim")


def _parts(cells: dict[str, list[str]], room: int) -> list[list[str]]:
    """The columns in groups that fit the terminal, each led by those that tell the rows apart."""

    def width(names: list[str]) -> int:
        longest = (max(map(len, [*name.split("\n"), *cells[name]])) for name in names)
        return sum(min(each, _WRAPS_AT) + _GAP for each in longest) - _GAP

    names, keys = list(cells), 1
    while keys < len(names) - 1:
        starts = list(zip(*(cells[name] for name in names[:keys]), strict=True))
        if len(set(starts)) == len(starts):
            break
        keys += 1
    parts = [names[: keys + 1]]
    for name in names[keys + 1 :]:
        if width([*parts[-1], name]) > room:
            parts.append(names[:keys])
        parts[-1].append(name)
    return parts


def _cell(value: Any, decimals: int) -> str:
    if isinstance(value, float):
        return f"{value:.{decimals}f}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)

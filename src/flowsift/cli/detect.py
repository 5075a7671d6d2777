"""`flowsift detect`"""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowsift.cli import console
from flowsift.cli.console import counted
from flowsift.cli.options import Benign, Files, refuse_overwriting
from flowsift.progress import stage

if TYPE_CHECKING:
    from flowsift.jobs.detect import Tally

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A detector that `train` wrote.")]


def detect(
    model: Model,
    files: Files,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="OUT", help="Write a .jsonl, .csv or .parquet file."
        ),
    ] = None,
    every_flow: Annotated[
        bool, typer.Option("--all", help="One verdict for each flow, not only the alerts.")
    ] = False,
    benign: Benign = None,
) -> None:
    """Run a detector on flows, and print alerts as JSON lines."""
    from flowsift.jobs.detect import Tally, detect_files, load_for_alerts
    from flowsift.report.records import write_json_lines, write_records

    output = None if output == Path("-") else output
    # Standard input may be redirected from the very file that is named as the output.
    refuse_overwriting(output, [model, *("/dev/stdin" if f == "-" else f for f in files)])
    detector, tally = load_for_alerts(model, benign or []), Tally()
    # On a terminal the alerts are the progress, and a bar would be drawn into them.
    on_screen = output is None and sys.stdout.isatty()
    with nullcontext(lambda steps: None) if on_screen else stage("Detecting") as advance:
        records = detect_files(detector, files, tally, every_flow=every_flow, advance=advance)
        if output is None:
            write_json_lines(records, sys.stdout.buffer)
        else:
            write_records(records, output)
    _summarise(tally)
    if output is not None:
        wrote = counted(tally.flows, "verdict") if every_flow else counted(tally.alerts, "alert")
        console.note(f"Wrote {wrote} to {output}.")


def _summarise(tally: "Tally") -> None:
    if not tally.alerts:
        console.note(
            f"{counted(tally.flows, 'flow')}, no alerts: no attacks found. "
            "An attack that looks like benign traffic would be missed."
        )
        return
    console.note(f"{counted(tally.flows, 'flow')}, {counted(tally.alerts, 'alert')}:")
    lines = sorted(tally.attacks.items(), key=lambda line: (-line[1], line[0]))
    if unnamed := tally.alerts - tally.attacks.total():
        lines.append(("suspicious, though the likeliest known class is benign", unnamed))
    for name, count in lines:
        console.note(f"  {count:>{len(f'{tally.alerts:,}')},}  {name}")
    console.note(
        f"Unknown (like nothing the detector was shown): {counted(tally.unknown, 'flow')}."
    )

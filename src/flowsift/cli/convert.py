"""`flowsift convert`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowsift import progress
from flowsift.cli import console, options

if TYPE_CHECKING:
    import polars as pl

_BAD_ROWS_SHOWN = 10


def convert(
    files: options.Files,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="OUT", help="The table to write: .parquet, .csv or .jsonl."
        ),
    ],
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Report a line that cannot be read, and go on.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write logs, captures or tables as one flow table."""
    from flowsift.features import intake
    from flowsift.report.records import write_records

    options.refuse_overwriting(output, files)
    tally = {"flows": 0, "skipped": 0}

    def skip(message: str) -> None:
        tally["skipped"] += 1
        if tally["skipped"] <= _BAD_ROWS_SHOWN:
            console.note(f"skipped: {message}", style="yellow")

    def batches() -> "Iterator[pl.DataFrame]":
        with progress.stage("Reading flows") as advance:
            for batch in intake.read_batches(files, on_bad=skip if skip_bad_rows else None):
                tally["flows"] += batch.height
                advance(batch.height)
                yield batch

    write_records(batches(), output)
    if as_json:
        console.show_json({"output": str(output), **tally})
        return
    skipped = f" Skipped {console.counted(tally['skipped'], 'line')}." if tally["skipped"] else ""
    console.say(f"Wrote {console.counted(tally['flows'], 'flow')} to {output}.{skipped}")

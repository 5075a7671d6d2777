"""`flowsift ask`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from flowsift.cli import console, options
from flowsift.errors import InputError


def ask(
    folder: options.WorkspacePath,
    count: Annotated[
        int, typer.Option("-n", "--count", min=1, metavar="N", help="How many flows.")
    ] = 10,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="BATCH.csv", help="Where to write. [else stdout]"),
    ] = None,
) -> None:
    """Write the flows most worth labelling to a CSV file."""
    from flowsift.report.spreadsheet import spreadsheet_safe
    from flowsift.storage import replacing
    from flowsift.workspace import Workspace
    from flowsift.workspace.batch import batch_table, refuse_losing_answers

    output = None if output == Path("-") else output
    workspace = Workspace(folder)
    if output:
        options.refuse_overwriting(output, workspace.inputs)
        if output.suffix.lower() not in (".csv", ".txt", ""):
            raise InputError(f"{output}: a batch is written as CSV. End its name in .csv.")
        refuse_losing_answers(workspace, output)
    ids = workspace.learner().ask(count)
    text = spreadsheet_safe(batch_table(workspace, ids)).write_csv()
    if output:
        with replacing(output) as scratch:
            scratch.write_bytes(text.encode())
    else:
        console.show_data(text)
    if not len(ids):
        console.note("Nothing is left to ask: every flow is labelled or skipped.")
    elif output:
        console.note(
            f"Wrote {console.counted(len(ids), 'flow')} to {output}. In the column 'answer', put "
            "benign, a name for the attack, or skip.\n"
            f"Next: {shlex.join(['flowsift', 'tell', str(folder), str(output)])}"
        )

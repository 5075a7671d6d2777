"""`flowsift ask`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from flowsift.cli import console, options
from flowsift.cli.where import WRITER, Where, filter_of
from flowsift.errors import InputError


def ask(
    folder: options.WorkspacePath,
    count: Annotated[
        int | None,
        typer.Option(
            "-n", "--count", min=1, metavar="N", help="How many flows. [10; all of an audit]"
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="BATCH.csv", help="Where to write. [else stdout]"),
    ] = None,
    where: Where = None,
    outliers: Annotated[bool, typer.Option("--outliers", help="The unseen outliers.")] = False,
    mistakes: Annotated[
        bool, typer.Option("--mistakes", help="The labels that the others contradict.")
    ] = False,
    review: Annotated[bool, typer.Option("--review", help="The latest answers and skips.")] = False,
    audit: Annotated[
        bool, typer.Option("--audit", help="A random sample that measures the detector; resumes.")
    ] = False,
    new_audit: Annotated[
        int | None,
        typer.Option(
            "--new-audit", min=1, metavar="SIZE", help="Start an audit of SIZE flows now."
        ),
    ] = None,
) -> None:
    """Write the flows most worth labelling, or others of your choice, to a CSV file."""
    from flowsift.report.spreadsheet import spreadsheet_safe
    from flowsift.storage import replacing
    from flowsift.workspace import Workspace, questions
    from flowsift.workspace.batch import refuse_losing_answers

    if sum(map(bool, (where, outliers, mistakes, review, audit or new_audit))) > 1:
        raise InputError("Give only one of --where, --outliers, --mistakes, --review and --audit.")
    output = None if output == Path("-") else output
    workspace = Workspace(folder)
    if output:
        options.refuse_overwriting(output, workspace.inputs)
        if output.suffix.lower() not in (".csv", ".txt", ""):
            raise InputError(f"{output}: a batch is written as CSV. End its name in .csv.")
        refuse_losing_answers(workspace, output)
    size = count or questions.BATCH_SIZE
    if audit or new_audit:
        batch = questions.for_audit(workspace, count, new_size=new_audit, by=WRITER)
    elif where:
        batch = questions.matching(workspace, filter_of(where), size)
    elif outliers:
        batch = questions.outliers(workspace, size)
    elif mistakes:
        batch = questions.mistakes(workspace, size)
    elif review:
        batch = questions.latest(workspace, size)
    else:
        batch = questions.picked(workspace, size)
    text = spreadsheet_safe(batch.table).write_csv()
    if output:
        with replacing(output) as scratch:
            scratch.write_bytes(text.encode())
    else:
        console.show_data(text)
    if batch.remark:
        console.note(batch.remark)
    if output and len(batch.table):
        console.note(
            f"Wrote {console.counted(len(batch.table), 'flow')} to {output}. In the column "
            "'answer', put benign, a name for the attack (or just: attack), or skip.\n"
            f"Next: {shlex.join(['flowsift', 'tell', str(folder), str(output)])}"
        )

"""`flowsift init`."""

import shlex
from typing import Annotated

import typer

from flowsift.cli import console, options


def init(
    folder: options.WorkspacePath,
    files: options.Files,
    strategy: Annotated[
        str, typer.Option(metavar="NAME", help="How to choose the flows to ask about.")
    ] = "sift",
    budget: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="How many labels you mean to give. Only a hint."),
    ] = None,
    benign: options.Benign = None,
    use: options.Use = None,
    ignore: options.Ignore = None,
    role: options.Roles = None,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Start a workspace from unlabelled flows."""
    from flowsift.cli.status import report
    from flowsift.jobs.distribute import connected
    from flowsift.jobs.start import start_workspace
    from flowsift.workspace import Settings

    settings = Settings(strategy, seed, tuple(benign or ()), budget)
    roles = options.role_overrides(use, ignore, role)
    with connected(scheduler) as client:
        workspace = start_workspace(folder, files, settings, roles, client=client)
    console.show_left_out(workspace.columns)
    if as_json:
        console.show_json(report(workspace))
        return
    features = console.counted(sum(column.used for column in workspace.columns), "feature")
    console.say(f"Started {folder} with {console.counted(workspace.size, 'flow')} and {features}.")
    console.note(f"Next: flowsift label {shlex.quote(str(folder))}")

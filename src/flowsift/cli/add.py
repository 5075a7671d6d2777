"""`flowsift add`."""

from typing import Annotated

import typer

from flowsift.cli import console, options


def add(
    folder: options.WorkspacePath,
    files: options.Files,
    again: Annotated[
        bool, typer.Option("--again", help="Also add files that are in the pool already.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Add flows to a workspace. Its labels stay."""
    from flowsift.workspace import add_files

    ids = add_files(folder, files, again=again)
    if as_json:
        console.show_json({"added": len(ids), "first_id": ids.start, "flows": ids.stop})
    else:
        added = console.counted(len(ids), "flow")
        console.say(f"Added {added} to {folder}, which now has {ids.stop:,}.")

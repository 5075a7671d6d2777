"""`flowsift status`."""

from typing import TYPE_CHECKING, Any

from flowsift.cli import console, options
from flowsift.cli.classes import show_missing_side, show_unmatched

if TYPE_CHECKING:
    from flowsift.workspace import Workspace


def status(folder: options.WorkspacePath, as_json: options.Json = False) -> None:
    """Show how far the labelling has come."""
    from rich.table import Column, Table

    from flowsift.workspace import Workspace

    workspace = Workspace(folder)
    facts = report(workspace)
    if as_json:
        console.show_json(facts)
        return
    budget = f" of a budget of {facts['budget']:,}" if facts["budget"] else ""
    console.say(
        f"{folder}: {console.counted(facts['flows'], 'flow')}, {facts['labelled']:,} labelled"
        f"{budget}, {facts['skipped']:,} skipped. Strategy: {facts['strategy']}."
    )
    if classes := facts["classes"]:
        name = Column("class", overflow="fold")
        table = Table(name, "kind", Column("labels", justify="right"), box=None)
        for each in classes:
            kind = "benign" if each["benign"] else "attack"
            table.add_row(each["name"], kind, f"{each['labels']:,}")
        console.stdout.print(table)
        show_unmatched(workspace.declared_benign, [each["name"] for each in classes])
        show_missing_side([each["benign"] for each in classes])
    console.show_left_out(workspace.columns)


def report(workspace: "Workspace") -> dict[str, Any]:
    """What `status --json` prints."""
    import numpy as np

    labels = workspace.labels
    counts = np.bincount(labels.classes).tolist()
    return {
        "flows": workspace.size,
        "labelled": len(labels),
        "skipped": len(labels.skipped),
        "strategy": workspace.settings.strategy,
        "budget": workspace.settings.budget,
        "classes": [
            {"name": name, "benign": benign, "labels": count}
            for name, benign, count in zip(
                labels.names, labels.benign.tolist(), counts, strict=True
            )
        ],
        "features": [column.name for column in workspace.columns if column.used],
        "left_out": console.left_out(workspace.columns),
    }

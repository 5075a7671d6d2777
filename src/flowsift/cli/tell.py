"""`flowsift tell`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowsift.cli import console, options
from flowsift.cli.classes import show_missing_side, show_near_misses, show_unmatched
from flowsift.errors import InputError

if TYPE_CHECKING:
    from flowsift.learning.labels import Labels
    from flowsift.learning.log import Receipt
    from flowsift.workspace import Workspace


def tell(
    folder: options.WorkspacePath,
    batch: Annotated[
        Path | None,
        typer.Argument(metavar="BATCH", help="A table with the columns flow_id and answer."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last batch.")] = False,
    benign: options.Benign = None,
    as_json: options.Json = False,
) -> None:
    """Record the answers in a batch file.

    Blank answers stay unlabelled, and `skip` passes over a flow. Telling again corrects. If any
    row is wrong, nothing is recorded. --benign is remembered, and also works without a batch.
    """
    from flowsift.learning.answers import NO_ANSWERS
    from flowsift.workspace import Workspace
    from flowsift.workspace.batch import read_answers

    if undo == bool(batch or benign):
        raise InputError("Give `flowsift tell` either a batch file or --undo.")
    workspace = Workspace(folder)
    if undo:
        _undo(workspace, as_json)
        return
    answers, blank = read_answers(workspace, batch) if batch else (NO_ANSWERS, 0)
    receipt = workspace.log.record(answers, benign=benign or ())
    labels = workspace.labels
    harmless = dict(zip(labels.names, labels.benign.tolist(), strict=True))
    show_unmatched(benign or (), labels.names)
    show_near_misses(receipt.new_classes, harmless)
    if as_json:
        console.show_json({**asdict(receipt), "blank": blank, "labelled": len(labels)})
        return
    if batch:
        _show_receipt(receipt, blank, harmless)
    if benign:
        console.say(f"Marked as benign: {console.listed(benign)}.")
    _show_total(workspace, labels)
    show_missing_side(labels.benign.tolist())


def _undo(workspace: "Workspace", as_json: bool) -> None:
    undone = workspace.log.undo().count
    labels = workspace.labels
    if as_json:
        console.show_json({"undone": undone, "labelled": len(labels)})
        return
    what = console.counted(undone, "answer") if undone else "the last change to the classes"
    console.say(f"Took back {what}.")
    _show_total(workspace, labels)


def _show_receipt(receipt: "Receipt", blank: int, benign: dict[str, bool]) -> None:
    changes = {"new label": receipt.added, "correction": receipt.corrected, "skip": receipt.skipped}
    recorded = [console.counted(count, noun) for noun, count in changes.items() if count]
    console.say(f"Recorded {', '.join(recorded) or 'nothing new'}.")
    others = {
        "Already told": receipt.repeated,
        "Left blank, so still unlabelled": blank,
        "Marked skip, but keeping an earlier label": receipt.kept,
    }
    for title, count in others.items():
        if count:
            console.say(f"{title}: {count:,}.")
    if receipt.new_classes:
        kinds = (f"{n} ({'benign' if benign.get(n) else 'attack'})" for n in receipt.new_classes)
        console.say(f"New classes: {console.listed(kinds)}.")


def _show_total(workspace: "Workspace", labels: "Labels") -> None:
    classes = console.counted(len(labels.names), "class", "classes")
    flows = console.counted(workspace.size, "flow")
    console.say(f"Labelled: {len(labels):,} of {flows}, in {classes}.")

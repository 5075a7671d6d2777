"""What `flowsift tell` says that it has done."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from flowsift.cli import console
from flowsift.cli.classes import show_missing_side, show_near_misses, show_unmatched

if TYPE_CHECKING:
    from flowsift.learning.log import Receipt, Step
    from flowsift.workspace import Workspace


def show(
    workspace: "Workspace",
    receipt: "Receipt",
    as_json: bool,
    *,
    benign: Sequence[str] = (),
    blank: int = 0,
    unmatched: int = 0,
    preview: bool = False,
) -> None:
    labels, harmless = workspace.labels, _harmless(workspace)
    show_unmatched(benign, labels.names)
    show_near_misses([] if preview else receipt.new_classes, harmless)
    if as_json:
        more = {"blank": blank, "unmatched": unmatched, "labelled": len(labels)}
        console.show_json({**asdict(receipt), **more})
        return
    changes = {"new label": receipt.added, "correction": receipt.corrected, "skip": receipt.skipped}
    recorded = ", ".join(console.counted(count, noun) for noun, count in changes.items() if count)
    if recorded or not benign:
        console.say(f"{'Would record' if preview else 'Recorded'} {recorded or 'nothing new'}.")
    others = {
        "Already told": receipt.repeated,
        "Left blank, so as they were": blank,
        "Keeping an earlier answer": receipt.kept,
        "Rows that match no flow": unmatched,
    }
    for title, count in others.items():
        if count:
            console.say(f"{title}: {count:,}.")
    if preview:
        if recorded:
            console.note("To record this, run it again with --yes.")
        return
    if receipt.new_classes:
        console.say(f"New classes: {_with_kinds(receipt.new_classes, harmless)}.")
    if benign:
        console.say(f"Marked as benign: {console.listed(benign)}.")
    _show_total(workspace)
    show_missing_side(labels.benign.tolist())


def show_undone(workspace: "Workspace", step: "Step", as_json: bool) -> None:
    if as_json:
        undone = {"undone": step.count, "step": step.number, "text": step.text}
        console.show_json({**undone, "labelled": len(workspace.labels)})
        return
    console.say(f"Took back {step.text}.")
    _show_total(workspace)


def show_classes(workspace: "Workspace", as_json: bool) -> None:
    harmless = _harmless(workspace)
    if as_json:
        console.show_json({"classes": [{"name": n, "benign": b} for n, b in harmless.items()]})
    else:
        console.say(f"Done. Classes: {_with_kinds(list(harmless), harmless) or 'none yet'}.")


def _harmless(workspace: "Workspace") -> dict[str, bool]:
    labels = workspace.labels
    return dict(zip(labels.names, labels.benign.tolist(), strict=True))


def _with_kinds(names: Sequence[str], harmless: dict[str, bool]) -> str:
    return console.listed(f"{n} ({'benign' if harmless.get(n) else 'attack'})" for n in names)


def _show_total(workspace: "Workspace") -> None:
    labels = workspace.labels
    classes = console.counted(len(labels.names), "class", "classes")
    flows = console.counted(workspace.size, "flow")
    console.say(f"Labelled: {len(labels):,} of {flows}, in {classes}.")

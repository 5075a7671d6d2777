"""`flowsift tell`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowsift.cli import options, receipts
from flowsift.cli.where import WRITER, Where, filter_of
from flowsift.errors import InputError

if TYPE_CHECKING:
    from flowsift.workspace import Workspace

Pair = tuple[str, str] | None


def _option(name: str, metavar: str | None, text: str) -> object:
    return typer.Option(name, metavar=metavar, help=text)


def tell(
    folder: options.WorkspacePath,
    batch: Annotated[
        Path | None,
        typer.Argument(metavar="BATCH", help="A table with the columns flow_id and answer."),
    ] = None,
    benign: options.Benign = None,
    where: Where = None,
    conversation: Annotated[
        int | None, _option("--conversation", "ID", "The whole conversation of this flow.")
    ] = None,
    name: Annotated[
        str | None, _option("--as", "NAME", "The class for --where or --conversation.")
    ] = None,
    yes: Annotated[bool, _option("--yes", None, "Record the rule, not only count it.")] = False,
    file: Annotated[Path | None, _option("--import", "FILE", "Import this file's labels.")] = None,
    label: Annotated[
        str | None, _option("--label", "COL", "The column to import: the file's, or the pool's.")
    ] = None,
    match: Annotated[
        list[str] | None,
        _option("--match", "COL", "Match the file on this column, or THEIRS=OURS. Repeatable."),
    ] = None,
    rename: Annotated[Pair, _option("--rename", "OLD NEW", "Rename a class.")] = None,
    merge: Annotated[Pair, _option("--merge", "NAME INTO", "Merge a class into another.")] = None,
    attack: Annotated[
        str | None, _option("--attack", "NAME", "Take a class's benign mark away.")
    ] = None,
    note: Annotated[
        tuple[int, str] | None, _option("--note", "ID TEXT", "Put a note on a flow.")
    ] = None,
    undo: Annotated[bool, _option("--undo", None, "Take back the last command's change.")] = False,
    step: Annotated[
        int | None, _option("--undo-step", "N", "Take back a step of `status --history`.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Record the answers in a batch file, a rule or existing labels, or tidy the classes.

    Blank answers stay unlabelled, and `skip` passes over a flow. Telling again corrects. If any
    row is wrong, nothing is recorded. --benign is remembered, and also works without a batch.
    """
    from flowsift.learning.answers import NO_ANSWERS, flow_ids
    from flowsift.learning.events import Origin
    from flowsift.workspace import Workspace
    from flowsift.workspace.batch import SKIP, read_answers

    many = bool(where) or conversation is not None
    jobs = batch or benign, where, conversation is not None, file or label, rename, merge, attack
    if sum(map(bool, (*jobs, note, undo or step is not None))) != 1:
        raise InputError(
            "Give `flowsift tell` one thing to do: a batch file, a rule, an import, a change to "
            "a class, a note, or --undo."
        )
    if many != (name is not None) or (name or "").strip().lower() == SKIP:
        raise InputError("--where and --conversation go with --as and the name of a class.")
    if match and not file:
        raise InputError("--match goes with --import FILE.")
    workspace = Workspace(folder)
    log = workspace.log
    if batch or benign:
        answers, blank = read_answers(workspace, batch) if batch else (NO_ANSWERS, 0)
        receipt = log.record(answers, benign=benign or (), origin=Origin(by=WRITER))
        receipts.show(workspace, receipt, as_json, benign=benign or (), blank=blank)
    elif name is not None:
        _label_many(workspace, where, conversation, name, yes, as_json)
    elif file or label:
        _import(workspace, file, label, match or [], as_json)
    elif undo or step is not None:
        receipts.show_undone(workspace, log.undo(step, by=WRITER), as_json)
    else:
        if rename:
            log.rename(*rename, by=WRITER)
        elif merge:
            log.merge(*merge, by=WRITER)
        elif attack:
            log.mark(attack, benign=False, by=WRITER)
        elif note:
            log.note(int(flow_ids(note[:1], workspace.size)[0]), note[1], by=WRITER)
        receipts.show_classes(workspace, as_json)


def _label_many(
    workspace: "Workspace",
    where: list[str] | None,
    flow: int | None,
    name: str,
    yes: bool,
    as_json: bool,
) -> None:
    from flowsift.workspace.bulk import label_by_rule, label_conversation

    learner = workspace.learner()
    if flow is not None:
        receipts.show(workspace, label_conversation(learner, flow, name, by=WRITER), as_json)
    else:
        receipt = label_by_rule(learner, filter_of(where or []), name, by=WRITER, preview=not yes)
        receipts.show(workspace, receipt, as_json, preview=not yes)


def _import(
    workspace: "Workspace", file: Path | None, label: str | None, match: list[str], as_json: bool
) -> None:
    from flowsift.workspace.imports import import_column, import_file

    if file:
        imported = import_file(workspace.learner(), file, label, match, by=WRITER)
    else:
        imported = import_column(workspace.learner(), label or "", by=WRITER)
    receipts.show(workspace, imported.receipt, as_json, unmatched=imported.unmatched)

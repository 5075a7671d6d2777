"""`flowsift status`."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flowsift.cli import console, options
from flowsift.cli.classes import show_missing_side, show_unmatched
from flowsift.cli.tables import show_table

if TYPE_CHECKING:
    from flowsift.evaluation.audit import AuditReport
    from flowsift.learning.outlook import Outlook
    from flowsift.workspace import Workspace


def status(
    folder: options.WorkspacePath,
    history: Annotated[
        bool, typer.Option("--history", help="List the steps that can be taken back.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show how far the labelling has come, whether to stop, and what audits have found."""
    from flowsift.evaluation import audit
    from flowsift.learning.outlook import Lookout
    from flowsift.workspace import Workspace

    workspace = Workspace(folder)
    if history:
        _show_history(workspace, as_json)
        return
    learner, facts = workspace.learner(), report(workspace)
    outlook, audits = Lookout(learner).outlook(), audit.reports(learner)
    if as_json:
        progress = {
            "answers": outlook.answers,
            "discoveries": [each._asdict() for each in outlook.discoveries],
            "movement": outlook.movement,
            "unseen_outliers": outlook.unseen_outliers.tolist(),
            "unexplored": outlook.unexplored,
            "ready": outlook.ready,
            "advice": outlook.advice,
        }
        audited = [{**asdict(each), "model": _model(workspace, each)} for each in audits]
        console.show_json({**facts, **progress, "audits": audited})
        return
    budget = f" of a budget of {facts['budget']:,}" if facts["budget"] else ""
    console.say(
        f"{folder}: {console.counted(facts['flows'], 'flow')}, {facts['labelled']:,} labelled"
        f"{budget}, {facts['skipped']:,} skipped. Strategy: {facts['strategy']}."
    )
    if classes := facts["classes"]:
        found = {each.name: each.answers or "-" for each in outlook.discoveries}
        rows = (
            (
                each["name"],
                "benign" if each["benign"] else "attack",
                f"{each['labels']:,}",
                str(found.get(each["name"], "-")),
            )
            for each in classes
        )
        console.say()
        show_table(("class", "kind", "labels", "found at answer"), rows, text=(0, 1))
        console.say()
        show_unmatched(workspace.declared_benign, [each["name"] for each in classes])
        show_missing_side([each["benign"] for each in classes])
        _show_outlook(outlook)
    console.say(outlook.advice, style="bold")
    for each in audits:
        _show_audit(each, _model(workspace, each))
    if outlook.ready and not audits:
        console.note("To measure the detector, use `flowsift ask --audit`.")


def _show_outlook(outlook: "Outlook") -> None:
    from flowsift.learning.outlook import WINDOW

    console.say(f"Answers given one by one: {outlook.answers:,}.")
    if outlook.movement is not None:
        console.say(f"Predictions changed by the last {WINDOW}: {outlook.movement:.1%}.")
    console.say(f"Flows like no labelled one: {outlook.unexplored:.1%}.")
    unseen = len(outlook.unseen_outliers)
    remedy = " To see them, use `flowsift ask --outliers`." if unseen else ""
    console.say(f"Outliers unseen: {unseen} of {len(outlook.outliers)}.{remedy}")


def _show_audit(audit: "AuditReport", model: str | None) -> None:
    console.say(
        f"\nAudit {audit.number}, of the detector from {console.counted(audit.labels, 'label')}, "
        f"which alerts on {audit.alerts:,} of the other {console.counted(audit.flows, 'flow')}: "
        f"{audit.counted:,} of {audit.drawn:,} counted, {audit.skipped:,} of them skipped."
    )
    if waiting := audit.drawn - audit.pending - audit.counted:
        console.say(f"  {waiting:,} more will count once the flows before them are answered.")
    if audit.counted:
        console.say(f"  Precision, with its 95% interval: {audit.precision}")
        console.say(f"  False alarms among benign flows:  {audit.false_alarms}")
        console.say(f"  Attack flows caught:              {audit.recall}")
    if model:
        console.say(f"  That detector: {model}")


def _model(workspace: "Workspace", audit: "AuditReport") -> str | None:
    from flowsift.workspace.audits import audited_model

    saved = workspace.log.draws()[audit.number - 1].model
    return str(audited_model(workspace, audit.number)) if saved else None


def _show_history(workspace: "Workspace", as_json: bool) -> None:
    steps = workspace.log.history(None)[::-1]
    if as_json:
        console.show_json([asdict(step) for step in steps])
        return
    rows = (
        (
            str(step.number),
            f"{datetime.fromtimestamp(step.time, UTC):%Y-%m-%d %H:%M}",
            step.by,
            step.text,
            f"{step.count:,}",
        )
        for step in steps
    )
    show_table(("step", "time (UTC)", "by", "what", "flows"), rows, text=(1, 2, 3))


def report(workspace: "Workspace") -> dict[str, Any]:
    """The part of `status --json` that needs no forest."""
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

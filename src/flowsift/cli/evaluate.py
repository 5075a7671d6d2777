"""`flowsift evaluate`"""

from typing import TYPE_CHECKING

from flowsift.cli import console
from flowsift.cli.console import counted, listed
from flowsift.cli.detect import Model
from flowsift.cli.options import Benign, Binary, Families, Files, Json, Label
from flowsift.cli.tables import figure, show_table

if TYPE_CHECKING:
    from flowsift.evaluation.metrics import Evaluation
    from flowsift.jobs.measure import ModelTest


def evaluate(
    model: Model,
    files: Files,
    label: Label,
    families: Families = False,
    binary: Binary = False,
    benign: Benign = None,
    as_json: Json = False,
) -> None:
    """Score a detector on labelled flows that it was not trained on."""
    from flowsift.jobs.measure import evaluate_files
    from flowsift.report.scores import confusion_lines, evaluation_report

    test = evaluate_files(
        model, files, label, families=families, binary=binary, benign=benign or []
    )
    if as_json:
        console.show_json(evaluation_report(test.evaluation))
    else:
        _show_classes(test.evaluation)
        console.say()
        console.say("\n".join(confusion_lines(test.evaluation.confusion, console.stdout.width)))
        console.say()
        _show_totals(test.evaluation)
    _remark(test)


def _show_classes(evaluation: "Evaluation") -> None:
    rows = []
    for number, (name, *scores, flows) in enumerate(evaluation.confusion.per_class, 1):
        alerted = evaluation.alerts[name] / flows if flows else None
        shown = f"{name} *" if name in evaluation.unseen else name
        figures = [*(f"{score:.3f}" for score in scores), f"{flows:,}", figure(alerted, ".1%")]
        rows.append([str(number), shown, *figures])
    show_table(["", "class", "precision", "recall", "F1", "flows", "alerted"], rows, text=[1])
    if evaluation.unseen:
        console.say("* The model has no such class, so it can alert on these but not name them.")


def _show_totals(evaluation: "Evaluation") -> None:
    alarms = evaluation.alarms
    totals = {
        "Macro-F1": f"{evaluation.confusion.macro_f1:.3f}",
        "Accuracy": f"{evaluation.confusion.accuracy:.3f}",
        "Attacks caught": f"{alarms.catch_rate:.1%} ({alarms.caught:,} of {alarms.attack_flows:,})"
        if alarms.attack_flows
        else "no attack flows to catch",
        "False alarms": f"{alarms.false_alarms_per_10000:,.1f} per 10,000 benign flows "
        f"({alarms.false_alarms:,} of {alarms.benign_flows:,})"
        if alarms.benign_flows
        else "no benign flows to count them on (--benign NAME names a class)",
        "Unknown": f"{alarms.unknown_share:.1%} of flows ({alarms.unknown:,})",
        "Taken as benign": listed(evaluation.benign) or "none",
    }
    for title, value in totals.items():
        console.say(f"{title:<17}{value}")


def _remark(test: "ModelTest") -> None:
    evaluation, remarks = test.evaluation, []
    if evaluation.unlabelled:
        remarks.append(f"Left out {counted(evaluation.unlabelled, 'flow')} with no label.")
    if evaluation.shares_no_class:
        remarks.append(
            "The model and the labels have no class in common, so only the alert rates mean "
            f"anything. The model has {listed(test.model_classes)}; the labels are "
            f"{listed(evaluation.unseen)}. Check --label."
        )
    if test.needs_families:
        remarks.append("One side names families, and the other their classes. Add --families.")
    if not test.model_has_benign:
        remarks.append("The model has no benign class, so every flow alerts. See --benign.")
    for remark in remarks:
        console.note(remark, style="yellow")

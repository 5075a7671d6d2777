"""`flowsift demo`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flowsift.cli import console
from flowsift.cli.console import counted
from flowsift.cli.options import Json, Seed
from flowsift.cli.tables import figure, show_table

if TYPE_CHECKING:
    from flowsift.jobs.demo import Demo, DemoFiles


def demo(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="Keep the logs, workspace and detectors here."
        ),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """See the whole loop on synthetic smart-home traffic, offline."""
    from flowsift.jobs.demo import files_in, run_demo

    with files_in(output) as files:
        result = run_demo(files, seed)
    kept = files if output else None
    if as_json:
        console.show_json(_report(result, kept))
        return
    _show_labelling(result)
    _show_incidents(result)
    _show_results(result)
    _show_next_steps(kept)


def _report(result: "Demo", files: "DemoFiles | None") -> dict[str, Any]:
    from flowsift.detection.eve import alert_record
    from flowsift.jobs.demo import BUDGET, NEW_FAMILY
    from flowsift.report.scores import evaluation_report

    return {
        "synthetic": True,
        "labels": BUDGET,
        "flows": result.flows,
        "families": result.families,
        "found_at": result.found_at,
        "incidents": list(map(alert_record, result.incidents)),
        "new_family": NEW_FAMILY,
        "collected": result.collected,
        "answers": result.answers,
        "detectors": {
            name: {
                "new_family_alerted": each.alerted,
                "new_family_named": each.named,
                **evaluation_report(each.evaluation),
            }
            for name, each in result.results.items()
        },
        "files": [str(path) for path in files or ()],
    }


def _show_labelling(result: "Demo") -> None:
    from flowsift.jobs.demo import BUDGET

    families, runs = result.families, result.found_at.values()
    console.say(f"Day 1: {BUDGET} labels for the Zeek log of a synthetic smart home", style="bold")
    console.say(
        f"{sum(families.values()) / result.flows:.0%} of its {result.flows:,} flows are attacks. "
        "flowsift starts with no labels and picks\nwhich flows to ask about (sift). The generator "
        "answers, as you would.\n"
    )
    rows = [
        [name, f"{size:,}", *(_found(run.get(name)) for run in runs)]
        for name, size in families.items()
    ]
    rows.append(["families found", "", *(f"{len(run)} of {len(families)}" for run in runs)])
    show_table(["attack family", "flows", *(f"{name} picks" for name in result.found_at)], rows)


def _found(label: int | None) -> str:
    return f"at label {label:>3}" if label else "not found"


def _show_incidents(result: "Demo") -> None:
    from flowsift.detection.incident import Kind
    from flowsift.jobs.demo import NEW_FAMILY

    incidents = result.incidents
    alerts = sum(each.flows for each in incidents if each.kind != Kind.NEW_DEVICE)
    console.say(f"\nDay 2: a new attack, {NEW_FAMILY}, and a new speaker", style="bold")
    console.say(
        f"The detector raises {alerts:,} alerts on {len(result.second_day):,} flows, as "
        f"{counted(len(incidents), 'incident')}.\nThe largest of each family, right or wrong:\n"
    )
    largest = {each.family: each for each in reversed(incidents)}
    shown = sorted(largest.values(), key=lambda each: -each.flows)
    rows = (
        [each.family, each.source, each.target, f"{each.flows:,}", result.truth(each)]
        for each in shown
    )
    show_table(["incident", "source", "target", "flows", "truth"], rows, text=(0, 1, 2, 4))
    if (strange := largest.get(Kind.UNKNOWN)) and strange.reasons:
        console.say("\nEach comes with its reasons. For the unknown one:")
        for reason in strange.reasons:
            console.say(f"  {reason}")


def _show_results(result: "Demo") -> None:
    from flowsift.evaluation.simulation import BASELINE
    from flowsift.jobs.demo import BATCH, BUDGET, NEW_FAMILY, STRATEGY

    console.say(f"\nDay 3: after {BATCH} more labels", style="bold")
    answers = ", ".join(f"{count} {name}" for name, count in result.answers.items())
    console.say(
        f"Day 2 left {result.collected:,} unfamiliar flows in the pool, to be asked about first."
    )
    console.stdout.print(f"The answers: {answers}.\n")
    results = [result.results[name] for name in (BASELINE, STRATEGY, "retrained")]
    alarms = [each.evaluation.alarms for each in results]
    rows = [
        [f"{NEW_FAMILY} flows that alert", *(f"{each.alerted:.0%}" for each in results)],
        [f"{NEW_FAMILY} flows called by name", *(f"{each.named:.0%}" for each in results)],
        ["all attack flows that alert", *(figure(each.catch_rate, ".0%") for each in alarms)],
        [
            "false alarms per 10,000 benign flows",
            *(figure(each.false_alarms_per_10000, ",.0f") for each in alarms),
        ],
        [
            "naming every class (macro-F1)",
            *(f"{r.evaluation.confusion.macro_f1:.2f}" for r in results),
        ],
    ]
    heads = [f"{BUDGET} {BASELINE}", f"{BUDGET} {STRATEGY}", f"{BUDGET} + {BATCH}"]
    show_table(["labels", *heads], rows)


def _show_next_steps(files: "DemoFiles | None") -> None:
    console.say("\nSynthetic traffic shows the loop, not how well it will do on your network.")
    console.say("Try next:", style="bold")
    if files is None:
        console.say("  flowsift demo -o demo        # keep the logs, workspace and detectors")
        console.say("  flowsift init home conn.log  # start on a log or a capture of your own")
        console.say("  flowsift label home")
        return
    _, day2, day3, workspace, model, retrained = (shlex.quote(str(path)) for path in files)
    console.say(f"  flowsift detect {model} {day2} -o alerts.jsonl")
    console.say(f"  flowsift evaluate {retrained} {day3} --label label")
    console.say(f"  flowsift label {workspace}")

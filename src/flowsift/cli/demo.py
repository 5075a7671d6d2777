"""`flowsift demo`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flowsift.cli import console
from flowsift.cli.options import Json, Seed
from flowsift.cli.tables import figure, show_table

if TYPE_CHECKING:
    from flowsift.jobs.demo import Demo, DemoFiles

_ALERTS_SHOWN = 5


def demo(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="Keep the flows and the detector here."
        ),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """See the whole loop on synthetic smart-home traffic, offline."""
    from flowsift.jobs.demo import BUDGET, files_in, run_demo

    files = files_in(output) if output else None
    result = run_demo(seed)
    if files:
        result.save(files)
    if as_json:
        console.show_json({"synthetic": True, "labels": BUDGET, **_report(result, files)})
        return
    _show_labelling(result, BUDGET)
    _show_scores(result)
    _show_alerts(result)
    _show_next_steps(files)


def _report(result: "Demo", files: "DemoFiles | None") -> dict[str, Any]:
    from flowsift.report.scores import evaluation_report

    alerts = result.sample_alerts(_ALERTS_SHOWN)
    return {
        "flows": len(result.first_day),
        "families": result.families,
        "strategies": {
            name: {"found_at": run.found_at, **evaluation_report(run.evaluation)}
            for name, run in result.runs.items()
        },
        "alerts": alerts.with_columns(alerts["ts"].dt.to_string("iso:strict")).to_dicts(),
        "files": [str(path) for path in files or ()],
    }


def _show_labelling(result: "Demo", budget: int) -> None:
    flows, families, runs = len(result.first_day), result.families, result.runs.values()
    console.say(
        f"Day 1: {budget} labels for {flows:,} flows of a synthetic smart home", style="bold"
    )
    console.say(
        f"{sum(families.values()) / flows:.0%} of the flows are attacks. flowsift starts with no "
        "labels and picks which\nflows to ask about (sift). The generator answers, as you would.\n"
    )
    rows = [
        [name, f"{size:,}", *(_found(run.found_at.get(name)) for run in runs)]
        for name, size in families.items()
    ]
    rows.append(["families found", "", *(f"{len(r.found_at)} of {len(families)}" for r in runs)])
    show_table(["attack family", "flows", *(f"{name} picks" for name in result.runs)], rows)


def _found(label: int | None) -> str:
    return f"at label {label:>3}" if label else "not found"


def _show_scores(result: "Demo") -> None:
    console.say(f"\nDay 2: each detector meets {len(result.second_day):,} new flows", style="bold")
    scores = [run.evaluation for run in result.runs.values()]
    rows = [
        ["naming each class (macro-F1)", *(f"{s.confusion.macro_f1:.2f}" for s in scores)],
        ["attack flows caught", *(figure(s.alarms.catch_rate, ".1%") for s in scores)],
        [
            "false alarms per 10,000 benign flows",
            *(figure(s.alarms.false_alarms_per_10000, ",.0f") for s in scores),
        ],
    ]
    show_table(["", *(f"{name} picks" for name in result.runs)], rows)


def _show_alerts(result: "Demo") -> None:
    console.say("\nA few alerts from the detector that sift's picks trained", style="bold")
    rows = (
        [
            f"{alert['ts']:%H:%M}",
            alert["src_ip"],
            f"{alert['dst_ip']}:{alert['dst_port']}",
            alert["verdict"],
            alert["truth"],
        ]
        for alert in result.sample_alerts(_ALERTS_SHOWN).to_dicts()
    )
    show_table(["time", "from", "to", "verdict", "truth"], rows, text=range(5))


def _show_next_steps(files: "DemoFiles | None") -> None:
    console.say("\nSynthetic traffic shows the loop, not how well it will do on your network.")
    if files:
        day1, day2, model = (shlex.quote(str(path)) for path in files)
        console.say("Try next:", style="bold")
        console.say(f"  flowsift detect {model} {day2} -o alerts.csv")
        console.say(f"  flowsift evaluate {model} {day2} --label label")
    else:
        day1 = "YOUR-FLOWS.csv"
        console.say("Try next:", style="bold")
        console.say("  flowsift demo -o demo    # keep these flows and the detector to play with")
    console.say(f"  flowsift init home {day1}")
    console.say("  flowsift ask home -o batch.csv")

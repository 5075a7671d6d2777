"""`flowsift simulate`"""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowsift.cli import console, options
from flowsift.cli.console import counted
from flowsift.cli.tables import show_table

if TYPE_CHECKING:
    from flowsift.evaluation.simulation import Simulation


def simulate(
    files: options.Files,
    label: options.Label,
    strategies: Annotated[
        list[str] | None,
        typer.Option(
            "--strategy", metavar="NAME", help="Compared with random; sift by default. Repeatable."
        ),
    ] = None,
    budget: Annotated[int, typer.Option(min=1, metavar="N", help="Labels to spend.")] = 200,
    batch: Annotated[int, typer.Option(min=1, metavar="N", help="Labels in each round.")] = 10,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Runs to average.")] = 3,
    seed: options.Seed = 0,
    wrong_labels: Annotated[
        float,
        typer.Option(metavar="RATE", help="The share of answers that are wrong, such as 0.05."),
    ] = 0.0,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT.png", help="Where to plot the curves; by default, a new file here."
        ),
    ] = None,
    families: options.Families = False,
    binary: options.Binary = False,
    benign: options.Benign = None,
    use: options.Use = None,
    ignore: options.Ignore = None,
    roles: options.Roles = None,
    as_json: options.Json = False,
) -> None:
    """Draw learning curves, with a label column as the analyst."""
    from flowsift.evaluation import simulation
    from flowsift.jobs.detect import blaming, name_of
    from flowsift.jobs.labelled import attack_or_benign, read_labelled
    from flowsift.jobs.measure import harmless_classes
    from flowsift.learning.strategies import named_strategy
    from flowsift.report.curves import picture_format, plot_curves
    from flowsift.report.scores import simulation_report

    options.refuse_overwriting(plot, files)
    if plot:
        picture_format(plot)
    overrides = options.role_overrides(use, ignore, roles)
    simulation.check_wrong_labels(wrong_labels)  # before the flows are read, which can take minutes
    for name in strategies or []:
        named_strategy(name)
    with read_labelled(files, label, families=families) as (flows, labels), blaming(files):
        harmless = harmless_classes(flows.schema.names(), labels, benign or [])
        result = simulation.simulate(
            flows,
            attack_or_benign(labels, harmless) if binary else labels,
            strategies or ["sift"],
            budget=budget,
            batch=batch,
            seeds=range(seed, seed + seeds),
            benign=[] if binary else harmless,
            roles=overrides,
            wrong_labels=wrong_labels,
        )
    console.show_left_out(result.columns)
    if result.unlabelled:
        console.note(f"Left out {counted(result.unlabelled, 'flow')} with no label.")
    if budget > result.pool_flows:
        console.note(f"The budget is capped at the pool's {counted(result.pool_flows, 'flow')}.")

    # The figures come first, so that a folder that cannot be written to does not lose them.
    plot = plot or _unused_name()
    if as_json:
        console.show_json({**simulation_report(result), "plot": str(plot)})
    else:
        _show(result)
    plot_curves(result, plot, title=console.printable(f"{Path(name_of(files)).name}: {label}"))
    console.note(f"Plotted the curves in {plot}.")


def _unused_name() -> Path:
    names = (Path(f"learning-curves{f'-{n}' if n > 1 else ''}.png") for n in count(1))
    return next(name for name in names if not name.exists() and not name.is_symlink())


def _show(result: "Simulation") -> None:
    heads, curves = ["labels", *(f"{spent:,}" for spent in result.checkpoints)], result.curves
    console.say(
        f"A pool of {counted(result.pool_flows, 'flow')}, tested on {result.test_flows:,} others; "
        f"mean of {counted(len(result.seeds), 'seed')}."
    )
    if result.wrong_labels:
        console.say(f"Each answer had a {100 * result.wrong_labels:g}% chance of being wrong.")
    console.say("\nMacro-F1", style="bold")
    show_table(heads, ([n, *(f"{f1:.3f}" for f1 in c.macro_f1.mean(0))] for n, c in curves.items()))
    if result.seeds[1:]:
        console.say(f"\nMacro-F1 from seed to seed, at {counted(result.checkpoints[-1], 'label')}:")
        for name, curve in curves.items():
            last = curve.macro_f1[:, -1]
            console.say(f"  {name} {last.min():.3f} to {last.max():.3f}")
    console.say(f"\nClasses found, of {len(result.classes):,}", style="bold")
    show_table(
        heads, ([n, *(f"{k:5.1f}" for k in c.classes_found.mean(0))] for n, c in curves.items())
    )

"""`flowsift train`."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from flowsift.cli import console, options
from flowsift.cli.classes import show_missing_side, show_unmatched
from flowsift.errors import InputError
from flowsift.schema import Role

if TYPE_CHECKING:
    from flowsift.detection import Detector
    from flowsift.features import Column


class _Trained(NamedTuple):
    detector: "Detector"
    columns: Sequence["Column"]
    flows: int
    labelled: int
    declared_benign: list[str]


def train(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="WORKSPACE|FILE", help="A workspace, or labelled flows."),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")
    ],
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of FILE that holds the classes.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="forest (the default), self-training (also learns from unlabelled flows) or "
            "cluster-experts (a forest for each cluster).",
        ),
    ] = None,
    false_alarms: Annotated[
        str,
        typer.Option(metavar="RATE", help="The share of benign flows that may alert: 1% or 0.01."),
    ] = "1%",
    families: options.Families = False,
    binary: options.Binary = False,
    benign: options.Benign = None,
    use: options.Use = None,
    ignore: options.Ignore = None,
    role: options.Roles = None,
    seed: Annotated[int | None, options.SEED] = None,
    as_json: options.Json = False,
) -> None:
    """Build a detector from a workspace or labelled files."""
    from flowsift.learning.training import DEFAULT_MODEL, check_model
    from flowsift.workspace import is_workspace

    model = DEFAULT_MODEL if model is None else model
    check_model(model)  # before the flows are read, which can take minutes
    budget = _budget(false_alarms)
    roles = options.role_overrides(use, ignore, role)
    if any(is_workspace(Path(source)) for source in sources):
        if sources[1:] or label or families or binary or roles:
            raise InputError(
                "A workspace trains alone, on its own answers and columns. Leave out other files, "
                "--label, --families and --binary; --use, --ignore and --role belong to "
                "`flowsift init`."
            )
        trained = _from_workspace(Path(sources[0]), output, model, budget, benign or [], seed)
    elif label is None:
        raise InputError(
            f"{sources[0]} is not a workspace. Check the path, or, to train on labelled flows, "
            "name their label column with --label COL."
        )
    else:
        from flowsift.features import Column
        from flowsift.jobs.labelled import fit_files

        options.refuse_overwriting(output, sources)
        detector, pool, labelled = fit_files(
            sources,
            label,
            model=model,
            false_alarms=budget,
            families=families,
            binary=binary,
            benign=benign or [],
            roles=roles,
            seed=seed or 0,
        )
        columns = [*pool.columns, Column(label, Role.LABEL, False, "the classes to learn")]
        trained = _Trained(detector, columns, len(pool), labelled, [] if binary else benign or [])
    trained.detector.save(output)
    _show(trained, output, as_json)


def _budget(text: str) -> float:
    from flowsift.learning.calibration import check_budget

    number, percent, rest = text.strip().partition("%")
    try:
        budget = float(number + rest) / (100 if percent else 1)
        check_budget(budget)
    except ValueError as error:
        raise InputError(
            f"--false-alarms {text}: give a rate above 0 and at most 25%, such as 1% or 0.01."
        ) from error
    return budget


def _from_workspace(
    folder: Path, output: Path, model: str, budget: float, benign: list[str], seed: int | None
) -> _Trained:
    from flowsift.workspace import Workspace

    workspace = Workspace(folder)
    options.refuse_overwriting(output, workspace.inputs)
    learner = workspace.learner(benign=benign, seed=seed)
    labelled = len(learner.labels)
    if not labelled:
        raise InputError(
            f"{folder} has no labels to train on. Run `flowsift ask` and `flowsift tell` first."
        )
    declared = [*workspace.declared_benign, *benign]
    detector = learner.train(model, false_alarms=budget)
    return _Trained(detector, workspace.columns, workspace.size, labelled, declared)


def _show(trained: _Trained, output: Path, as_json: bool) -> None:
    detector, columns, flows, labelled, declared_benign = trained
    classes = dict(zip(detector.classes.tolist(), detector.benign.tolist(), strict=True))
    console.show_left_out(columns)
    show_unmatched(declared_benign, list(classes))
    if as_json:
        console.show_json(
            {
                "model": str(output),
                "flows": flows,
                "labelled": labelled,
                "classes": [{"name": name, "benign": benign} for name, benign in classes.items()],
                "expected": detector.expected and detector.expected._asdict(),
                "features": list(detector.columns),
                "left_out": console.left_out(columns),
            }
        )
    else:
        console.say(
            f"Wrote {output}: a detector from {console.counted(labelled, 'label')} among "
            f"{console.counted(flows, 'flow')}, on "
            f"{console.counted(len(detector.columns), 'feature')}."
        )
        for title, side in (("Benign", True), ("Attacks", False)):
            if names := [name for name, benign in classes.items() if benign == side]:
                console.say(f"{title}: {console.listed(names)}.")
        _show_service(detector, output)
    show_missing_side(list(classes.values()), as_json=as_json)


def _percent(share: float) -> str:
    """Two significant digits, and never an exponent.

    >>> _percent(0.0067), _percent(0.999), _percent(3e-7)
    ('0.67%', '100%', '0.00003%')
    """
    return f"{Decimal(f'{100 * share:.2g}'):f}%"


def _show_service(detector: "Detector", output: Path) -> None:
    from flowsift.detection.devices import devices_path

    if expected := detector.expected:
        rate, low, high = map(_percent, expected[:3])
        console.say(
            f"Expected false alarms: {rate} of benign flows (95% interval {low} to {high}), "
            f"for a budget of {100 * expected.budget:g}%."
        )
        if expected.false_alarms > 1.5 * expected.budget:
            console.note(
                "That is over the budget, since some benign flows look exactly like a known "
                "attack. Check the labels for mistakes, and label more."
            )
    if detector.devices is not None:
        known = console.counted(len(detector.devices.addresses), "known device")
        console.say(f"Keep {devices_path(output)} beside it: it lists the {known}.")

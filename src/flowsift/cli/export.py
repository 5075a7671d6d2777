"""`flowsift export`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowsift.cli import console
from flowsift.cli.options import Benign, Json, refuse_overwriting
from flowsift.progress import stage

if TYPE_CHECKING:
    from flowsift.detection import Detector
    from flowsift.detection.export.encoding import Input

_HOW = {
    ".h": "Fill a {prefix}_flow and pass it to {prefix}_detect. Its fields:",
    ".onnx": "Its inputs are matrices with one row for each flow. Their columns:",
}


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A detector that `train` wrote.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="Write a .onnx or .h file.")
    ],
    prefix: Annotated[
        str, typer.Option("--prefix", metavar="NAME", help="How every name in a header begins.")
    ] = "flowsift",
    benign: Benign = None,
    as_json: Json = False,
) -> None:
    """Write a detector as ONNX or as one C header, to run without Python."""
    from flowsift.detection import load
    from flowsift.detection.export import export as write
    from flowsift.detection.export.encoding import inputs_of, interface
    from flowsift.jobs.detect import classes_of, require_classes

    refuse_overwriting(output, [model])
    detector = load(model).with_benign(benign or [])
    require_classes(benign or [], classes_of(detector))
    with stage("Exporting"):
        write(detector, output, prefix=prefix)
    inputs, size = inputs_of(detector.encoder), output.stat().st_size
    if as_json:
        console.show_json(interface(detector))
    else:
        how = _HOW[output.suffix.lower()].format(prefix=prefix)
        console.say(f"Wrote {output} ({size / 1000:,.0f} kB). {how}")
        _show_inputs(inputs)
        console.say(
            "It gives label, probabilities, score, alert and unknown. The classes, in order:"
        )
        console.say(f"  {', '.join(classes_of(detector))}")
    _show_caveats(detector)


def _show_inputs(inputs: list["Input"]) -> None:
    for each in inputs:
        usual = f"usually {console.listed(each.known)}" if each.known else ""
        remarks = "; ".join(filter(None, [each.meaning, usual]))
        console.say(f"  {f'{each.field}[{each.place}]':<15} {each.name:<10} {remarks}".rstrip())
    console.say(
        "Numbers are raw 64-bit floats in the units that training saw, NaN where missing.\n"
        "Categories are text, empty where missing; unseen ones are accepted."
    )


def _show_caveats(detector: "Detector") -> None:
    from flowsift.schema import CONTEXT_PREFIX

    if not detector.benign.any():
        console.note(
            "warning: no class is benign, so `score` and `alert` mean nothing. "
            "Name each harmless class with --benign NAME.",
            style="yellow",
        )
    if context := [name for name in detector.columns if name.startswith(CONTEXT_PREFIX)]:
        console.note(f"An export keeps no state, so the caller must count {', '.join(context)}.")

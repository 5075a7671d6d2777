"""The published methods, each run by its own protocol and by a leak-free one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flowsift.errors import InputError
from flowsift.schema import name_key

if TYPE_CHECKING:
    from flowsift.report.findings import Findings
    from flowsift.studies.data import Source

__all__ = ["STUDIES", "run"]

# Each is a package here with a `study` function, and takes these options besides the common ones.
STUDIES = {
    "claire": ("strategies", "shares"),
    "uncertainty": ("benign", "targets"),
}


def run(
    name: str,
    source: "Source",
    label: str | None = None,
    *,
    quick: bool = False,
    seeds: int | None = None,
    **options: Any,
) -> "Findings":
    """Run one study on files or on a frame. A known dataset needs no `label`.

    `seeds` is the number of runs to average, and `options` are the study's own.
    """
    if (key := name_key(name)) not in STUDIES:
        raise InputError(f"{name!r} is no study. Choose from: {', '.join(STUDIES)}.")
    if strays := [option for option in options if option not in STUDIES[key]]:
        raise InputError(f"The study {key} takes no {strays[0]} option. Leave it out.")
    if seeds is not None and seeds < 1:
        raise InputError("The number of seeds must be at least 1.")
    package = import_module(f"{__name__}.{key.replace('-', '_')}")
    findings: Findings = package.study(source, label, quick=quick, seeds=seeds, **options)
    return findings

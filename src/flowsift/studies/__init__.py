"""The published methods, each run by its own protocol and by a leak-free one."""

from importlib import import_module
from importlib.util import find_spec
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
    "self-training": ("cap",),
    "cluster-experts": ("benign", "cap", "clusters"),
    "cbc": ("benign", "cap", "selection"),
}
LOWEST_CAP = 5  # a row of each class in each fold
_SEEDS = {"claire": 3}  # scores from a few dozen labels swing too far for one run
_NEED_THE_EXTRA = ("self-training", "cluster-experts", "cbc")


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
    given = {**options, "seeds": seeds}
    for option, least in (("seeds", 1), ("clusters", 1), ("cap", LOWEST_CAP)):
        if given.get(option) is not None and given[option] < least:
            raise InputError(f"The option {option} must be at least {least}.")
    if key in _NEED_THE_EXTRA and not (find_spec("xgboost") and find_spec("imblearn")):
        raise InputError(
            f"The study {key} needs XGBoost and imbalanced-learn. "
            "In flowsift's checkout, run: pip install '.[studies]'"
        )
    from flowsift.studies.request import Request  # brings in Polars

    package = import_module(f"{__name__}.{key.replace('-', '_')}")
    request = Request(source, label, quick, seeds or (1 if quick else _SEEDS.get(key, 1)))
    findings: Findings = package.study(request, **options)
    return findings

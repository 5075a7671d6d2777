"""Label a hundred flows, get an intrusion detector for your own network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flowsift.errors import InputError, InputWarning

if TYPE_CHECKING:
    from flowsift.detection import Detector, load
    from flowsift.features.context import with_context
    from flowsift.features.intake import read
    from flowsift.learning import Learner, fit

__all__ = [
    "Detector",
    "InputError",
    "InputWarning",
    "Learner",
    "fit",
    "load",
    "read",
    "with_context",
]

# Imported on first use, so that `flowsift --help` waits for neither Polars nor Numba.
_HOMES = {
    "Detector": "detection",
    "load": "detection",
    "Learner": "learning",
    "fit": "learning",
    "read": "features.intake",
    "with_context": "features.context",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flowsift' has no attribute {name!r}")
    return getattr(import_module(f"flowsift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""What several commands say about the classes found so far."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from flowsift.cli import console
from flowsift.schema import ALWAYS_BENIGN, name_key


def show_unmatched(declared: Iterable[str], classes: Sequence[str]) -> None:
    """Point out benign names that match nothing: a slip there turns a device into an attack."""
    keys = {name_key(name) for name in classes}
    for name in dict.fromkeys(name for name in declared if name_key(name) not in keys):
        console.note(
            f"--benign '{name}' matches no class. The classes are: "
            f"{console.listed(classes) or 'none yet'}.",
            style="yellow",
        )


def show_near_misses(new_classes: Iterable[str], benign: Mapping[str, bool]) -> None:
    """Point out new attacks whose names look like a slip for a benign class."""
    harmless = ALWAYS_BENIGN | {name_key(name) for name in benign if benign[name]}
    for name in new_classes:
        close = get_close_matches(name_key(name), harmless, n=1, cutoff=0.8)
        if close and not benign.get(name):
            console.note(
                f"'{name}' counts as an attack. If you meant '{close[0]}', correct the answer "
                "and tell the file again.",
                style="yellow",
            )


def show_missing_side(benign: Sequence[bool], *, as_json: bool = False) -> None:
    """Say what follows when every class is benign, or none is."""
    if benign and all(benign):
        (console.note if as_json else console.say)(
            "Every answer is benign: no attacks found, which does not prove that there are none. "
            "A detector from these answers flags the unusual."
        )
    elif benign and not any(benign):
        console.note(
            "No class is benign, so `flowsift detect` will refuse a detector from these answers. "
            "Answer benign for some flows, or name a harmless class with --benign NAME.",
            style="yellow",
        )

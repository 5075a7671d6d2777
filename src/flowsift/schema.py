"""Words that every floor shares: column roles, and how names are compared."""

import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum

ALWAYS_BENIGN = frozenset({"benign", "normal", "benigntraffic"})


class Role(StrEnum):
    """What a column holds. Only the first three can be features."""

    NUMBER = "number"
    CATEGORY = "category"
    PORT = "port"
    IDENTIFIER = "identifier"
    ADDRESS = "address"
    TIME = "time"
    LABEL = "label"


def name_key(name: str) -> str:
    """The form in which class and column names are compared.

    >>> name_key(" DDoS  Flood") == name_key("ddos flood ")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def benign_flags(classes: Sequence[str], declared: Iterable[str] = ()) -> list[bool]:
    """Which classes are harmless: those declared, the usual names, and 0 among 0/1 labels.

    >>> benign_flags(["Normal", "camera", "scan"], declared=["Camera"])
    [True, True, False]
    >>> benign_flags(["0", "1"]), benign_flags(["0", "1", "2"])
    ([True, False], [False, False, False])
    """
    keys = [name_key(name) for name in classes]
    harmless = ALWAYS_BENIGN | {name_key(name) for name in declared}
    if set(keys) <= {"0", "1"} and "1" not in harmless:
        harmless |= {"0"}
    return [key in harmless for key in keys]

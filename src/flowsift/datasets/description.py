"""The facts that flowsift keeps about one public dataset."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from flowsift.datasets.publications import Publication
from flowsift.schema import name_key


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """A published table. Copies vary in spelling, so compare its names with `name_key`."""

    name: str
    title: str
    credit: str
    publication: Publication
    signature: tuple[str, ...]
    """Columns that no other table has all of."""
    labels: tuple[str, ...]
    """Label columns, the finest multi-class one first. A copy may lack some."""
    benign: tuple[str, ...]
    leaks: Mapping[str, str] = field(default_factory=dict)
    """Columns that give the label away, each with the reason."""
    families: Mapping[str, str] = field(default_factory=dict)
    """The family of each class."""
    headerless: tuple[str, ...] = ()
    """Every column in order, where the files are published without a header."""
    path_pattern: str = ""
    """Where files come without a label column: how a path ends, its groups spelling the class."""

    def class_in(self, path: str) -> str | None:
        """The class that a published file's path names, if any."""
        found = self.path_pattern and re.search(self.path_pattern, path, re.IGNORECASE)
        key = name_key(".".join(filter(None, found.groups()))) if found else None
        return next((name for name in self.families if name_key(name) == key), None)

    def family_of(self, class_name: str) -> str:
        """The family of a class. A class that has none is its own."""
        key = name_key(class_name)
        listed = (family for name, family in self.families.items() if name_key(name) == key)
        return next(listed, class_name)

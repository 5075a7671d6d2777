"""The facts that flowsift keeps about one public dataset."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from flowsift.schema import name_key


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """A published table. Copies vary in spelling, so compare its names with `name_key`."""

    name: str
    title: str
    credit: str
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

    def family_of(self, class_name: str) -> str:
        """The family of a class. A class that has none is its own."""
        key = name_key(class_name)
        listed = (family for name, family in self.families.items() if name_key(name) == key)
        return next(listed, class_name)

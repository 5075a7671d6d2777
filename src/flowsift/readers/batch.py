"""What every format's reader hands over."""

import json
import warnings
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter

import polars as pl

from flowsift.errors import InputError, InputWarning

_PLAIN = r"^[!-~]*$"  # ASCII without spaces or controls

OnBad = Callable[[str], None]
Parts = tuple[tuple[int, str], ...]
"""Where small files are read as one: the line on which each begins, and its name."""


@dataclass(frozen=True)
class Request:
    """What is asked of a reader."""

    text: bool = False
    numeric: Mapping[str, pl.DataType] = field(default_factory=dict)
    """Columns, by `name_key`, that it may parse as these types. Changes between batches."""
    columns: frozenset[str] | None = None
    """Of a sensor's own columns, those that are needed, by `name_key`. None stands for all."""
    on_bad: OnBad | None = None

    def needs(self, key: str) -> bool:
        return self.columns is None or key in self.columns

    def refuse(self, message: str) -> None:
        """Stop at a bad line, unless the caller would rather hear of it and have it skipped."""
        if self.on_bad is None:
            raise InputError(message)
        self.on_bad(message)


@dataclass(frozen=True)
class Origin:
    """The file that lines come from."""

    name: str
    parts: Parts = ()

    def place(self, line: int, unit: str = "line") -> str:
        if not self.parts:
            return f"{self.name}, {unit} {line}"
        first, name = self.parts[bisect_right(self.parts, line, key=itemgetter(0)) - 1]
        return f"{name}, {unit} {line - first + 1}"

    def warn_of_cut(self, line: int) -> None:
        warn(f"{self.place(line)}: the file ends in the middle of this line, which is left out.")


@dataclass(frozen=True)
class Batch:
    """Rows of one file. Text cells are trimmed, and null where they are blank."""

    source: str
    frame: pl.DataFrame
    lines: pl.Series
    """Where each row is in the file, counted in `unit`s."""
    unit: str = "line"
    decimal: str | None = "."
    """The file's decimal mark, or None if its first rows do not show it."""
    declared: bool = False
    """The file declares its types, so text that looks like numbers is text."""
    optional_columns: bool = False
    """The file leaves out a column where it has no value."""
    settled: frozenset[str] = frozenset()
    """Columns that a sensor's reader has given their final types."""
    parts: Parts = ()

    def place(self, row: int) -> str:
        return Origin(self.source, self.parts).place(self.lines[row], self.unit)

    def only(self, wanted: pl.Series) -> "Batch":
        if wanted.all():
            return self
        return replace(self, frame=self.frame.filter(wanted), lines=self.lines.filter(wanted))

    def refuse(self, request: Request, cells: pl.Series, bad: pl.Series, fault: str) -> None:
        """Refuse each of `cells` that is `bad`. `fault` says why, and what to do."""
        for row in bad.arg_true():
            cell = "" if cells[row] is None else str(cells[row])
            shown = json.dumps(cell[:60], ensure_ascii=not cell.isprintable())
            request.refuse(f"{self.place(row)}: {cells.name!r} is {shown}, {fault}.")


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Text without padding, with each accent in one spelling, and null where nothing is left."""
    text = pl.col(pl.String)
    plain = text.str.join("").str.contains(_PLAIN) & (text.str.len_bytes() > 0).all()
    verdicts = frame.select(plain)  # One search of a whole column is far quicker than one a cell.
    return frame.with_columns(_trimmed(frame[ok.name]) for ok in verdicts if not ok.item())


def _trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    lengths = cells.str.len_bytes()
    if lengths.sum() != cells.str.len_chars().sum() or cells.str.contains("\0", literal=True).any():
        cells = cells.str.strip_chars(" \0\ufeff").str.normalize("NFC")
        lengths = cells.str.len_bytes()
    return cells.set(lengths == 0, None) if lengths.min() == 0 else cells

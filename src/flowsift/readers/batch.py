"""What every format's reader hands over."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Request:
    """What is asked of a reader."""

    text: bool = False
    numeric: Mapping[str, pl.DataType] = field(default_factory=dict)
    """Columns, by `name_key`, that it may parse as these types. Changes between batches."""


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

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Text without padding, with each accent in one spelling, and null where nothing is left."""
    return pl.DataFrame([_trimmed(cells) if cells.dtype == pl.String else cells for cells in frame])


def _trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    lengths = cells.str.len_bytes()
    if lengths.sum() != cells.str.len_chars().sum() or cells.str.contains("\0", literal=True).any():
        cells = cells.str.strip_chars(" \0\ufeff").str.normalize("NFC")
        lengths = cells.str.len_bytes()
    return cells.set(lengths == 0, None) if lengths.min() == 0 else cells

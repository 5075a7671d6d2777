"""Finding and naming the columns of a grid of cells, as in a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_high

import polars as pl

from flowsift.datasets.public import NSL_KDD, UNSW_NB15_FULL
from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Request, trimmed
from flowsift.readers.spelling import UNIT
from flowsift.schema import name_key

MAX_COLUMNS = 10_000
SAMPLE_ROWS = 100

_VALUE = re.compile(r"[-+]?[\d.,:/ -]*\d([eE][-+]?\d+)?")  # a number, a time or an address
_IPV4 = re.compile(r"\d+(\.\d+){3}")
_UNIT = re.compile(rf"-|{UNIT}|[(\[][^\d()\[\]]+[)\]]")
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    cells: tuple[str, ...]
    """The header as written, or nothing where the file has none."""
    rows: int
    """How many rows come before the data."""

    def rows_of(self, grid: Batch, request: Request) -> Batch:
        """Name the columns of `grid`, and drop its empty rows and repeats of this header."""
        grid = replace(grid, frame=trimmed(grid.frame))
        grid = grid.only(~self._is_filler(grid.frame))
        for index in range(len(self.names), grid.frame.width):
            filled = grid.frame.to_series(index).is_not_null()
            for row in filled.arg_true():
                request.refuse(
                    f"{grid.place(row)}: column {index + 1} has a value but no name. "
                    "Name the column in the header, or delete the value."
                )
            grid = grid.only(~filled)
        frame = grid.frame
        frame = frame[:, : len(self.names)]
        frame.columns = list(self.names)
        if frame.height and _TOTAL.fullmatch(str(frame[-1, 0])) and None in frame.row(-1):
            raise InputError(f"{grid.place(-1)} is a row of totals, not a flow. Delete it.")
        if self.names == UNSW_NB15_FULL.headerless:
            # These files leave the class of normal rows blank, which would mean unlabelled.
            normal = pl.when(pl.col("Label").cast(pl.String) == "0").then(pl.lit("Normal"))
            frame = frame.with_columns(pl.col("attack_cat").fill_null(normal))
        return replace(grid, frame=frame)

    def _is_filler(self, frame: pl.DataFrame) -> pl.Series:
        empty = pl.repeat(True, frame.height, eager=True)
        for cells in frame:
            if not (empty := empty & cells.is_null()).any():
                break
        repeat = pl.repeat(bool(self.cells), frame.height, eager=True)
        for cells, name in zip(frame, self.cells, strict=False):
            if name:
                repeat &= cells.cast(pl.String).str.to_lowercase().eq_missing(name.lower())
            if not repeat.any():
                break
        return empty | repeat


def find_header(source: str, sample: Sequence[Sequence[str]]) -> Header:
    """The header among the first rows of a file: the first row that is as full as the data."""
    check_width(source, max(map(len, sample), default=0))
    stripped = ([cell.strip() for cell in row] for row in sample)
    rows = {index: row for index, row in enumerate(stripped) if any(row)}
    if not rows:
        raise empty_file(source)
    if names := _published_names(rows[min(rows)]):
        return Header(names, (), min(rows))
    filled = {index: sum(map(bool, row)) for index, row in rows.items()}
    counts = list(filled.values())
    usual = max(median_high(counts[len(counts) // 2 :]), min(2, max(counts)))
    # A column of row numbers comes first and often has no name.
    at = next(index for index, row in rows.items() if filled[index] + (not row[0]) >= usual)
    if _holds_values(rows[at]):
        above = [index for index in rows if index < at and filled[index] * 2 > usual]
        if not above or _holds_values(rows[above[-1]]):
            raise InputError(
                f"{source} has no header: row {at + 1} holds values where column names belong. "
                "Add a first line that names the columns."
            )
        at = above[-1]
    cells = rows[at]
    below = [row for index, row in rows.items() if index >= at]
    width = 1 + max(i for row in below for i, cell in enumerate(row[: len(cells)]) if cell)
    if len(below) > 2 and at + 1 in rows and all(map(_UNIT.fullmatch, filter(None, below[1]))):
        at += 1  # a row of units, such as (s), [bytes] or -
    return Header(column_names(source, cells[:width]), tuple(cells[:width]), at + 1)


def _published_names(row: Sequence[str]) -> tuple[str, ...]:
    if len(row) == len(NSL_KDD.headerless) and row[1] in ("tcp", "udp", "icmp"):
        return NSL_KDD.headerless if row[0].isdigit() and row[-1].isdigit() else ()
    if len(row) == len(UNSW_NB15_FULL.headerless) and row[-1] in ("0", "1"):
        return UNSW_NB15_FULL.headerless if all(map(_IPV4.fullmatch, (row[0], row[2]))) else ()
    return ()


def _holds_values(row: Sequence[str]) -> bool:
    values = [cell for cell in row if _VALUE.fullmatch(cell)]
    if len(values) > 2 and values == [str(index) for index in range(len(values))]:
        return False  # pandas names the columns of an array 0, 1, 2, ...
    return len(values) * 10 >= sum(map(bool, row))


def column_names(source: str, cells: Sequence[str]) -> tuple[str, ...]:
    """Trimmed, distinct names. Blank and repeated ones are named as pandas names them.

    >>> column_names("flows.csv", ["", " Length", "length "])
    ('Unnamed: 0', 'Length', 'length.1')
    """
    check_width(source, len(cells))
    names = []
    uses: Counter[str] = Counter()
    for index, cell in enumerate(cells):
        name = cell.strip() or f"Unnamed: {index}"
        check_name(source, name)
        while earlier := uses[name_key(name)]:
            uses[name_key(name)] += 1
            name = f"{name}.{earlier}"
        uses[name_key(name)] = 1
        names.append(name)
    return tuple(names)


def check_name(source: str, name: str) -> None:
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        raise InputError(
            f"{source}: Polars takes the column name {name!r} for a pattern. Rename it."
        )


def check_width(source: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{source} has {width:,} columns, over the limit of {MAX_COLUMNS:,}. "
            "Export it with one flow in each row."
        )


def empty_file(source: str) -> InputError:
    return InputError(f"{source} is empty. Export it again, or leave it out.")

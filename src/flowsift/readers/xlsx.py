"""Excel workbooks. A sheet holds about a million rows at most, so it is read whole."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from flowsift.errors import InputError
from flowsift.readers.batch import Batch, Request, line_numbers
from flowsift.readers.header import SAMPLE_ROWS, empty_file, find_header
from flowsift.readers.spelling import decimal_mark
from flowsift.readers.streams import Source, damaged
from flowsift.schema import name_key

MAX_UNPACKED = 2_000_000_000


def recognises(source: Source) -> bool:
    return source.head.startswith(b"PK\x03\x04")  # Any other zip file has been unpacked by now.


def batches(source: Source, request: Request) -> Iterator[Batch]:
    """The largest sheet and those with the same columns. Others are taken for notes."""
    with source.on_disk() as path:
        grids = _grids(source.name, path)
    if not grids:
        raise empty_file(source.name)
    largest = max(grids, key=lambda grid: (grid.frame.width - 1) * grid.frame.height)
    names = set(map(name_key, find_header(largest.source, _sample(largest)).names))
    for grid in grids:
        sample = _sample(grid)
        if grid is largest or any(len(names & set(map(name_key, row))) > 1 for row in sample):
            header = find_header(grid.source, sample)
            below = replace(grid, frame=grid.frame[header.rows :], lines=grid.lines[header.rows :])
            yield header.rows_of(replace(below, decimal=decimal_mark(sample)), request)


def _sample(grid: Batch) -> list[tuple[str, ...]]:
    return grid.frame.head(SAMPLE_ROWS).fill_null("").rows()


def _grids(name: str, path: Path) -> list[Batch]:
    import fastexcel

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"{name} unpacks to over {MAX_UNPACKED:,} bytes. Save it as CSV.")
    grids = []
    try:
        workbook = fastexcel.read_excel(path.read_bytes())
        for title in workbook.sheet_names:
            sheet = workbook.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.height and sheet.visible == "visible":
                numbers = workbook.load_sheet(title, header_row=None, skip_rows=0, dtypes="float")
                frame = pl.DataFrame(list(map(_exact, sheet.to_polars(), numbers.to_polars())))
                lines = line_numbers(1, frame.height)
                grids.append(Batch(f"{name}, sheet {title!r}", frame, lines, "row"))
    except fastexcel.FastExcelError as error:
        raise damaged(name, error) from error
    return grids


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Undo the rounding to nine decimals with which fastexcel writes numbers as text."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)

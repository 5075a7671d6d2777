"""Text cells as numbers, the same way for a file and for a frame."""

import polars as pl

# Compared in lower case, without padding.
MISSING = ("", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "(empty)")


def parse_numbers(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return text `cells` as Float64, and a mask of those that are neither number nor missing.

    >>> numbers, bad = parse_numbers(pl.Series([" 1e3", "0x50", "Infinity", "-", "1,5s"]))
    >>> numbers.to_list(), bad.to_list()
    ([1000.0, 80.0, inf, None, None], [False, False, False, False, True])
    """
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers, pl.repeat(False, len(cells), eager=True)
    text = cells.str.strip_chars().str.to_lowercase()
    hexadecimal = text.str.extract(r"^0x([0-9a-f]+)$").str.to_integer(base=16, strict=False)
    numbers = text.cast(pl.Float64, strict=False).fill_null(hexadecimal.cast(pl.Float64))
    return numbers, numbers.is_null() & ~text.is_in(MISSING).fill_null(True)

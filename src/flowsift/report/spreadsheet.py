"""Tables that are safe to open in a spreadsheet."""

import polars as pl

# A cell that opens with one of these is run as a formula, and attackers write parts of a flow.
_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"  # noqa: RUF001
# Zeek's mark for "not set", and signed numbers.
_HARMLESS = r"^(-|[+-]?[0-9]+\.?[0-9]*([eE][+-]?[0-9]+)?)$"
# Where the list separator is a semicolon or a tab, a cell can start in the middle of a field.
_INNER_FORMULA = r"([;\t\r\n][ \"]*)([=+\-@])"


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text, in a cell or a header, that would run as a formula.

    >>> spreadsheet_safe(pl.DataFrame({"@host": ["=1+1", "-", "-3", "a"]})).to_dict(as_series=False)
    {"'@host": ["'=1+1", '-', '-3', 'a']}
    """
    texts = [
        _as_text(column.cast(pl.String))
        for column in frame
        if isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum)
    ]
    headers = _as_text(pl.Series(frame.columns, dtype=pl.String))
    return frame.with_columns(texts).rename(dict(zip(frame.columns, headers, strict=True)))


def _as_text(cells: pl.Series) -> pl.Series:
    runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)
    cells = cells.str.replace_all(_INNER_FORMULA, "${1}'${2}")
    return ("'" + cells).zip_with(runs.fill_null(False), cells).alias(cells.name)

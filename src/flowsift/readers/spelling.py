"""The ways in which files write numbers and times."""

from collections.abc import Iterable, Sequence

import polars as pl

from flowsift.readers.cells import MISSING, parse_numbers

_GAP = " \xa0\u202f'\u2019"
_WITH_POINT = rf"^[-+]?([1-9]\d{{0,2}}([,{_GAP}]\d{{3}})+|\d+)(\.\d+)?([eE][-+]?\d+)?$"
_WITH_COMMA = rf"^[-+]?([1-9]\d{{0,2}}([.{_GAP}]\d{{3}})+|\d+)(,\d+)?([eE][-+]?\d+)?$"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_DOTTED_QUAD = rf"^{_OCTET}(\.{_OCTET}){{3}}$"
_NEGATIVE = r"^(?:\u2212(.+)|\(([\d.,]+)\)|([\d.,]+)-)$"  # as typesetters and accountants write
_LAYOUTS = (
    *("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M"),
    *("%d.%m.%Y %H:%M:%S%.f", "%d %b %Y %H:%M:%S%.f"),
)
_YEAR_FIRST = r"^(\d{4})[-/](\d\d)[-/](\d\d)[T ]"

UNIT = r"(?i:%|[kmgt]i?b?|b|bytes|[mµun]?s|secs?|min|h|pkts|packets)"
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def decimal_mark(sample: Iterable[Sequence[str]]) -> str | None:
    """The decimal mark of a file's first rows, if they show one and hardly ever the other."""
    cells = pl.Series([cell.strip() for row in sample for cell in row], dtype=pl.String)
    point, comma = _forms(cells)
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return "." if points > 4 * commas else "," if commas > 4 * points else None


def _forms(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Which cells are numbers if the decimal mark is a point, and which if it is a comma."""
    address = cells.str.contains(_DOTTED_QUAD)  # 192.168.100.103 is not 192 billion.
    return cells.str.contains(_WITH_POINT), cells.str.contains(_WITH_COMMA) & ~address


def _marks(point: pl.Series, comma: pl.Series) -> str:
    return "." * (point & ~comma).any() + "," * (comma & ~point).any()


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(MISSING).fill_null(True)


def as_numbers(cells: pl.Series, decimal: str | None) -> tuple[pl.Series, pl.Series]:
    """Trimmed `cells` as Int64 if all are whole, or else Float64, and a mask of the bad ones.

    >>> as_numbers(pl.Series(["1.200", "0x50", "-"]), decimal=",")[0].to_list()
    [1200, 80, None]
    """
    blank = cells.null_count()
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == blank:
        return whole, pl.repeat(False, len(cells), eager=True)
    if decimal != ",":
        numbers = cells.cast(pl.Float64, strict=False)
        # Zeek writes "-" for every unset number, so that must be quick too.
        if numbers.null_count() in (blank, blank + (cells == "-").sum()):
            typed = whole if whole.null_count() == numbers.null_count() else numbers
            return typed, pl.repeat(False, len(cells), eager=True)
    if decimal == "," or cells.str.contains(rf"[,{_GAP}\u2212)]|\d-$|\..*\.").any():
        cells = _plain(cells.str.replace(_NEGATIVE, "-${1}${2}${3}"), decimal)
        whole = cells.cast(pl.Int64, strict=False)
    numbers, bad = parse_numbers(cells)
    if not (numbers.is_not_null() & whole.is_null() & ~cells.str.contains("^0[xX]")).any():
        return whole.fill_null(numbers.cast(pl.Int64, strict=False)), bad
    return numbers, bad


def _plain(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Numbers with a decimal point and no thousands marks. `decimal` settles 1,234 and 1.234."""
    point, comma = _forms(cells)
    decimal = _marks(point, comma) or decimal  # A column's own cells outweigh the file's.
    comma = comma if decimal == "," else comma & ~point
    point = point if decimal == "." else point & ~cells.str.contains(AMBIGUOUS)
    from_point = cells.str.replace_all(f"[,{_GAP}]", "")
    from_comma = cells.str.replace_all(f"[.{_GAP}]", "").str.replace(",", ".")
    return from_comma.zip_with(comma, from_point.zip_with(point, cells))


def as_times(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """`cells` as times, and a mask of the bad or ambiguous. A time with a zone becomes UTC."""
    times = cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    if times.null_count() == cells.null_count():
        return times, pl.repeat(False, len(cells), eager=True)
    text = cells.str.replace(_YEAR_FIRST, "$1-$2-$3 ")
    for layout in _LAYOUTS:
        if times.null_count() > cells.null_count():
            parsed = text.str.to_datetime(layout, time_unit="us", strict=False)
            times = times.fill_null(parsed.dt.replace_time_zone(None))
    return times, times.is_null() & ~is_missing(cells)

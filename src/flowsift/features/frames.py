"""Whatever table a user passes, as a Polars frame whose columns are found by name."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.errors import InputError
from flowsift.readers.cells import parse_numbers
from flowsift.schema import name_key

if TYPE_CHECKING:
    import pandas as pd

Flows: TypeAlias = "pl.DataFrame | pl.LazyFrame | pd.DataFrame | NDArray[Any]"


def as_frame(flows: Flows) -> pl.DataFrame:
    """`flows` as a Polars frame. An array's columns are named `x0`, `x1` and so on."""
    if isinstance(flows, pl.DataFrame):
        return flows
    if isinstance(flows, pl.LazyFrame):
        return flows.collect()
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(flows, pandas.DataFrame):
        if flows.columns.has_duplicates:
            twice = flows.columns[flows.columns.duplicated()][0]
            raise InputError(f"Two columns are named {twice!r}. Rename or drop one.")
        # Column by column, because Polars' own converter needs PyArrow.
        return pl.DataFrame([_from_pandas(str(name), cells) for name, cells in flows.items()])
    if isinstance(flows, np.ndarray) and flows.ndim == 2:
        return pl.DataFrame([_from_array(f"x{at}", cells) for at, cells in enumerate(flows.T)])
    raise InputError(
        "Flows must be a Polars or pandas frame or a two-dimensional NumPy array, not this "
        f"{type(flows).__name__}. To read files, call flowsift.read(path) first."
    )


def as_series(values: Iterable[object]) -> pl.Series:
    """One column, from a list, an array, or a Polars or pandas series."""
    if isinstance(values, pl.Series):
        return values
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(values, pandas.Series):
        cells = values.to_numpy() if values.dtype == "category" else values
        return _from_pandas(str(values.name), pandas.Series(cells))
    if isinstance(values, np.ndarray) and values.dtype.kind != "O":
        return pl.Series(values)
    whole = (str, pl.DataFrame, pandas.DataFrame) if pandas else (str, pl.DataFrame)
    if isinstance(values, whole) or not isinstance(values, Iterable):
        raise InputError(f"Give one label for each flow, not a {type(values).__name__}.")
    # NA, and NaN, which differs from itself, are how pandas and NumPy spell a gap among text.
    gap = pandas.NA if pandas else None
    return pl.Series([None if v is gap or v != v else v for v in values], strict=False)


def _from_pandas(name: str, cells: "pd.Series") -> pl.Series:
    if cells.dtype.kind == "M":
        return pl.Series(name, cells.to_numpy("datetime64[us]"))
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O":
        return pl.Series(name, cells.to_numpy())
    if cells.dtype.kind in "iufb":
        return pl.Series(name, cells.to_numpy(float, na_value=np.nan))
    return _from_array(name, cells.to_numpy(object, na_value=None))


def _from_array(name: str, cells: NDArray[Any]) -> pl.Series:
    if cells.dtype.kind == "O":
        return pl.Series(name, cells.tolist(), pl.String, strict=False)
    return pl.Series(name, cells)


def find_column(columns: Sequence[str], name: str) -> str | None:
    """The column called `name`: exactly, or else the only one that differs in case or padding."""
    if name in columns:
        return name
    alike = [column for column in columns if name_key(column) == name_key(name)]
    return alike[0] if len(alike) == 1 else None


def is_text(cells: pl.Series) -> bool:
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum)


def is_opaque(cells: pl.Series) -> bool:
    """Whether the cells are lists, records or raw bytes."""
    return cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object)


def as_numbers(cells: pl.Series, *, port: bool = False) -> NDArray[np.float64 | np.int64]:
    """A column's values, read-only, with NaN where they are missing."""
    if cells.dtype in (pl.Float64, pl.Int64):
        pass
    elif is_text(cells):
        text = cells.cast(pl.String)
        truth = text.str.to_lowercase().replace({"true": "1", "false": "0"})
        cells, bad = parse_numbers(truth if text.str.contains("[eE]$").any() else text)
        # Some sensors write a port as its service's name, which says nothing of its number.
        if bad.any() and not port:
            raise InputError(
                f"Column {text.name!r} holds {text.filter(bad)[0]!r}, which is not a number. "
                "Fix that value, or give the column the role 'category' when learning."
            )
    elif is_opaque(cells):
        raise InputError(f"Column {cells.name!r} holds {cells.dtype} values, not numbers.")
    elif cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    else:
        cells = cells.cast(pl.Float64)
    values = cells.to_numpy().view()
    values.flags.writeable = False  # so that kernels compile for one kind of array only
    return values

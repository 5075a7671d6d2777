"""What the sensors' readers share: finding columns, typing them, and building the flow table."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import polars as pl

from flowsift.readers.batch import Batch, Request
from flowsift.readers.kinds import first_faults, refuse_cells
from flowsift.readers.spelling import as_numbers, as_times, is_missing
from flowsift.schema import CONTEXT_PREFIX, FLOW_COLUMNS, flow_dtypes, name_key

_DTYPES = flow_dtypes()
# Sensors' own columns whose type must not depend on the values that a file happens to hold.
_OWN_DTYPES: dict[str, pl.DataType] = {
    **dict.fromkeys(("orig_bytes", "resp_bytes", "missed_bytes", "ip_proto"), pl.Int64()),
    **dict.fromkeys(("local_orig", "local_resp", "alerted"), pl.Boolean()),
    **dict.fromkeys(("uid", "history", "tunnel_parents", "dst_name", "dns_query"), pl.String()),
    "suricata_id": pl.Int64(),
}
_OWN_NAMES = {name.replace("_", ""): name for name in _OWN_DTYPES}
_TRUE, _FALSE = ["T", "true", "True", "TRUE", "1"], ["F", "false", "False", "FALSE", "0"]
_DAY_NUMBER = r"^[3-6]\d{4}([.,]\d+)?$"
_LAST_SECOND = 1e11  # Larger times are in thousandths of a second, or finer.


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """A name without what exports change: `id.orig_h` is also `id_orig_h` and `ID Orig H`."""
    return re.sub(r"[\s._-]", "", name_key(name))


def has_all(names: Iterable[str], *wanted: Sequence[str]) -> bool:
    """Whether `names` has one spelling, at least, of each that is `wanted`."""
    present = set(map(bare, names))
    return all(present.intersection(map(bare, spellings)) for spellings in wanted)


def seconds_between(start: pl.Series, end: pl.Series) -> pl.Series:
    return ((end - start).dt.total_microseconds().clip(0) / 1e6).round(6)


class Sensor(ABC):
    """Turns the batches of one file into flows."""

    def __init__(self, request: Request) -> None:
        self.request = request

    @staticmethod
    @abstractmethod
    def wrote(names: Sequence[str]) -> bool:
        """Whether a table with these columns is this sensor's."""

    @abstractmethod
    def flows(self, batch: Batch) -> Batch: ...

    def held_back(self) -> Iterator[Batch]:
        """The flows that were waiting for rows that have not come."""
        return iter(())


class Fields:
    """A batch's columns, each found by any of its spellings. One that is absent is all null.

    A cell that does not fit its type is refused, and its row is left out of the result.
    """

    def __init__(self, batch: Batch, request: Request) -> None:
        self._batch, self._request = batch, request
        self._columns = {bare(cells.name): cells for cells in reversed(batch.frame.get_columns())}
        self._taken: set[str] = set()
        self._faults: list[pl.Series] = []

    def has(self, *names: str) -> bool:
        return any(bare(name) in self._columns for name in names)

    def cells(self, *names: str) -> pl.Series:
        for name in names:
            if (cells := self._columns.get(bare(name))) is not None:
                self._taken.add(cells.name)
                return cells
        return pl.Series(names[0], dtype=pl.String).extend_constant(None, self._batch.frame.height)

    def text(self, *names: str) -> pl.Series:
        return self._as_text(self.cells(*names))

    def address(self, *names: str) -> pl.Series:
        cells = self.text(*names)
        if cells.has_nulls():
            fault = f"where an address belongs. Fix or delete the {self._batch.unit}"
            self._batch.refuse(
                self._request, cells, first_faults(cells.is_null(), self._faults), fault
            )
            self._faults.append(cells.is_null())
        return cells

    def number(self, *names: str) -> pl.Series:
        return self._as_number(self.cells(*names)).cast(pl.Float64)

    def count(self, *names: str) -> pl.Series:
        return self.as_count(self.cells(*names))

    def typed(self, name: str, dtype: pl.DataType) -> pl.Series:
        return self._as_type(self._batch.frame[name], dtype)

    def time(self, *names: str, layouts: Sequence[str] = ()) -> pl.Series:
        """The times of a sensor that writes dates, which a spreadsheet may have made numbers."""
        cells = self.cells(*names)
        if not cells.dtype.is_temporal():
            days = cells.cast(pl.String).str.contains(_DAY_NUMBER)
            self.refuse(cells, days.fill_null(False), "time")
        return self.any_time(*names, layouts=layouts)

    def any_time(self, *names: str, layouts: Sequence[str] = ()) -> pl.Series:
        """Times since 1970, year first, or in `layouts`. One without a zone is taken for UTC."""
        cells = self.cells(*names)
        if isinstance(cells.dtype, pl.Datetime):
            return cells.dt.cast_time_unit("us").cast(_DTYPES["ts"])
        if cells.dtype.is_numeric():
            return _since_1970(cells)
        cells = cells.cast(pl.String)
        written = cells.str.contains(":", literal=True)
        times = _since_1970(as_numbers(cells.set(written, None), self._batch.decimal)[0])
        if written.any():
            times = times.fill_null(as_times(cells)[0].cast(_DTYPES["ts"]))
        for layout in layouts:
            if times.null_count() > cells.null_count():
                parsed = cells.str.to_datetime(layout, time_unit="us", strict=False)
                times = times.fill_null(parsed.cast(_DTYPES["ts"]))
        if times.null_count() > cells.null_count():
            self.refuse(cells, times.is_null() & ~is_missing(cells), "time")
        return times

    def refuse(self, cells: pl.Series, bad: pl.Series, kind: str) -> None:
        if bad.any():
            refuse_cells(self._batch, self._request, cells, first_faults(bad, self._faults), kind)
            self._faults.append(bad)

    def frame(self, **columns: pl.Series) -> pl.DataFrame:
        """The flow schema's columns. Those not given are null."""
        absent = (pl.lit(None, _DTYPES[n]).alias(n) for n in FLOW_COLUMNS if n not in columns)
        return pl.DataFrame(columns).with_columns(absent).select(FLOW_COLUMNS)

    def rest(self) -> pl.DataFrame:
        """The columns that nothing has been read from."""
        return self._batch.frame.drop(self._taken)

    def flows(self, flows: pl.DataFrame, own: pl.DataFrame) -> Batch:
        """`flows`, followed by those of the sensor's `own` columns that are needed."""
        columns, settled = flows.get_columns(), set(FLOW_COLUMNS)
        keys = set(map(name_key, own.columns))
        for cells in own:
            key = name_key(cells.name)
            usual = _OWN_NAMES.get(bare(key), key)
            key = key if usual in settled or usual in keys else usual
            if key in FLOW_COLUMNS or not (self._request.needs(key) or self._joins_by(key)):
                continue
            dtype = pl.Float32() if key.startswith(CONTEXT_PREFIX) else _OWN_DTYPES.get(key)
            if dtype is not None:
                cells = self._as_type(cells, dtype).alias(key)
                settled.add(key)
            columns.append(cells)
        return replace(self.sound(pl.DataFrame(columns)), settled=frozenset(settled))

    def sound(self, frame: pl.DataFrame) -> Batch:
        """The batch with `frame` for its rows, less those that were refused."""
        batch = replace(self._batch, frame=frame)
        if not self._faults:
            return batch
        return batch.only(pl.select(~pl.any_horizontal(self._faults)).to_series())

    def _joins_by(self, key: str) -> bool:
        return key == "uid" and self._request.needs("dst_name")

    def _as_type(self, cells: pl.Series, dtype: pl.DataType) -> pl.Series:
        if dtype == pl.String:
            return self._as_text(cells)
        if cells.dtype == dtype:
            return cells
        if dtype == pl.Boolean:
            return self._as_truth(cells)
        return self._as_number(cells).cast(dtype, strict=False)

    def _as_text(self, cells: pl.Series) -> pl.Series:
        cells = cells.cast(pl.String)
        if self._batch.declared:
            return cells
        unset = (cells == "-") | (cells == "(empty)")
        return cells.set(unset, None) if unset.any() else cells

    def _as_truth(self, cells: pl.Series) -> pl.Series:
        cells = self._as_text(cells)
        true = cells == "T"
        if not (true | (cells == "F")).all():
            true = cells.is_in(_TRUE)
            self.refuse(cells, ~(true | cells.is_in(_FALSE)).fill_null(True), "truth value")
        return true

    def _as_number(self, cells: pl.Series) -> pl.Series:
        if cells.dtype.is_numeric():
            return cells
        numbers, bad = as_numbers(cells.cast(pl.String), self._batch.decimal)
        self.refuse(cells, bad, "number")
        return numbers.alias(cells.name)

    def as_count(self, cells: pl.Series) -> pl.Series:
        numbers = self._as_number(cells)
        if numbers.dtype == pl.Int64:
            return numbers
        numbers = numbers.cast(pl.Float64).fill_nan(None)
        whole = numbers.cast(pl.Int64, strict=False)
        self.refuse(cells, whole.ne_missing(numbers), "whole number")
        return whole


def _since_1970(numbers: pl.Series) -> pl.Series:
    seconds = numbers.cast(pl.Float64)
    for _ in range(3):
        if (finer := seconds > _LAST_SECOND).any():
            seconds = (seconds / 1000).zip_with(finer, seconds)
    return (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(_DTYPES["ts"])

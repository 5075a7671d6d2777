"""Rows that repeat one another, counted exactly in a table of any size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from flowsift.evaluation.split import class_codes
from flowsift.report.data_facts import Conflicts, Repeats

BUCKET_ROWS = 4_000_000
_MOST_CONFLICTS = 5


@contextmanager
def counting_twins(rows: int) -> Iterator["Twins"]:
    with TemporaryDirectory(prefix="flowsift-") as folder:
        yield Twins(Path(folder), rows)


class _Buckets:
    """Whole numbers on disk, dealt out by their first column so that equal ones meet."""

    def __init__(self, stem: Path, count: int, columns: Sequence[str]) -> None:
        self._paths = [stem.with_suffix(f".{number}") for number in range(count)]
        self._columns = columns

    def add(self, numbers: pl.DataFrame) -> None:
        rows = numbers.cast(pl.UInt64).to_numpy(order="c")
        homes = (rows[:, 0] % np.uint64(len(self._paths))).astype(np.uint16)
        cuts = np.bincount(homes, minlength=len(self._paths)).cumsum()[:-1]
        dealt = np.split(rows[homes.argsort(kind="stable")], cuts)
        for path, hand in zip(self._paths, dealt, strict=True):
            with path.open("ab") as file:
                hand.tofile(file)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for path in self._paths:
            rows = np.fromfile(path, np.uint64).reshape(-1, len(self._columns))
            yield pl.DataFrame(rows, self._columns, orient="row")


class Twins:
    """Rows are compared by 64-bit hashes."""

    def __init__(self, folder: Path, rows: int) -> None:
        self._rows, count = rows, -(-rows // BUCKET_ROWS)
        self._whole = _Buckets(folder / "whole", count, ["hash"])
        self._features = _Buckets(folder / "features", count, ["twins", "class", "rows"])

    def add(self, flows: pl.DataFrame, features: list[str], classes: pl.Series | None) -> None:
        """`classes` is an Enum."""
        codes = np.zeros(len(flows), np.int64) if classes is None else class_codes(classes)
        whole = pl.DataFrame({"flow": flows.hash_rows(), "class": codes}).hash_rows()
        self._whole.add(whole.unique().to_frame())
        alike = pl.DataFrame({"twins": flows[features].hash_rows(), "class": codes})
        self._features.add(alike.group_by("twins", "class").len())

    def counted(self, classes: pl.Series | None) -> tuple[Repeats, Conflicts | None]:
        distinct, groups, majorities = 0, 0, 0
        colliding: Counter[tuple[int, ...]] = Counter()
        for bucket in self._features:
            distinct += bucket["twins"].n_unique()
            found = _conflicting(bucket)
            groups, majorities = groups + len(found), majorities + int(found["majority"].sum())
            for codes, rows in found.group_by("class").agg(pl.col("rows").sum()).iter_rows():
                colliding[tuple(codes)] += rows
        whole = sum(bucket["hash"].n_unique() for bucket in self._whole)
        repeats = Repeats(self._rows - whole, self._rows - distinct)
        if classes is None:
            return repeats, None
        seen = classes.unique().drop_nulls()
        names = dict(zip(class_codes(seen).tolist(), seen, strict=True))
        named = [(sorted(names[code] for code in codes), rows) for codes, rows in colliding.items()]
        commonest = sorted(named, key=lambda pair: (-pair[1], pair[0]))[:_MOST_CONFLICTS]
        best_accuracy = 1 - (colliding.total() - majorities) / classes.count()
        return repeats, Conflicts(colliding.total(), groups, best_accuracy, commonest)


def _conflicting(bucket: pl.DataFrame) -> pl.DataFrame:
    """A row for each group of twins that has several classes."""
    return (
        bucket.filter(pl.col("class") > 0)
        .filter(pl.col("twins").is_duplicated())
        .group_by("twins", "class")
        .sum()
        .filter(pl.col("twins").is_duplicated())
        .group_by("twins")
        .agg(pl.col("class").sort(), pl.col("rows").sum(), majority=pl.col("rows").max())
    )

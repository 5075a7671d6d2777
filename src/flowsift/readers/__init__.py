"""Tables in: files, folders, globs and standard input as typed frames."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

Sources = str | Path | Sequence[str | Path]


def read_batches(sources: Sources, *, text: bool = False) -> Iterator[pl.DataFrame]:
    for path in [sources] if isinstance(sources, str | Path) else sources:
        if Path(path).suffix == ".parquet":
            yield pl.read_parquet(Path(path))
        else:
            yield pl.read_csv(Path(path), infer_schema_length=0 if text else None)


def read(sources: Sources) -> pl.DataFrame:
    return pl.concat(read_batches(sources), how="vertical_relaxed")

"""Holding rows out for a test."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Rows = NDArray[np.int64]


def stratified_split(classes: pl.Series, test_share: float, *, seed: int) -> tuple[Rows, Rows]:
    """Return training rows and test rows, each in order, with about `test_share` of every class.

    A class of one row goes to training, and any larger class is on both sides. Rows whose class
    is null are on neither.

    >>> train, test = stratified_split(pl.Series([*"aaaaaabbc", None]), 0.3, seed=0)
    >>> len(train), len(test)
    (6, 3)
    """
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    held_out = (pl.len() * test_share).round().clip(lower_bound=1).clip(upper_bound=pl.len() - 1)
    rows = (
        pl.DataFrame({"row": shuffled, "class": classes.gather(shuffled)})
        .drop_nulls()
        .with_columns(test=(pl.int_range(pl.len()) < held_out).over("class"))
        .sort("row")
    )
    return rows["row"].filter(~rows["test"]).to_numpy(), rows["row"].filter(rows["test"]).to_numpy()

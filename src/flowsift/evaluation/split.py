"""Holding rows out for a test, and samples that keep rare classes."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Rows = NDArray[np.int64]

_STRIDE = 1 << 20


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


def even_sample(classes: pl.Series, most: int, *, seed: int, share: float = 1.0) -> Rows:
    """About `most` rows, in order, of an Enum: small classes whole, and large ones cut alike.

    Nulls count as one more class. With a `share` under 1, no class gives more than it would to the
    test rows of `stratified_split`. Memory grows with `most`, not with the rows.

    >>> classes = pl.Series([*"aaaaaaaab"], dtype=pl.Enum(["a", "b"]))
    >>> classes[even_sample(classes, 4, seed=0)].to_list()
    ['a', 'a', 'a', 'b']
    """
    sizes, generator = class_sizes(classes), np.random.default_rng(seed)
    offered = sizes if share == 1 else np.minimum((sizes * share).round().clip(min=1), sizes - 1)
    quotas = _level(offered.clip(min=0).astype(np.int64), most)
    # So many deviations over each quota that a class as good as never falls short.
    chances = (quotas + 6 * np.sqrt(quotas) + 20) / sizes.clip(min=1)
    drawn = []
    for start in range(0, len(classes), _STRIDE):
        codes = class_codes(classes.slice(start, _STRIDE))
        drawn.append(start + np.flatnonzero(generator.random(len(codes)) < chances[codes]))
    rows = generator.permutation(np.concatenate(drawn))
    codes = class_codes(classes.gather(rows))
    places = pl.DataFrame({"class": codes}).select(pl.int_range(pl.len()).over("class"))
    return np.sort(rows[places.to_series().to_numpy() < quotas[codes]])


def class_codes(classes: pl.Series) -> NDArray[np.int64]:
    """For an Enum: 0 where it is null, and otherwise the class's place, counted from 1."""
    return (classes.to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy()


def class_sizes(classes: pl.Series) -> NDArray[np.int64]:
    """The rows of each of `class_codes`."""
    count = class_codes(classes.to_frame().max().to_series()).max() + 1
    starts = range(0, len(classes), _STRIDE)
    tallies = (np.bincount(class_codes(classes.slice(at, _STRIDE)), None, count) for at in starts)
    return sum(tallies, np.zeros(count, np.int64))


def _level(sizes: NDArray[np.int64], total: int) -> NDArray[np.int64]:
    """`sizes`, cut to the highest ceiling that keeps their sum within `total`, or else to 1."""
    rising = np.sort(sizes)
    before = rising.cumsum() - rising
    ceiling = ((total - before) // np.arange(len(sizes), 0, -1)).max()
    return sizes.clip(max=max(1, ceiling))

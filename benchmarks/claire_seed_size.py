"""Score CLAIRE at several seed sizes, the `k` of its third layer.

FLOWSIFT_SHARED=FOLDER python benchmarks/claire_seed_size.py [--sizes K ...] [--seeds N ...]

The folder holds yardstick.py and its data/.
"""

import argparse
import os
import runpy
from functools import partial
from pathlib import Path

import polars as pl

from flowsift.learning.strategies import STRATEGIES
from flowsift.learning.strategies.claire import Claire


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 30, 50, 100])
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11])
    options = parser.parse_args()
    if "FLOWSIFT_SHARED" not in os.environ:
        parser.error("set FLOWSIFT_SHARED to the folder that holds data/ and yardstick.py")
    yardstick = runpy.run_path(str(Path(os.environ["FLOWSIFT_SHARED"], "yardstick.py")))
    for k in options.sizes:
        STRATEGIES[name := f"claire-{k}"] = partial(Claire, k=k)
        tasks = yardstick["TASKS"].values()
        curves = pl.concat(yardstick["labels"](name, task, options.seeds) for task in tasks)
        scores = curves.select("^F1.*$").mean()
        yardstick["show"]("MEAN", f"k = {k}", scores.with_columns(mean=scores.mean_horizontal()))


if __name__ == "__main__":
    main()

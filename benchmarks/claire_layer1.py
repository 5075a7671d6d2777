"""Time CLAIRE's first layer, medoids included, against k-means on the same rows.

FLOWSIFT_SHARED=FOLDER python benchmarks/claire_layer1.py [--rows N]

The folder holds data/nbaiot.parquet, and the yardstick.py that enlarges it.
"""

import argparse
import os
import runpy
import time
from pathlib import Path

import polars as pl
from sklearn.cluster import KMeans

from flowsift.clustering.various_widths import various_widths
from flowsift.learning.strategies.claire import pool_points
from flowsift.pool import Pool

PUBLISHED_ROWS = 893_633


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=PUBLISHED_ROWS)
    rows = parser.parse_args().rows
    if "FLOWSIFT_SHARED" not in os.environ:
        parser.error("set FLOWSIFT_SHARED to the folder that holds data/ and yardstick.py")
    shared = Path(os.environ["FLOWSIFT_SHARED"])
    enlarge = runpy.run_path(str(shared / "yardstick.py"))["enlarge"]
    table = pl.read_parquet(shared / "data" / "nbaiot.parquet")
    flows, classes = enlarge(table.drop("label"), table["label"].to_numpy(), rows)
    points = pool_points(Pool.of(flows))

    various_widths(points[:20_000], 100)  # compiles the kernels
    clusters = various_widths(points)
    began = time.perf_counter()
    KMeans(100, n_init=1, max_iter=20, random_state=0).fit(points)
    theirs = time.perf_counter() - began

    print(f"{len(points):,} rows x {points.shape[1]} columns")
    print(f"{len(clusters):,} clusters, OPS {clusters.ops(classes):.4f}, OVS {clusters.ovs:.2e}")
    print(f"layer 1 {clusters.seconds:.2f} s, k-means {theirs:.2f} s")
    print(f"{theirs / clusters.seconds:.1f} times as fast")


if __name__ == "__main__":
    main()

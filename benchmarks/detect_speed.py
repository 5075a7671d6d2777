"""`flowsift detect` on a large Zeek log, start-up included, beside `polars.read_csv` of it.

python benchmarks/detect_speed.py --rows 5000000
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from sensor_logs import best_of, read_with_polars, write_large_log

import flowsift
from flowsift.datasets.smart_home import generate
from flowsift.features.context import with_context

LABELS = 150


def train(path: Path, *, inverted: bool = False) -> None:
    """A detector from sift's picks. An inverted one takes benign flows for the attack."""
    flows = with_context(generate(40_000, seed=1))
    truth = flows["label"]
    if inverted:
        truth = pl.select(
            pl.when(truth == "benign").then(pl.lit("flood")).otherwise(pl.lit("benign"))
        )
        truth = truth.to_series()
    learner = flowsift.Learner(flows.drop("label"))
    for _ in range(LABELS // 10):
        ids = learner.ask(10)
        learner.tell(ids, truth.gather(ids))
    learner.train().save(path)


def detect(model: Path, log: Path, repeats: int) -> tuple[float, float, str]:
    """The least wall-clock and processor seconds, and the summary's first line."""
    command = [sys.executable, "-m", "flowsift", "detect", model, log, "-o", f"{model}.jsonl"]
    runs = []
    for _ in range(repeats):
        wall, before = time.perf_counter(), os.times()
        said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        runs.append((time.perf_counter() - wall, sum(os.times()[2:4]) - sum(before[2:4])))
    summary = next(line for line in said.splitlines() if " flows, " in line).rstrip(":")
    return min(wall for wall, _ in runs), min(cpu for _, cpu in runs), summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large, usual, inverted = (Path(scratch, name) for name in "abcd")
        write_large_log(small, 1000)
        write_large_log(large, options.rows)
        train(usual)
        train(inverted, inverted=True)
        wall, cpu, _ = detect(usual, small, options.repeats + 1)
        print(f"a warm run on 1,000 flows: {wall:.2f} s ({cpu:.2f} CPU s)")
        peer_wall, peer_cpu = best_of(options.repeats, lambda: read_with_polars(large))
        print(f"polars.read_csv: {peer_wall:.2f} s ({peer_cpu:.2f} CPU s)")
        for model in (usual, inverted):
            wall, cpu, summary = detect(model, large, options.repeats)
            print(
                f"{summary}: {wall:.2f} s, {peer_wall / wall:.2f}x "
                f"({cpu:.2f} CPU s, {peer_cpu / cpu:.2f}x)"
            )


if __name__ == "__main__":
    main()

"""Flows through `init`, 300 labels, `train` and `detect`, as real commands: time and peak memory.

python benchmarks/scale.py --rows 5000000 50000000
python benchmarks/scale.py --rows 1000000 --shape small-files duplicates wide categorical
python benchmarks/scale.py --rows 5000000 --labelled    # also inspect, train --label and the like

A Zeek flow takes about 200 bytes of disk under --folder, log and workspace together.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sensor_logs import ROWS_A_DAY, write_large_log

from flowsift.datasets import smart_home, zeek_log
from flowsift.workspace import Workspace

LABELS, BATCH = 300, 50
SMALL_FILE_ROWS, TABLE_ROWS = 200, 100_000
BILLION = 1e9


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: float

    def plus(self, other: "Cost") -> "Cost":
        peak = max(self.peak_bytes, other.peak_bytes)
        return Cost(self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds, peak)


NOTHING = Cost(0, 0, 0)


def write_zeek(folder: Path, rows: int) -> None:
    write_large_log(folder / "conn.log", rows, labelled=True)


def write_small_files(folder: Path, rows: int) -> None:
    for day, first in enumerate(range(0, rows, ROWS_A_DAY)):
        flows = smart_home.generate(min(ROWS_A_DAY, rows - first), seed=0, day=day)
        conn = zeek_log.conn_rows(flows, seed=day).with_columns(flows["label"])
        header = zeek_log.header(conn.columns, opened="2025-03-03-00-00-00").encode()
        for number, few in enumerate(conn.iter_slices(SMALL_FILE_ROWS)):
            with (folder / f"conn.{day:04}.{number:05}.log").open("wb") as log:
                log.write(header)
                zeek_log.write_rows(few, log)


def table_writer(
    columns: Callable[[np.random.Generator, np.ndarray], pl.DataFrame],
) -> Callable[[Path, int], None]:
    """CSV files of 34 classes, each a fifth rarer than the one before."""

    def write(folder: Path, rows: int) -> None:
        generator, shares = np.random.default_rng(0), 0.8 ** np.arange(34)
        names = pl.Series("label", ["benign", *(f"attack {number}" for number in range(1, 34))])
        for first in range(0, rows, TABLE_ROWS):
            classes = generator.choice(34, min(TABLE_ROWS, rows - first), p=shares / shares.sum())
            flows = columns(generator, classes).with_columns(names.gather(classes))
            flows.write_csv(folder / f"{first:012}.csv", float_precision=2)

    return write


def duplicates(generator: np.random.Generator, classes: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({f"x{column}": classes * column % 37 for column in range(1, 21)})


def wide(generator: np.random.Generator, classes: np.ndarray) -> pl.DataFrame:
    centres = np.random.default_rng(1).normal(size=(34, 500))
    return pl.DataFrame(centres[classes] + generator.normal(size=(len(classes), 500)))


def categorical(generator: np.random.Generator, classes: np.ndarray) -> pl.DataFrame:
    words = pl.Series([f"value-{number}" for number in range(200)])
    draws = (classes * column + generator.geometric(0.5, len(classes)) for column in range(1, 31))
    return pl.DataFrame({f"c{at}": words.gather(each % 200) for at, each in enumerate(draws)})


SHAPES = {
    "zeek": write_zeek,
    "small-files": write_small_files,
    "duplicates": table_writer(duplicates),
    "wide": table_writer(wide),
    "categorical": table_writer(categorical),
}


def write_input(shape: str, folder: Path, rows: int) -> None:
    folder.mkdir()
    SHAPES[shape](folder, rows)


def run(*arguments: object) -> Cost:
    command = [sys.executable, "-m", "flowsift", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=said)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            said.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{said.read()}")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, peak)


def label(workspace: Path, count: int) -> Cost:
    """Answer from the column `label`, which is in the pool but is no feature."""
    cost, pool = NOTHING, Workspace(workspace).pool
    for number in range(0, count, BATCH):
        batch = workspace.with_name(f"batch-{number}.csv")
        cost = cost.plus(run("ask", workspace, "-n", BATCH, "-o", batch))
        ids = pl.read_csv(batch, columns=["flow_id"])
        ids.with_columns(answer=pool.take(ids["flow_id"])["label"]).write_csv(batch)
        cost = cost.plus(run("tell", workspace, batch))
    return cost


def measure(
    shape: str, rows: int, home: Path | None, *, labels: int = LABELS, labelled: bool = False
) -> tuple[dict[str, Cost], int]:
    """The cost of each step, and the size of the workspace."""
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        flows, workspace, model = (Path(scratch, name) for name in ("flows", "workspace", "model"))
        # In a process of its own, since a command's peak starts at that of the one that starts it.
        with ProcessPoolExecutor(1, get_context("spawn")) as writer:
            writer.submit(write_input, shape, flows, rows).result()
        costs = {
            "init": run("init", workspace, flows),
            f"{labels} labels": label(workspace, labels),
            "train": run("train", workspace, "-o", model),
            "detect": run("detect", model, flows, "-o", Path(scratch, "alerts.jsonl")),
        }
        total = NOTHING
        for cost in costs.values():
            total = total.plus(cost)
        costs["all four"] = total
        if labelled:
            given, plot = (flows, "--label", "label"), Path(scratch, "curves.png")
            costs["inspect"] = run("inspect", *given)
            costs["train --label"] = run("train", *given, "-o", Path(scratch, "other"))
            costs["evaluate"] = run("evaluate", model, *given)
            costs["simulate"] = run("simulate", *given, "--seeds", 1, "--plot", plot)
        return costs, sum(file.stat().st_size for file in workspace.rglob("*"))


def show(shape: str, rows: int, costs: dict[str, Cost]) -> None:
    print(f"\n{f'{shape}, {rows:,} flows':32} seconds    CPU s  µs a flow  peak GB")
    for step, (seconds, cpu, peak) in costs.items():
        figures = f"{seconds:7.1f} {cpu:8.1f} {1e6 * seconds / rows:10.2f} {peak / 1e9:8.2f}"
        print(f"{step:32} {figures}", flush=True)


def extrapolate(runs: dict[int, dict[str, Cost]], stored: int) -> None:
    """From the two largest runs, whose difference leaves out start-up; or else from the one."""
    *smaller, rows = sorted(runs)
    fewer = smaller[-1] if smaller else 0
    if fewer:
        growth = runs[rows]["all four"].seconds / runs[fewer]["all four"].seconds
        print(f"\n{rows / fewer:g} times the flows took {growth:.1f} times as long.")
    print("A billion flows at this cost per flow, on this machine:")
    for step in ("init", "detect"):
        spent = np.subtract(runs[rows][step], runs[fewer][step] if fewer else NOTHING)
        seconds, cpu_seconds, _ = spent * BILLION / (rows - fewer)
        print(f"  {step:7} {seconds / 60:,.0f} minutes ({cpu_seconds / 60:,.0f} of one core)")
    print(f"  and a workspace of {stored / rows * BILLION / 1e9:,.0f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 5_000_000])
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=["zeek"])
    parser.add_argument("--labelled", action="store_true", help="also the commands with --label")
    parser.add_argument("--folder", type=Path, help="where to write; by default, a temporary one")
    options = parser.parse_args()
    measure("zeek", 20_000, options.folder, labels=2 * BATCH)  # compiles the kernels
    for shape in options.shape:
        runs = {}
        for rows in sorted(options.rows):
            runs[rows], stored = measure(shape, rows, options.folder, labelled=options.labelled)
            show(shape, rows, runs[rows])
        extrapolate(runs, stored)


if __name__ == "__main__":
    main()

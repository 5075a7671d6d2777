"""How quickly a large Zeek log is read, beside `polars.read_csv` of the same file.

python benchmarks/sensor_logs.py --rows 5000000
python benchmarks/sensor_logs.py --rows 5000000 --write conn.log    # only write the log
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

import flowsift
from flowsift import readers
from flowsift.datasets import smart_home, zeek_log

ROWS_A_DAY = 500_000


def write_large_log(path: str | Path, rows: int, *, seed: int = 0, labelled: bool = False) -> None:
    """Write a conn log of a busy smart home, a day at a time, each flow when it ends."""
    with Path(path).open("wb") as log:
        for day, start in enumerate(range(0, rows, ROWS_A_DAY)):
            flows = smart_home.generate(min(ROWS_A_DAY, rows - start), seed=seed, day=day)
            flows = flows.sort(pl.col("ts").dt.epoch("us") / 1e6 + pl.col("duration"))
            conn = zeek_log.conn_rows(flows, seed=seed * 10_000 + day)
            conn = conn.with_columns(flows["label"]) if labelled else conn
            if not day:
                log.write(zeek_log.header(conn.columns, opened="2025-03-03-00-00-00").encode())
            zeek_log.write_rows(conn, log)


def read_with_polars(path: str | Path) -> pl.DataFrame:
    """The peer: the same rows with their types, and nothing checked or renamed."""
    return pl.read_csv(
        path, separator="\t", has_header=False, comment_prefix="#", null_values="-", quote_char=None
    )


def best_of(repeats: int, work: Callable[[], object]) -> tuple[float, float]:
    """The least wall-clock and processor seconds."""
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(wall for wall, _ in runs), min(cpu for _, cpu in runs)


def compare(path: Path, repeats: int) -> None:
    contenders: dict[str, Callable[[], object]] = {
        "polars.read_csv": lambda: read_with_polars(path),
        "reader, every column": lambda: readers.read(path),
        "reader, flow schema only": lambda: readers.read(path, columns=()),
        "flowsift.read, with context": lambda: flowsift.read(path),
    }
    times = {name: best_of(repeats, work) for name, work in contenders.items()}
    peer_wall, peer_cpu = times["polars.read_csv"]
    print(f"{'':28} {'seconds':>8} {'speed':>7} {'CPU s':>8} {'by CPU':>7}")
    for name, (wall, cpu) in times.items():
        print(f"{name:28} {wall:8.2f} {peer_wall / wall:6.2f}x {cpu:8.2f} {peer_cpu / cpu:6.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", type=Path, metavar="PATH", help="write the log here and stop")
    parser.add_argument("--labelled", action="store_true", help="give the log a label column")
    options = parser.parse_args()
    if options.write:
        write_large_log(options.write, options.rows, labelled=options.labelled)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "conn.log")
        write_large_log(path, options.rows, labelled=options.labelled)
        print(f"{options.rows:,} rows, {path.stat().st_size / 1e6:,.0f} MB")
        compare(path, options.repeats)


if __name__ == "__main__":
    main()

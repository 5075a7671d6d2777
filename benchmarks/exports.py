"""Size and speed of exported detectors, and on how many test flows they differ from Python.

    FLOWSIFT_SHARED=FOLDER python benchmarks/exports.py [TASK ...] [--rows 5000]

FOLDER holds `yardstick.py`, which defines the tasks, and its `data/`. Needs gcc and onnxruntime.
Prints a Markdown table. Times are microseconds a flow, on one core.
"""

import argparse
import os
import runpy
import tempfile
import time
from pathlib import Path

from table_rows import show

import flowsift

RUNNERS = runpy.run_path(Path(__file__).parents[1] / "tests/detection/export_runners.py")
LABELS = 300


def measured(detector, flows):
    expected = detector.detect(flows.select(detector.columns))
    for runner, file in (("in_c", "built"), ("in_onnx", "model.onnx")):
        with tempfile.TemporaryDirectory() as folder:
            run = RUNNERS[runner](detector, flows, Path(folder))
            size = Path(folder, file).stat().st_size
        start = time.process_time()
        found = run()
        seconds = time.process_time() - start
        outputs = ("label", "score", "alert", "unknown")
        differing = sum(found[name] != expected[name].to_numpy() for name in outputs) > 0
        yield from (f"{size / 1e6:.2f}", f"{1e6 * seconds / len(flows):.1f}", differing.sum())


def main():
    if not (shared := os.environ.get("FLOWSIFT_SHARED")):
        raise SystemExit("Set FLOWSIFT_SHARED to the folder that holds yardstick.py and data/.")
    yardstick = runpy.run_path(str(Path(shared, "yardstick.py")))
    tasks = yardstick["TASKS"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(tasks), help=", ".join(tasks))
    parser.add_argument("--rows", type=int, default=5000)
    args = parser.parse_args()
    titles = [f"{kind} {each}" for kind in ("C", "ONNX") for each in ("MB", "time", "differ")]
    show("task", "labels", "columns", *titles)
    show(*["---"] * (3 + len(titles)))
    for name in args.tasks:
        pool, test, y, _ = tasks[name].split(0)
        learner = flowsift.Learner(pool, benign=tasks[name].benign)
        yardstick["spend"](learner, y, [], LABELS)
        whole = flowsift.fit(pool, y, benign=tasks[name].benign)
        for labels, detector in ((LABELS, learner.train()), (len(y), whole)):
            show(name, f"{labels:,}", len(detector.columns), *measured(detector, test[: args.rows]))


if __name__ == "__main__":
    main()

"""Every feature through Python, the command line and the page, beside its peers.

    pip install -e ".[dev,peers]"
    python benchmarks/run.py [--rows 10000 1000000 10000000] [--shapes zeek wide ...]

Needs gcc and Chromium, and a quiet machine. Prints the tables of docs/performance.md.
"""

import argparse
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import api
import captures
import scale
import workbench
from table_rows import show

from flowsift.workspace import Settings, create_workspace

SLOW_PEER_ROWS = 1_000_000  # beyond it, a peer marked slow would take the best part of an hour
SLOW = {api.learn_by_margin, api.fit_sklearn, api.predict_large_sklearn}
# The inputs that nothing was tuned on, and the rows of each.
ODD_SHAPES = {"wide": 100_000, "categorical": 300_000, "duplicates": 10**6, "small-files": 10**6}
APPLYING = {
    "scikit-learn": api.predict_sklearn,
    "onnxruntime": api.predict_onnxruntime,
    "TL2cgen": api.predict_tl2cgen,
}
JOBS = (
    ("`read`", api.read, {"`polars.read_csv`": api.read_bare}),
    ("300 labels and `train`", api.learn, {"scikit-activeml": api.learn_by_margin}),
    ("`fit` on every label", api.fit, {"scikit-learn": api.fit_sklearn}),
    ("`predict`", api.predict, APPLYING),
    ("`detect`", api.detect, APPLYING),
    ("a whole dataset's forest", api.predict_large, {"scikit-learn": api.predict_large_sklearn}),
)


def with_peak(job, *arguments):
    result, peak = job(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak * (1 if sys.platform == "darwin" else 1024)


def apart(job, *arguments):
    """The job's result and peak bytes, from a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(with_peak, job, *arguments).result()


def ratio(times):
    return f"{times:.0f}x" if times >= 10 else f"{times:.2g}x"


def table(title, *heads):
    print(f"\n### {title}\n")
    show(*heads)
    show(*["---"] * len(heads))


def python(inputs):
    table("Python", "input", "job", "seconds", "peak GB", "peers: seconds, peak GB, our speed")
    for shape, rows in inputs:
        with tempfile.TemporaryDirectory() as scratch:
            folder, peers = Path(scratch), {}
            apart(scale.write_input, shape, folder / "flows", rows)
            for title, job, rivals in JOBS:
                (seconds, peak), beside = apart(job, folder, rows), []
                for name, rival in rivals.items():
                    if rival in SLOW and rows > SLOW_PEER_ROWS:
                        continue
                    theirs, held = peers[rival] = peers.get(rival) or apart(rival, folder, rows)
                    beside.append(
                        f"{name} {theirs:.3g}, {held / 1e9:.1f}, {ratio(theirs / seconds)}"
                    )
                figures = f"{seconds:.3g}", f"{peak / 1e9:.1f}", "; ".join(beside)
                show(f"{shape}, {rows:,}", title, *figures)


def commands(inputs):
    measure = partial(scale.measure, labelled=True)
    apart(partial(measure, labels=2 * scale.BATCH), "zeek", 20_000, None)  # compiles
    for number, (shape, rows) in enumerate(inputs):
        (costs, _), _ = apart(measure, shape, rows, None)
        del costs["all four"]
        if not number:
            table("Commands: seconds, and peak GB in brackets", "input", *costs)
        cells = (f"{cost.seconds:.1f} ({cost.peak_bytes / 1e9:.1f})" for cost in costs.values())
        show(f"{shape}, {rows:,}", *cells)


def packets(sizes):
    table("Captures", "packets", "seconds", "nfstream", "our speed")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "generated.pcap")
        for count in (1000, *sizes):  # the first compiles
            captures.write_capture(path, count)
            ours, theirs = (captures.run(reader, path)[2] for reader in captures.READERS)
            if count in sizes:
                show(f"{count:,}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")


def page(sizes):
    heads = "flows", "labelling", "pause", "first card", "median", "95th percentile", "worst"
    table("The page: from a keypress to the next card", *heads, "labelled")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            flows, pool = Path(scratch, "flows"), Path(scratch, "pool")
            apart(scale.write_input, "zeek", flows, rows)
            create_workspace(pool, [flows], Settings())
            print(f"| {rows:,}", workbench.sitting(pool, 60, 0.5, whole=False), flush=True)


def main():
    parts, shapes = ["python", "commands", "captures", "page"], ["zeek", *ODD_SHAPES]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[10**4, 10**6, 10**7])
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=shapes)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    inputs = [("zeek", rows) for rows in args.rows if "zeek" in args.shapes]
    inputs += [(s, min(n, max(args.rows))) for s, n in ODD_SHAPES.items() if s in args.shapes]
    # The page goes last: a process's peak memory starts at that of the one that starts it.
    work = (python, inputs), (commands, inputs), (packets, args.rows), (page, args.rows)
    for name, (part, given) in zip(parts, work, strict=True):
        if name in args.parts:
            part(given)


if __name__ == "__main__":
    main()

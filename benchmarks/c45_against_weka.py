"""Compare C45Classifier with Weka's J48, run as a separate program, on samples of real flows.

Needs Java, Debian's `weka` package, and FLOWSIFT_SHARED set to the folder that holds data/.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from flowsift.datasets import recognise
from flowsift.estimators.c45 import C45Classifier

WEKA = Path("/usr/share/java/weka.jar")
DATASETS = ("rt_iot2022", "unsw_nb15", "nsl_kdd", "nbaiot", "ciciot2023", "ciciomt2024")
TEST_ROWS = 5000


def write_arff(path, X, y, class_count):
    header = [
        "@relation flows",
        *(f"@attribute x{column} numeric" for column in range(X.shape[1])),
        f"@attribute class {{{','.join(map(str, range(class_count)))}}}",
        "@data",
    ]
    rows = pl.DataFrame(X, orient="row").with_columns(label=y).write_csv(include_header=False)
    path.write_text("\n".join([*header, rows]), encoding="utf-8")


def j48(X, y, test, options=()):
    """J48's classes for `test`, and its tree's node count. Classes must be 0, 1, 2..."""
    with tempfile.TemporaryDirectory() as folder:
        known, asked, model = (Path(folder, name) for name in ("known.arff", "asked.arff", "model"))
        write_arff(known, X, y, y.max() + 1)
        write_arff(asked, test, np.zeros(len(test), int), y.max() + 1)

        def run(*arguments):
            command = ["java", "-Xss64m", "-cp", WEKA, "weka.classifiers.trees.J48", *arguments]
            return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

        tree = run("-t", known, "-no-cv", "-d", model, *options)
        predictions = run("-l", model, "-T", asked, "-p", "0")
    classes = re.findall(r"^ *\d+ +1:0 +\d+:(\d+)", predictions, re.MULTILINE)
    return np.array(classes, int), int(re.search(r"Size of the tree :\s+(\d+)", tree)[1])


def load(name):
    """A dataset's numeric columns, less those that leak, and its finest labels."""
    flows = pl.read_parquet(Path(os.environ["FLOWSIFT_SHARED"], "data", f"{name}.parquet"))
    dataset = recognise(flows.columns)
    label = next(column for column in dataset.labels if column in flows.columns)
    numbers = flows.drop(*dataset.labels, *dataset.leaks, strict=False).select(cs.numeric())
    return np.nan_to_num(numbers.to_numpy().astype(float), posinf=0, neginf=0), flows[label]


def sample(X, labels, size, seed):
    """Training rows, their classes, and other rows to predict."""
    rows = np.random.default_rng(seed).permutation(len(X))
    known, asked = rows[TEST_ROWS:][:size], rows[:TEST_ROWS]
    return X[known], np.unique(labels[known].to_numpy(), return_inverse=True)[1], X[asked]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=DATASETS)
    parser.add_argument("--rows", nargs="+", type=int, default=[30, 300, 3000, 20000])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| dataset | training rows | predictions that differ | nodes | J48's nodes |")
    print("|---|---|---|---|---|")
    for name in arguments.datasets:
        flows, labels = load(name)
        for size in arguments.rows:
            X, y, test = sample(flows, labels, size, arguments.seed)
            ours, (theirs, nodes) = C45Classifier().fit(X, y), j48(X, y, test)
            differ = np.count_nonzero(ours.predict(test) != theirs)
            print(f"| {name} | {len(y):,} | {differ} | {ours.n_nodes_} | {nodes} |", flush=True)


if __name__ == "__main__":
    main()

"""How often drift is reported: on held-out flows, and when the pool lacked a class.

python benchmarks/drift.py rt_iot2022.parquet:Attack_type nsl_kdd.parquet:class

The pool is a random half of the rows, and gets 150 labels. The other half is judged in random
order. Then the pool is made again without its second largest class.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import flowsift
from flowsift.detection.drift import FEWEST, WINDOW, Drift

LABELS, BATCH = 150, 10


def drifted(pool: pl.DataFrame, later: pl.DataFrame, label: str, seed: int) -> str:
    learner = flowsift.Learner(pool, roles={label: "label"}, random_state=seed)
    for _ in range(LABELS // BATCH):
        ids = learner.ask(BATCH)
        learner.tell(ids, pool[label].gather(ids))
    detector, drift = learner.train(), Drift()
    verdicts = detector.detect(later)
    unfamiliar = (verdicts["unknown"] | verdicts["new_device"]).to_numpy()
    found = drift.add(detector, len(later), np.flatnonzero(unfamiliar)) + drift.remainder(detector)
    windows = len(later) // WINDOW + (len(later) % WINDOW >= FEWEST)
    return f"{unfamiliar.mean():.1%} | {len(found)} of {windows}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tables", nargs="+", metavar="FILE:LABEL")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| table | unfamiliar | windows | class left out | its share | unfamiliar | windows |")
    print("|---|---|---|---|---|---|---|")
    for table in options.tables:
        file, _, label = table.rpartition(":")
        flows = flowsift.read(file).sample(fraction=1, shuffle=True, seed=options.seed)
        pool, later = flows[: len(flows) // 2], flows[len(flows) // 2 :]
        name, share = flows[label].value_counts(sort=True, normalize=True).row(1)
        same = drifted(pool, later, label, options.seed)
        lacking = drifted(pool.filter(pl.col(label) != name), later, label, options.seed)
        print(f"| {Path(file).stem} | {same} | {name} | {share:.0%} | {lacking} |", flush=True)


if __name__ == "__main__":
    main()

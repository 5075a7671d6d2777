"""How often an audit's 95% intervals hold the true value, on flows whose labels are known.

    FLOWSIFT_SHARED=FOLDER python benchmarks/audits.py [POOL ...] [--audits 200] [--size 100]

FOLDER holds `yardstick.py`, which defines the tasks, and its `data/`. Prints Markdown tables.
"""

import argparse
import os
import runpy
from pathlib import Path

import numpy as np
import polars as pl
from table_rows import show

import flowsift
from flowsift.evaluation import audit
from flowsift.learning.answers import Answers
from flowsift.schema import benign_flags

# Each pool's task, and the share of attacks that it is thinned to.
POOLS = {
    "rt_iot2022": ("rt_iot2022", None),
    "unsw_nb15": ("unsw_nb15", None),
    "nsl_kdd": ("nsl_kdd", None),
    "nbaiot": ("nbaiot", None),
    "ciciot2023": ("ciciot2023", None),
    "rt_iot2022, 1% attacks": ("rt_iot2022", 0.01),
    "unsw_nb15, 1% attacks": ("unsw_nb15", 0.01),
    "nsl_kdd, 0.1% attacks": ("nsl_kdd", 0.001),
}
RATES = ("precision", "false_alarms", "recall")
ANALYSTS = ("finishes", "stops at 30%", "skips hard flows")
HARD_SKIPS, EASY_SKIPS = 0.5, 0.03  # of the flows that the detector gets wrong, and right


def shared_tasks():
    if not (shared := os.environ.get("FLOWSIFT_SHARED")):
        raise SystemExit("Set FLOWSIFT_SHARED to the folder that holds yardstick.py and data/.")
    return runpy.run_path(str(Path(shared, "yardstick.py")))["TASKS"]


def pool_of(task, attacks, seed):
    """The task's pool, its classes, and which flows are attacks."""
    flows, _, truth, _ = task.split(seed)
    names, which = np.unique(truth, return_inverse=True)
    hostile = ~np.array(benign_flags(names.tolist(), task.benign))[which]
    kept = np.ones(len(truth), bool)
    if attacks:
        wanted = round(attacks * (~hostile).sum())
        kept[np.random.default_rng(seed).permutation(np.flatnonzero(hostile))[wanted:]] = False
    return flows.filter(kept), truth[kept], hostile[kept]


def spend(learner, truth, labels):
    while len(learner.labels) < labels:
        ids = learner.ask(10)
        learner.tell(ids, truth[ids])


def simulate(task, attacks, options):
    """The true rates, and each analyst's estimates as [audit, rate, (value, low, high)]."""
    flows, truth, hostile = pool_of(task, attacks, options.seed)
    learner = flowsift.Learner(flows, benign=task.benign, random_state=options.seed)
    spend(learner, truth, options.labels)
    scores, alerts = audit.verdicts(learner.pool, learner.train())
    strata = audit.stratify(scores, alerts, learner.labels)
    alerted, attack = alerts[strata >= 0], hostile[strata >= 0]
    true = [attack[alerted].mean(), alerted[~attack].mean(), alerted[attack].mean()]
    generator, estimates = np.random.default_rng(options.seed), {each: [] for each in ANALYSTS}
    for _ in range(options.audits):
        draw = audit.draw_sample(strata, options.size, generator)
        for analyst in ANALYSTS:
            ids = draw.flows[: round(0.3 * options.size) if "stops" in analyst else None]
            chance = np.where(alerts[ids] != hostile[ids], HARD_SKIPS, EASY_SKIPS)
            skips = generator.random(len(ids)) < chance * ("skips" in analyst)
            answering = flowsift.Learner(learner.pool, "random", task.benign)
            audit.record(answering, draw)
            answering.log.record(Answers(ids, pl.Series(truth[ids]).set(pl.Series(skips), None)))
            found = (getattr(audit.reports(answering)[0], rate) for rate in RATES)
            estimates[analyst].append([(each.value, each.low, each.high) for each in found])
    return np.array(true), {name: np.array(each, float) for name, each in estimates.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pools", nargs="*", default=list(POOLS), help="; ".join(POOLS).replace("%", "%%")
    )
    for name, default in {"audits": 200, "size": 100, "labels": 100, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, tasks, typical = parser.parse_args(), shared_tasks(), []
    print("Share of intervals that hold the truth: precision / false alarms / recall\n")
    show("pool", *ANALYSTS)
    show(*["---"] * 4)
    for name in options.pools:
        task, attacks = POOLS[name]
        true, estimates = simulate(tasks[task], attacks, options)
        held = [
            ((each[..., 1] <= true + 1e-12) & (true - 1e-12 <= each[..., 2])).mean(axis=0)
            for each in estimates.values()
        ]
        show(name, *(" / ".join(f"{share:.1%}" for share in each) for each in held))
        ends = np.median(estimates["finishes"][..., 1:], axis=0)
        cells = [
            f"{t:.2%}: {low:.2%} to {high:.2%}" for t, (low, high) in zip(true, ends, strict=True)
        ]
        typical.append([name, *cells])
    print("\nThe truth, and the median ends of a finished audit's interval\n")
    show("pool", "precision", "false alarms", "recall")
    show(*["---"] * 4)
    for row in typical:
        show(*row)


if __name__ == "__main__":
    main()

"""Ten labels on collected flows, for an attack family that the pool lacked.

python benchmarks/closing_the_loop.py rt_iot2022.parquet

The rows are split at random: a half for the pool, less the family; a quarter that passes through
`detect --collect`; and a quarter that is only scored. The dataset's labels give the answers.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import flowsift
from flowsift.jobs.collect import Collector, candidates_among
from flowsift.workspace import Settings, Workspace, create_workspace

BATCH = 10


def answer(learner: flowsift.Learner, label: str, count: int) -> pl.Series:
    ids = learner.ask(count)
    answers = learner.pool.take(ids)[label]
    learner.tell(ids, answers)
    return answers


def trial(flows: pl.DataFrame, family: str, seed: int, options: argparse.Namespace) -> list[float]:
    """The family's flows that are met, collected and labelled, then its recall."""
    label, ours = options.label, pl.col(options.label) == family
    part = pl.Series(np.random.default_rng(seed).integers(4, size=len(flows)))
    stream, test = flows.filter(part == 2), flows.filter(part == 3, ours)
    with tempfile.TemporaryDirectory() as scratch:
        source, folder = Path(scratch, "pool.parquet"), Path(scratch, "workspace")
        flows.filter(part < 2, ~ours).write_parquet(source)
        learner = create_workspace(folder, [source], Settings(seed=seed)).learner()
        for _ in range(options.labels // BATCH):
            answer(learner, label, BATCH)
        detector, collector = learner.train(), Collector(folder)
        collector.add(candidates_among(detector, stream, detector.detect(stream)))
        collector.flush()
        learner = Workspace(folder).learner()
        collected = learner.pool.take(learner.pool.urgent).filter(ours)
        labelled = (answer(learner, label, BATCH) == family).sum()
        recall = (learner.train().predict(test) == family).mean()
    return [len(stream.filter(ours)), len(collected), labelled, recall]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file")
    parser.add_argument("--label", default="Attack_type")
    parser.add_argument(
        "--benign", nargs="*", default=["MQTT_Publish", "Thing_Speak", "Wipro_bulb"]
    )
    parser.add_argument("--labels", type=int, default=150, help="spent on the pool first")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    flows = flowsift.read(options.file)
    print("| withheld family | flows met | collected | of ten labels | recall | lowest |")
    print("|---|---|---|---|---|---|")
    for family in sorted(set(flows[options.label].unique()) - set(options.benign)):
        runs = np.array([trial(flows, family, seed, options) for seed in options.seeds])
        met, collected, labelled, recall = runs.mean(axis=0)
        print(
            f"| {family} | {met:,.0f} | {collected:.0f} | {labelled:.1f} | {recall:.2f} "
            f"| {runs[:, -1].min():.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

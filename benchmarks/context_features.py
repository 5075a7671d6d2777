"""Whether each context column, as a feature, helps a detector on the IoT-23 logs.

    FLOWSIFT_SHARED=FOLDER python benchmarks/context_features.py [--seeds 0 1 2] [--labels 100]

FOLDER holds `formats/zeek-labeled/`, `formats/zeek-tsv/` and `formats/pcap-iot/`.
Prints a Markdown table, which docs/context.md explains.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from table_rows import show

import flowsift
from flowsift.features.context import COLUMNS
from flowsift.schema import FLOW_COLUMNS

# The honeypot's log is left out because its rows are a part of the unseen devices' log.
CAPTURES = ("8-1", "20-1", "34-1", "42-1", "44-1")
BENIGN = "Benign"
SAME_FLOW = ["ts", "src_ip", "src_port", "dst_ip", "dst_port", "proto"]


def labelled(formats, capture):
    flows = flowsift.read(next(formats.glob(f"zeek-labeled/iot23-{capture}.*")))
    label, detail = pl.col("label"), pl.col("detailed-label").cast(pl.String)
    attack = pl.when(detail.str.len_chars() > 1).then(detail).otherwise(label)
    truth = pl.when(label.str.to_lowercase() == "benign").then(pl.lit(BENIGN)).otherwise(attack)
    # Published as benign, but to a host of the same capture's attacks, or to port 4975.
    hostile = flows.filter(truth != BENIGN)["dst_ip"].unique().to_list()
    doubtful = (truth == BENIGN) & (pl.col("dst_ip").is_in(hostile) | (pl.col("dst_port") == 4975))
    return flows.select(
        *FLOW_COLUMNS,
        *COLUMNS,
        truth=truth,
        doubtful=doubtful,
        capture=pl.lit(capture),
        early=pl.col("ts") <= pl.col("ts").median(),
    )


def trained(pool, features, seed, labels):
    roles = {name: "use" if name in features else "ignore" for name in COLUMNS}
    flows = pool.select(*FLOW_COLUMNS, *COLUMNS)
    learner = flowsift.Learner(flows, roles=roles, random_state=seed, budget=labels)
    for _ in range(labels // 10):
        ids = learner.ask(10)
        learner.tell(ids, pool["truth"].gather(ids))
    return learner.train()


def alerts(detector, flows):
    return flows.with_columns(detector.detect(flows)["alert"])


def rates(tested):
    """Catch rate by family and capture; false alarms by capture, without and with the doubtful."""
    benign = pl.col("truth") == BENIGN
    parts = (
        tested.filter(~benign),
        tested.filter(benign, ~pl.col("doubtful")),
        tested.filter(benign),
    )
    return [p.group_by("capture", "truth").agg(pl.mean("alert"))["alert"].mean() for p in parts]


def measured(flows, unseen, features, seed, labels):
    detectors = [trained(flows.filter("early"), features, seed, labels)]
    later, known, new = alerts(detectors[0], flows.filter(~pl.col("early"))), [], []
    for capture in CAPTURES:
        held_out = pl.col("capture") == capture
        detectors.append(trained(flows.filter(~held_out), features, seed, labels))
        # With no list of devices, none is excused for being strange.
        known.append(alerts(replace(detectors[-1], devices=None), flows.filter(held_out)))
        new.append(alerts(detectors[-1], flows.filter(held_out)))
    strangers = np.mean([alerts(detector, unseen)["alert"].mean() for detector in detectors])
    return [*rates(later), *rates(pl.concat(known)), *rates(pl.concat(new))[:2], strangers]


def agreement(formats, log):
    """For each column, whether a capture and Zeek's log of it agree on each flow that both have."""
    capture = flowsift.read(formats / "pcap-iot/philips-hue.pcap")
    both = log.filter(~pl.col("history").str.contains("[Cc]").fill_null(False)).join(
        capture, on=SAME_FLOW, suffix=" again"
    )
    print(f"{len(both)} flows are in both the capture and the log.\n")
    return {name: np.isclose(both[name], both[f"{name} again"], 0.01, 0.01) for name in COLUMNS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--labels", type=int, default=100)
    parser.add_argument("--sets", nargs="+", help="comma-separated columns to try together")
    args = parser.parse_args()
    if not (shared := os.environ.get("FLOWSIFT_SHARED")):
        raise SystemExit("Set FLOWSIFT_SHARED to the folder that holds formats/.")
    formats = Path(shared, "formats")
    flows = pl.concat([labelled(formats, each) for each in CAPTURES], how="vertical_relaxed")
    unseen = flowsift.read(formats / "zeek-tsv/iot23-b1.conn.log")
    agrees = agreement(formats, unseen)
    sets = {name: name.split(",") for name in args.sets or COLUMNS}
    sets |= {} if args.sets else {"all": COLUMNS}
    measures = ("caught", "false", "with doubtful")
    titles = [f"{test}: {each}" for test in ("later", "other", "as new") for each in measures][:-1]
    show("added", *titles, "unseen", "agree")
    show(*["---"] * (len(titles) + 3))
    for name, features in {"nothing": [], **sets}.items():
        runs = 100 * np.array(
            [measured(flows, unseen, features, s, args.labels) for s in args.seeds]
        )
        errors = runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
        cells = [
            f"{mean:.1f} ±{error:.1f}" for mean, error in zip(runs.mean(0), errors, strict=True)
        ]
        same = np.all([agrees[feature] for feature in features], axis=0)
        show(name, *cells, f"{100 * same.mean():.1f}" if features else "")


if __name__ == "__main__":
    main()

"""How a detector from a few labels does on traffic from another time or place.

    FLOWSIFT_SHARED=FOLDER python benchmarks/in_service.py [--seeds 0 1 2] [--labels 150]

FOLDER holds `data/` and `formats/`. Prints the Markdown tables of docs/unknown.md.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import polars as pl
from context_features import BENIGN, CAPTURES, labelled
from table_rows import show

import flowsift
from flowsift.detection.incidents import incidents_in
from flowsift.evaluation.simulation import answer_until

CONVERSATION = ["capture", "src_ip", "dst_ip", "dst_port", "proto", "truth"]
NOT_SHOWN = ["truth", "doubtful", "capture", "early"]


def sifted(pool, truth, seed, labels):
    learner = flowsift.Learner(pool, random_state=seed)
    answer_until(labels, learner, truth, batch=10, advance=lambda count: None)
    return learner.train()


def nsl_kdd(data, seeds, labels):
    pool, test = (pl.read_parquet(data / f"{name}.parquet") for name in ("nsl_kdd", "nsl_kdd_test"))
    truth, pool = pool["class"], pool.drop("class", "difficulty")
    normal, seen = test["class"] == "normal", test["class"].is_in(truth.unique().implode())
    trainings = {
        f"{labels}": lambda seed: sifted(pool, truth, seed, labels),
        f"all {len(pool):,}": lambda seed: flowsift.fit(pool, truth, random_state=seed),
    }
    show("labels", "seen types caught", "unseen types caught", "called unknown", "false alarms")
    show(*["---"] * 5)
    for name, train in trainings.items():
        runs = []
        for seed in seeds:
            alert, unknown = train(seed).detect(test).select("alert", "unknown")
            flags = alert.filter(seen & ~normal), alert.filter(~seen), unknown.filter(~seen)
            runs.append([each.mean() for each in (*flags, alert.filter(normal))])
        show(name, *(f"{share:.1%}" for share in np.mean(runs, axis=0)))


def tally(detector, flows):
    """Counts for one capture, or a part of it."""
    tested = flows.with_columns(detector.detect(flows)["alert"])
    benign = pl.col("truth") == BENIGN
    attacks, clean = tested.filter(~benign), tested.filter(benign, ~pl.col("doubtful"))
    conversations = attacks.group_by(CONVERSATION).agg(pl.any("alert"))["alert"]
    incidents = incidents_in(detector, [flows])
    mistaken = [each for each in incidents if each.kind != "new_device"]
    days = max(1.0, (flows["ts"].max() - flows["ts"].min()).total_seconds() / 86_400)
    return {
        "conversations": len(conversations),
        "caught": conversations.sum(),
        "clean": len(clean),
        "clean alerts": clean["alert"].sum(),
        "benign": len(tested) - len(attacks),
        "benign alerts": tested.filter(benign)["alert"].sum(),
        "incidents": len(incidents),
        "false incidents": sum(flows["truth"][each.first_row] == BENIGN for each in mistaken),
        "days": days,  # each capture watches one device
    }


def iot23(formats, seeds, labels):
    captures = {name: labelled(formats, name) for name in CAPTURES}
    unseen = flowsift.read(formats / "zeek-tsv/iot23-b1.conn.log")
    tallies, strangers = {"later hours": [], "another capture": []}, []
    for seed in seeds:
        for held_out, elsewhere in captures.items():
            others = [flows for name, flows in captures.items() if name != held_out]
            pool = pl.concat(others, how="vertical_relaxed").filter("early")
            detector = sifted(pool.drop(NOT_SHOWN), pool["truth"], seed, labels)
            tallies["later hours"] += [tally(detector, each.filter(early=False)) for each in others]
            tallies["another capture"].append(tally(detector, elsewhere))
            strangers.append(detector.detect(unseen)["alert"].mean())
    titles = "attack conversations caught", "false alarms", "with the doubtful"
    show("tested on", *titles, "incidents a device-day", "of them false")
    show(*["---"] * 6)
    for name, rows in tallies.items():
        total = pl.DataFrame(rows).sum().row(0, named=True)
        shares = (
            ("caught", "conversations"),
            ("clean alerts", "clean"),
            ("benign alerts", "benign"),
        )
        show(
            name,
            *(f"{total[part] / total[whole]:.1%}" for part, whole in shares),
            *(f"{total[kind] / total['days']:.1f}" for kind in ("incidents", "false incidents")),
        )
    print(f"\nUnseen benign devices: {np.mean(strangers):.1%} alert; worst {max(strangers):.1%}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--labels", type=int, default=150)
    args = parser.parse_args()
    shared = Path(os.environ["FLOWSIFT_SHARED"])
    iot23(shared / "formats", args.seeds, args.labels)
    print()
    nsl_kdd(shared / "data", args.seeds, args.labels)


if __name__ == "__main__":
    main()

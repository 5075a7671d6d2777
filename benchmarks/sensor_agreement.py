"""Whether sensors that saw the same traffic give the same features, and the same verdicts.

python benchmarks/sensor_agreement.py conn.log argus.csv nfdump.csv --train LABELLED_LOGS
"""

import argparse

import polars as pl

import flowsift
from flowsift.schema import COUNTERS

KEY = ["src_ip", "src_port", "dst_ip", "dst_port", "proto"]


def matched(reference: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """Each reference flow beside the other sensor's of the same ends that starts within 1 s."""
    pairs = reference.sort("ts").join_asof(
        other.sort("ts").with_columns(found=True),
        on="ts",
        by=KEY,
        strategy="nearest",
        tolerance="1s",
        check_sortedness=False,
    )
    return pairs.filter("found")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("reference", help="a Zeek conn log")
    parser.add_argument("others", nargs="+", help="other sensors' logs of the same traffic")
    parser.add_argument("--train", required=True, help="labelled flows for the detector")
    parser.add_argument("--label", default="detailed-label")
    options = parser.parse_args()
    labelled = flowsift.read(options.train)
    detector = flowsift.fit(labelled, labelled[options.label])

    def judged(source: str) -> pl.DataFrame:
        flows = flowsift.read(source)
        return flows.with_columns(verdict=pl.Series(detector.predict(flows)))

    # Zeek does not count packets with a bad checksum, which it marks with C or c.
    sound = ~pl.col("history").str.contains("(?i)c").fill_null(False)
    reference = judged(options.reference).filter(sound)
    same = {name: pl.col(name) == pl.col(f"{name}_right") for name in (*COUNTERS, "verdict")}
    shares = {
        "packets": same["src_pkts"] & same["dst_pkts"],
        "bytes": same["src_bytes"] & same["dst_bytes"],
        "duration": (pl.col("duration") - pl.col("duration_right")).abs() < 0.002,
        "state": pl.col("state").eq_missing(pl.col("state_right")),
        "verdict": same["verdict"],
    }
    for source in options.others:
        pairs = matched(reference, judged(source))
        agreeing = pairs.select(share.mean().alias(name) for name, share in shares.items())
        figures = ", ".join(f"{share.name} {share.item():.1%}" for share in agreeing)
        print(f"{source}: {pairs.height} flows matched. The same: {figures}")


if __name__ == "__main__":
    main()

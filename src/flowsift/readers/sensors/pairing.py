"""Two one-way records of a conversation as one flow, with the side that began it as source."""

import polars as pl

FLAGS, FLAGS_BACK = "tcp flags", "tcp flags back"
LONGEST_WAIT = pl.duration(seconds=60)
"""How long after a record ends its answer can begin: as long as Zeek waits for one over UDP."""

_SYN, _ACK = 2, 16


def paired(records: pl.DataFrame, count: int) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    """The flows that have a record among the first `count`, in order; the row that each takes its
    source from; and a mask of the records that are left.

    `records` are in the flow schema, with `FLAGS`. The flows have `FLAGS_BACK` too.
    """
    pairs = _pairs(records)
    left = pairs.filter(pl.min_horizontal("row", "answer") >= count)
    waiting = pl.int_range(records.height, eager=True, dtype=pl.UInt32).is_in(
        pl.concat([left["row"], left["answer"].drop_nulls()]).implode()
    )
    pairs = pairs.filter(pl.min_horizontal("row", "answer") < count)
    pairs = pairs.sort(pl.min_horizontal("row", "answer"))
    answers = records.select(pl.col("ts", "duration", "src_pkts", "src_bytes", FLAGS))
    answers = answers.select(pl.all().gather(pairs["answer"]))
    delay = (answers["ts"] - pl.col("ts")).dt.total_microseconds() / 1e6
    two_way = pl.col("dst_pkts") > 0  # Such a record has both directions' flags together.
    flows = records[pairs["row"]].with_columns(
        pl.max_horizontal("duration", (delay + answers["duration"]).round(6)),
        pl.col("dst_pkts") + answers["src_pkts"].fill_null(0),
        pl.col("dst_bytes") + answers["src_bytes"].fill_null(0),
        pl.when(two_way).then(FLAGS).otherwise(answers[FLAGS].fill_null(0)).alias(FLAGS_BACK),
    )
    return flows, pairs["row"], waiting


def _pairs(records: pl.DataFrame) -> pl.DataFrame:
    """Each flow's first record, `row`, and the `answer` to it, which is null if there is none."""
    source, destination = (
        pl.concat_str(f"{side}_ip", pl.col(f"{side}_port").fill_null(0), separator=" ")
        for side in ("src", "dst")
    )
    # Times can be in whole seconds, so other signs must show which side began.
    opens = ((pl.col(FLAGS) & (_SYN | _ACK)) == _SYN).fill_null(False)
    asks = (pl.col("proto") != "icmp") & (pl.col("src_port") > pl.col("dst_port"))
    ordered = records.with_row_index("row").select(
        "row",
        "ts",
        conversation=pl.concat_str(
            "proto",
            pl.min_horizontal(source, destination),
            pl.max_horizontal(source, destination),
            separator=" ",
        ),
        way=source < destination,
        one_way=pl.col("dst_pkts") == 0,
        last_chance=pl.col("ts")
        + pl.duration(microseconds=pl.col("duration") * 1e6)
        + LONGEST_WAIT,
        rank=-2 * opens.cast(pl.Int8) - asks.fill_null(False).cast(pl.Int8),
    )
    # The nth record one way within a tick of the clock goes with the nth the other way.
    turn = pl.col("row").cum_count().over("conversation", "ts", "way")
    ordered = ordered.sort("conversation", "ts", turn, "rank", "row")
    may_pair = (
        (pl.col("conversation") == pl.col("conversation").shift(-1))
        & (pl.col("way") != pl.col("way").shift(-1))
        & (pl.col("ts").shift(-1) <= pl.col("last_chance"))
        & pl.col("one_way")
        & pl.col("one_way").shift(-1)
    ).fill_null(False)
    # In a chain of records that could each pair with the next, every second one does.
    position = pl.int_range(pl.len())
    chain_start = pl.when(may_pair & ~may_pair.shift(1, fill_value=False)).then(position)
    leads = may_pair & ((position - chain_start.forward_fill()) % 2 == 0)
    marked = ordered.select("row", answer=pl.when(leads).then(pl.col("row").shift(-1)))
    return marked.filter(pl.col("answer").shift(1).is_null())

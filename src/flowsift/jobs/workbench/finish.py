"""The end of a sitting: a detector, what it finds in the pool, and files to take away."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import polars as pl

from flowsift.detection import Detector
from flowsift.errors import InputError
from flowsift.learning import Learner
from flowsift.learning.labels import Labels
from flowsift.pool import Pool
from flowsift.report.spreadsheet import spreadsheet_safe
from flowsift.workspace import Workspace
from flowsift.workspace.batch import ANSWER, SKIP, batch_table
from flowsift.workspace.card.ends import Ends

MODEL_FILE = "detector.flowsift"
TOP_ALERTS = 25


@dataclass(frozen=True)
class Trained:
    detector: Detector
    files: dict[str, bytes]  # by name: the model, and what it keeps beside it
    labels: int
    alerts: int  # flows of the pool
    top_alerts: pl.DataFrame
    _checksum: int

    @classmethod
    def of(cls, learner: Learner, *, false_alarms: float) -> Self:
        labels = learner.labels
        if not labels.benign.any():
            raise InputError(
                "The detector must know what is harmless. Label some flows benign, or mark a "
                "family as benign."
            )
        detector = learner.train(false_alarms=false_alarms)
        with TemporaryDirectory() as folder:
            detector.save(Path(folder, MODEL_FILE))
            files = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}
        groups = alert_groups(detector, learner.pool)
        alerts = int(groups["flows"].sum())
        # The kinds of alert take turns, so that one scan with many sources cannot fill the list.
        turn = pl.int_range(pl.len()).over("verdict")
        top = groups.sort(turn, maintain_order=True).head(TOP_ALERTS)
        return cls(detector, files, len(labels), alerts, top, _checksum(labels))

    def is_current(self, labels: Labels) -> bool:
        return self._checksum == _checksum(labels)


def alert_groups(detector: Detector, pool: Pool) -> pl.DataFrame:
    """The pool's alerts by verdict and source: their `flows`, top `score` and its `flow_id`.

    Large, high-scoring groups come first. The verdict is null where a flow is like no known attack.
    """
    source = Ends.of(pool.columns).source
    attacks = detector.classes[~detector.benign].tolist()
    parts, start = [], 0
    for batch in pool.batches(list({*detector.columns, *filter(None, [source])})):
        alerts = detector.detect(batch).select(
            "alert",
            "score",
            verdict=pl.when(pl.col("label").is_in(attacks) & ~pl.col("unknown")).then("label"),
            source=batch[source].cast(pl.String) if source else pl.lit(""),
            flow_id=pl.int_range(start, start + len(batch)),
            flows=pl.lit(1, pl.Int64),
        )
        parts.append(_grouped(alerts.filter("alert")))
        start += len(batch)
    groups = _grouped(pl.concat(parts))
    gravity = pl.col("score") * pl.col("flows").log1p()
    return groups.sort(gravity, "flow_id", descending=[True, False])


def _grouped(alerts: pl.DataFrame) -> pl.DataFrame:
    return alerts.group_by("verdict", "source").agg(
        pl.col("flows").sum(),
        pl.col("score").max(),
        pl.col("flow_id").get(pl.col("score").arg_max()),
    )


def answers_csv(workspace: Workspace) -> str:
    """The answers given one by one, with their notes, as a batch that `flowsift tell` reads."""
    answers = workspace.log.review().reverse()
    table = batch_table(workspace, answers["flow_id"].to_numpy().astype(np.int64))
    # A flow with only a note has no source, and stays blank.
    answer = pl.coalesce("label", pl.when(pl.col("source").is_not_null()).then(pl.lit(SKIP)))
    table = table.with_columns(answers.select(answer.alias(ANSWER)))
    table.insert_column(2, answers["note"].alias("flowsift_note"))
    return spreadsheet_safe(table).write_csv()


def _checksum(labels: Labels) -> int:
    checksum = zlib.crc32(repr(labels.names).encode())
    for array in (labels.ids, labels.classes, labels.weights, labels.benign):
        checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum

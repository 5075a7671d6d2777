"""The batches that can be asked for."""

from typing import NamedTuple

import numpy as np
import polars as pl

from flowsift.evaluation import audit
from flowsift.learning.events import Ids
from flowsift.learning.mistakes import suspects
from flowsift.learning.outlook import Lookout
from flowsift.workspace.audits import start_audit
from flowsift.workspace.batch import batch_table
from flowsift.workspace.filters import Filter
from flowsift.workspace.search import find
from flowsift.workspace.workspace import Workspace

BATCH_SIZE = 10


class Batch(NamedTuple):
    table: pl.DataFrame
    remark: str


def picked(workspace: Workspace, count: int) -> Batch:
    ids = workspace.learner().ask(count)
    remark = "" if len(ids) else "Nothing is left to ask: every flow is labelled or skipped."
    return Batch(batch_table(workspace, ids), remark)


def matching(workspace: Workspace, wanted: Filter, count: int) -> Batch:
    ids = find(workspace.pool, wanted)
    return Batch(_with_labels(workspace, ids[:count]), f"Flows with {wanted}: {len(ids):,}.")


def outliers(workspace: Workspace, count: int) -> Batch:
    ids = Lookout(workspace.learner()).outlook().unseen_outliers
    return Batch(batch_table(workspace, ids[:count]), f"Outliers still unseen: {len(ids)}.")


def latest(workspace: Workspace, count: int) -> Batch:
    ids = workspace.log.review()["flow_id"].to_numpy()
    return Batch(_with_labels(workspace, ids[:count]), f"Flows to review: {len(ids):,}.")


def mistakes(workspace: Workspace, count: int) -> Batch:
    found = suspects(workspace.learner(), count)
    ids = np.array([each.flow for each in found], np.int64)
    others = pl.Series("others suggest", [each.suggested for each in found], pl.String)
    remark = "Leave the answer blank where the label is right."
    return Batch(_with_labels(workspace, ids, others), remark if found else "No label is suspect.")


def for_audit(workspace: Workspace, count: int | None, *, new_size: int | None, by: str) -> Batch:
    """What is left of the latest audit, or a new one if nothing is or `new_size` is given."""
    learner = workspace.learner()
    started = new_size or not len(audit.pending(learner))
    if started:
        start_audit(workspace, new_size or audit.DEFAULT_SIZE, by=by)
    ids = audit.pending(learner)
    remark = (
        f"{'Started' if started else 'Resuming'} audit {len(workspace.log.draws())}, with "
        f"{len(ids):,} to go. Work from the top, and put skip, not a blank, where you cannot tell."
    )
    return Batch(batch_table(workspace, ids[:count]), remark)


def _with_labels(workspace: Workspace, ids: Ids, *more: pl.Series) -> pl.DataFrame:
    """A batch that shows, after the empty answer, what is known of each flow."""
    notes = workspace.log.notes()
    known = [
        workspace.log.lookup(ids)["label"].alias("label so far"),
        *more,
        pl.Series("your note", [notes.get(flow) for flow in ids.tolist()], pl.String),
    ]
    table = batch_table(workspace, ids).drop([cells.name for cells in known], strict=False)
    return pl.DataFrame([*table[:, :2], *known, *table[:, 2:]])

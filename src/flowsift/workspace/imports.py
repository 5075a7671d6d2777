"""Labels that exist already: in a column of the pool, or in a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from flowsift.errors import InputError
from flowsift.features import find_column
from flowsift.features.roles import NAMED, words
from flowsift.learning import Learner
from flowsift.learning.answers import Answers
from flowsift.learning.change import Receipt
from flowsift.learning.events import PYTHON, Origin, Source
from flowsift.learning.labels import class_names
from flowsift.learning.training import benign_names
from flowsift.pool import Pool
from flowsift.pool.table import FLOW_ID
from flowsift.readers import read, read_batches
from flowsift.readers.cells import MISSING
from flowsift.schema import FLOW_COLUMNS, Role, is_sensor_table
from flowsift.workspace.batch import FINGERPRINT, SKIP
from flowsift.workspace.bulk import RULE_WEIGHT
from flowsift.workspace.card.ends import Ends
from flowsift.workspace.search import comparable, pool_column, typed_like

MOST_CLASSES = 1000


class Imported(NamedTuple):
    receipt: Receipt
    unmatched: int  # rows of the file that have a label and match no flow
    matched_on: tuple[str, ...] = ()


def import_column(
    learner: Learner, column: str, *, by: str = PYTHON, preview: bool = False
) -> Imported:
    """Take each flow's label from one of its columns, in one step. A `preview` only counts."""
    flows = learner.pool.scan()
    column = pool_column(flows, column)
    if any(each.used and each.name == column for each in learner.pool.columns):
        raise InputError(
            f"'{column}' is a feature, so a detector would read its answers off it. Start again "
            f"with `flowsift init --role {column}=label`."
        )
    cells = flows.select(column).collect(engine="streaming").to_series()
    names = _classes(cells, learner.pool, f"The column '{column}'")
    answers = Answers(np.flatnonzero(names.is_not_null().to_numpy()), names.drop_nulls())
    text, origin = f"the labels of the column {column}", Origin(Source.IMPORT, by=by)
    with learner.log.changing(text, origin, preview=preview) as change:
        change.answer(answers)
    return Imported(change.receipt, 0)


def import_file(
    learner: Learner,
    path: Path,
    column: str | None = None,
    match: Sequence[str] = (),
    *,
    by: str = PYTHON,
    preview: bool = False,
) -> Imported:
    """Give each row's label to the flows that agree with it in the columns `match`, in one step.

    `match` takes names, or "THEIRS=OURS" where they differ. A row that covers many flows is
    weighted as a rule is.
    """
    table = _read(path)
    column = _label_column(table.columns, column, path)
    pairs = _pairs(table.drop(column).columns, match, learner.pool, path)
    flows = learner.pool.scan()
    schema, keys = flows.collect_schema(), [f"key {at}" for at in range(len(pairs))]
    rows = pl.DataFrame(
        {
            "row": np.arange(len(table)) + 2,
            "name": _classes(table[column], learner.pool, f"{path}: the column '{column}'"),
            **{
                key: typed_like(table[theirs].cast(pl.String), schema[ours])
                for key, (theirs, ours) in zip(keys, pairs.items(), strict=True)
            },
        }
    ).drop_nulls("name")
    keyless, rows = len(rows) - len(rows.drop_nulls()), _agreeing(rows.drop_nulls(), keys, path)
    ours = {key: comparable(c, schema[c]) for key, c in zip(keys, pairs.values(), strict=True)}
    found = flows.select(FLOW_ID, **ours).join(rows.lazy(), keys).collect(engine="streaming")
    found = found.sort(FLOW_ID).with_columns(covers=pl.len().over("row"))
    if found.is_empty():
        raise InputError(f"{path}: no row matches a flow in {', '.join(pairs)}. Check the file.")
    text, origin = f"the labels of {path.name}", Origin(Source.IMPORT, by=by)
    with learner.log.changing(text, origin, preview=preview) as change:
        weights = RULE_WEIGHT / np.maximum(RULE_WEIGHT, found["covers"].to_numpy())
        change.answer(Answers(found[FLOW_ID].to_numpy(), found["name"]), weights=weights)
    unmatched = keyless + len(rows) - found["row"].n_unique()
    return Imported(change.receipt, unmatched, tuple(pairs))


def _read(path: Path) -> pl.DataFrame:
    """A sensor's log under the pool's column names, and any other table as it was typed."""
    typed = pl.concat(read_batches(path, text=True), how="diagonal_relaxed")
    if typed.width < len(FLOW_COLUMNS) or FINGERPRINT in typed.columns:
        return typed
    return flows if is_sensor_table((flows := read(path)).columns) else typed


def _classes(cells: pl.Series, pool: Pool, place: str) -> pl.Series:
    """Class names, with nulls for the ways in which tables say that they have none."""
    if cells.n_unique() > MOST_CLASSES:
        raise InputError(f"{place} has over {MOST_CLASSES:,} values. Name the one with classes.")
    names = class_names(cells)
    blanks = {*MISSING, SKIP} - {name.lower() for name in benign_names((), pool.columns)}
    names = names.replace([n for n in names.drop_nulls().unique() if n.lower() in blanks], None)
    if names.null_count() == len(names):
        raise InputError(f"{place} holds no labels. Name another.")
    return names


def _label_column(present: Sequence[str], wanted: str | None, path: Path) -> str:
    found = [name for name in present if NAMED[Role.LABEL].fullmatch(words(name))]
    if wanted:
        found = [name for name in present if name == find_column(present, wanted)]
    if len(found) != 1:
        fault = f"has no column '{wanted}'" if wanted else "has no one column that is the label"
        raise InputError(f"{path} {fault}. Name one of: {', '.join(found or present)}.")
    return found[0]


def _pairs(present: list[str], match: Sequence[str], pool: Pool, path: Path) -> Mapping[str, str]:
    """For each of the file's columns that is to be matched, the pool's."""
    flows, pairs = pool.scan(), {}
    for each in match or _plain_match(present, pool, path):
        theirs, _, ours = each.partition("=")
        if (column := find_column(present, theirs)) is None:
            raise InputError(f"{path} has no column '{theirs}'. It has: {', '.join(present)}.")
        pairs[column] = pool_column(flows, ours or theirs)
    if FLOW_ID in pairs.values() and FINGERPRINT in present:
        raise InputError(
            f"{path} is a batch, whose ids hold only in the workspace that asked. Tell it to that "
            "one, or match on other columns."
        )
    return pairs


def _plain_match(present: list[str], pool: Pool, path: Path) -> list[str]:
    """The columns to match on, where there can be no doubt."""
    ours = pool.schema.names()
    shared = {name: found for name in present if (found := find_column(ours, name))}
    # A sensor's own flow_id is another number than ours.
    if find_column(present, FLOW_ID) and not find_column(ours, FLOW_ID):
        return [FLOW_ID]
    if find_column(list(shared), "uid"):
        return ["uid"]
    if shared and set(shared.values()) <= set(Ends.of(pool.columns)):
        return list(shared)
    raise InputError(
        f"{path}: say which columns to match flows on, as NAME or THEIRS=OURS. "
        f"It has: {', '.join(present)}."
    )


def _agreeing(rows: pl.DataFrame, keys: list[str], path: Path) -> pl.DataFrame:
    """One row for each key, unless two rows give the same flows different labels."""
    firsts = rows.unique(keys, keep="first", maintain_order=True)
    clashes = rows.join(firsts, keys).filter(pl.col("name") != pl.col("name_right")).sort("row")
    if len(clashes):
        clash = clashes.row(0, named=True)
        raise InputError(
            f"{path}, rows {clash['row_right']} and {clash['row']}: the same flows are given "
            f"'{clash['name_right']}' and '{clash['name']}'. Keep one, or match on more columns."
        )
    return firsts

"""Batch files: flows go out to a spreadsheet, and answers come back."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from flowsift.errors import InputError
from flowsift.learning.answers import Answers, ContradictionError, distinct_answers
from flowsift.learning.events import Ids
from flowsift.learning.labels import class_names
from flowsift.readers import read_batches
from flowsift.schema import name_key
from flowsift.workspace.evidence import evidence
from flowsift.workspace.workspace import Workspace

ID, ANSWER, FINGERPRINT = "flow_id", "answer", "flowsift_pool"
SKIP = "skip"

# "12.0" and "12,00" are 12. "12.000" may be twelve thousand, and "1.2E+06" has lost digits.
_WHOLE_NUMBER = r"^'?([0-9]+)(?:[.,]00?)?$"
# A doubt or a failed formula would otherwise become a family of attacks.
_NO_CLASS = r"^(\?+|#N/A|#NAME\?|#(REF|VALUE|NUM|NULL|SPILL|DIV/0)!)$"
# How the reader shows the accents of a file in another encoding. They would make a second class.
_ESCAPED_BYTE = r"\\x[89a-f][0-9a-f]"


class ForeignFileError(InputError):
    """A file is not one of this workspace's batches."""


def batch_table(workspace: Workspace, ids: Ids) -> pl.DataFrame:
    """These flows with an empty answer each, followed by their evidence."""
    shown = evidence(workspace.pool.take(ids), workspace.columns)
    # Suricata and CICFlowMeter have a flow id of their own, which must not pass for ours.
    clashes = [name for name in shown.columns if _header(name) in (ID, ANSWER, FINGERPRINT)]
    shown = shown.rename({name: f"{name} (in the data)" for name in clashes})
    return pl.DataFrame(
        [
            pl.Series(ID, ids),
            pl.Series(ANSWER, [None] * len(ids), pl.String),
            *shown,
            pl.Series(FINGERPRINT, [workspace.fingerprint] * len(ids), pl.String),
        ]
    )


def read_answers(workspace: Workspace, path: Path) -> tuple[Answers, int]:
    """The answers in a batch file, all checked, and the number of flows left blank."""
    rows = _read_rows(path)
    stranger = rows.filter(pl.col(FINGERPRINT).str.to_lowercase() != workspace.fingerprint)
    if len(stranger):
        raise ForeignFileError(
            f"{path}, row {stranger['row'][0]}: this flow is from another workspace, where its "
            f"{ID} means another flow. Tell it to the workspace that asked."
        )
    blank = rows.filter(pl.col(ANSWER).is_null())[ID].count()
    rows = rows.filter(pl.col(ANSWER).is_not_null()).with_columns(
        flow=pl.col(ID).str.extract(_WHOLE_NUMBER).cast(pl.Int64, strict=False)
    )
    problems = {
        f"the answer '{{answer}}' has no {ID}. Put it back": pl.col(ID).is_null(),
        f"{ID} '{{id}}' is not a whole number. Write it in plain digits": pl.col("flow").is_null(),
        f"there is no flow {{id}}. The ids here run from 0 to {workspace.size - 1}": (
            pl.col("flow") >= workspace.size
        ),
        "the answer '{answer}' names no class. Type a class or skip, or leave it blank": (
            pl.col(ANSWER).str.contains(_NO_CLASS)
        ),
        "the answer '{answer}' is not in UTF-8. Save the file as 'CSV UTF-8'": (
            pl.col(ANSWER).str.contains(_ESCAPED_BYTE)
        ),
    }
    for message, condition in problems.items():
        if len(wrong := rows.filter(condition)):
            problem = message.format(id=wrong[ID][0], answer=wrong[ANSWER][0])
            raise InputError(f"{path}, row {wrong['row'][0]}: {problem}.")
    names = class_names(rows[ANSWER])
    names = names.set(names.str.to_lowercase() == SKIP, None)
    try:
        return distinct_answers(rows["flow"].to_numpy().astype(np.int64), names), blank
    except ContradictionError as clash:
        first, second = rows["row"][clash.first], rows["row"][clash.second]
        raise InputError(f"{path}, rows {first} and {second}: {clash}") from clash


def refuse_losing_answers(workspace: Workspace, path: Path) -> None:
    """Stop unless `path` is free, or is a batch of this workspace whose answers are all told."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        answers, _ = read_answers(workspace, path)
    except InputError as error:
        detail = "" if isinstance(error, ForeignFileError) else f" ({error})"
        raise InputError(
            f"{path} exists, and is not a batch that this workspace has been told{detail}. "
            "Name another file, or delete it first."
        ) from error
    change = workspace.log.preview(answers)
    if change.added or change.corrected or change.skipped:
        raise InputError(
            f"{path} holds answers that have not been told. Run `flowsift tell` on it first, "
            "or name another file."
        )


def _read_rows(path: Path) -> pl.DataFrame:
    """The three columns that matter, trimmed, with each row's number in a spreadsheet."""
    parts = [pl.DataFrame(schema=dict.fromkeys((ID, ANSWER, FINGERPRINT), pl.String))]
    if not _is_empty_batch(path):
        parts += [_own_columns(path, batch) for batch in read_batches(path, text=True)]
    rows = pl.concat(parts, how="diagonal")
    _refuse_cut(path, rows)
    return rows.select(pl.all().str.strip_chars().replace("", None)).with_row_index("row", 2)


def _refuse_cut(path: Path, rows: pl.DataFrame) -> None:
    """A file that was cut inside an answer would make a new class of what is left of it."""
    marks = rows[FINGERPRINT]
    if not path.is_file() or not marks.count() or marks[-1] or not rows[ANSWER][-1]:
        return
    content = path.read_bytes()
    if content.rpartition(b"\n")[2].endswith(rows[ANSWER][-1].encode()):
        raise InputError(
            f"{path} stops in the middle of its last row, so the answer '{rows[ANSWER][-1]}' may "
            "be cut short. Save the file again or, if that row is whole, end it with a line break."
        )


def _is_empty_batch(path: Path) -> bool:
    """Whether this is the bare header that is written once nothing is left to ask."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.readline(1 << 20)
        ours = header.startswith(f"{ID},".encode()) and header.endswith(f"{FINGERPRINT}\n".encode())
        return ours and not file.read(1)


def _own_columns(path: Path, batch: pl.DataFrame) -> pl.DataFrame:
    own = []
    for wanted in (ID, ANSWER, FINGERPRINT):
        found = [name for name in batch.columns if _header(name) == wanted]
        if len(found) > 1:
            raise InputError(f"{path} has {len(found)} columns called '{wanted}'. Keep one.")
        if not found and wanted != FINGERPRINT:
            raise ForeignFileError(
                f"{path} has no column '{wanted}'. A batch needs the columns {ID} and {ANSWER}, "
                "as `flowsift ask` writes them."
            )
        own += [batch[name].cast(pl.String).alias(wanted) for name in found]
    return pl.DataFrame(own)


def _header(name: str) -> str:
    # The reader numbers repeats of a name, and answers in a second column must not go unseen.
    return re.sub(r"\.\d+$", "", name_key(name)).replace(" ", "_")

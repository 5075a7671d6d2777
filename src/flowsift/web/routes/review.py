"""Earlier answers, likely mistakes, and families."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, Query

from flowsift.learning.mistakes import suspects
from flowsift.web.routes import PAGE_ROWS, Flag, NewName, Now, Number, Reply, Tab, Text

router = APIRouter()


@router.get("/answers")
def answers(
    now: Now, family: str | None = None, start: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> Reply:
    """An empty `family` stands for the skipped flows."""
    rows = now.log.review()
    if family is not None:
        rows = rows.drop_nulls("source").filter(pl.col("label").fill_null("") == family)
    return {"count": len(rows), "rows": now.listed(rows.slice(start, PAGE_ROWS))}


@router.get("/mistakes")
def mistakes(now: Now) -> Reply:
    schema = {"flow_id": pl.Int64, "label": pl.String, "suggested": pl.String}
    rows = [(each.flow, each.label, each.suggested) for each in suspects(now.learner)]
    return {"rows": now.listed(pl.DataFrame(rows, schema, orient="row"))}


@router.get("/history")
def history(now: Now) -> Reply:
    return {"steps": now.log.history()}


@router.post("/history/undo")
def undo_step(now: Now, step: Number) -> Reply:
    return {"step": now.log.undo(step=step), "tally": now.tally()}


@router.post("/families/rename")
def rename(now: Now, by: Tab, name: Text, new_name: NewName) -> Reply:
    now.log.rename(name, new_name, by=by)
    return {"tally": now.tally()}


@router.post("/families/merge")
def merge(now: Now, by: Tab, name: Text, into: Text) -> Reply:
    now.log.merge(name, into, by=by)
    return {"tally": now.tally()}


@router.post("/families/mark")
def mark(now: Now, by: Tab, name: Text, benign: Flag) -> Reply:
    now.log.mark(name, benign=benign, by=by)
    return {"tally": now.tally()}

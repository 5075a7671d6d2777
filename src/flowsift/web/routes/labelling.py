"""Cards and answers."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Path

from flowsift.evaluation import audit
from flowsift.jobs.workbench import Sitting
from flowsift.jobs.workbench.sitting import Answer
from flowsift.learning.families import UNKNOWN_FAMILY
from flowsift.web.routes import LONGEST_NOTE, Flag, Now, Number, Reply, Tab
from flowsift.workspace import search

router = APIRouter()

Mode = Literal["label", "audit"]


@router.get("/workspace")
def workspace(now: Now) -> Reply:
    return {
        "name": now.workspace.folder.resolve().name,
        "unknown_family": UNKNOWN_FAMILY,
        "search_fields": search.fields(now.pool.columns),
        "columns": [{"name": column.name, "role": column.role} for column in now.pool.columns],
        "tally": now.tally(),
    }


@router.get("/next")
def next_card(now: Now, by: Tab, mode: Mode) -> Reply:
    return _dealt(now, by, mode)


@router.get("/flows/{flow}")
def card(now: Now, flow: Annotated[int, Path(lt=2**53)]) -> Reply:
    return {"card": now.card(flow), "tally": now.tally()}


@router.post("/answer")
def answer(
    now: Now,
    by: Tab,
    flow: Number,
    name: Annotated[str | None, Body()] = None,
    seen: Annotated[str | None, Body()] = None,
    whole_conversation: Flag = False,
    harmless: Flag = False,
    mode: Annotated[Mode | None, Body()] = None,
) -> Reply:
    """With a `mode`, the next card comes back in the same trip; without, this flow's own."""
    receipt = now.answer(Answer(flow, name, seen, whole_conversation, harmless), by)
    return {"receipt": receipt} | (_dealt(now, by, mode) if mode else card(now, flow))


@router.post("/undo")
def undo(now: Now, by: Tab, mode: Annotated[Mode | None, Body(embed=True)] = None) -> Reply:
    step = now.undo(by, auditing=mode == "audit")
    return {"step": step} | (_dealt(now, by, mode) if mode else {"tally": now.tally()})


@router.post("/note")
def note(
    now: Now, by: Tab, flow: Number, text: Annotated[str, Body(max_length=LONGEST_NOTE)]
) -> Reply:
    now.note(flow, text, by)
    return {}


def _dealt(now: Sitting, by: str, mode: Mode) -> Reply:
    dealt = {"card": now.next_card(by, auditing=mode == "audit"), "tally": now.tally()}
    return dealt | {"pending": len(audit.pending(now.learner))} if mode == "audit" else dealt

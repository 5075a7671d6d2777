"""Searches, rules and imports."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Body, Request
from fastapi.concurrency import run_in_threadpool

from flowsift.errors import InputError
from flowsift.web.routes import PAGE_ROWS, Flag, Now, Reply, Tab, Text
from flowsift.workspace import bulk, imports, search

router = APIRouter()


@dataclass
class Form:
    src_ip: str = ""
    dst_ip: str = ""
    host: str = ""
    src_port: str = ""
    dst_port: str = ""
    proto: str = ""
    since: str = ""
    until: str = ""
    equals: dict[str, str] = field(default_factory=dict)

    def parsed(self) -> search.Filter:
        return search.Filter.parse(**asdict(self))


Where = Annotated[Form, Body(embed=True)]


@router.post("/search")
def find(now: Now, where: Where) -> Reply:
    ids = search.find(now.pool, where.parsed())
    return {"count": len(ids), "rows": now.listed(now.log.lookup(ids[:PAGE_ROWS]))}


@router.post("/rule")
def rule(now: Now, by: Tab, where: Where, name: Text, preview: Flag) -> Reply:
    receipt = bulk.label_by_rule(now.learner, where.parsed(), name, by=by, preview=preview)
    return {"receipt": receipt, "tally": now.tally()}


@router.post("/import/column")
def import_column(now: Now, by: Tab, column: Text, preview: Flag) -> Reply:
    imported = imports.import_column(now.learner, column, by=by, preview=preview)
    return imported._asdict() | {"tally": now.tally()}


@router.post("/import/file")
async def import_file(
    request: Request, now: Now, by: Tab, name: str, preview: bool, column: str = "", match: str = ""
) -> Reply:
    """The body is the file. Only the plain characters of its `name` reach the disk."""
    matches = [each.strip() for each in match.split(",") if each.strip()]
    with TemporaryDirectory() as folder:
        path = Path(folder, re.sub(r"[^A-Za-z0-9.-]", "_", name[-80:]).strip(".") or "upload")
        with path.open("wb") as file:
            async for piece in request.stream():
                file.write(piece)
        try:
            imported = await run_in_threadpool(
                imports.import_file,
                now.learner,
                path,
                column or None,
                matches,
                by=by,
                preview=preview,
            )
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error
    return imported._asdict() | {"tally": await run_in_threadpool(now.tally)}

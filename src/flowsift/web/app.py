"""The workbench as an ASGI application."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from flowsift.errors import InputError
from flowsift.jobs.workbench import Workbench
from flowsift.jobs.workbench.sitting import AnsweredElsewhereError
from flowsift.web.guard import Guard, refusal
from flowsift.web.routes import bulk, finish, labelling, review

_HERE = Path(__file__).parent

# Windows may have .js registered as plain text, which browsers refuse to run as a module.
mimetypes.add_type("text/javascript", ".js")


def build_app(workbench: Workbench, token: str, ticket: str) -> ASGIApp:
    app = FastAPI(openapi_url=None)
    app.state.workbench = workbench
    page = (_HERE / "index.html").read_text(encoding="utf-8").replace("{token}", token)

    @app.get("/")
    def index() -> Response:
        return HTMLResponse(page)

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def explain(request: Request, error: Exception) -> Response:
        return refusal(409 if isinstance(error, AnsweredElsewhereError) else 400, str(error))

    @app.exception_handler(RequestValidationError)
    def explain_invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(400, f"{first['loc'][-1]}: {first['msg']}.")

    for routes in (labelling, review, bulk, finish):
        app.include_router(routes.router, prefix=f"/{token}/api")
    app.mount(f"/{token}/static", StaticFiles(directory=_HERE / "static"))
    return Guard(app, token, ticket)

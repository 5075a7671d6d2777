"""Who may talk to the workbench, and what its page may do."""

import re
import secrets

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 64 << 10
MOST_UPLOADED_BYTES = 512 << 20
UPLOAD_PATH = "/api/import/file"

# Any port, since an SSH tunnel may use another. Any other name could be a rebound one.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """Admits the page at /?token=TOKEN, and all else under /TOKEN/.

    A cookie would not do: browsers send it to every port of a host. `ticket` leads to the page
    once, so that the token never stands on a browser's command line for other users to read.
    """

    def __init__(self, app: ASGIApp, token: str, ticket: str) -> None:
        self._app, self._token = app, token
        self._ticket: str | None = ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _intercept(self, request: Request) -> Response | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not _LOOPBACK.fullmatch(host):
            return refusal(403, "The workbench answers only to 127.0.0.1 and localhost.")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(403, "The workbench answers only to its own page.")
        query = request.query_params
        if self._ticket and _same(query.get("ticket", ""), self._ticket):
            self._ticket = None
            return RedirectResponse(f"/?token={self._token}")
        offered = query.get("token", "") if path == "/" else path[1:].partition("/")[0]
        if not _same(offered, self._token):
            return refusal(
                403,
                "This address lacks the workbench's token, or has an old one. Open the address "
                "that `flowsift label` printed last.",
            )
        most = MOST_UPLOADED_BYTES if path == f"/{self._token}{UPLOAD_PATH}" else MOST_BYTES
        if "transfer-encoding" in request.headers:
            return refusal(411, "A request must state its length.")
        if int(request.headers.get("content-length", 0)) > most:
            return refusal(413, f"That is too large: the limit is {most >> 10:,} KiB.")
        return None


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(errors="replace"), secret.encode())

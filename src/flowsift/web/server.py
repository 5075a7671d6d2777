"""Serving the workbench on the loopback interface."""

import errno
import secrets
import socket
import sys
from collections.abc import Callable

import uvicorn

from flowsift.errors import InputError
from flowsift.jobs.workbench import Workbench
from flowsift.web.app import build_app
from flowsift.workspace import Workspace

HOST = "127.0.0.1"


def serve(workspace: Workspace, port: int, announce: Callable[[str, str], None]) -> None:
    """Run until interrupted. Port 0 is any free one.

    `announce` gets the page's address, and one that leads there once.
    """
    with _listening(port) as listener:
        token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        app = build_app(Workbench(workspace), token, ticket)
        # A keypress needs the interpreter many times, and would wait 5 ms for the deck at each.
        sys.setswitchinterval(0.0005)
        home = f"http://{HOST}:{listener.getsockname()[1]}/"
        announce(f"{home}?token={token}", f"{home}?ticket={ticket}")
        config = uvicorn.Config(
            app,
            log_level="error",
            access_log=False,  # its lines would hold the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=600,
        )
        uvicorn.Server(config).run([listener])


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        problem = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(
            f"Port {port} {problem}. Give another with --port, or leave that out for a free one."
        ) from error
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

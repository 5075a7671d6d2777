"""`flowsift label`."""

import threading
import webbrowser
from typing import Annotated

import typer

from flowsift.cli import console, options


def label(
    folder: options.WorkspacePath,
    port: Annotated[
        int,
        typer.Option(
            min=0,
            max=65_535,
            metavar="N",
            show_default=False,
            help="The port on 127.0.0.1. [else any free one]",
        ),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
) -> None:
    """Label flows in the browser, then train and download the detector."""
    from flowsift.web.server import serve
    from flowsift.workspace import Workspace

    def announce(address: str, single_use: str) -> None:
        console.say(address)
        console.note(
            "The workbench is at this address. Keep it private: it gives access to your flows.\n"
            "Every answer is saved as you give it. Press Ctrl-C to stop."
        )
        if not no_browser:  # on a thread, since opening some browsers lasts until they are closed
            threading.Thread(target=webbrowser.open, args=[single_use], daemon=True).start()

    serve(Workspace(folder), port, announce)

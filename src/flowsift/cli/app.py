"""The `flowsift` program: its commands, and how it ends.

Command modules import Polars, NumPy and Numba inside their functions, so that `--help` is quick.
"""

import atexit
import errno
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import typer

from flowsift import progress
from flowsift.cli import console
from flowsift.cli.add import add
from flowsift.cli.ask import ask
from flowsift.cli.convert import convert
from flowsift.cli.datasets import datasets
from flowsift.cli.demo import demo
from flowsift.cli.detect import detect
from flowsift.cli.evaluate import evaluate
from flowsift.cli.export import export
from flowsift.cli.init import init
from flowsift.cli.inspect import inspect
from flowsift.cli.label import label
from flowsift.cli.simulate import simulate
from flowsift.cli.status import status
from flowsift.cli.study import study
from flowsift.cli.tell import tell
from flowsift.cli.train import train
from flowsift.errors import InputError, InputWarning

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help pages take twice as long to appear
    context_settings={"help_option_names": ["-h", "--help"]},
)
_LEARNING = (demo, inspect, convert, init, add, label, ask, tell, status, train)
for command in (*_LEARNING, detect, export, evaluate, simulate, study, datasets):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        console.say(f"flowsift {version('flowsift')}")
        raise typer.Exit


@app.callback()
def flowsift(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Label a hundred flows, get an intrusion detector for your own network.

    Start with `flowsift demo`. On your own traffic: init, then ask and tell a few times, then
    train and detect.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. Typer itself ends quietly on Ctrl-C and on a closed pipe."""
    # Numba makes so many objects that collecting them took a third of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with progress.listening(console.StageDisplay()), warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            # Python forgets what it has shown whenever a library touches the warning filters.
            once = lru_cache(maxsize=1024)(_show_warning)
            warnings.showwarning = lambda message, *details, **more: once(str(message))
            app(arguments, prog_name="flowsift")
    except (InputError, OSError) as error:
        console.note(f"error: {_message(error)}", style="red")
        sys.exit(2)


def _show_warning(message: str) -> None:
    console.note(f"warning: {message}", style="yellow")


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        path = Path(str(error.filename))
        if path.name.startswith(".") and error.errno in (errno.EACCES, errno.EROFS):
            # An output begins as a hidden scratch file, whose name would mean nothing to the user.
            return (
                f"Cannot write in the folder {path.parent.absolute()}: {error.strerror}. "
                "Write somewhere else, or change its permissions."
            )
        return f"{error.filename}: {error.strerror}."
    return str(error)

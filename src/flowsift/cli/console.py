"""What commands show: results on stdout, progress and remarks on stderr."""

import json
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from flowsift.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress

    from flowsift.features import Column

# Terminal escapes, and the marks that reverse the direction of what follows them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MOST_NAMES_SHOWN = 12


class _LiteralConsole(Console):
    """Shows every `str` as it is, table cells included, since traffic wrote some of them."""

    def __init__(self, *, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


stdout = _LiteralConsole(stderr=False)
stderr = _LiteralConsole(stderr=True)


def printable(text: str) -> str:
    r"""Spell out control characters. Only needed for what goes into a Rich `Text`.

    >>> print(printable("\x1b[2Jscan"))
    \x1b[2Jscan
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(message: str = "", *, style: str | None = None) -> None:
    """Print a result on stdout, unwrapped, so that paths and commands can be copied."""
    stdout.print(message, style=style, soft_wrap=True)


def note(message: str, *, style: str | None = None) -> None:
    """Print a remark on stderr."""
    stderr.print(message, style=style, soft_wrap=True)


def show_json(report: object) -> None:
    """Print `report` on stdout as one JSON document."""
    print(json.dumps(report, indent=2), flush=True)


def show_data(text: str) -> None:
    """Print a table's text on stdout: exactly for a pipe or file, defused for a terminal."""
    sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
    sys.stdout.flush()


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun.

    >>> counted(1, "flow"), counted(1200, "class", "classes")
    ('1 flow', '1,200 classes')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str]) -> str:
    """Names in one line, cut short when there are many."""
    names = list(names)
    more = len(names) - _MOST_NAMES_SHOWN
    return ", ".join(names[:_MOST_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def left_out(columns: Iterable["Column"]) -> dict[str, str]:
    """The columns that are not features, each with the reason."""
    return {column.name: column.reason for column in columns if not column.used}


def show_left_out(columns: Iterable["Column"]) -> None:
    """Say on stderr which columns are not features, and why."""
    by_reason = defaultdict(list)
    for name, reason in left_out(columns).items():
        by_reason[reason].append(name or "(unnamed)")
    if by_reason:
        note("Left out of the features (to keep one, start again with --use COL):")
    for reason, names in by_reason.items():
        note(f"  {', '.join(names)}: {reason}")


class StageDisplay:
    """A `flowsift.progress` listener: bars on a terminal, one line a stage anywhere else."""

    def __init__(self, patience: float = 0.5) -> None:
        self._patience = patience  # a stage that ends within this many seconds is never shown
        self._lock = threading.Lock()
        self._announced: set[str] = set()

    @contextmanager
    def __call__(self, title: str, total: int | None) -> Iterator[Advance]:
        if not stderr.is_interactive:
            with self._unless_quick(lambda: self._announce(title)):
                yield lambda steps: None
            return
        with self._lock:
            bars = self._bars
            task = bars.add_task(printable(title), total=total, visible=False)

        def reveal() -> None:
            with self._lock:
                bars.update(task, visible=True)
                bars.start()

        try:
            with self._unless_quick(reveal):
                yield lambda steps: bars.advance(task, steps)
        finally:
            with self._lock:
                bars.remove_task(task)
                if bars.live.is_started and not any(other.visible for other in bars.tasks):
                    bars.stop()

    @contextmanager
    def _unless_quick(self, show: Callable[[], None]) -> Iterator[None]:
        timer = threading.Timer(self._patience, show)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _announce(self, title: str) -> None:
        with self._lock:
            if title not in self._announced:
                self._announced.add(title)
                note(f"{title}...")

    @cached_property
    def _bars(self) -> "Progress":
        from rich import progress

        return progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=stderr,
            transient=True,
            redirect_stdout=False,  # or results would end up on stderr
        )

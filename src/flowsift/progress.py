"""How long work reports on itself. The library prints nothing; a face installs a listener."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listeners: list[Listener] = []


def stage(title: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a piece of work. Call what the block receives with each number of steps done."""
    return _listeners[-1](title, total) if _listeners else nullcontext(lambda steps: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send every stage that starts inside the block, on any thread, to `listener`."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()

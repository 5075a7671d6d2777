"""A detector on a pipe, which may be a whole file or a trickle that never ends."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flowsift.jobs.judging import Judged
from flowsift.jobs.live.follow import POLL, Tell, collect_if_due
from flowsift.jobs.live.journal import Journal
from flowsift.jobs.watch import Watch
from flowsift.readers.paths import STDIN

PATIENCE = 2.0  # seconds of waiting for input, after which a pipe is taken to be live


def has_pipe(sources: Sequence[str]) -> bool:
    paths = (Path("/dev/stdin" if source == STDIN else source) for source in sources)
    return any(path.is_fifo() or path.is_socket() for path in paths)


def watch_pipe(batches: Iterator[Judged], watch: Watch, journal: Journal, tell: Tell) -> None:
    """A quick pipe gives the records that a file would. A slow one has its news told at once.

    An interrupt while waiting ends the input.
    """
    turn, ended = threading.Lock(), threading.Event()

    def tell_news() -> None:
        waited, worked = 0.0, time.process_time()
        while not ended.wait(POLL):
            before, worked = worked, time.process_time()
            waited += max(0, POLL - (worked - before))
            if waited >= PATIENCE:
                with turn:
                    journal.write(watch.news(idle=True))
                    collect_if_due(watch, tell)

    with ThreadPoolExecutor(1) as thread:
        teller = None
        try:
            while judged := _next(batches, tell):
                with turn:
                    journal.write(watch.add(judged))
                teller = teller or thread.submit(tell_news)
                if teller.done():
                    break
        finally:
            ended.set()
    if teller:
        teller.result()
    journal.write(watch.finish())
    journal.end()


def _next(batches: Iterator[Judged], tell: Tell) -> Judged | None:
    try:
        return next(batches, None)
    except KeyboardInterrupt:
        tell("Stopped before the end of the input.")
        return None

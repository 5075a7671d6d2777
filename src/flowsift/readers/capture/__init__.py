"""Packet captures, pcap and pcapng, as flows.

The stages: `containers` finds the frames, `links` and `packets` read their headers, `meter`
gathers packets into flows, and `layout` lays those out in the flow schema. `reading` drives them.
"""

from collections.abc import Iterable, Iterator

from flowsift.readers.batch import Batch, line_numbers
from flowsift.readers.capture.magic import is_capture
from flowsift.readers.streams import Source

__all__ = ["is_capture", "recognises", "series"]


def recognises(source: Source) -> bool:
    return is_capture(source.head)


def series(sources: Iterable[Source]) -> Iterator[Batch]:
    """Captures that follow one another, such as rotated files, with flows that run across them."""
    from flowsift.readers.capture.reading import flows  # Only captures should wait for Numba.

    first = 1
    for name, frame in flows(sources):
        numbers = line_numbers(first, frame.height)
        yield Batch(name, frame, numbers, "flow", declared=True, settled=frozenset(frame.columns))
        first += frame.height

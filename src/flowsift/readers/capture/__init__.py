"""Packet captures, pcap and pcapng, as flows.

The stages: `containers` finds the frames, `links` and `packets` read their headers, `meter`
gathers packets into flows, and `layout` lays those out in the flow schema. `reading` drives them.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from flowsift.readers.batch import Batch, Request, line_numbers
from flowsift.readers.capture.magic import is_capture

if TYPE_CHECKING:
    from flowsift.readers.streams import Source

__all__ = ["batches", "is_capture", "recognises"]


def recognises(source: "Source") -> bool:
    return is_capture(source.head)


def batches(source: "Source", request: Request) -> Iterator[Batch]:
    from flowsift.readers.capture.reading import flows  # Only captures should wait for Numba.

    first = 1
    for frame in flows(source):
        cells = frame.cast(pl.String) if request.text else frame
        yield Batch(source.name, cells, line_numbers(first, frame.height), "flow", declared=True)
        first += frame.height

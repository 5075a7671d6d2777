"""A capture's bytes to frames of flows, in bounded memory, from a file or a live pipe."""

import time
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from flowsift.errors import InputError
from flowsift.readers.batch import warn
from flowsift.readers.capture.containers import MAX_BLOCK, Container
from flowsift.readers.capture.layout import as_frame
from flowsift.readers.capture.meter import MAX_DISORDER, Meter
from flowsift.readers.capture.octets import Bytes
from flowsift.readers.capture.packets import decoded
from flowsift.readers.capture.records import NOT_IP, SECOND, UNKNOWN_LINK, Records
from flowsift.readers.capture.skips import Skips
from flowsift.readers.streams import Source

MAX_OPEN_FLOWS = 10_000_000

_PIECE = 1 << 20
_MOST_ROWS = 1 << 18
_POLL = 0.25  # seconds


def flows(sources: Iterable[Source]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Flows in the order in which a sensor would log them, and the file in which they finish."""
    meter, name = Meter(), ""
    for source in sources:
        name = source.name
        meter.start_file()
        for finished in _Reading(source, meter).finished():
            yield from _frames(name, finished)
    yield from _frames(name, meter.take(everything=True))


def _frames(name: str, finished: Records) -> Iterator[tuple[str, pl.DataFrame]]:
    for start in range(0, len(finished), _MOST_ROWS):
        yield name, as_frame(finished[start : start + _MOST_ROWS])


class _Reading:
    """One file on its way into a meter."""

    def __init__(self, source: Source, meter: Meter) -> None:
        self._source, self._name = source, source.name
        self._container, self._meter, self._skips = Container(source.name), meter, Skips()
        self._buffer, self._held = np.empty(MAX_BLOCK + _PIECE, np.uint8), 0
        self._next_handover = 0.0
        self._sends_whole_packets = True
        self._fates_told: set[int] = set()

    def finished(self) -> Iterator[Records]:
        while size := self._source.readinto(self._buffer[self._held : self._held + _PIECE].data):
            yield from self._consume(self._buffer[: self._held + size])
            yield from self._while_waiting()
        self._report()

    def _consume(self, data: Bytes) -> Iterator[Records]:
        start = self._container.offset
        for frames in self._container.frames(data):
            packets = decoded(data, frames)
            self._skips.count(packets)
            while len(packets := self._meter.add(packets)):
                yield self._meter.take()
                self._check_open_flows()
        used = self._container.offset - start
        self._held = len(data) - used
        if used:
            data[: self._held] = data[used:]
        if self._container.pcap and self._skips.fates == {UNKNOWN_LINK}:
            self._refuse_if_nothing_is_usable()  # No other link type can follow, so do not wait.

    def _while_waiting(self) -> Iterator[Records]:
        """Hand over what has finished, for as long as a pipe has nothing to read."""
        while not self._source.ready(0):
            if time.monotonic() >= self._next_handover:
                yield self._meter.take()
                self._next_handover = time.monotonic() + _POLL
                self._tell_of_new_skips()
            elif not self._source.ready(_POLL):
                # Silence means a quiet network, unless the writer keeps packets in a buffer.
                self._sends_whole_packets &= not self._held
                if self._sends_whole_packets:
                    self._meter.wait(int(_POLL * SECOND))

    def _check_open_flows(self) -> None:
        if self._meter.rows > MAX_OPEN_FLOWS:
            raise InputError(
                f"{self._name}, packet {self._skips.total:,}: more flows are open at once than the "
                f"limit of {MAX_OPEN_FLOWS:,}. Split the capture (editcap -c), or filter it."
            )

    def _tell_of_new_skips(self) -> None:
        """A live capture may never end, so each reason is reported when it first applies."""
        if self._skips.fates - self._fates_told:
            self._fates_told = self._skips.fates
            self._warn(f"so far, {self._skips}")

    def _refuse_if_nothing_is_usable(self) -> None:
        if self._skips.skipped == self._skips.total and self._skips.fates - {NOT_IP}:
            raise InputError(f"{self._name} gives no flows: {self._skips}.")

    def _report(self) -> None:
        self._refuse_if_nothing_is_usable()
        if self._skips.skipped:
            self._warn(str(self._skips))
        if self._meter.untimed:
            self._warn(
                f"{self._meter.untimed:,} of {self._skips.total:,} packets have no usable time and "
                "were given that of the packet before, so times and durations may be wrong"
            )
        if self._meter.restarts:
            self._warn(
                f"the time steps back by more than {MAX_DISORDER // SECOND} s in "
                f"{self._meter.restarts:,} place(s), and all flows end there. If the packets are "
                "of one recording, sort them with reordercap"
            )
        if self._held and not self._source.cut:  # A cut in the packing has been reported.
            self._warn(
                f"cut short after packet {self._skips.total:,}. Everything before the cut was "
                f"read, and the last {self._held:,} bytes were not"
            )

    def _warn(self, message: str) -> None:
        warn(f"{self._name}: {message}.")

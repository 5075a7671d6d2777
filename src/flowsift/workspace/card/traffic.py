"""An index of who talked to whom, so that no card needs a pass over the pool."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.learning.events import Ids
from flowsift.pool import Pool
from flowsift.workspace.card import wording
from flowsift.workspace.card.ends import Ends
from flowsift.workspace.evidence import instants

Places = NDArray[np.uint32]  # positions in order of time

NO_TIME = np.iinfo(np.int64).max  # so that undated flows come last
SECOND = 1_000_000
TIMELINE_BARS = 48
MOST_PORTS = 5
NEIGHBOURS = 3  # on each side of a flow
WINDOW = 60 * SECOND
STEADY = 0.2  # the middle half of a steady rhythm's gaps spans less than this share of a gap


@dataclass(frozen=True)
class Conversation:
    flows: int
    span: str | None
    rhythm: str | None
    timeline: list[int]  # flows in equal slices of the whole pool's time
    position: int | None  # the slice of this flow


@dataclass(frozen=True)
class Destination:
    flows: int
    sources: int
    first_seen: str | None
    other_ports: list[tuple[int, int]]  # the busiest, each with its flows
    other_port_count: int


@dataclass(frozen=True)
class Activity:
    """What a flow's source did within `WINDOW` either side of it."""

    flows: int
    destinations: int
    ports: int
    nearby: list[tuple[int, float]]  # flow ids, each with its seconds after this flow


class _Groups:
    """The places that share each code, in order of time."""

    def __init__(self, codes: NDArray[np.uint32]) -> None:
        packed = codes.astype(np.uint64) << np.uint64(32) | np.arange(len(codes), dtype=np.uint64)
        packed.sort()  # several times quicker than a stable argsort
        self._places = packed.astype(np.uint32)
        self._starts = np.concatenate([[0], np.bincount(codes).cumsum()])

    def __getitem__(self, code: int) -> Places:
        return self._places[self._starts[code] : self._starts[code + 1]]


class Traffic:
    """Built in one pass over five columns. Holds 40 bytes a flow."""

    def __init__(self, pool: Pool, ends: Ends) -> None:
        names = pl.Categorical(pl.Categories.random())

        def coded(column: str | None) -> pl.Expr:
            cells = pl.col(column) if column else pl.lit(None)
            return cells.cast(pl.String).fill_null("").cast(names).to_physical()

        flows = pool.scan()
        time = instants(flows, ends.time)
        port = pl.col(ends.port) if ends.port else pl.lit(None)
        table = flows.select(
            source=coded(ends.source),
            destination=coded(ends.destination),
            protocol=coded(ends.protocol),
            port=port.cast(pl.Int32, strict=False).fill_null(-1),
            time=time.dt.epoch("us").fill_null(NO_TIME),
        ).collect(engine="streaming")
        self._ids = np.argsort(table["time"].to_numpy(), kind="stable").astype(np.uint32)
        self._places = np.empty_like(self._ids)
        self._places[self._ids] = np.arange(len(table), dtype=np.uint32)
        self._source, self._destination, self._protocol, self._port, self._time = (
            column.to_numpy()[self._ids] for column in table
        )
        self._from, self._to = _Groups(self._source), _Groups(self._destination)
        self._dated = int(self._time.searchsorted(NO_TIME))

    def conversation_of(self, flow: int) -> Ids:
        """The flows with the same source, destination, port and protocol."""
        return np.sort(self._ids[self._conversation(self._places[flow])]).astype(np.int64)

    def flows_to(self, flow: int) -> int:
        """How many flows have this one's destination."""
        return len(self._to[self._destination[self._places[flow]]])

    def destination_of(self, flow: int) -> Ids:
        """The flows with the same destination."""
        return self._ids.take(self._to[self._destination[self._places[flow]]]).astype(np.int64)

    def same_destination(self, flow: int, others: Ids) -> NDArray[np.bool_]:
        destinations = self._destination[self._places[others]]
        return np.asarray(destinations == self._destination[self._places[flow]])

    def same_conversation(self, flow: int, others: Ids) -> NDArray[np.bool_]:
        return self._together(self._places[flow], self._places[others])

    def conversation(self, flow: int) -> Conversation:
        place = self._places[flow]
        members = self._conversation(place)
        if place >= self._dated:
            return Conversation(len(members), None, None, [], None)
        times = self._time[members[members < self._dated]]
        start, length = self._time[0], self._time[self._dated - 1] - self._time[0] + 1
        edges = start + np.ceil(np.linspace(0, length, TIMELINE_BARS + 1)).astype(np.int64)
        return Conversation(
            len(members),
            wording.span((times[-1] - times[0]) / SECOND) if times[-1] > times[0] else None,
            _rhythm(np.diff(times) / SECOND),
            np.diff(times.searchsorted(edges)).tolist(),
            int(edges.searchsorted(self._time[place], side="right")) - 1,
        )

    def destination(self, flow: int) -> Destination:
        place = self._places[flow]
        members = self._to[self._destination[place]]
        ports = pl.Series("port", self._port[members]).value_counts()
        ports = ports.filter(~pl.col("port").is_in([-1, 0, int(self._port[place])]))
        first_seen = None
        if place < self._dated:
            earlier = (self._time[place] - self._time[members[0]]) / SECOND
            first_seen = f"{wording.span(earlier)} earlier" if earlier else "with this flow"
        return Destination(
            len(members),
            pl.Series(self._source[members]).n_unique(),
            first_seen,
            ports.sort("count", "port", descending=[True, False]).head(MOST_PORTS).rows(),
            len(ports),
        )

    def activity(self, flow: int) -> Activity | None:
        place = self._places[flow]
        if place >= self._dated:
            return None
        members, now = self._from[self._source[place]], self._time[place]
        at = int(members.searchsorted(place))
        nearby = members[max(0, at - NEIGHBOURS) : at + NEIGHBOURS + 1]
        nearby = nearby[nearby < self._dated]
        bounds = self._time.searchsorted([now - WINDOW, now + WINDOW + 1]).astype(np.uint32)
        window = members[slice(*members.searchsorted(bounds))]
        offsets = (self._time[nearby] - now) / SECOND
        return Activity(
            len(window),
            pl.Series(self._destination[window]).n_unique(),
            pl.Series(self._port[window]).n_unique(),
            list(zip(self._ids[nearby].tolist(), offsets.tolist(), strict=True)),
        )

    def _conversation(self, place: int) -> Places:
        fewer = min(self._from[self._source[place]], self._to[self._destination[place]], key=len)
        return fewer[self._together(place, fewer)]

    def _together(self, place: int, others: Places) -> NDArray[np.bool_]:
        keys = self._source, self._destination, self._port, self._protocol
        return np.asarray(np.logical_and.reduce([key.take(others) == key[place] for key in keys]))


def _rhythm(gaps: NDArray[np.float64]) -> str | None:
    """How evenly flows follow one another.

    >>> _rhythm(np.array([60, 61, 59, 60, 900.0])), _rhythm(np.array([1, 50, 4, 300, 9.0]))
    ('steady, every 1 min', 'irregular, typically 9 s apart')
    """
    if len(gaps) < 4:
        return None
    low, usual, high = np.quantile(gaps, [0.25, 0.5, 0.75])
    if usual < 0.1:
        return f"in bursts, typically {wording.span(usual)} apart"
    if high - low < STEADY * usual:
        return f"steady, every {wording.span(usual)}"
    return f"irregular, typically {wording.span(usual)} apart"

"""The flow table: packets in, finished flows out."""

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import borrowing_kernel
from flowsift.readers.capture import tcp
from flowsift.readers.capture.direction import comes_from_server
from flowsift.readers.capture.fragments import joined, name_strays
from flowsift.readers.capture.index import (
    EMPTY,
    Secret,
    Slots,
    find,
    indexed,
    look_ahead,
    new_secret,
    opened,
)
from flowsift.readers.capture.records import (
    CUT,
    FLOW,
    LATER_FRAGMENT,
    NO_TIME,
    PROGRESS,
    SECOND,
    TCP,
    UDP,
    USED,
    WHOLE,
    Record,
    Records,
)

IDLE = 60 * SECOND
IDLE_LOOKUP = 9 * SECOND
ACTIVE = 3600 * SECOND
MAX_DISORDER = 60 * SECOND

_LEAST_ROOM, _MOST_ROOM = 1 << 16, 1 << 21
# Zeek looks at a name lookup every ten seconds from its start, and ends it if it is idle.
_NAME_SERVICES, _LOOKUP_CHECK = (53, 137, 5353, 5355), 10 * SECOND
_AHEAD = 64
_LEAP = 2 * tcp.IDLE_LOGIN  # past every deadline


class Meter:
    """Open flows, and finished ones that have not been taken yet.

    A flow is finished once the clock passes its deadline. Rows are only ever appended, and `take`
    clears the finished ones out, so results do not depend on when it is called. The clock follows
    the packets' times but never runs backwards.
    """

    def __init__(self) -> None:
        self._progress = np.zeros(1, PROGRESS)
        self._secret = new_secret()
        self._flows = np.empty(0, FLOW)
        self._keep(np.empty(0, np.intp))

    @property
    def rows(self) -> int:
        return int(self._progress[0].rows)

    @property
    def restarts(self) -> int:
        """How often the time stepped back by more than MAX_DISORDER, which ends every flow."""
        return int(self._progress[0].restarts)

    @property
    def untimed(self) -> int:
        """The packets that had no usable time, and were given the latest so far."""
        return int(self._progress[0].untimed)

    def start_file(self) -> None:
        """Open flows carry on into the next file, unless it goes back in time."""
        progress = self._progress[0]
        progress.new_file, progress.restarts, progress.untimed = True, 0, 0

    def add(self, packets: Records) -> Records:
        """Count packets until the table is full. Gives those that must wait for a `take`."""
        return packets[_add(packets, self._flows, self._slots, self._secret, self._progress) :]

    def wait(self, microseconds: int) -> None:
        """Let time pass with no packets."""
        self._progress[0].clock += microseconds
        self._progress[0].latest += microseconds

    def take(self, *, everything: bool = False) -> Records:
        """Remove the finished flows. They come in the order in which they finished."""
        flows = self._flows[: self.rows]
        due = flows["deadline"] < self._progress[0].clock + (_LEAP if everything else 0)
        if not due.any() and self.rows + 2 <= len(self._flows):
            return flows[:0]
        rows = np.flatnonzero(due & (flows["packets"][:, 0] + flows["packets"][:, 1] > 0))
        finished = _gathered(flows, rows[np.argsort(flows["deadline"][rows], kind="stable")])
        self._keep(np.flatnonzero(~due))
        name_strays(finished)
        return finished

    def _keep(self, rows: NDArray[np.intp]) -> None:
        room = min(max(len(rows), _LEAST_ROOM), _MOST_ROOM)
        flows = _gathered(self._flows, rows, room)
        self._flows, self._slots = flows, indexed(flows[: len(rows)], len(flows))
        self._progress[0].rows = len(rows)


def _gathered(flows: Records, rows: NDArray[np.intp], room: int = 0) -> Records:
    """These rows, then `room` blank ones."""
    gathered, opaque = np.zeros(len(rows) + room, FLOW), f"V{FLOW.itemsize}"
    # NumPy copies records field by field, and twice unless it may clip.
    flows.view(opaque).take(rows, out=gathered.view(opaque)[: len(rows)], mode="clip")
    return gathered


@borrowing_kernel
def _add(packets: Records, flows: Records, slots: Slots, secret: Secret, state: Records) -> int:
    progress = state[0]
    for done in range(len(packets)):
        if progress.rows + 2 > len(flows):  # A fragment can open two rows.
            return done
        if done % _AHEAD == 0:
            progress.seen = look_ahead(packets[done : done + _AHEAD], flows, slots, secret)
        packet = packets[done]
        if packet.time == NO_TIME:
            packet.time = progress.latest
            progress.untimed += 1
        if packet.fate != CUT:  # A crash leaves zeros, which read as cut packets from 1970.
            _tick(progress, packet.time)
        if packet.fate != USED:
            continue
        if packet.part != WHOLE and not joined(packet, flows, slots, secret, progress):
            continue
        slot, side = find(slots, flows, packet)
        row = slots[slot]
        is_open = row != EMPTY and flows[row].deadline > progress.clock
        if is_open and packet.proto == TCP and tcp.starts_anew(flows[row], packet):
            flows[row].deadline, is_open = progress.clock, False
        if not is_open:
            side = 1 if comes_from_server(packet) else 0
            slots[slot] = opened(packet, side, flows, progress)
        elif packet.time - flows[row].first >= ACTIVE and packet.part != LATER_FRAGMENT:
            slots[slot] = _continued(flows[row], packet.time, flows, progress)
        _count(flows[slots[slot]], packet, side, progress.clock)
    return len(packets)


@borrowing_kernel
def _tick(progress: Record, time: int) -> None:
    step = time - progress.latest
    if step < (-SECOND if progress.new_file else -MAX_DISORDER):
        progress.restarts += not progress.new_file
        step = _LEAP
    progress.new_file = False
    if step > 0:
        progress.clock += min(step, _LEAP)
        progress.latest = time


@borrowing_kernel
def _continued(flow: Record, time: int, flows: Records, progress: Record) -> int:
    """End a flow that has run for too long, and carry its direction and state on in a new row."""
    flows[progress.rows] = flow
    flow.deadline = progress.clock
    rest = flows[progress.rows]
    rest.first = rest.last = time
    rest.packets[0] = rest.packets[1] = rest.octets[0] = rest.octets[1] = 0
    progress.rows += 1
    return int(progress.rows - 1)


@borrowing_kernel
def _count(flow: Record, packet: Record, side: int, clock: int) -> None:
    if packet.part == LATER_FRAGMENT and flow.packets[side]:
        flow.octets[side] += packet.payload
        return
    flow.packets[side] += 1
    flow.octets[side] += packet.length
    flow.first = min(flow.first, packet.time)
    if packet.proto == TCP:
        backwards = tcp.overtaken(flow, packet, side)
        tcp.advance(flow, packet, side, clock)
        if backwards:
            _turn_round(flow)
        return
    flow.last, flow.deadline = max(flow.last, packet.time), clock + IDLE
    if packet.proto == UDP:
        if flow.port[1] in _NAME_SERVICES:
            checks = (flow.last - flow.first + IDLE_LOOKUP) // _LOOKUP_CHECK + 1
            flow.deadline = clock + flow.first + checks * _LOOKUP_CHECK - flow.last
        flow.state = tcp.SHR if not flow.packets[0] else tcp.SF if flow.packets[1] else tcp.S0


@borrowing_kernel
def _turn_round(flow: Record) -> None:
    flow.high[0], flow.high[1] = flow.high[1], flow.high[0]
    flow.low[0], flow.low[1] = flow.low[1], flow.low[0]
    flow.port[0], flow.port[1] = flow.port[1], flow.port[0]
    flow.packets[0], flow.packets[1] = flow.packets[1], flow.packets[0]
    flow.octets[0], flow.octets[1] = flow.octets[1], flow.octets[0]
    flow.tcp[0], flow.tcp[1] = flow.tcp[1], flow.tcp[0]

"""The state of a TCP connection, by Zeek's rules, so that both split and name flows alike."""

from flowsift.compiled import borrowing_kernel
from flowsift.readers.capture.records import SECOND, Record

FIN, SYN, RST, ACK = 1, 2, 4, 16

STATES = "OTH", "S0", "S1", "SF", "REJ", "S2", "S3", "RSTO", "RSTR", "RSTOS0", "RSTRH", "SH", "SHR"
OTH, S0, S1, SF, REJ, S2, S3, RSTO, RSTR, RSTOS0, RSTRH, SH, SHR = range(len(STATES))

IDLE = 300 * SECOND
IDLE_LOGIN = 3600 * SECOND
UNANSWERED = 5 * SECOND
AFTER_CLOSE = 5 * SECOND
_LOGIN_PORTS = 21, 22, 23, 513

# The state of one side. From _FINISHED on, it has closed.
_SILENT, _MIDSTREAM, _SYN_SENT, _SYN_ACK_SENT, _OPEN, _FINISHED, _RESET, _FINISHED_RESET = range(8)

# Bits of a flow's `marks`.
_CARRIED_DATA, _ONLY_SYNS, _LOGIN, _OVER = 1, 2, 4, 8


@borrowing_kernel
def starts_anew(flow: Record, packet: Record) -> bool:
    """Whether `packet` opens another connection between the same ports."""
    flags = packet.tcp_flags
    if not flags & SYN or (flags & ACK and flow.tcp[0] != _SILENT):
        return False
    return bool(max(flow.tcp[0], flow.tcp[1]) >= _FINISHED or packet.opening != flow.opening)


@borrowing_kernel
def overtaken(flow: Record, packet: Record, side: int) -> bool:
    """Whether `packet` is the SYN of a flow that was opened by its own SYN-ACK."""
    waiting = flow.tcp[0] == _SYN_ACK_SENT and flow.tcp[1] == _SILENT
    return bool(waiting and side == 1 and packet.tcp_flags & (SYN | ACK) == SYN)


@borrowing_kernel
def advance(flow: Record, packet: Record, side: int, clock: int) -> None:
    """Move the flow's state, last time and deadline on by one packet from `side`."""
    flags, before, peer = packet.tcp_flags, flow.tcp[side], flow.tcp[1 - side]
    if min(before, peer) < _FINISHED:  # The ACK of the second FIN is not part of the duration.
        flow.last = max(flow.last, packet.time)
    _mark(flow, packet, side)
    if before == _SILENT:
        _first_packet(flow, packet, side)
    if flags & RST and before < _FINISHED:
        flow.tcp[side] = _RESET
    elif flags & RST and before == _FINISHED and peer != _FINISHED:
        flow.tcp[side] = _FINISHED_RESET
    elif flags & FIN and before < _FINISHED:
        flow.tcp[side] = _FINISHED
        if peer == _FINISHED_RESET:  # Both sent a FIN, so the close was a normal one.
            flow.tcp[1 - side] = _FINISHED
    flow.state = _state(flow)

    now = flow.tcp[side]
    if flow.marks & _OVER:
        return
    if now >= _RESET or (now == _FINISHED and (peer >= _FINISHED or peer == _SILENT)):
        flow.marks |= _OVER
        flow.deadline = clock + AFTER_CLOSE
    elif peer != _SILENT or now not in (_SYN_SENT, _SYN_ACK_SENT):
        flow.deadline = clock + (IDLE_LOGIN if flow.marks & _LOGIN else IDLE)
    elif before == _SILENT:  # Repeating a SYN does not extend the wait.
        flow.deadline = clock + UNANSWERED


@borrowing_kernel
def _mark(flow: Record, packet: Record, side: int) -> None:
    flags = packet.tcp_flags
    if packet.payload > 0 and not flags & RST:
        flow.marks |= _CARRIED_DATA
    if side == 0 and flow.tcp[0] == _SILENT and flags & (SYN | ACK | FIN | RST) == SYN:
        flow.marks |= _ONLY_SYNS
    elif side == 0 and flags & (ACK | FIN) and not flags & RST:
        flow.marks &= 0xFF ^ _ONLY_SYNS


@borrowing_kernel
def _first_packet(flow: Record, packet: Record, side: int) -> None:
    flags, peer = packet.tcp_flags, flow.tcp[1 - side]
    if flags & SYN and side == 0:
        flow.tcp[0] = _SYN_ACK_SENT if flags & ACK else _SYN_SENT
    elif flags & SYN:
        flow.tcp[1] = _OPEN
        if peer == _SYN_SENT or (peer == _SYN_ACK_SENT and not flags & ACK):
            flow.tcp[0] = _OPEN
        if flow.port[1] in _LOGIN_PORTS and peer != _MIDSTREAM:
            flow.marks |= _LOGIN
    elif flags & ACK and peer == _OPEN:  # The capture only missed the SYN.
        flow.tcp[side] = _OPEN
    elif peer != _SYN_SENT or packet.payload > 0:  # A bare ACK is no answer to a SYN.
        flow.tcp[side] = _MIDSTREAM


@borrowing_kernel
def _state(flow: Record) -> int:
    source, destination = flow.tcp[0], flow.tcp[1]
    if destination >= _RESET:
        both_gave_up = source >= _RESET and not flow.marks & _CARRIED_DATA
        if both_gave_up or source in (_SYN_SENT, _SYN_ACK_SENT):
            return REJ
        return RSTRH if source <= _MIDSTREAM else RSTR
    if source >= _RESET:
        if destination > _MIDSTREAM:
            return RSTO
        return RSTOS0 if flow.marks & _ONLY_SYNS else OTH
    if source == _FINISHED:
        if destination == _FINISHED:
            return SF
        return SH if destination <= _MIDSTREAM else S2
    if destination == _FINISHED:
        return SHR if source <= _MIDSTREAM else S3
    if source == _SYN_SENT and destination == _SILENT:
        return S0
    return S1 if source == _OPEN and destination == _OPEN else OTH

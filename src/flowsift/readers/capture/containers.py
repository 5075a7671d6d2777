"""Where the frames are in a pcap or pcapng file, and when they were captured."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import borrowing_kernel
from flowsift.errors import InputError
from flowsift.readers.capture.magic import PCAP_MAGICS, PCAPNG_ORDERS, SECTION, is_capture
from flowsift.readers.capture.octets import Bytes, ordered_u32, u16, u32
from flowsift.readers.capture.records import FRAME, NO_TIME, SECOND, Records

MAX_PACKET = 1 << 20
MAX_BLOCK = 1 << 24
MAX_INTERFACES = 1 << 16

_FRAMES_AT_ONCE = 1 << 13
_PCAP_HEADER = 24
_LAST_SECOND = 1 << 33
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _ENHANCED_PACKET = 1, 2, 3, 6
_RESOLUTION_OPTION, _OFFSET_OPTION = 9, 14
_PCAP_STARTS = tuple(int.from_bytes(magic, "big") for magic in PCAP_MAGICS)


class _Pcap(NamedTuple):
    big_endian: bool
    ticks_per_microsecond: int
    record_header: int
    link: int


class Container:
    """Walks one file, or several joined end to end, as its bytes arrive.

    Kernels take the runs of packets. The headers between them are rare, and are read here.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.offset = 0
        """The bytes of the file that have been dealt with."""
        self.pcap: _Pcap | None = None
        self._order = "<"
        self._interfaces = np.empty((MAX_INTERFACES, 3), np.int64)  # link, ticks a second, offset
        self._interface_count = 0
        self._frames = np.empty(_FRAMES_AT_ONCE, FRAME)

    def frames(self, data: Bytes) -> Iterator[Records]:
        """The whole frames in `data`, which starts at `offset`. Each array replaces the last."""
        start, at = self.offset, 0
        while True:
            count = 0
            if self.pcap:
                at, count = _pcap_frames(data, at, *self.pcap, self._frames)
            elif self.offset:
                interfaces = self._interfaces[: self._interface_count]
                at, count = _pcapng_frames(data, at, self._order == ">", interfaces, self._frames)
            self.offset = start + at
            if count:
                yield self._frames[:count]
            elif size := self._header(data[at:].data):
                at += size
                self.offset += size
            else:
                return

    def _header(self, rest: memoryview) -> int:
        """Deal with whatever stopped a kernel. Gives its size, or 0 if it has not all arrived."""
        head = bytes(rest[:_PCAP_HEADER])
        if len(head) < 12:
            return 0
        if head[:4] in PCAP_MAGICS and is_capture(head):
            return self._pcap_header(head)
        if self.pcap and not is_capture(head):
            (size,) = struct.unpack_from(self._order + "I", head, 8)
            self._check_size("a packet", size, MAX_PACKET)
            return 0
        return self._block(head, rest)

    def _pcap_header(self, head: bytes) -> int:
        if len(head) < _PCAP_HEADER:
            return 0
        self._order, ticks, record_header = PCAP_MAGICS[head[:4]]
        (link,) = struct.unpack_from(self._order + "I", head, 20)
        # The upper bits only say whether frames end in a checksum.
        self.pcap = _Pcap(self._order == ">", ticks, record_header, link & 0xFFFF)
        return _PCAP_HEADER

    def _block(self, head: bytes, rest: memoryview) -> int:
        if head[:4] == SECTION:
            if head[8:12] not in PCAPNG_ORDERS:
                raise self._damaged("a section in no known byte order")
            self._order, self.pcap, self._interface_count = PCAPNG_ORDERS[head[8:12]], None, 0
        kind, size = struct.unpack_from(self._order + "II", head)
        self._check_size("a block", size, MAX_BLOCK)
        if size > len(rest):
            return 0
        if size < 12 or size % 4 or rest[size - 4 : size] != head[4:8]:
            raise self._damaged("a block whose length is wrong")
        if kind == _INTERFACE:
            self._add_interface(rest[8 : size - 4])
        elif head[:4] != SECTION:
            raise self._damaged("a packet that overruns its block or names no known interface")
        return int(size)

    def _add_interface(self, body: memoryview) -> None:
        if self._interface_count == MAX_INTERFACES:
            raise self._damaged(f"more interfaces than the limit of {MAX_INTERFACES:,}")
        if len(body) < 8:
            raise self._damaged("an interface with no link type")
        (link,) = struct.unpack_from(self._order + "H", body)
        ticks, offset, at = SECOND, 0, 8
        while at + 4 <= len(body):
            code, size = struct.unpack_from(self._order + "HH", body, at)
            value = body[at + 4 : at + 4 + size]
            if code == 0:
                break
            if code == _RESOLUTION_OPTION and len(value) == 1:
                ticks = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
            elif code == _OFFSET_OPTION and len(value) == 8:
                (offset,) = struct.unpack(self._order + "q", value)
            at += 4 + size + -size % 4
        if ticks >= 1 << 63 or abs(offset) >= _LAST_SECOND:
            raise self._damaged("an interface with an impossible clock")
        self._interfaces[self._interface_count] = link, ticks, offset
        self._interface_count += 1

    def _check_size(self, what: str, size: int, limit: int) -> None:
        if size > limit:
            raise self._damaged(f"{what} of {size:,} bytes, over the limit of {limit:,}")

    def _damaged(self, what: str) -> InputError:
        return InputError(
            f"{self.name}, byte {self.offset:,}: {what}. The capture is damaged here. Copy it "
            f"again, or keep the part before the damage with: head -c {self.offset}"
        )


@borrowing_kernel
def _pcap_frames(
    data: Bytes, at: int, big_endian: bool, ticks: int, header: int, link: int, frames: Records
) -> tuple[int, int]:
    """Fill `frames` from `at` on. Gives where it stopped, and how many it found."""
    count = 0
    while count < len(frames) and at + header <= len(data):
        size = ordered_u32(data, at + 8, big_endian)
        if size > MAX_PACKET or at + header + size > len(data):
            break
        # The next file's header, after `cat`, looks like an empty record.
        if size == 0 and u32(data, at) in _PCAP_STARTS and u16(data, at + 4) in (2, 0x200):
            break
        frame = frames[count]
        frame.time = ordered_u32(data, at, big_endian) * SECOND
        frame.time += ordered_u32(data, at + 4, big_endian) // ticks
        frame.wire_length = ordered_u32(data, at + 12, big_endian)
        frame.start, frame.end, frame.link = at + header, at + header + size, link
        at, count = at + header + size, count + 1
    return at, count


@borrowing_kernel
def _pcapng_frames(
    data: Bytes, at: int, big_endian: bool, interfaces: NDArray[np.int64], frames: Records
) -> tuple[int, int]:
    """As `_pcap_frames`. Stops at a section, an interface, or a block that is not sound."""
    count = 0
    while count < len(frames) and at + 12 <= len(data):
        kind, size = ordered_u32(data, at, big_endian), ordered_u32(data, at + 4, big_endian)
        if kind in (0x0A0D0D0A, _INTERFACE) or size < 12 or size % 4 or size > MAX_BLOCK:
            break
        if at + size > len(data) or ordered_u32(data, at + size - 4, big_endian) != size:
            break
        frame = frames[count]
        if kind in (_ENHANCED_PACKET, _OLD_PACKET):
            if size < 32:
                break
            interface = ordered_u32(data, at + 8, big_endian)
            if kind == _OLD_PACKET:
                interface = interface >> 16 if big_endian else interface & 0xFFFF
            captured = ordered_u32(data, at + 20, big_endian)
            if interface >= len(interfaces) or captured > size - 32:
                break
            ticks = ordered_u32(data, at + 12, big_endian) << 32
            ticks |= ordered_u32(data, at + 16, big_endian)
            frame.time = _microseconds(ticks, interfaces[interface, 1], interfaces[interface, 2])
            frame.wire_length = ordered_u32(data, at + 24, big_endian)
            frame.start, frame.end = at + 28, at + 28 + captured
            frame.link = interfaces[interface, 0]
            count += 1
        elif kind == _SIMPLE_PACKET:
            if size < 16 or len(interfaces) == 0:
                break
            frame.time, frame.link = NO_TIME, interfaces[0, 0]
            frame.wire_length = ordered_u32(data, at + 8, big_endian)
            frame.start, frame.end = at + 12, at + 12 + min(frame.wire_length, size - 16)
            count += 1
        at += size
    return at, count


@borrowing_kernel
def _microseconds(ticks: int, per_second: int, offset: int) -> int:
    seconds, rest = ticks // per_second, ticks % per_second
    if ticks < 0 or seconds >= _LAST_SECOND or seconds + offset < 0:
        return NO_TIME
    fits = per_second < 1 << 43
    fraction = rest * SECOND // per_second if fits else rest // (per_second // SECOND)
    return (seconds + offset) * SECOND + fraction

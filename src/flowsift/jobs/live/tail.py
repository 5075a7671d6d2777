"""Every byte that is written to a log, once and in order, through rotations and restarts."""

import os
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from io import BufferedReader, FileIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from flowsift.errors import InputError, InputWarning
from flowsift.jobs.live.rotated import (
    HEAD,
    LogFile,
    fingerprint,
    is_telling,
    look_at,
    rotated_paths,
)
from flowsift.readers.streams import opened

BLOCK = 1 << 23
_RECENT = 1024
_REMEMBERED = 256  # files that have been read to their end
_CLOCK_SLACK = 5.0  # seconds, for file systems that keep time coarsely


@dataclass
class Position:
    """A place in a log. It is known by content, since rotation changes names and inodes."""

    offset: int = 0
    head: bytes = b""
    recent: bytes = b""  # the bytes just before `offset`
    inode: int = 0
    since: float = 0.0  # files that were last changed before this time hold nothing new
    finished: list[str] = field(default_factory=list)  # fingerprints

    def finish(self, *heads: bytes) -> None:
        """Move to the start of whichever file comes next."""
        self.finished = [*self.finished, *map(fingerprint, filter(None, heads))][-_REMEMBERED:]
        self.offset, self.head, self.recent, self.inode = 0, b"", b"", 0


class Piece(NamedTuple):
    data: bytes
    name: str
    starts_file: bool


class Tail:
    """With no `position` it starts at the top of the log, and leaves earlier rotations unread."""

    def __init__(self, log: Path, position: Position | None = None) -> None:
        self._log, self._holding = log, ExitStack()
        self._file: LogFile | None = None
        self._stream: BinaryIO
        self._resuming = position is not None
        self.position = position or Position(since=time.time() - _CLOCK_SLACK)
        if position is None:
            earlier = map(look_at, rotated_paths(log, since=0, inode=0)[-_REMEMBERED:])
            self.position.finish(*(file.head for file in earlier if file))

    def close(self) -> None:
        self._holding.close()
        self._file = None

    def read(self) -> Piece | None:
        """The next bytes, which may end within a line. None if there are none yet."""
        while file := self._file or self._open():
            place = self.position
            # Asked before reading: a writer that has begun the next file has left this one.
            superseded = self._superseded(file)
            data = _read(self._stream, BLOCK)
            if not file.packed and not self._intact(file, data, superseded):
                self.close()
            elif data:
                piece = Piece(data, str(file.path), place.offset == 0)
                place.head += data[: max(0, HEAD - place.offset)]
                place.recent = (place.recent + data[-_RECENT:])[-_RECENT:]
                place.offset += len(data)
                if file.path == self._log and not superseded:
                    changed = os.fstat(self._stream.fileno()).st_mtime
                    place.since = max(place.since, min(changed, time.time()) - _CLOCK_SLACK)
                return piece
            elif superseded:
                place.finish(place.head, file.head)
                self.close()
            else:
                break
        return None

    def _superseded(self, file: LogFile) -> bool:
        if file.packed:
            return True
        try:
            status = self._log.stat()
        except FileNotFoundError:
            status = None
        if status and status.st_ino == file.inode:
            return False
        return bool(status and status.st_size) or any(
            other.inode != file.inode and not other.head.startswith(self.position.head or file.head)
            for other in self._unread()
            if other.head
        )

    def _intact(self, file: LogFile, data: bytes, superseded: bool) -> bool:
        """Whether `data` follows what was read before, or the file was emptied in between."""
        place = self.position
        self._stream.seek(place.offset - len(place.recent))
        same = self._stream.read(len(place.recent)) == place.recent
        self._stream.seek(place.offset + len(data))
        if same and data and place.offset < HEAD and file.path == self._log:
            # A header can be written again as it was, so only a copy shows that it was emptied.
            holders = self._holders(self._unread())
            return holders[0].inode == file.inode if holders else superseded
        return same

    def _unread(self) -> list[LogFile]:
        """The files that may hold something new, in the order in which they were written."""
        place, live = self.position, look_at(self._log)
        if live and live.packed:
            raise InputError(f"{self._log} is compressed, so it cannot grow. Leave out --follow.")
        paths = rotated_paths(self._log, since=place.since, inode=place.inode)
        files = [file for file in map(look_at, paths) if file and file.head]
        plain = {file.head for file in files if not file.packed}
        newest = files[-1] if files and files[-1].inode != place.inode else None
        if newest and live and is_telling(newest.head) and live.head.startswith(newest.head):
            files.pop()  # a copy of the log, which has not been emptied yet
        return [
            file
            for file in files
            if fingerprint(file.head) not in place.finished or file.inode == place.inode
            if not (file.packed and file.head in plain)  # being packed just now
        ] + ([live] if live else [])

    def _holders(self, files: list[LogFile]) -> list[LogFile]:
        """Those that start as the file being read did."""
        place = self.position
        # All files may have the same header, so a short start only speaks for the oldest.
        suspects = (
            files[:-1]
            if place.offset < HEAD and files[1:] and files[-1].path == self._log
            else files
        )
        return [file for file in suspects if file.head.startswith(place.head)]

    def _open(self) -> LogFile | None:
        """The file that holds the position, or else the start of the next one."""
        place, files = self.position, self._unread()
        if place.offset:
            if any(map(self._enter, self._holders(files))):
                self._resuming = False
                return self._file
            if files != self._unread():  # rotated while we looked
                return None
            copies = [file.head for file in files if file.path != self._log]
            copies = [head for head in copies if head and place.head.startswith(head)]
            if self._resuming and not copies and is_telling(place.head):
                warnings.warn(
                    f"{self._log} was replaced while flowsift was stopped, and the old file is "
                    "not to be found. Any flows that were added to it are missed.",
                    InputWarning,
                    stacklevel=2,
                )
            place.finish(place.head, *copies)
            files = self._unread()
        self._resuming = False
        return self._file if files and self._enter(files[0]) else None

    def _enter(self, file: LogFile) -> bool:
        """Open `file` at the position, if the bytes before it are those that were read."""
        place = self.position
        with ExitStack() as stack:
            try:
                stream = stack.enter_context(_reading(file, place.offset - len(place.recent)))
            except FileNotFoundError:
                return False
            if not file.packed and os.fstat(stream.fileno()).st_ino != file.inode:
                return False
            if _read(stream, len(place.recent)) != place.recent:
                return False
            self._holding, self._stream, self._file = stack.pop_all(), stream, file
        place.inode = file.inode
        return True


def _read(stream: BinaryIO, size: int) -> bytes:
    """A damaged archive ends at the damage, or it would stop every later run too."""
    try:
        return stream.read(size)
    except InputError as error:
        warnings.warn(f"Flows are missed: {error}", InputWarning, stacklevel=2)
        return b""


@contextmanager
def _reading(file: LogFile, offset: int) -> Iterator[BinaryIO]:
    if not file.packed:
        with FileIO(file.path) as plain:  # unbuffered, since its content can change
            plain.seek(offset)
            yield plain
        return
    with closing(source for source in opened(str(file.path))) as sources:
        stream = BufferedReader(next(sources))
        while offset and (skipped := len(_read(stream, min(offset, BLOCK)))):
            offset -= skipped
        yield stream

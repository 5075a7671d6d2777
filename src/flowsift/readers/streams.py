"""Files, pipes and archive members as streams of plain bytes."""

import io
import json
import os
import select
import shutil
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from flowsift.errors import InputError
from flowsift.readers.batch import Origin, Parts, warn
from flowsift.readers.paths import STDIN, may_be_table

MAX_NESTING = 3
MAX_EXPANSION = 500
"""Logs unpack to between 5 and 50 times their size."""
EXPANSION_ALLOWED = 1 << 28
"""Bytes that anything may unpack to, however small it is."""

PAUSE = b""
"""Among the pieces of a pipe: the writer is slow, so use what has come."""

_HEAD = 4096
_PIECE = 1 << 20
_SMALL = 1 << 18
_QUIET_SECONDS, _PATIENCE_SECONDS = 0.2, 1.0


class Source(io.RawIOBase):
    """Bytes that can be read once, and whose `head` can be looked at first."""

    def __init__(
        self,
        name: str,
        pieces: Iterator[bytes],
        path: Path | None = None,
        *,
        parts: Parts = (),
        pipe: IO[bytes] | None = None,
    ) -> None:
        self.name, self.origin, self.pipe = name, Origin(name, parts), pipe
        self.taken = 0
        self.cut = False
        """The bytes stopped short of where their packing says that they end."""
        self.whole: bytes | None = None
        """All the bytes, if they are few."""
        self._path, self._pieces = path, pieces
        self._paused = False
        start = b""
        while len(start) < _SMALL and not (self._paused and _shows_its_format(start)):
            piece = self._next_piece()
            if piece is None:
                self.whole = None if self.cut else start
                break
            start += piece
        self.head = start[:_HEAD]
        self._unread = memoryview(start)

    def _next_piece(self) -> bytes | None:
        try:
            piece = next(self._pieces, None)
        except EOFError as error:
            if not self.taken:
                raise damaged(self.name, error) from error
            self.cut = True
            warn(f"{self.name} is cut short ({error}). Everything before the cut is read.")
            return None
        except (OSError, zlib.error, zipfile.BadZipFile) as error:
            raise damaged(self.name, error) from error
        self.taken += len(piece or b"")
        self._paused = piece == PAUSE
        return piece

    def ready(self, seconds: float) -> bool:
        """False if this is a pipe from which nothing comes within `seconds`."""
        if self.pipe and not self._unread and not self._paused:
            self._unread = memoryview(self._next_piece() or b"")
        if self._unread or not self._paused or self.pipe is None:
            return True
        return bool(select.select([self.pipe], [], [], seconds)[0])

    def pieces(self) -> Iterator[bytes]:
        """The bytes not yet read, and the pauses between them."""
        if self._unread:
            yield bytes(self._unread)
        if self._paused:
            yield PAUSE
        yield from iter(self._next_piece, None)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._unread and (piece := self._next_piece()) is not None:
            self._unread = memoryview(piece)
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    @property
    def encoding(self) -> str:
        return json.detect_encoding(self.head)

    @property
    def opening(self) -> str:
        """The head as text."""
        return self.head.decode(self.encoding, "replace")

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A file with these bytes, for formats that keep their index at the end."""
        if self._path:
            yield self._path.absolute()
            return
        with tempfile.TemporaryDirectory(prefix="flowsift-") as folder:
            copy = Path(folder, "input")
            with copy.open("wb") as file:
                shutil.copyfileobj(self, file)
            yield copy


def _shows_its_format(start: bytes) -> bool:
    """Whether a pipe has given a line of text, or the magic number of something else."""
    return len(start) >= _HEAD or (len(start) >= 12 and (b"\n" in start or b"\0" in start))


def damaged(name: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(f"{name} is cut short or damaged ({cause}). Copy or export it again.")


def opened(file: str) -> Generator[Source, None, None]:
    """What `file` holds once it is unpacked. Finish with each source before taking the next."""
    if file == STDIN:
        yield from _unpacked(_source("standard input", sys.stdin.buffer, None))
        return
    path = Path(file)
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"{file} cannot be opened: {error.strerror}.") from error
    with stream:
        yield from _unpacked(_source(file, stream, path if path.is_file() else None))


def _source(name: str, stream: IO[bytes], path: Path | None) -> Source:
    if stream.seekable() or os.name != "posix":  # Elsewhere, only sockets can be waited for.
        return Source(name, _pieces(stream), path)
    return Source(name, _arriving(stream), pipe=stream)


def _pieces(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _PIECE), b"")


def _arriving(stream: IO[bytes]) -> Iterator[bytes]:
    last_pause = time.monotonic()
    while piece := os.read(stream.fileno(), _PIECE):
        yield piece
        overdue = time.monotonic() - last_pause > _PATIENCE_SECONDS
        if overdue or not select.select([stream], [], [], _QUIET_SECONDS)[0]:
            yield PAUSE
            last_pause = time.monotonic()


def _unpacked(source: Source, depth: int = 0) -> Iterator[Source]:
    if depth > MAX_NESTING:
        raise InputError(f"{source.name} is packed more than {MAX_NESTING} times. Unpack it first.")
    if source.head.startswith(b"\x1f\x8b"):
        pieces = _inflated(source, partial(zlib.decompressobj, 16 + zlib.MAX_WBITS), 1 << 15)
        yield from _unpacked(Source(source.name, pieces, pipe=source.pipe), depth + 1)
    elif source.head.startswith(b"\x28\xb5\x2f\xfd"):
        pieces = _zstd_pieces(source)
        yield from _unpacked(Source(source.name, pieces, pipe=source.pipe), depth + 1)
    elif source.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with source.on_disk() as path:
            yield from _members(source.name, path, depth)
    else:
        yield source


def _zstd_pieces(source: Source) -> Iterator[bytes]:
    import zstandard

    try:
        yield from _inflated(source, zstandard.ZstdDecompressor().decompressobj, 1 << 12)
    except zstandard.ZstdError as error:
        raise damaged(source.name, error) from error


def _inflated(source: Source, new_frame: Callable[[], Any], step: int) -> Iterator[bytes]:
    """Unpack `step` bytes at a time, which bounds the memory that one step can ask for.

    The libraries' file objects lose what they hold when the input is cut short, or say nothing.
    """
    frame, size = new_frame(), 0
    for piece in source.pieces():
        if piece == PAUSE:
            yield PAUSE
        for start in range(0, len(piece), step):
            packed = piece[start : start + step]
            while packed := packed.lstrip(b"\0") if frame.eof else packed:  # tapes pad with zeros
                frame = new_frame() if frame.eof else frame
                if plain := frame.decompress(packed):
                    size += len(plain)
                    _check_expansion(source.name, source.taken, size)
                    yield plain
                packed = frame.unused_data
    if not frame.eof:
        raise EOFError("its compressed data does not end")


def _check_expansion(name: str, packed: int, plain: int) -> None:
    if plain > max(EXPANSION_ALLOWED, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it first."
        )


def _members(name: str, path: Path, depth: int) -> Iterator[Source]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = sorted({member for member in archive.namelist() if member[-1:] != "/"})
            if "xl/workbook.xml" in members:  # A workbook is a zip file, read as a whole.
                with path.open("rb") as workbook:
                    yield Source(name, _pieces(workbook), path)
                return
            tables = [member for member in members if may_be_table(PurePosixPath(member))]
            if not tables:
                raise InputError(f"{name} holds no tables. Check that it is the right archive.")
            size = sum(archive.getinfo(member).file_size for member in tables)
            _check_expansion(name, path.stat().st_size, size)
            for member in tables:
                with archive.open(member) as stream:
                    yield from _unpacked(Source(f"{name}/{member}", _pieces(stream)), depth + 1)
    except (zipfile.BadZipFile, OSError, UnicodeDecodeError) as error:
        raise damaged(name, error) from error
    except RuntimeError as error:  # zipfile's error for a password or an unknown compression
        raise InputError(f"{name} is encrypted or packed unusually. Unpack it first.") from error

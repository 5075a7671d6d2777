"""Files, pipes and archive members as streams of plain bytes."""

import gzip
import io
import json
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from flowsift.errors import InputError
from flowsift.readers.paths import STDIN, may_be_table

MAX_LINE = 1_000_000
MAX_NESTING = 3
FIRST_BLOCK = 1 << 21
BLOCK = 1 << 24

_HEAD = 4096
_PIECE = 1 << 20


class Source(io.RawIOBase):
    """Bytes that can be read once, and whose `head` can be looked at first."""

    def __init__(self, name: str, pieces: Iterator[bytes], path: Path | None = None) -> None:
        self.name = name
        self._path = path
        self._pieces = pieces
        start = b""
        while len(start) < _HEAD and (piece := self._next_piece()):
            start += piece
        self.head = start[:_HEAD]
        self._unread = memoryview(start)

    def _next_piece(self) -> bytes:
        try:
            return next(filter(None, self._pieces), b"")
        except (EOFError, OSError, zlib.error, zipfile.BadZipFile) as error:
            raise damaged(self.name, error) from error

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(self._next_piece())
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    @property
    def encoding(self) -> str:
        return json.detect_encoding(self.head)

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

    def blocks(self, *, quoted: bool = False) -> Iterator[tuple[int, str]]:
        """The text in blocks of whole lines, each with the number of its first line.

        With `quoted`, a block does not end at a line break inside double quotes.
        """
        # Escaping bad bytes, unlike replacing them, keeps different labels different.
        text = io.TextIOWrapper(io.BufferedReader(self), self.encoding, errors="backslashreplace")
        line, size = 1, FIRST_BLOCK
        while block := text.read(size):
            block += text.readline(MAX_LINE + 1)
            self._check_line_lengths(block, line)
            if quoted and '"' in block and block.count('"') % 2:
                block += _through_closing_quote(text)
            yield line, block
            line, size = line + block.count("\n"), BLOCK

    def _check_line_lengths(self, block: str, first_line: int) -> None:
        start = 0
        while len(block) - start > MAX_LINE:
            end = block.rfind("\n", start, start + MAX_LINE + 1)
            if end < 0:
                line = first_line + block.count("\n", 0, start)
                raise InputError(
                    f"{self.name}, line {line}: longer than the limit of {MAX_LINE:,} characters. "
                    "Export the table with one flow on each line."
                )
            start = end + 1


def _through_closing_quote(text: IO[str]) -> str:
    lines = io.StringIO()
    while lines.tell() < MAX_LINE and (line := text.readline(MAX_LINE)):
        lines.write(line)
        if line.count('"') % 2:
            break
    return lines.getvalue()


def damaged(name: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(f"{name} is cut short or damaged ({cause}). Copy or export it again.")


def opened(file: str) -> Iterator[Source]:
    """What `file` holds once it is unpacked. Finish with each source before taking the next."""
    if file == STDIN:
        yield from _unpacked(Source("standard input", _pieces(sys.stdin.buffer)))
        return
    path = Path(file)
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"{file} cannot be opened: {error.strerror}.") from error
    with stream:
        yield from _unpacked(Source(file, _pieces(stream), path if path.is_file() else None))


def _pieces(stream: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(stream.read, _PIECE), b"")


def _unpacked(source: Source, depth: int = 0) -> Iterator[Source]:
    if depth > MAX_NESTING:
        raise InputError(f"{source.name} is packed more than {MAX_NESTING} times. Unpack it first.")
    if source.head.startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=io.BufferedReader(source))
        yield from _unpacked(Source(source.name, _pieces(stream)), depth + 1)
    elif source.head.startswith(b"\x28\xb5\x2f\xfd"):
        yield from _unpacked(Source(source.name, _zstd_pieces(source)), depth + 1)
    elif source.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with source.on_disk() as path:
            yield from _members(source.name, path, depth)
    else:
        yield source


def _zstd_pieces(source: Source) -> Iterator[bytes]:
    import zstandard

    # zstandard's own stream reader ends without a word when a frame is cut short.
    frame = zstandard.ZstdDecompressor().decompressobj()
    try:
        while packed := source.read(_HEAD):
            while packed:
                if frame.eof:
                    frame = zstandard.ZstdDecompressor().decompressobj()
                yield frame.decompress(packed)
                packed = frame.unused_data
    except zstandard.ZstdError as error:
        raise damaged(source.name, error) from error
    if not frame.eof:
        raise EOFError("the last zstd frame does not end")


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
            for member in tables:
                with archive.open(member) as stream:
                    yield from _unpacked(Source(f"{name}/{member}", _pieces(stream)), depth + 1)
    except (zipfile.BadZipFile, OSError, UnicodeDecodeError) as error:
        raise damaged(name, error) from error
    except RuntimeError as error:  # zipfile's error for a password or an unknown compression
        raise InputError(f"{name} is encrypted or packed unusually. Unpack it first.") from error

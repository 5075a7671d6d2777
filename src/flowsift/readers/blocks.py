"""Text as blocks of whole lines: UTF-8, with a line feed at the end of each line."""

import codecs
from collections.abc import Iterable, Iterator

import numpy as np

from flowsift.errors import InputError
from flowsift.readers.batch import Origin
from flowsift.readers.streams import PAUSE, Source

MAX_LINE = 1_000_000
FIRST_BLOCK = 1 << 21
BLOCK = 1 << 24

_STRIDE = 1 << 17  # small enough for a comparison's result to stay in the processor's cache


def blocks(source: Source, *, quoted: bool) -> Iterator[tuple[int, bytes]]:
    """Each block with the number of its first line. Only the last can lack its last line feed.

    With `quoted`, a block does not end at a line break inside double quotes.
    """
    line, size = 1, FIRST_BLOCK
    held: list[bytes] = []
    length = 0
    for piece in _with_line_feeds(_as_utf8(source)):
        for part in [piece[at : at + size] for at in range(0, len(piece), size)] or [PAUSE]:
            held.append(part)
            length += len(part)
            if length < size and part != PAUSE:
                continue
            block, rest = _split(held)
            check_line_lengths(block, line, source.origin)
            lines = count(block, b"\n")
            check_line_lengths(rest, line + lines, source.origin)
            if quoted and _ends_inside_quotes(block) and length < size + MAX_LINE:
                held = [block, rest]
                continue
            if block:
                yield line, block
                line, size = line + lines, BLOCK
            held, length = [rest], len(rest)
    block = _split(held)[0] if source.cut else b"".join(held)
    check_line_lengths(block, line, source.origin)
    if block or line == 1:
        yield line, block


def _split(pieces: list[bytes]) -> tuple[bytes, bytes]:
    """The whole lines and the rest, with one copy of the bytes."""
    for at in reversed(range(len(pieces))):
        if end := pieces[at].rfind(b"\n") + 1:
            whole = b"".join([*pieces[:at], pieces[at][:end]])
            return whole, b"".join([pieces[at][end:], *pieces[at + 1 :]])
    return b"", b"".join(pieces)


def _ends_inside_quotes(block: bytes) -> bool:
    return b'"' in block and count(block, b'"') % 2 == 1


def _as_utf8(source: Source) -> Iterator[bytes]:
    if source.encoding == "utf-8":
        yield from source.pieces()
        return
    decoder = codecs.getincrementaldecoder(source.encoding)("backslashreplace")
    for piece in source.pieces():
        yield decoder.decode(piece).encode()
    if rest := decoder.decode(b"", final=True):
        yield rest.encode()


def _with_line_feeds(pieces: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for piece in pieces:
        if piece == PAUSE:
            yield PAUSE
            continue
        rest = piece.removeprefix(b"\n") if after_return else piece
        after_return = piece.endswith(b"\r")
        if rest:
            yield with_line_feeds(rest)


def with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def as_text(block: bytes) -> str:
    # Escaping bad bytes, unlike replacing them, keeps different labels different.
    return block.decode(errors="backslashreplace")


def count(block: bytes, byte: bytes) -> int:
    """Several times as quick as `block.count(byte)`."""
    values = np.frombuffer(block, np.uint8)
    starts = range(0, len(values), _STRIDE)
    return sum(int(np.count_nonzero(values[at : at + _STRIDE] == byte[0])) for at in starts)


def check_line_lengths(block: bytes, first_line: int, origin: Origin) -> None:
    start = 0
    while len(block) - start > MAX_LINE:
        end = block.rfind(b"\n", start, start + MAX_LINE + 1)
        if end < 0:
            place = origin.place(first_line + block.count(b"\n", 0, start))
            raise InputError(
                f"{place}: longer than the limit of {MAX_LINE:,} bytes. "
                "Export the table with one flow on each line."
            )
        start = end + 1

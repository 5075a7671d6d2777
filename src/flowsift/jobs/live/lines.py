"""A followed log's bytes as flows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from flowsift.errors import InputError
from flowsift.jobs.live.tail import Piece
from flowsift.readers import LineParser, is_line_format
from flowsift.readers.blocks import MAX_LINE

_OPENING = 1 << 16  # bytes that are enough to show a file's format and types
_CELLS = re.compile(rb"[,;|\t\r]")


@dataclass
class Progress:
    """What it takes to go on parsing after a restart."""

    opening: bytes = b""  # the lines from the latest header on
    partial: bytes = b""  # a line that is half written
    carried: bytes = b""  # the same, from the end of the file before
    lines: int = 0  # read from this file
    name: str = ""


class Lines:
    """Holds back a half-written line, and keeps a header that a truncated log no longer has."""

    def __init__(self, progress: Progress, on_bad: Callable[[str], None]) -> None:
        self.progress, self._on_bad = progress, on_bad
        self._parser: LineParser | None = None
        self._muted = False

    def add(self, piece: Piece) -> Iterator[pl.DataFrame]:
        state = self.progress
        if piece.starts_file:
            if not state.opening and piece.data[0] and not is_line_format(piece.data[:4096]):
                raise InputError(
                    f"{piece.name} is not a text log with a flow on each line, so it cannot be "
                    "followed. Leave out --follow, or pipe a live capture in with -."
                )
            state.carried, state.partial = state.carried + state.partial, b""
        # A writer that does not append leaves a hole where its log was truncated.
        whole, newline, state.partial = (state.partial + piece.data).lstrip(b"\0").rpartition(b"\n")
        state.partial = state.partial[: MAX_LINE + 1]  # enough to be refused when it ends
        first = piece.starts_file or not state.lines
        if first and newline:
            if self._has_header(whole[:MAX_LINE].partition(b"\n")[0]):
                if state.carried:
                    yield from self._parse(state.carried + b"\n")
                state.opening = b""
            else:
                whole = state.carried + whole
            state.carried, self._parser = b"", None
        if first:
            state.lines, state.name = 0, piece.name
        if newline:
            yield from self._parse(whole + newline)

    def _has_header(self, line: bytes) -> bool:
        """Whether a file that starts with `line` can be read without the one before it."""
        before = set(_CELLS.split(self.progress.opening.partition(b"\n")[0]))
        return line.startswith((b"#separator", b'{"')) or (
            2 * len(before.intersection(_CELLS.split(line))) > len(before)
        )

    def _parse(self, chunk: bytes) -> Iterator[pl.DataFrame]:
        state = self.progress
        if self._parser is None:
            self._parser, self._muted = LineParser(state.name, on_bad=self._report), True
            if state.opening:
                self._parser.parse(state.opening)
            self._muted = False
        flows = self._parser.parse(chunk, state.lines + 1)
        state.lines += chunk.count(b"\n")
        if (header := chunk.rfind(b"#separator ")) > 0 and chunk[header - 1] == ord("\n"):
            state.opening, chunk = b"", chunk[header:]
        elif header == 0:
            state.opening = b""
        if len(state.opening) < _OPENING:
            state.opening += chunk[: chunk.find(b"\n", _OPENING) + 1 or None]
        if flows is not None:
            yield flows

    def _report(self, message: str) -> None:
        if not self._muted:
            self._on_bad(message)

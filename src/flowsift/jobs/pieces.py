"""The input cut into pieces that separate machines can read, in any order and more than once."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from flowsift import readers
from flowsift.errors import InputError
from flowsift.readers import LineParser, is_line_format, json_lines
from flowsift.readers.batch import OnBad
from flowsift.readers.log_folders import sort_out
from flowsift.readers.paths import STDIN, Sources, expand
from flowsift.readers.streams import opened

PIECE_BYTES = 1 << 26
HEAD_BYTES = 1 << 20  # enough of a file's start to fix its format and its columns' types
_SWELLING = 6  # about how much larger compressed flows are as text
_FIELDS = re.compile(rb"#fields\W.*")


@dataclass(frozen=True)
class Files:
    """Whole files, and the logs in their folders that name servers."""

    flows: tuple[str, ...]
    names: tuple[str, ...]

    @property
    def path(self) -> str:
        return self.flows[0]

    def read(self, columns: Any, on_bad: OnBad | None) -> Iterator[pl.DataFrame]:
        try:
            yield from readers.read_batches(self.flows + self.names, columns=columns, on_bad=on_bad)
        except InputError as error:
            if "has no rows of data" not in str(error):  # which other pieces may well have
                raise


@dataclass(frozen=True)
class Lines:
    """The lines of a text file that start between two of its bytes."""

    path: str
    start: int
    stop: int

    def read(self, columns: Any, on_bad: OnBad | None) -> Iterator[pl.DataFrame]:
        faults: list[str] = []
        with warnings.catch_warnings(record=True) as said:
            flows = self._parsed(columns, faults.append, first_line=1)
        if faults or said:  # only now is it worth counting all the lines that come before
            flows = self._parsed(columns, on_bad, first_line=self._first_line())
        if flows is not None:
            yield flows

    def _parsed(self, columns: Any, on_bad: OnBad | None, first_line: int) -> pl.DataFrame | None:
        head, text = _between(self.path, 0, HEAD_BYTES), _between(self.path, self.start, self.stop)
        if b"#" in text and set(_FIELDS.findall(text)) - set(_FIELDS.findall(head)[:1]):
            raise InputError(
                f"{self.path} changes its #fields midway, so it can only be read in order. "
                "Leave out --scheduler, or give the logs that it was joined from."
            )
        heeding = False

        def complain(message: str) -> None:
            if heeding and on_bad:
                on_bad(message)
            elif heeding:
                raise InputError(message)

        parser = LineParser(self.path, columns=columns, on_bad=complain)
        if self.start:  # the faults of the head belong to the piece that holds it
            parser.parse(head)
        heeding = True
        return parser.parse(text, first_line)

    def _first_line(self) -> int:
        starts = range(0, self.start, PIECE_BYTES)
        texts = (_between(self.path, at, min(at + PIECE_BYTES, self.start)) for at in starts)
        return 1 + sum(text.count(b"\n") for text in texts)


Piece = Files | Lines


def files_of(sources: Sources) -> list[str]:
    """The files under the names that other machines know them by."""
    files = expand(sources)
    for file in files:
        if file == STDIN or not Path(file).is_file():
            raise InputError(
                f"{'Standard input' if file == STDIN else file} is a stream, which workers cannot "
                "share. Save it as a file, or leave out --scheduler."
            )
    return [str(Path(file).absolute()) for file in files]


def pieces_of(files: list[str]) -> Iterator[Piece]:
    """In order: runs of small files, and stretches of large ones where they can be cut."""
    logs = sort_out(files)
    run: list[str] = []
    held = 0
    for file in logs.flows:
        size = Path(file).stat().st_size
        with Path(file).open("rb") as start:
            plain = is_line_format(start.read(4096))
        weight = size if plain else size * _SWELLING
        if run and held + weight > PIECE_BYTES:
            yield Files(tuple(run), _beside(run, logs.names))
            run, held = [], 0
        if (
            size > PIECE_BYTES
            and plain
            and not _beside([file], logs.names)
            and _cuts_anywhere(file)
        ):
            yield from (Lines(file, at, at + PIECE_BYTES) for at in range(0, size, PIECE_BYTES))
        else:
            run.append(file)
            held += weight
    if run:
        yield Files(tuple(run), _beside(run, logs.names))


def is_json(file: str) -> bool:
    with closing(opened(file)) as sources:
        return any(json_lines.recognises(source) for source in islice(sources, 1))


def _beside(files: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    folders = {Path(file).parent for file in files}
    return tuple(name for name in names if Path(name).parent in folders)


def _cuts_anywhere(file: str) -> bool:
    """Not if a quoted cell may hold a line break, or if some lines speak of others."""
    with Path(file).open("rb") as start:
        head = start.read(HEAD_BYTES).rpartition(b"\n")[0]
    if not head or b'"event_type"' in head:  # Suricata's dns events name its later flows
        return False
    if b'"' in head and not head.lstrip().startswith((b"{", b"#separator")):
        return False
    parser = LineParser(file, on_bad=lambda message: None)
    return parser.parse(head + b"\n") is not None and parser.splittable


def _between(path: str, start: int, stop: int) -> bytes:
    with Path(path).open("rb") as file:
        if start:
            file.seek(start - 1)
            file.readline()
        text = file.read(max(0, stop - file.tell()))
        return text + file.readline() if text and not text.endswith(b"\n") else text

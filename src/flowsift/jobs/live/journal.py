"""Where live records go."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import polars as pl

from flowsift.report.records import Batch, json_lines


class Journal:
    """Appends JSON lines to a file, or to stdout. The file may be rotated at any time."""

    def __init__(self, path: Path | None, *, afresh: bool = False) -> None:
        """With `afresh`, the first record, or else `end`, replaces what the file held."""
        self._path, self._mode = path, "wb" if afresh else "ab"
        self._next_row = 0  # verdicts before it are written
        self._written: set[tuple[int, int]] = set()  # and so are these incidents, at these counts

    def write(self, batch: Batch) -> None:
        if isinstance(batch, pl.DataFrame):
            batch = batch.filter(pl.col("row") >= self._next_row)
        else:
            batch = [record for record in batch if _report_of(record) not in self._written]
        if len(batch):
            self._put(json_lines(batch))

    def end(self) -> None:
        self._put(b"")

    def _put(self, lines: bytes) -> None:
        if self._path is None:
            sys.stdout.buffer.write(lines)
            sys.stdout.buffer.flush()
            return
        with self._path.open(self._mode) as file:
            file.write(lines)
        self._mode = "ab"

    def mark(self) -> list[int]:
        """Make what is written safe from a power cut, and say where it ends."""
        if self._path is None or (self._path.exists() and not self._path.is_file()):
            return []
        with self._path.open("ab") as file:
            os.fsync(file.fileno())
            status = os.fstat(file.fileno())
        return [status.st_ino, status.st_size]

    def recover(self, mark: list[int]) -> None:
        """After a crash: drop a half-written record, and do not repeat those after `mark`."""
        if not (mark and self._path and self._path.is_file()):
            return
        (inode, end), status = mark, self._path.stat()
        if inode != status.st_ino or end > status.st_size:
            end = 0  # rotated since
        with self._path.open("rb+") as file:
            file.seek(end)
            last = b""
            for line in file:
                if not line.endswith(b"\n"):
                    if line.startswith((b'{"row":'[: len(line)], b'{"timestamp":'[: len(line)])):
                        file.truncate(file.tell() - len(line))
                elif line.startswith(b'{"row":'):
                    last = line
                else:
                    with suppress(ValueError, TypeError, KeyError):
                        incident = json.loads(line)["incident"]
                        self._written.add((incident["id"], incident["count"]))
            with suppress(ValueError):
                self._next_row = json.loads(last)["row"] + 1


def _report_of(record: dict[str, dict[str, int]]) -> tuple[int, int] | None:
    incident = record.get("incident")
    return (incident["id"], incident["count"]) if incident else None

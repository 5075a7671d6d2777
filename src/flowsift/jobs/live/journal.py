"""Where live records go."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from flowsift.report.records import Batch, json_lines

_VERDICT, _ALERT = b'{"row":', b'{"timestamp":'  # how records start


class Journal:
    """Appends JSON lines to a file, or to stdout. The file may be rotated at any time."""

    def __init__(self, path: Path | None, *, afresh: bool = False) -> None:
        """With `afresh`, the first record, or else `end`, replaces what the file held."""
        self._path, self._mode = path, "wb" if afresh else "ab"
        # What a crash left after the checkpoint: where its verdicts go on, and incidents' counts.
        self._replaying: int | None = None
        self._counts: dict[int, int] = {}

    def write(self, batch: Batch) -> None:
        if isinstance(batch, pl.DataFrame):
            lines = self._unwritten(json_lines(batch))
        else:
            lines = json_lines([record for record in batch if self._is_news(record)])
        if lines:
            self._put(lines)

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
        return [status.st_ino, status.st_size if self._replaying is None else self._replaying]

    def recover(self, mark: list[int]) -> None:
        """After a crash: drop a half-written record, and do not repeat those after `mark`."""
        if not (mark and self._path and self._path.is_file()):
            return
        (inode, end), status = mark, self._path.stat()
        if inode != status.st_ino or end > status.st_size:
            end = 0  # rotated since
        with self._path.open("rb+") as file:
            file.seek(end)
            for line in file:
                if not line.endswith(b"\n"):
                    if line.startswith((_VERDICT[: len(line)], _ALERT[: len(line)])):
                        file.truncate(file.tell() - len(line))
                elif line.startswith(_VERDICT):
                    self._replaying = end
                else:
                    with suppress(ValueError, TypeError, KeyError):
                        incident = json.loads(line)["incident"]
                        self._counts[incident["id"]] = incident["count"]

    def _is_news(self, record: dict[str, Any]) -> bool:
        incident = record.get("incident")
        return not incident or incident["count"] > self._counts.get(incident["id"], 0)

    def _unwritten(self, lines: bytes) -> bytes:
        """Compared by content, since the flows that were judged before may be gone from the log."""
        if self._replaying is None or self._path is None:
            return lines
        written = b""
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._replaying)
            written = file.read(len(lines))
        if written == lines:
            self._replaying += len(lines)
            return b""
        self._replaying = None
        whole = written[: written.rfind(b"\n") + 1]
        return lines.removeprefix(whole)

"""Knowing a file again, though it has been renamed, compressed or written to since."""

import hashlib
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from flowsift.readers.streams import opened

OPENING = 1 << 16  # bytes


class Input(NamedTuple):
    """A file whose flows are in a pool."""

    path: str
    size: int
    opening: str  # the length and digest of its first bytes, unpacked


def identified(files: Iterable[str]) -> dict[str, Input]:
    """Pipes are left out, since looking at one uses it up; and so are empty files."""
    return {
        file: Input(str(path.absolute()), path.stat().st_size, opening_of(file))
        for file in files
        if (path := Path(file)).is_file() and path.stat().st_size
    }


def opening_of(file: str, length: int = OPENING) -> str:
    start = b""
    for source in opened(file):
        start = io.BufferedReader(source).read(length)
        break
    digest = hashlib.sha256(start)
    if start.startswith(b"PAR1"):  # Parquet opens with one column, which other files may share
        digest.update(str(Path(file).stat().st_size).encode())
    return f"{len(start)}-{digest.hexdigest()[:20]}"


def seen_before(new: dict[str, Input], known: Iterable[Input]) -> dict[str, Input]:
    """For each new file that starts as a known one did, that one."""
    known = list(known)
    by_opening, by_path = (
        {each.opening: each for each in known},
        {each.path: each for each in known},
    )
    found = {}
    for file, now in new.items():
        then = by_path.get(now.path)  # a log that was still short may have grown
        if now.opening in by_opening:
            found[file] = by_opening[now.opening]
        elif then and opening_of(file, int(then.opening.partition("-")[0])) == then.opening:
            found[file] = then
    return found

"""The files that a log has been rotated to."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flowsift.errors import InputError
from flowsift.readers.streams import opened

HEAD = 4096  # bytes by which a file is known, under any name and packed or not
_DAY_FOLDER = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


class LogFile(NamedTuple):
    path: Path
    inode: int
    modified: float
    head: bytes
    packed: bool


def fingerprint(head: bytes) -> str:
    return hashlib.sha256(head).hexdigest()[:20]


def is_telling(head: bytes) -> bool:
    """Whether a file's start holds more than the header, which all of a log's files share."""
    return len(head) == HEAD or sum(line[:1] != b"#" for line in head.splitlines()) > 1


def look_at(path: Path) -> LogFile | None:
    """None if the file has gone, or is still being packed."""
    with suppress(FileNotFoundError, InputError):
        status = path.stat()
        with path.open("rb") as file:
            head = file.read(HEAD)
        packed = head.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd"))
        if packed:
            sources = opened(str(path))
            head = next(sources).head[:HEAD]
        return LogFile(path, status.st_ino, status.st_mtime, head, packed)
    return None


def rotated_paths(log: Path, *, since: float, inode: int) -> list[Path]:
    """Files changed `since` that are named as rotations of `log` or have that inode, oldest first.

    The names are those of logrotate (`conn.log.1`, `conn.log-20250303.gz`) and of Zeek
    (`conn.2025-03-03-10-00-00.log`, and `conn.10:00:00-11:00:00.log.gz` in a folder for the day).
    """
    stem, suffix = map(re.escape, (log.stem, log.suffix))
    # `eve.1.json` is no rotation: it is the log of another of Suricata's threads.
    name = re.compile(
        rf"{stem}({suffix}[._-](\d[\d._:T-]*|old)|[._-]\d[\d._:T+-]{{5,}}{suffix})(\.gz|\.zst)?"
        rf"|{stem}{suffix}\.(gz|zst)"
    )
    days = log.absolute().parent.parent.glob(_DAY_FOLDER)
    found = []
    for folder in {log.absolute().parent, *(day for day in days if _modified(day) >= since)}:
        for path in folder.glob("*"):
            with suppress(FileNotFoundError):
                ours = name.fullmatch(path.name) or path.stat().st_ino == inode
                if ours and path != log.absolute() and path.is_file():
                    found.append((path.stat().st_mtime, path))
    return [path for modified, path in sorted(found) if modified >= since]


def _modified(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0.0

"""Which files a user's sources stand for."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

from flowsift.datasets.layouts import is_paperwork
from flowsift.errors import InputError
from flowsift.readers.batch import warn

Sources = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

STDIN = "-"

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|__pycache__$|extract_files$")
_NOT_A_TABLE = re.compile(
    r"(readme|licen[cs]e|changelog|citation|_success|(md5|sha\d+)sums?)(\.[a-z]+)?$|thumbs\.db$"
    r"|.*\.(md|rst|pdf|html?|docx?|png|jpe?g|svg|py|ipynb|sh|ini|toml|ya?ml|md5|sha\d+|flowsift)$",
    re.IGNORECASE,
)


def may_be_table(inside: PurePath) -> bool:
    """Whether to read a file that was found at this place inside a folder or an archive."""
    return not (any(map(_HIDDEN.match, inside.parts)) or _NOT_A_TABLE.match(inside.name))


def expand(sources: Sources) -> list[str]:
    """The files to read, in order, and each once however often it is named."""
    listed = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not listed:
        raise InputError("No input was given. Name a file, a folder or a glob.")
    files: dict[object, str] = {}
    repeats = []
    for file in (file for source in listed for file in _files(os.fspath(source))):
        if (identity := _identity(file)) in files:
            repeats.append(file)
        files.setdefault(identity, file)
    if repeats:
        more = f", as are {len(repeats) - 1:,} other files" if len(repeats) > 1 else ""
        warn(f"{repeats[0]} is among the inputs twice{more}. Each file is read once.")
    return list(files.values())


def _identity(file: str) -> object:
    return file if file == STDIN else os.path.realpath(file)


def _files(source: str) -> list[str]:
    if source == STDIN:
        return [source]
    if _URL.match(source):
        raise InputError(f"{source} is a URL. Download the file, and give its path.")
    path = os.path.expanduser(source)  # noqa: PTH111 (leaves an unknown ~user as it is)
    if os.path.exists(path):  # noqa: PTH110 (false, not an error, for an impossible name)
        found = _under(Path(path)) if Path(path).is_dir() else [Path(path)]
    else:
        matches = [Path(match) for match in glob.glob(path, recursive=True)]  # noqa: PTH207
        if not matches:
            raise InputError(f"{source}: no such file or folder. Check the path.")
        found = [file for match in matches if match.is_dir() for file in _under(match)]
        found += [file for file in matches if file.is_file() and may_be_table(Path(file.name))]
    if found != [Path(path)]:
        found = [file for file in found if not is_paperwork(file)]
    if not found:
        raise InputError(f"{source} holds no tables. Name the files, or the folder they are in.")
    return [str(file) for file in sorted(set(found), key=_counting_order)]


def _counting_order(file: Path) -> tuple[list[str], Path]:
    """Rotated files are numbered without padding, and x.pcap10 comes after x.pcap9."""
    return [_DIGITS.sub(lambda digits: digits[0].zfill(20), part) for part in file.parts], file


def _under(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}.") from error

    files = (Path(at, name) for at, _, names in os.walk(folder, onerror=refuse) for name in names)
    return [file for file in files if may_be_table(file.relative_to(folder))]

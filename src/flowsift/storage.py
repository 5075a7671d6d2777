"""Files that appear whole or not at all, and the arrays-plus-JSON container they hold."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from flowsift.errors import InputError


class Section(NamedTuple):
    """One typed part of a stored file."""

    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():  # a device or a pipe must stay what it is
        yield path
        return
    path = path.resolve()
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def save_sections(path: Path, kind: str, version: int, sections: Mapping[str, Section]) -> None:
    """Write `sections` atomically as one safetensors file with a checksum."""
    arrays = {
        f"{title}/{name}": np.ascontiguousarray(array)
        for title, section in sections.items()
        for name, array in section.arrays.items()
    }
    settings = json.dumps({title: section.settings for title, section in sections.items()})
    header = {
        "kind": kind,
        "version": str(version),
        "settings": settings,
        "sha256": _checksum(settings, arrays),
    }
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, header))


def load_sections(path: Path, kind: str, version: int) -> dict[str, Section]:
    """Read what `save_sections` wrote, refusing any other, newer or damaged file."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Expected a {kind}.")
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            header = stored.metadata() or {}
            arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(
            f"{path} is not a {kind}, or it is damaged. Check the path, or make it again."
        ) from error
    if header.get("kind") != kind:
        raise InputError(f"{path} is not a {kind}. Check the path.")
    if header.get("version") != str(version):
        raise InputError(
            f"{path} has format version {header.get('version')}, and this flowsift reads "
            f"version {version}. Upgrade flowsift."
        )
    settings = header.get("settings", "")
    if header.get("sha256") != _checksum(settings, arrays):
        raise InputError(f"{path} is damaged: its checksum is wrong. Restore it, or make it again.")
    sections = {title: Section(values, {}) for title, values in json.loads(settings).items()}
    for key, array in arrays.items():
        title, name = key.split("/", 1)
        sections[title].arrays[name] = array
    return sections


def _checksum(settings: str, arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(settings.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()

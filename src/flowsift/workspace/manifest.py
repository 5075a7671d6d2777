"""The names of a workspace's files, and the one among them that describes the rest."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from flowsift.errors import InputError
from flowsift.features import Column
from flowsift.schema import Role
from flowsift.storage import replacing
from flowsift.workspace.inputs import Input

KIND, VERSION = "flowsift workspace", 1
MANIFEST, LABELS, POOL = "workspace.json", "labels.sqlite", "pool"

Value = TypeVar("Value")


@dataclass(frozen=True)
class Settings:
    """The choices that `Learner` takes."""

    strategy: str = "sift"
    seed: int = 0
    benign: tuple[str, ...] = ()
    budget: int | None = None


class Part(NamedTuple):
    """One Parquet file of the pool."""

    rows: int
    size: int  # in bytes


@dataclass(frozen=True)
class Manifest:
    """Replacing it is the one step that makes added flows a part of the workspace."""

    fingerprint: str  # of the first flows, so workspaces made from them accept the same batches
    settings: Settings
    sources: tuple[Input, ...]
    parts: tuple[Part, ...]
    columns: tuple[Column, ...]

    def save(self, folder: Path) -> None:
        content = {"kind": KIND, "version": VERSION, **asdict(self)}
        with replacing(folder / MANIFEST) as scratch:
            scratch.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not is_workspace(folder):
            raise InputError(
                f"{folder} is not a workspace. Check the path, or start one with "
                "`flowsift init WORKSPACE FILE...`."
            )
        try:
            content = json.loads(path.read_bytes())
            version = content["version"] if content["kind"] == KIND else None
            if _typed(version, int) == VERSION:
                return cls._parse(content)
        except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is missing or damaged. Restore it from a copy.") from error
        raise InputError(
            f"{folder} has format version {version}, and this flowsift reads version {VERSION}. "
            "Upgrade flowsift."
        )

    @classmethod
    def _parse(cls, content: dict[str, Any]) -> Self:
        chosen = content["settings"]
        return cls(
            _typed(content["fingerprint"], str),
            Settings(
                _typed(chosen["strategy"], str),
                _typed(chosen["seed"], int),
                _texts(chosen["benign"]),
                None if chosen["budget"] is None else _typed(chosen["budget"], int),
            ),
            tuple(
                Input(_typed(path, str), _typed(size, int), _typed(opening, str))
                for path, size, opening in content["sources"]
            ),
            tuple(Part(_typed(rows, int), _typed(size, int)) for rows, size in content["parts"]),
            tuple(
                Column(_typed(each["name"], str), Role(each["role"]), each["used"], each["reason"])
                for each in content["columns"]
            ),
        )


def is_workspace(folder: Path) -> bool:
    """Whether `folder` is a workspace, whole or damaged."""
    return (folder / MANIFEST).is_file() or (folder / LABELS).is_file()


def part_path(folder: Path, number: int) -> Path:
    return folder / POOL / f"{number:06}.parquet"


def summary_path(folder: Path, parts: int) -> Path:
    return folder / POOL / f"summary-{parts:06}.safetensors"


def _typed(value: object, kind: type[Value]) -> Value:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {value!r}")
    return value


def _texts(values: object) -> tuple[str, ...]:
    return tuple(_typed(value, str) for value in _typed(values, list))

"""All that following a log needs to go on after a crash, in one file that is replaced whole."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flowsift.errors import InputError
from flowsift.features.context import Context
from flowsift.jobs.live.lines import Progress
from flowsift.jobs.live.tail import Position
from flowsift.jobs.watch import Watch
from flowsift.storage import Section, load_sections, save_sections

KIND, VERSION = "flowsift checkpoint", 1


class Place(NamedTuple):
    position: Position
    progress: Progress
    context: Context
    written: list[int]  # from `Journal.mark`


def default_path(model: Path, log: Path, output: Path | None, shape: str) -> Path:
    """Beside the output, or else in the user's state folder, under a name for this command."""
    if output is not None and (output.is_file() or not output.exists()):
        return output.with_name(f"{output.name}.checkpoint")
    command = os.fsencode(f"{model.absolute()}\0{log.absolute()}\0{shape}")
    folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "flowsift")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{hashlib.sha256(command).hexdigest()[:16]}.checkpoint"


class Checkpoint:
    def __init__(self, path: Path, log: Path, watch: Watch) -> None:
        self.path, self._watch = path, watch
        self._command = {"log": str(log.absolute()), "shape": watch.shape}

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep a second process from writing every record again."""
        import fcntl  # Windows has none, and can still detect on files.

        with self.path.with_name(f".{self.path.name}.lock").open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(
                    f"Another flowsift is following a log with the checkpoint {self.path}. Stop "
                    "it, or give this one its own -o or --checkpoint."
                ) from error
            yield

    def save(self, place: Place) -> None:
        sections = {
            "command": Section(self._command, {}),
            "position": _section(asdict(place.position)),
            "progress": _section(asdict(place.progress)),
            "rest": _section({"context": place.context.to_bytes(), "written": place.written}),
        }
        save_sections(self.path, KIND, VERSION, sections | self._watch.to_sections())

    def load(self) -> Place | None:
        """Restore the watch, and return the rest. None if there is no checkpoint yet."""
        if not self.path.exists():
            return None
        remedy = "Give another --checkpoint, or remove this one, to start at the top of the log."
        try:
            sections = load_sections(self.path, KIND, VERSION)
            command, rest = sections["command"].settings, _values(sections["rest"])
            self._watch.restore(sections)
            place = Place(
                Position(**_values(sections["position"])),
                Progress(**_values(sections["progress"])),
                Context.from_bytes(rest["context"]),
                rest["written"],
            )
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{self.path} is damaged, or is no {KIND}. {remedy}") from error
        if command != self._command:
            how = "with" if command["shape"] == "every flow" else "without"
            raise InputError(
                f"{self.path} is from following {command['log']} {how} --all. {remedy}"
            )
        return place


def _section(values: dict[str, Any]) -> Section:
    raw = {name: value for name, value in values.items() if isinstance(value, bytes)}
    arrays = {name: np.frombuffer(value, np.uint8) for name, value in raw.items()}
    return Section({name: value for name, value in values.items() if name not in raw}, arrays)


def _values(section: Section) -> dict[str, Any]:
    return section.settings | {name: array.tobytes() for name, array in section.arrays.items()}

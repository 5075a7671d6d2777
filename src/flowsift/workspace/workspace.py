"""An open workspace."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from flowsift.errors import InputError
from flowsift.learning import Learner
from flowsift.learning.labels import Labels
from flowsift.learning.log import LabelLog
from flowsift.learning.training import benign_names
from flowsift.pool import ParquetSegment, Pool, Summary
from flowsift.workspace.manifest import LABELS, MANIFEST, SUMMARY, Manifest, part_path
from flowsift.workspace.store import SqliteStore


class Workspace:
    """A pool and its label log in one folder, which any number of processes may open at once.

    Opening reads no flows. Only the log ever changes.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        manifest = Manifest.load(folder)
        self.settings, self.columns = manifest.settings, manifest.columns
        self.fingerprint = manifest.fingerprint
        self.size = sum(part.rows for part in manifest.parts)
        self._parts = [part_path(folder, number) for number in range(len(manifest.parts))]
        files = [folder / MANIFEST, folder / LABELS, folder / SUMMARY, *self._parts]
        self.inputs = [*files, *map(Path, manifest.sources)]  # what no output may replace
        for path in files:
            if not path.is_file():
                raise InputError(f"{path} is missing from the workspace. Restore it from a copy.")
        for path, part in zip(self._parts, manifest.parts, strict=True):
            if path.stat().st_size != part.size:
                raise InputError(f"{path}, a part of the pool, is damaged. Restore it from a copy.")
        self.log = LabelLog(SqliteStore(folder / LABELS, self.fingerprint))

    @cached_property
    def pool(self) -> Pool:
        segments = [ParquetSegment(path) for path in self._parts]
        summary = Summary.load(self.folder / SUMMARY)
        return Pool(segments, self.columns, seed=self.settings.seed, summary=summary)

    @property
    def labels(self) -> Labels:
        """The answers that stand."""
        return self.log.labels(benign_names(self.settings.benign, self.columns))

    @property
    def declared_benign(self) -> list[str]:
        """The classes that the user has called harmless, at the start or since."""
        return [*self.settings.benign, *self.log.marked_benign()]

    def learner(self, *, benign: Iterable[str] = (), seed: int | None = None) -> Learner:
        """A learner whose answers are stored here. Its arguments are not."""
        settings = self.settings
        return Learner(
            self.pool,
            settings.strategy,
            [*settings.benign, *benign],
            settings.budget,
            settings.seed if seed is None else seed,
            log=self.log,
        )

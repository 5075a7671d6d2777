"""An open workspace."""

from collections.abc import Iterable
from pathlib import Path

from flowsift.errors import InputError
from flowsift.learning import Learner
from flowsift.learning.labels import Labels
from flowsift.learning.log import LabelLog
from flowsift.learning.training import benign_names
from flowsift.pool import ParquetSegment, Pool, Summary
from flowsift.workspace.manifest import LABELS, MANIFEST, Manifest, part_path, summary_path
from flowsift.workspace.store import SqliteStore


class Workspace:
    """A pool and its label log in one folder, which any number of processes may open at once.

    Opening reads no flows. The log grows as labels are given; flows that were added since opening
    show after `refresh`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._open()
        self.settings, self.columns = self.manifest.settings, self.manifest.columns
        self.fingerprint = self.manifest.fingerprint
        self.log = LabelLog(SqliteStore(folder / LABELS, self.fingerprint))

    def refresh(self) -> bool:
        """Take in any flows added since. If there are some, earlier learners are out of date."""
        if self._stamp == self._manifest_stamp():
            return False
        before = self.size
        self._open()
        return self.size != before

    def _manifest_stamp(self) -> tuple[int, int] | None:
        path = self.folder / MANIFEST
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None

    def _open(self) -> None:
        folder, stamp = self.folder, self._manifest_stamp()
        manifest = Manifest.load(folder)
        parts = [part_path(folder, number) for number in range(len(manifest.parts))]
        files = [folder / MANIFEST, folder / LABELS, summary_path(folder, len(parts)), *parts]
        for path in files:
            if not path.is_file():
                raise InputError(f"{path} is missing from the workspace. Restore it from a copy.")
        for path, part in zip(parts, manifest.parts, strict=True):
            if path.stat().st_size != part.size:
                raise InputError(f"{path}, a part of the pool, is damaged. Restore it from a copy.")
        self.manifest, self._stamp = manifest, stamp
        self.size = sum(part.rows for part in manifest.parts)
        # What no output may replace.
        self.inputs = [*files, *(Path(source.path) for source in manifest.sources)]
        self._pool: Pool | None = None

    @property
    def pool(self) -> Pool:
        if self._pool is None:
            self.refresh()  # adding flows clears away old summaries
            parts = self.manifest.parts
            self._pool = Pool(
                [ParquetSegment(part_path(self.folder, n), p.rows) for n, p in enumerate(parts)],
                self.columns,
                seed=self.settings.seed,
                summary=Summary.load(summary_path(self.folder, len(parts))),
            )
        return self._pool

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

"""A detector on a log that a sensor is writing."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from flowsift.detection.devices import devices_path
from flowsift.errors import InputError
from flowsift.features import Encoder
from flowsift.features.context import Context
from flowsift.jobs.detect import load_for_alerts
from flowsift.jobs.judging import Judged, judge
from flowsift.jobs.live.checkpoint import Checkpoint, Place
from flowsift.jobs.live.journal import Journal
from flowsift.jobs.live.lines import Lines, Progress
from flowsift.jobs.live.tail import Tail
from flowsift.jobs.watch import Watch

Tell = Callable[[str], None]

POLL = 0.2  # seconds
_TRICKLE = 1 << 16  # bytes in one read
SAVE_EVERY = 30.0  # seconds. Rare enough for a flash card: a crash only repeats this much work.


class ModelFile:
    """Notices when a model, or the list of devices beside it, is replaced."""

    def __init__(self, path: Path, benign: Sequence[str]) -> None:
        self._path, self._benign = path, benign
        self.paths = (path, devices_path(path))
        self._seen = self._stamp()

    def _stamp(self) -> list[tuple[int, int, int]]:
        stamps = []
        for path in self.paths:
            try:
                status = path.stat()
            except OSError:
                continue
            stamps.append((status.st_ino, status.st_mtime_ns, status.st_size))
        return stamps

    def refresh(self, watch: Watch, sample: pl.DataFrame | None, tell: Tell) -> None:
        """Give `watch` the new detector, if there is one and it can judge flows like `sample`."""
        if (stamp := self._stamp()) == self._seen:
            return
        self._seen = stamp
        try:
            detector = load_for_alerts(self._path, self._benign)
            if sample is not None:
                detector.detect(sample)
        except (InputError, OSError) as error:
            tell(f"Keeping the detector in use, since the new one cannot be used: {error}")
        else:
            watch.replace_detector(detector)
            tell(f"Loaded the new detector from {self._path}.")


def follow(
    log: Path,
    model: ModelFile,
    watch: Watch,
    journal: Journal,
    checkpoint: Checkpoint,
    *,
    stopping: Callable[[], bool],
    tell: Tell,
    on_bad: Tell,
) -> None:
    """Run until `stopping`. Records are on disk before the checkpoint that passes their flows."""
    place = checkpoint.load()
    journal.recover(place.written if place else [])
    lines = Lines(place.progress if place else Progress(), on_bad)
    context, sample = place.context if place else Context(), None
    with closing(Tail(log, place.position if place else None)) as tail:

        def save() -> float:
            checkpoint.save(Place(tail.position, lines.progress, context, journal.mark()))
            return time.monotonic()

        # A new mark would forget the records that a crash left after the old one.
        saved_at, saved_rows = time.monotonic() if place else save(), watch.rows
        tell(_greeting(log, checkpoint.path, watch.rows if place else None))
        while not stopping():
            piece, drifted = tail.read(), watch.drifted
            # After reading, so that a flow written after the model is judged by it.
            model.refresh(watch, sample, tell)
            for flows in lines.add(piece) if piece else ():
                judged, sample = _judge(watch, context.add(flows), on_bad)
                journal.write(watch.add(judged))
            caught_up = piece is None or (piece.name == str(log) and len(piece.data) < _TRICKLE)
            journal.write(watch.news(idle=caught_up))
            if watch.drifted and not drifted:
                tell(f"Time to relabel: {watch.drifted}")
            collect_if_due(watch, tell)
            overdue = watch.rows != saved_rows and time.monotonic() - saved_at >= SAVE_EVERY
            if overdue or (piece and piece.starts_file):
                saved_at, saved_rows = save(), watch.rows
            # Small batches cost as much as large ones, so let a trickle gather.
            if caught_up:
                time.sleep(POLL)
        journal.write(watch.pause())
        save()


def collect_if_due(watch: Watch, tell: Tell) -> None:
    """Detection goes on, whatever becomes of the workspace."""
    if watch.collector and watch.collector.due:
        try:
            watch.collector.flush()
        except (InputError, OSError) as error:
            tell(f"Could not collect flows this time: {error}")


def _greeting(log: Path, checkpoint: Path, rows: int | None) -> str:
    start = "from its top" if rows is None else f"from where it stopped, after {rows:,} flows"
    waiting = "" if log.exists() else " It does not exist yet."
    return f"Following {log} {start}. Checkpoint: {checkpoint}.{waiting}"


def _judge(watch: Watch, flows: pl.DataFrame, on_bad: Tell) -> tuple[Judged, pl.DataFrame]:
    try:
        return judge(watch.detector, flows, **watch.options), flows.clear()
    except InputError:
        watch.detector.detect(flows.clear())  # A missing column is no bad line: let it stop us.
    usable = pl.concat([flows.clear(), *_encodable(watch.detector.encoder, flows, on_bad)])
    return judge(watch.detector, usable, **watch.options), flows.clear()


def _encodable(encoder: Encoder, flows: pl.DataFrame, on_bad: Tell) -> list[pl.DataFrame]:
    """Leave out flows with text in a column that only the detector knows to hold numbers."""
    try:
        encoder.encode(flows)
    except InputError as error:
        if len(flows) == 1:
            on_bad(str(error))
            return []
        halves = flows[: len(flows) // 2], flows[len(flows) // 2 :]
        return [part for half in halves for part in _encodable(encoder, half, on_bad)]
    return [flows]

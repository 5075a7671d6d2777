"""Files through a detector, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from flowsift.detection import Detector, load
from flowsift.errors import InputError
from flowsift.jobs.distribute import map_flows
from flowsift.jobs.judging import Judged, judge
from flowsift.jobs.watch import Watch
from flowsift.readers.paths import STDIN, expand
from flowsift.schema import name_key


def classes_of(detector: Detector) -> list[str]:
    return [str(name) for name in detector.classes]


def benign_classes(detector: Detector) -> list[str]:
    return [str(name) for name in detector.classes[detector.benign]]


def require_classes(benign: Iterable[str], classes: Sequence[str]) -> None:
    """Refuse a misspelt --benign, which would silently leave a harmless class an attack."""
    keys = set(map(name_key, classes))
    for name in benign:
        if name_key(name) not in keys:
            raise InputError(
                f"--benign {name}: there is no such class. Name one of: {', '.join(classes)}."
            )


def load_for_alerts(model: Path, benign: Sequence[str]) -> Detector:
    """Load a detector that can tell harmless from harmful."""
    detector = load(model).with_benign(benign)
    require_classes(benign, classes_of(detector))
    if not detector.benign.any():
        raise InputError(
            f"{model} has no benign class, so every flow would raise an alert. Label some "
            "benign flows and train again, or name each harmless class with --benign NAME. "
            f"Its classes: {', '.join(classes_of(detector))}."
        )
    return detector


def name_of(sources: Sequence[str]) -> str:
    """The input in a few words. Its files have one layout, so the first speaks for all."""
    first, *rest = expand(sources)
    name = "standard input" if first == STDIN else first
    return f"{name} and {len(rest):,} more" if rest else name


@contextmanager
def blaming(sources: Sequence[str]) -> Iterator[None]:
    """Name the input in errors from code that sees only a frame."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name_of(sources)}: {error}") from error


def judged_batches(
    watch: Watch, sources: Sequence[str], client: Any, on_bad: Callable[[str], None] | None
) -> Iterator[Judged]:
    """The input as `watch` takes it, judged here or by the workers of a Dask `client`."""
    work = partial(_judge, name_of(sources), watch.detector, watch.options)
    # Incidents need only the flow schema, and a sensor's other columns are slow to parse.
    columns = None if any(watch.options.values()) else watch.detector.columns
    return map_flows(work, sources, client, columns=columns, on_bad=on_bad)


def _judge(name: str, detector: Detector, options: dict[str, bool], flows: pl.DataFrame) -> Judged:
    try:
        return judge(detector, flows, **options)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error

"""Files through a detector, a batch at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from flowsift.detection import Detector, load
from flowsift.errors import InputError
from flowsift.features.intake import read_batches
from flowsift.progress import Advance
from flowsift.readers.paths import STDIN, expand
from flowsift.schema import name_key


@dataclass
class Tally:
    """What a run has seen so far."""

    flows: int = 0
    alerts: int = 0
    unknown: int = 0
    attacks: Counter[str] = field(default_factory=Counter)  # the alerts that name an attack class

    def add(self, verdicts: pl.DataFrame, detector: Detector) -> None:
        named = verdicts["label"].filter(verdicts["alert"]).cast(pl.String)
        self.flows += len(verdicts)
        self.alerts += len(named)
        self.unknown += int(verdicts["unknown"].sum())
        named = named.filter(~named.is_in(benign_classes(detector)))
        self.attacks.update(dict(named.value_counts().rows()))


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
            f"{model} has no benign class, so every flow would raise an alert. Name each "
            f"harmless class with --benign NAME. Its classes: {', '.join(classes_of(detector))}."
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


def detect_files(
    detector: Detector,
    sources: Sequence[str],
    tally: Tally,
    *,
    every_flow: bool,
    advance: Advance,
) -> Iterator[pl.DataFrame]:
    """Yield at least one batch of records: the alerts, or every flow. Counts go to `tally`.

    A record is `row` (counted from 0 through all the input), the verdict, then the flow itself.
    """
    for flows in read_batches(sources):
        with blaming(sources):
            verdicts = detector.detect(flows)
        records = _records(flows, verdicts, first_row=tally.flows)
        tally.add(verdicts, detector)
        advance(len(flows))
        yield records if every_flow else records.filter("alert")


def _records(flows: pl.DataFrame, verdicts: pl.DataFrame, *, first_row: int) -> pl.DataFrame:
    rows = pl.int_range(first_row, first_row + len(flows), eager=True).alias("row")
    ours = rows.to_frame().hstack(verdicts)
    renamed = {}
    for name in set(ours.columns).intersection(flows.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in flows.columns:
            renamed[name] = f"input_{renamed[name]}"
    return ours.hstack(flows.rename(renamed))

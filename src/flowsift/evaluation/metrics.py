"""How well verdicts agree with the truth: class by class, and as alerts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.errors import InputError
from flowsift.schema import benign_flags, name_key

MOST_CLASSES = 1000  # the confusion matrix grows with the square


class ClassScore(NamedTuple):
    name: str
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Confusion:
    """Flows counted by true class (rows) and predicted class (columns)."""

    classes: tuple[str, ...]  # every class that is true or predicted of some flow
    counts: NDArray[np.int64]

    @classmethod
    def of(
        cls, truth: pl.Series, predicted: pl.Series, flows: pl.Series | None = None
    ) -> "Confusion":
        """Count text labels, matched by `name_key` and spelt as in `truth`.

        `flows` says how many flows each row stands for, if not one.

        >>> both = Confusion.of(pl.Series(["DoS", "DoS", "ok"]), pl.Series(["dos ", "ok", "ok"]))
        >>> both.classes, both.counts.tolist()
        (('DoS', 'ok'), [[1, 1], [0, 1]])
        """
        names = [*distinct_classes(truth), *distinct_classes(predicted)]
        spelling = {name_key(name): name for name in reversed(names)}
        place = {key: position for position, key in enumerate(sorted(spelling))}
        codes = {name: place[name_key(name)] for name in names}
        rows, columns = (
            side.replace_strict(codes, return_dtype=pl.Int64).to_numpy()
            for side in (truth, predicted)
        )
        size = len(place)
        weights = None if flows is None else flows.to_numpy()
        counts = np.bincount(rows * size + columns, weights, size * size).round().astype(np.int64)
        return cls(tuple(spelling[key] for key in place), counts.reshape(size, size))

    @property
    def per_class(self) -> list[ClassScore]:
        """A score with nothing to divide by is 0, as in scikit-learn."""
        hits, true, called = self.counts.diagonal(), self.counts.sum(1), self.counts.sum(0)
        precision, recall = hits / np.maximum(called, 1), hits / np.maximum(true, 1)
        columns = (precision, recall, 2 * hits / (true + called), true)
        return list(map(ClassScore, self.classes, *(column.tolist() for column in columns)))

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def macro_f1(self) -> float:
        return float(np.mean([score.f1 for score in self.per_class]))


@dataclass(frozen=True)
class Alarms:
    """What the `alert` and `unknown` flags did, whichever class was named."""

    attack_flows: int
    caught: int
    benign_flows: int
    false_alarms: int
    unknown: int

    @property
    def catch_rate(self) -> float | None:
        return self.caught / self.attack_flows if self.attack_flows else None

    @property
    def false_alarms_per_10000(self) -> float | None:
        return 10_000 * self.false_alarms / self.benign_flows if self.benign_flows else None

    @property
    def unknown_share(self) -> float:
        return self.unknown / (self.attack_flows + self.benign_flows)


@dataclass(frozen=True)
class Evaluation:
    """A detector's verdicts held against the truth."""

    confusion: Confusion
    alarms: Alarms
    alerts: dict[str, int]  # for each true class, how many of its flows raised an alert
    benign: tuple[str, ...]  # the true classes that count as harmless
    unseen: tuple[str, ...]  # the true classes that the detector has no name for
    unlabelled: int  # flows left out for having no label

    @property
    def shares_no_class(self) -> bool:
        return len(self.unseen) == len(self.alerts)


def distinct_classes(labels: pl.Series) -> list[str]:
    """The names in `labels` as first met, refusing a column that cannot be one of classes."""
    names = labels.drop_nulls().unique(maintain_order=True)
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"The column '{labels.name}' has {len(names):,} different values, and at most "
            f"{MOST_CLASSES:,} classes can be scored. Name the column of classes with --label."
        )
    return names.to_list()


def evaluate_verdicts(
    verdicts: pl.DataFrame, truth: pl.Series, *, known: Iterable[str], benign: Iterable[str] = ()
) -> Evaluation:
    """Score what `Detector.detect` returned against text labels; null labels are left out.

    `known` names the detector's classes, and `benign` the harmless ones beyond the usual names.
    If `verdicts` has a column `flows`, each row stands for that many.
    """
    labelled = truth.is_not_null()
    if not labelled.any():
        raise InputError("No flow has a label, so there is nothing to score.")
    every = verdicts.get_column("flows", default=pl.ones(len(truth), pl.Int64, eager=True))
    verdicts, truth, known = verdicts.filter(labelled), truth.filter(labelled), list(known)
    flows = every.filter(labelled)
    confusion = Confusion.of(truth, verdicts["label"].cast(pl.String), flows)
    names = sorted(distinct_classes(truth), key=name_key)
    # With the detector's classes beside them, since whether "0" is benign depends on the rest.
    flags = benign_flags([*names, *known], benign)
    harmless = [name for name, flag in zip(names, flags, strict=False) if flag]
    is_benign, alert = truth.is_in(harmless), verdicts["alert"]
    by_class = pl.DataFrame({"class": truth, "flows": flows}).filter(alert).group_by("class")
    alerts = dict(by_class.sum().rows())

    def count(chosen: pl.Series) -> int:
        return int(flows.filter(chosen).sum())

    known_keys = set(map(name_key, known))
    return Evaluation(
        confusion,
        Alarms(
            attack_flows=count(~is_benign),
            caught=count(alert & ~is_benign),
            benign_flows=count(is_benign),
            false_alarms=count(alert & is_benign),
            unknown=count(verdicts["unknown"]),
        ),
        alerts={name: alerts.get(name, 0) for name in names},
        benign=tuple(harmless),
        unseen=tuple(name for name in names if name_key(name) not in known_keys),
        unlabelled=int(every.filter(~labelled).sum()),
    )

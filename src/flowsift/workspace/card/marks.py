"""The labels by flow id, since a card looks up many flows and a rule may have labelled millions."""

import threading

import numpy as np
from numpy.typing import NDArray

from flowsift.learning import Learner
from flowsift.learning.events import Ids
from flowsift.learning.labels import Labels

_OPEN, _SKIPPED, _FIRST_CLASS = 0, 1, 2


class Marks:
    """The labels at one moment."""

    def __init__(self, labels: Labels, pool_size: int) -> None:
        self.labels = labels
        # As narrow as can be, which makes writing them several times quicker.
        kind = np.min_scalar_type(_FIRST_CLASS + len(labels.names))
        self._marks = np.zeros(pool_size, kind)
        self._marks[labels.skipped] = _SKIPPED
        self._marks[labels.ids] = labels.classes.astype(kind) + _FIRST_CLASS

    def name_of(self, flow: int) -> str | None:
        mark = int(self._marks[flow])
        return self.labels.names[mark - _FIRST_CLASS] if mark >= _FIRST_CLASS else None

    def is_settled(self, flow: int) -> bool:
        return bool(self._marks[flow] != _OPEN)

    def are_labelled(self, flows: Ids) -> NDArray[np.bool_]:
        return np.asarray(self._marks.take(flows) >= _FIRST_CLASS)

    def counts(self, flows: Ids) -> list[tuple[str, int]]:
        """The labels among `flows`, each with its number, the commonest first."""
        counts = np.bincount(self._marks.take(flows))[_FIRST_CLASS:]
        order = np.argsort(-counts, kind="stable")
        return [(self.labels.names[at], int(counts[at])) for at in order if counts[at]]


class LatestMarks:
    """Call it for the marks as they stand. They are made anew only if the log has changed."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._lock = learner, threading.Lock()
        self._events = len(learner.log)
        self._marks = Marks(learner.labels, len(learner.pool))

    def __call__(self) -> Marks:
        with self._lock:
            if (events := len(self._learner.log)) != self._events:
                self._marks = Marks(self._learner.labels, len(self._learner.pool))
                self._events = events
            return self._marks

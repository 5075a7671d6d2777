"""When to stop labelling, judged with no test set.

All is measured on the pool's landmarks, so it costs the same at any pool size. Nothing here is an
accuracy: picked flows cannot give one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points, nearest
from flowsift.clustering.layout import lay_out
from flowsift.clustering.terrain import Terrain
from flowsift.learning.digest import MOST_SINGLE, digest
from flowsift.learning.events import Ids, Source
from flowsift.learning.families import with_families
from flowsift.learning.labels import Labels
from flowsift.learning.learner import Learner
from flowsift.learning.model import examples_of, plain_forest

WINDOW = 20  # the latest answers, whose effect is measured
STEADY = 0.05  # the share of predictions that may change in that window
OUTLIERS = 10  # of each of two kinds
SEEN, EXPLORED = 0.2, 0.1  # likeness to the nearest label


class Discovery(NamedTuple):
    name: str
    benign: bool
    answers: int  # how many had been given when it was found; 0 if a rule or an import found it


@dataclass(frozen=True, eq=False)
class Outlook:
    answers: int  # given one by one
    discoveries: list[Discovery]
    movement: float | None  # the share of predictions that the latest WINDOW answers changed
    outliers: Ids
    unseen_outliers: Ids  # oddest first
    unexplored: float  # the share of flows that are like no labelled one
    ready: bool
    advice: str
    _draw: Callable[[], pl.DataFrame]

    @cached_property
    def map(self) -> pl.DataFrame:
        """One row for each landmark.

        `flow_id`, `x` and `y` from 0 to 1, the `flows` that it stands for, its predicted `label`,
        and the flags `benign`, `unexplored`, `outlier` and `labelled`.
        """
        return self._draw()


class Lookout:
    """Keeps what does not depend on the labels, so use one for as long as the pool stays."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._pool = learner, learner.pool
        self._landmarks = self._pool.summary.landmarks

    def outlook(self) -> Outlook:
        log, landmarks = self._learner.log, self._landmarks
        every, single = self._learner.labels, log.single_answers()
        labels = digest(self._pool, every, single)
        sources = log.lookup(labels.ids)["source"].fill_null("").to_numpy()
        # A rule labels flows that nobody has seen, so it clears no outlier.
        looked_at = np.concatenate(
            [labels.ids[sources != Source.RULE], every.skipped[-MOST_SINGLE:]]
        )
        unseen = self._outliers[self._covered(looked_at)[self._outliers] < SEEN]
        unexplored = self._covered(labels.ids) < EXPLORED

        predicted, movement = self._predict(labels), None
        # An audit's random flows teach little, and would make any detector look steady.
        if len(picked := np.flatnonzero(sources == Source.HAND)) > WINDOW:
            earlier = self._predict(labels.only(np.arange(len(labels)) < picked[-WINDOW]))
            # By the root of their flows, or one flood would hide all else.
            changed = (predicted != earlier).to_numpy()
            movement = float(np.average(changed, weights=landmarks.weights**0.5))
        discoveries = _discoveries(every, single)
        ready, advice = _advise(
            len(self._pool) - len(every) - len(every.skipped),
            len(single),
            discoveries,
            movement,
            len(unseen),
        )
        harmless = [each.name for each in discoveries if each.benign]
        return Outlook(
            answers=len(single),
            discoveries=discoveries,
            movement=movement,
            outliers=landmarks.ids[self._outliers],
            unseen_outliers=landmarks.ids[unseen],
            unexplored=float(np.average(unexplored, weights=landmarks.weights)),
            ready=ready,
            advice=advice,
            _draw=lambda: self._plane.with_columns(
                label=predicted,
                benign=predicted.is_in(harmless),
                unexplored=unexplored,
                labelled=np.isin(landmarks.ids, looked_at) & np.isin(landmarks.ids, labels.ids),
            ),
        )

    @cached_property
    def _codes(self) -> NDArray[np.uint8]:
        return self._pool.codes(self._landmarks.ids)

    @cached_property
    def _terrain(self) -> Terrain:
        magnitudes = self._pool.summary.encoder.magnitudes(self._codes)
        return Terrain.of(self._codes, magnitudes, self._landmarks.weights)

    @cached_property
    def _outliers(self) -> Ids:
        """The landmarks with most empty space around them, or around their knot of flows."""
        kinds = self._terrain.isolation, self._terrain.tightness
        ranked = np.column_stack([np.argsort(-kind, kind="stable")[:OUTLIERS] for kind in kinds])
        return np.array(list(dict.fromkeys(ranked.ravel())), np.int64)

    @cached_property
    def _plane(self) -> pl.DataFrame:
        ids, places = self._landmarks.ids, lay_out(self._terrain.likeness, self._pool.seed)
        return pl.DataFrame(
            {
                "flow_id": ids,
                "x": places[:, 0],
                "y": places[:, 1],
                "flows": self._landmarks.weights.round().astype(np.int64),
                "outlier": np.isin(np.arange(len(ids)), self._outliers),
            }
        )

    def _covered(self, flows: Ids) -> NDArray[np.float32]:
        """Each landmark's likeness to the nearest of `flows`."""
        homes = nearest(as_points(self._pool.codes(flows)), self._landmarks.points)[0]
        return np.asarray(self._terrain.likeness[np.unique(homes)].max(axis=0, initial=0))

    def _predict(self, labels: Labels) -> pl.Series:
        if not len(labels):
            return pl.repeat(None, len(self._landmarks.ids), dtype=pl.String, eager=True)
        labels = with_families(self._pool, labels)
        forest = plain_forest(examples_of(self._pool, labels), self._pool.seed)
        return pl.Series(labels.names).gather(forest.probabilities(self._codes).argmax(axis=0))


def _discoveries(labels: Labels, single: Ids) -> list[Discovery]:
    own = np.isin(labels.ids, single)
    firsts = (int(np.argmax(labels.classes == at)) for at in range(len(labels.names)))
    found = [
        Discovery(name, bool(benign), int(own[: first + 1].sum()) if own[first] else 0)
        for name, benign, first in zip(labels.names, labels.benign, firsts, strict=True)
    ]
    return sorted(found, key=lambda each: each.answers)


def _advise(
    left: int, answers: int, found: list[Discovery], movement: float | None, unseen: int
) -> tuple[bool, str]:
    """Whether to stop, and why."""
    outliers = "1 outlier is" if unseen == 1 else f"{unseen} outliers are"
    if not found:
        return False, "Start labelling: nothing is known of these flows yet."
    if not left and not unseen:
        return True, "You can stop: every flow is labelled or skipped."
    if movement is None:
        if unseen:
            return False, f"Keep going: {outliers} still unseen."
        return False, f"Keep going: it takes over {WINDOW} answers to see if predictions settle."
    if found[-1].answers > max(0, answers - WINDOW):
        return False, f"Keep going: '{found[-1].name}' is new in the last {WINDOW} answers."
    if movement > STEADY:
        return (
            False,
            f"Keep going: the last {WINDOW} answers changed {movement:.0%} of predictions.",
        )
    if unseen:
        return False, f"Keep going: predictions are steady, but {outliers} still unseen."
    if not any(each.benign for each in found):
        return False, "Keep going: a detector needs a benign class, so find one or mark one."
    if all(each.benign for each in found):
        return (
            True,
            "You can stop: the outliers are seen and no attack was found, which is no proof.",
        )
    return True, "You can stop: predictions are steady and the outliers are seen."

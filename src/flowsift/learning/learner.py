"""The labelling loop: ask, tell, train."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from flowsift.detection import Detector
from flowsift.errors import InputError, InputWarning
from flowsift.features import Flows
from flowsift.features.frames import as_series
from flowsift.learning import urgent
from flowsift.learning.answers import distinct_answers, flow_ids, whole_number
from flowsift.learning.calibration import DEFAULT_FALSE_ALARMS
from flowsift.learning.events import Ids, no_ids
from flowsift.learning.families import with_families
from flowsift.learning.labels import Labels, are_whole_numbers, class_names, copies_column
from flowsift.learning.log import LabelLog
from flowsift.learning.strategies import Strategy, StrategyFactory, build_strategy
from flowsift.learning.thinning import thinned
from flowsift.learning.training import DEFAULT_MODEL, benign_names, train_detector
from flowsift.pool import Pool


class Learner:
    """Chooses the flows most worth labelling, and builds a detector from the answers.

    It starts with no labels and no list of classes. A flow's id is its row in `flows`.
    `benign` names harmless classes beyond the usual ones. `budget` is the number of labels that
    you mean to give: a hint to the strategy, never a limit. `roles` overrides what columns are
    taken to hold, and `log` continues from earlier answers.

    >>> flows = pl.DataFrame({"bytes": [60, 64, 62, 9000, 9100]})
    >>> learner = Learner(flows, strategy="random")
    >>> ids = learner.ask(5)
    >>> learner.tell(ids, ["flood" if size > 1000 else "benign" for size in flows["bytes"][ids]])
    >>> learner.train().predict(pl.DataFrame({"bytes": [9000]})).tolist()
    ['flood']
    """

    def __init__(
        self,
        flows: "Flows | Pool",
        strategy: str | StrategyFactory | Strategy = "sift",
        benign: str | Iterable[str] = (),
        budget: int | None = None,
        random_state: int = 0,
        *,
        roles: Mapping[str, str] | None = None,
        log: LabelLog | None = None,
    ) -> None:
        self._seed = whole_number(random_state, "random_state", least=0)
        self._budget = None if budget is None else whole_number(budget, "budget", least=1)
        if isinstance(flows, Pool) and roles:
            raise InputError("A pool's columns have their roles already. Pass `roles` to Pool.of.")
        self.pool = (
            flows if isinstance(flows, Pool) else Pool.of(flows, roles=roles, seed=self._seed)
        )
        self.log = LabelLog() if log is None else log
        self._benign = benign_names(benign, self.pool.columns)
        self._strategy = build_strategy(strategy, self.pool, self._seed)
        self._told_as_integers: set[str] = set()
        self._told_as_text: set[str] = set()
        self._asked: dict[tuple[int, ...], Ids] = {}  # by n and pending, as of `_asked_at` events
        self._asked_at = 0
        self._reasons: dict[int, str] = {}

    @property
    def labels(self) -> Labels:
        """The answers that stand."""
        labels, size = self.log.labels(self._benign), len(self.pool)
        if max(labels.ids.max(initial=0), labels.skipped.max(initial=0)) < size:
            return labels
        # Another process has added flows and labelled them.
        inside = labels.only(labels.ids < size)
        return replace(inside, skipped=labels.skipped[labels.skipped < size], omitted=no_ids())

    def ask(self, n: int = 10, *, pending: Iterable[object] = ()) -> Ids:
        """The ids of `n` distinct flows that are neither labelled nor skipped, or of all such.

        The answer stays the same until something is told. `pending` flows are being looked at
        already, so neither they nor their twins are picked.
        """
        n = whole_number(n, "The number of flows to ask about", least=0)
        waiting = np.unique(flow_ids(pending, len(self.pool)))
        if (events := len(self.log)) != self._asked_at:
            self._asked, self._asked_at = {}, events
        if (key := (n, *waiting.tolist())) not in self._asked:
            labels = _passing_over(self._lessons(), waiting)
            count = min(n, len(self.pool) - len(labels.settled))
            first = urgent.urgent_picks(self.pool, labels, count)
            self._reasons |= dict.fromkeys(first.tolist(), urgent.REASON)
            count -= len(first)
            rest = self._pick(_passing_over(labels, first), count) if count else no_ids()
            self._asked[key] = np.concatenate([first, rest])
        return self._asked[key].copy()

    def reasons(self, ids: Iterable[object]) -> list[str]:
        """Why `ask` picked each of these flows, in a sentence. Empty where it gave no reason."""
        return [self._reasons.get(flow, "") for flow in flow_ids(ids, len(self.pool)).tolist()]

    def tell(self, ids: Iterable[object], labels: Iterable[object]) -> None:
        """Give each flow its class. Telling again corrects. On an error nothing is recorded."""
        flows, given = flow_ids(ids, len(self.pool)), as_series(labels)
        names = class_names(given)
        if len(names) != len(flows):
            raise InputError(
                f"There are {len(flows):,} ids and {len(names):,} labels. Give one label each."
            )
        if names.has_nulls():
            blank = flows[names.is_null().arg_true()[0]]
            raise InputError(f"The label of flow {blank} is blank. Name a class, or use `skip`.")
        feature = any(column.used and column.name == given.name for column in self.pool.columns)
        if feature and len(flows) and copies_column(given, self.pool.take(flows, [given.name])):
            warnings.warn(
                f"The labels are the column {given.name!r}, which is also a feature, so it gives "
                f"the answer away. Start again with roles={{{given.name!r}: 'label'}}.",
                InputWarning,
                stacklevel=2,
            )
        self.log.record(distinct_answers(flows, names))
        told = self._told_as_integers if are_whole_numbers(given) else self._told_as_text
        told.update(names.unique())

    def skip(self, ids: Iterable[object]) -> None:
        """Pass over flows, so that `ask` moves on. A flow that has a label keeps it."""
        flows = flow_ids(ids, len(self.pool))
        nothing = pl.repeat(None, len(flows), dtype=pl.String, eager=True)
        self.log.record(distinct_answers(flows, nothing))

    def undo(self) -> None:
        """Take back the latest `tell` or `skip` that changed anything and still stands."""
        self.log.undo()

    def train(
        self, model: str = DEFAULT_MODEL, *, false_alarms: float = DEFAULT_FALSE_ALARMS
    ) -> Detector:
        """A detector from the answers so far. It changes nothing, so call it at any time.

        `model` is "forest"; "self-training", which also learns from unlabelled flows; or
        "cluster-experts", with a forest for each cluster of the pool. `false_alarms` is the share
        of benign flows that may raise an alert.
        """
        labels = self._lessons()
        if not len(labels):
            raise InputError("There are no labels to train on. Use `ask` and `tell` first.")
        whole_numbers = set(labels.names) <= self._told_as_integers - self._told_as_text
        return train_detector(
            self.pool,
            labels,
            seed=self._seed,
            model=model,
            false_alarms=false_alarms,
            whole_numbers=whole_numbers,
        )

    def _lessons(self) -> Labels:
        """The answers as a forest should learn them."""
        return with_families(self.pool, thinned(self.pool, self.labels))

    def _pick(self, labels: Labels, count: int) -> Ids:
        picked = self._strategy.pick(labels, count, self._budget)
        culprit = f"The strategy {type(self._strategy).__name__}"
        try:
            ids = flow_ids(picked, len(self.pool))
        except InputError as error:
            raise InputError(f"{culprit} returned wrong ids. {error}") from error
        if len(ids) != count or len(np.unique(ids)) != count:
            raise InputError(f"{culprit} must return {count} distinct ids, and returned {ids}.")
        if len(again := labels.settled_among(ids)):
            raise InputError(f"{culprit} picked flow {again[0]}, which is in `labels.settled`.")
        self._reasons |= getattr(self._strategy, "reasons", {})
        return ids


def _passing_over(labels: Labels, ids: Ids) -> Labels:
    if not len(ids):
        return labels
    fresh = np.setdiff1d(ids, labels.settled_among(ids))
    return replace(labels, skipped=np.concatenate([labels.skipped, fresh]))

"""What an analyst does at the workbench, on one state of the pool."""

import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from flowsift.errors import InputError
from flowsift.evaluation import audit
from flowsift.jobs.workbench.deck import Deck
from flowsift.jobs.workbench.finish import Trained
from flowsift.learning.answers import flow_ids
from flowsift.learning.log import Receipt, Step
from flowsift.learning.outlook import Lookout
from flowsift.schema import name_key
from flowsift.workspace import Workspace, bulk
from flowsift.workspace.card.brief import briefs_of
from flowsift.workspace.card.cards import Card, Cards


class AnsweredElsewhereError(InputError):
    """A flow has got another label since its card was drawn."""


@dataclass(frozen=True)
class Family:
    name: str
    benign: bool
    flows: int


@dataclass(frozen=True)
class Tally:
    flows: int
    labelled: int
    skipped: int
    families: list[Family]  # oldest first, so that a new one moves no other's key
    audit_pending: int


class Answer(NamedTuple):
    flow: int
    name: str | None  # None skips
    seen: str | None  # the label that the card showed
    whole_conversation: bool


class Sitting:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.learner = workspace, workspace.learner()
        self.pool, self.log = self.learner.pool, self.learner.log
        self.lookout = Lookout(self.learner)
        self._making_cards, self._answering = threading.Lock(), threading.Lock()
        self._cards: Cards | None = None
        self.deck = Deck(self.learner, self.cards)

    def cards(self) -> Cards:
        with self._making_cards:
            self._cards = self._cards or Cards(self.learner)
            return self._cards

    def card(self, flow: int) -> Card:
        return self.cards().card(self._checked(flow))

    def next_card(self, by: str, *, auditing: bool) -> Card | None:
        pick = self.deck.deal(by, auditing=auditing)
        return pick and self.cards().card(pick.flow, reason=pick.reason, blind=auditing)

    def answer(self, answer: Answer, by: str) -> Receipt:
        """Returns once the answer is on disk. A label that the card did not show is kept."""
        flow, name = self._checked(answer.flow), answer.name
        with self._answering:
            standing = self.log.lookup(np.array([flow]))["label"].item()
            if standing and name_key(standing) not in map(
                name_key, (answer.seen or "", name or "")
            ):
                raise AnsweredElsewhereError(
                    f"This flow has just been labelled '{standing}' elsewhere. "
                    "Answer again to replace that label."
                )
            if answer.whole_conversation and name is not None:
                if not (traffic := self.cards().traffic):
                    raise InputError("These flows have no addresses, and so no conversations.")
                members = traffic.conversation_of(flow)
                return bulk.label_conversation(self.learner, flow, name, by=by, members=members)
            return self.log.answer(flow, name, by=by)

    def undo(self, by: str, *, auditing: bool) -> Step:
        """Take back this tab's latest step, and deal its flow again."""
        step = self.log.undo(by=by)
        if step.flow is not None:
            self.deck.put_back(by, step.flow, auditing=auditing)
        return step

    def note(self, flow: int, text: str, by: str) -> None:
        self.log.note(self._checked(flow), text, by=by)

    def tally(self) -> Tally:
        labels = self.learner.labels
        counts = np.bincount(labels.classes, minlength=len(labels.names)).tolist()
        return Tally(
            len(self.pool),
            len(labels),
            len(labels.skipped),
            list(map(Family, labels.names, labels.benign.tolist(), counts)),
            len(audit.pending(self.learner)),
        )

    def listed(self, rows: pl.DataFrame) -> list[dict[str, Any]]:
        """`rows`, each with the `flow` that its `flow_id` stands for."""
        briefs = briefs_of(self.pool, rows["flow_id"].to_list())
        return [row | {"flow": b} for row, b in zip(rows.rows(named=True), briefs, strict=True)]

    def _checked(self, flow: int) -> int:
        return int(flow_ids([flow], len(self.pool))[0])


class Workbench:
    """Starts a new sitting whenever flows have been added to the workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self.trained: Trained | None = None
        self._workspace, self._lock = workspace, threading.Lock()
        self._sitting = Sitting(workspace)

    def sitting(self) -> Sitting:
        with self._lock:
            if self._workspace.refresh():
                self._sitting.deck.close()
                self._sitting = Sitting(self._workspace)
            return self._sitting

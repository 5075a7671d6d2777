"""What an analyst does at the workbench, on one state of the pool."""

import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from flowsift.errors import InputError
from flowsift.jobs.workbench.deck import Deck
from flowsift.jobs.workbench.finish import Trained
from flowsift.learning.answers import NO_ANSWERS, flow_ids
from flowsift.learning.events import Origin
from flowsift.learning.log import Receipt, Step
from flowsift.learning.outlook import Lookout
from flowsift.schema import ALWAYS_BENIGN, name_key
from flowsift.workspace import Workspace, bulk
from flowsift.workspace.card.brief import briefs_of
from flowsift.workspace.card.cards import Card, Cards
from flowsift.workspace.card.marks import LatestMarks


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
    plain_benign: str  # the family that the answer "benign" goes to


class Answer(NamedTuple):
    flow: int
    name: str | None  # None skips
    seen: str | None  # the label that the card showed
    whole_conversation: bool
    harmless: bool = False  # whether to mark the family as benign


class Sitting:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.learner = workspace, workspace.learner()
        self.pool, self.log = self.learner.pool, self.learner.log
        self.lookout = Lookout(self.learner)
        self._making_cards, self._answering = threading.Lock(), threading.Lock()
        self._cards: Cards | None = None
        self._marks = LatestMarks(self.learner)
        self.deck = Deck(self.learner, self._marks, self.cards)

    def cards(self) -> Cards:
        with self._making_cards:
            self._cards = self._cards or Cards(self.learner, self._marks)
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
            standing = self._marks().name_of(flow)
            if standing and name_key(standing) not in map(
                name_key, (answer.seen or "", name or "")
            ):
                raise AnsweredElsewhereError(
                    f"This flow has just been labelled '{standing}' elsewhere. "
                    "Answer again to replace that label."
                )
            if answer.harmless and name is not None:  # first, so that an undo meets the label
                self.log.record(NO_ANSWERS, benign=[name], origin=Origin(by=by))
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
        labels = self._marks().labels
        counts = np.bincount(labels.classes, minlength=len(labels.names)).tolist()
        return Tally(
            len(self.pool),
            len(labels),
            len(labels.skipped),
            list(map(Family, labels.names, labels.benign.tolist(), counts)),
            # Imported labels may say "Normal", which must not gain a twin.
            next((name for name in labels.names if name_key(name) in ALWAYS_BENIGN), "benign"),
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
                self._sitting = Sitting(self._workspace)
            return self._sitting

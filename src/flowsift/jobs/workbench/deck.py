"""The next cards, picked and prepared while the analyst reads the present one."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from flowsift.evaluation import audit
from flowsift.learning import Learner
from flowsift.workspace.card.cards import Cards
from flowsift.workspace.card.marks import LatestMarks

AHEAD = 10
HOLD_SECONDS = 600  # after which a card left open in one tab may go to another
BREATH_SECONDS = 0.05  # lets the card just dealt reach the screen before the cores get busy


class Pick(NamedTuple):
    flow: int
    reason: str | None


class _Hold(NamedTuple):
    pick: Pick
    since: float


class Deck:
    """Picks afresh after every answer. Whoever answers faster than that gets the earlier picks.

    Each tab, named by `by`, holds its own card until that is answered.
    """

    def __init__(self, learner: Learner, marks: LatestMarks, cards: Callable[[], Cards]) -> None:
        self._learner, self._marks, self._cards = learner, marks, cards
        self._lock = threading.Lock()
        self._picks: list[Pick] = []
        self._holds: dict[tuple[str, bool], _Hold] = {}
        self._auditing = False
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="flowsift-deck")
        self._latest = self._worker.submit(self._restock)

    def deal(self, by: str, *, auditing: bool = False) -> Pick | None:
        """The flow that this tab should judge now, or None if none is left."""
        self._auditing = auditing
        pick = self._take(by, auditing, share=auditing)
        if pick is None and not auditing:
            self._latest.exception()  # waits; a failure that lasts is raised by the next try
            if (pick := self._take(by, auditing, share=False)) is None:
                self._restock_soon(pause=0).result()
                pick = self._take(by, auditing, share=True)
        self._restock_soon(pause=BREATH_SECONDS)
        return pick

    def put_back(self, by: str, flow: int, *, auditing: bool) -> None:
        """Deal `flow` again next, and after it the card that this tab holds."""
        with self._lock:
            if (hold := self._holds.get((by, auditing))) and not auditing:
                self._picks.insert(0, hold.pick)
            pick = Pick(flow, "You took back your answer to this flow.")
            self._holds[by, auditing] = _Hold(pick, time.monotonic())

    def _take(self, by: str, auditing: bool, *, share: bool) -> Pick | None:
        with self._lock:
            own = [hold.pick] if (hold := self._holds.pop((by, auditing), None)) else []
            held = self._held(auditing)
            if auditing:
                pending = audit.pending(self._learner).tolist()
                picks = [pick for pick in own if pick.flow in pending]
                picks += [Pick(flow, None) for flow in pending]
            else:
                settled = self._marks().is_settled
                picks = [pick for pick in (*own, *self._picks, *held) if not settled(pick.flow)]
            taken = {pick.flow for pick in held} - {pick.flow for pick in own}
            free = [pick for pick in picks if pick.flow not in taken] or (picks if share else [])
            if not free:
                return None
            self._holds[by, auditing] = _Hold(free[0], time.monotonic())
            return free[0]

    def _held(self, auditing: bool) -> list[Pick]:
        oldest = time.monotonic() - HOLD_SECONDS
        self._holds = {key: hold for key, hold in self._holds.items() if hold.since > oldest}
        return [hold.pick for (_, mode), hold in self._holds.items() if mode == auditing]

    def _restock_soon(self, pause: float) -> Future[None]:
        with self._lock:
            # One that has not started will see the latest answers anyway.
            if self._latest.running() or self._latest.done():
                self._latest = self._worker.submit(self._restock, pause)
            return self._latest

    def _restock(self, pause: float = 0) -> None:
        time.sleep(pause)
        cards = self._cards()
        if self._auditing:
            cards.prepare(audit.pending(self._learner)[:AHEAD].tolist())
            if self._picks:
                return
        with self._lock:
            on_screen = [pick.flow for pick in self._held(auditing=False)]
        ids = self._learner.ask(AHEAD, pending=on_screen)
        picks = list(map(Pick, ids.tolist(), self._learner.reasons(ids)))
        cards.prepare(ids.tolist())
        with self._lock:
            self._picks = picks
        cards.study()

"""One judgement for many flows: a rule, or a whole conversation.

However many flows it covers, it counts in training as a few answers, so that a flood cannot drown
the flows that were looked at one by one.
"""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from flowsift.errors import InputError
from flowsift.features.roles import conversation_key
from flowsift.learning import Learner
from flowsift.learning.answers import Answers, flow_ids
from flowsift.learning.change import Receipt
from flowsift.learning.events import PYTHON, Ids, Origin, Source
from flowsift.pool import Pool
from flowsift.pool.table import FLOW_ID
from flowsift.workspace.filters import Filter
from flowsift.workspace.search import find

# The most that all its flows weigh together. A single answer weighs 1.
RULE_WEIGHT = 10
CONVERSATION_WEIGHT = 2  # beside the flow that was looked at


def label_by_rule(
    learner: Learner, rule: Filter, name: str, *, by: str = PYTHON, preview: bool = False
) -> Receipt:
    """Label the flows that meet `rule` now, in one step. A `preview` only counts them.

    Answers for one flow or one conversation stay as they are.
    """
    if not rule:
        raise InputError("A rule needs a condition, such as an address, a port or a time.")
    flows = find(learner.pool, rule)
    origin = Origin(Source.RULE, RULE_WEIGHT / max(RULE_WEIGHT, len(flows)), by=by)
    with learner.log.changing(f"the rule {rule} as {name}", origin, preview=preview) as change:
        change.answer(Answers.alike(flows, name))
    return change.receipt


def label_conversation(
    learner: Learner, flow: int, name: str, *, by: str = PYTHON, members: ArrayLike | None = None
) -> Receipt:
    """Label a flow and the rest of its conversation, in one step. Single answers there stay.

    `members` are the conversation's flows, for a caller that has looked them up already.
    """
    asked = flow_ids([flow], len(learner.pool))
    together = conversation_of(learner.pool, flow) if members is None else members
    distinct = pl.Series(np.asarray(together, np.int64)).sort().unique().to_numpy()
    others = distinct[distinct != flow]
    weight = CONVERSATION_WEIGHT / max(CONVERSATION_WEIGHT, len(others))
    text = f"the conversation of flow {flow} as {name}"
    with learner.log.changing(text, Origin(by=by), flow=flow) as change:
        change.answer(Answers.alike(asked, name))
        change.answer(Answers.alike(others, name), source=Source.CONVERSATION, weights=weight)
    return change.receipt


def conversation_of(pool: Pool, flow: int) -> Ids:
    """The flows with its addresses, destination port and protocol. Without addresses, itself."""
    key = conversation_key(pool.columns)
    row = pool.take([flow])
    if not key or row.select(key).null_count().sum_horizontal().item() == len(key):
        return np.array([flow], np.int64)
    same = (pl.col(name).eq_missing(row[name].item()) for name in key)
    found = pool.scan().filter(same).select(FLOW_ID).collect(engine="streaming")
    return found[FLOW_ID].sort().to_numpy()

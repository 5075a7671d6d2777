"""A few thousand labels that stand for any number, with the analyst's own answers among them."""

from dataclasses import replace

import numpy as np

from flowsift.learning.events import Ids
from flowsift.learning.labels import Labels
from flowsift.learning.thinning import thinned
from flowsift.pool import Pool

MOST_SINGLE = 2000
MOST_OTHERS = 2000


def digest(pool: Pool, labels: Labels, single: Ids) -> Labels:
    """The latest `single` answers and a sample of the other labels, in their order."""
    own = np.isin(labels.ids, single[-MOST_SINGLE:])
    if own.all():
        return labels
    others = thinned(pool, labels.only(~own), max(1, MOST_OTHERS // len(labels.names)))
    sampled, weights = np.isin(labels.ids, others.ids), labels.weights.copy()
    weights[sampled] = others.weights
    return replace(labels, weights=weights).only(own | sampled)

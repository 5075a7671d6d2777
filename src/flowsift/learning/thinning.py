"""Fewer labels that teach the same, for when a rule or an import has given millions."""

from dataclasses import replace

import numpy as np

from flowsift.learning.labels import Labels
from flowsift.pool import Pool

FEWEST_KEPT = 300  # of a class
KEPT_PER_WEIGHT = 10
MOST_STUDIED = 1000  # labels of a class, for a forest that is grown while somebody waits
LANDMARK_PRIORITY = 30  # they are varied, and cost no reading


def thinned(pool: Pool, labels: Labels, most: int | None = None) -> Labels:
    """At most `most` labels of each class, and fewer where they weigh little, as a rule's do.

    Heavy labels are the last to go. The same flows are kept from one call to the next.
    """
    counts, totals = np.bincount(labels.classes), np.bincount(labels.classes, labels.weights)
    room = (FEWEST_KEPT + KEPT_PER_WEIGHT * totals).clip(max=most or np.inf).astype(int)
    if (counts <= room).all():
        return labels
    luck = (labels.ids * 0.6180339887498949) % 1  # evenly spread, and fixed for each flow
    favoured = np.isin(labels.ids, pool.summary.landmarks.ids, kind="table")
    turn = luck / (labels.weights * np.where(favoured, LANDMARK_PRIORITY, 1))
    kept, weights = np.ones(len(labels), bool), labels.weights.copy()
    for each in np.flatnonzero(counts > room):
        rows = np.flatnonzero(labels.classes == each)
        kept[rows[np.argpartition(turn[rows], room[each])[room[each] :]]] = False
        light = rows[weights[rows] < 1]
        if kept[light].any():
            weights[light] *= weights[light].sum() / weights[light][kept[light]].sum()
    return replace(labels, weights=weights.clip(max=max(1, labels.weights.max()))).only(kept)

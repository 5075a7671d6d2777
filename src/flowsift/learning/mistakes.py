"""Labels that deserve a second look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.distance import as_points, distances
from flowsift.forest import Examples, grow_forest
from flowsift.learning.digest import digest
from flowsift.learning.families import unnamed_classes
from flowsift.learning.learner import Learner

FEWEST_LABELS = 10
NEIGHBOURS = 5
NOISE = 8  # a distance, in bins, that is as good as none
FOLDS, TREES = 10, 30
LEAST_DOUBT = 0.6

Votes = NDArray[np.float64]  # [label, class]


class Suspect(NamedTuple):
    flow: int
    label: str
    suggested: str
    doubt: float  # from 0 to 1; it ranks, and is no probability


def suspects(learner: Learner, limit: int = 20) -> list[Suspect]:
    """The labels that the others contradict most, worst first.

    The only label of a rare class is contradicted too, so a suspect may well be right.
    """
    pool = learner.pool
    labels = digest(pool, learner.labels, learner.log.single_answers())
    # The rest of a wrongly labelled conversation would only agree with the mistake.
    sources = learner.log.lookup(labels.ids)["source"]
    labels = labels.only(~sources.is_in(["conversation", "rule"]).fill_null(True).to_numpy())
    if len(labels) < FEWEST_LABELS or len(labels.names) < 2:
        return []
    codes, classes, rows = pool.codes(labels.ids), labels.classes, np.arange(len(labels))
    apart = distances(as_points(codes), as_points(codes))
    np.fill_diagonal(apart, np.inf)
    votes = (_near_votes(apart, classes) + _forest_votes(codes, classes, pool.seed)) / 2

    # An attack of unknown family agrees with every attack.
    attack, unnamed = ~labels.benign, unnamed_classes(labels)
    agrees = np.eye(len(attack), dtype=bool) | np.outer(unnamed, attack) | np.outer(attack, unnamed)
    support, against = (votes * agrees[classes]).sum(axis=1), votes * ~agrees[classes]
    rivals = against.argmax(axis=1)
    doubts = against[rows, rivals] / (against[rows, rivals] + support + 0.1)
    found = []
    for row in np.argsort(-doubts, kind="stable")[: min(limit, (doubts >= LEAST_DOUBT).sum())]:
        names = labels.names[classes[row]], labels.names[rivals[row]]
        found.append(Suspect(int(labels.ids[row]), *names, float(doubts[row])))
    return found


def _near_votes(apart: NDArray[np.float32], classes: NDArray[np.int64]) -> Votes:
    around = np.argpartition(apart, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    say = (np.take_along_axis(apart, around, axis=1) + NOISE) ** -2.0
    votes = np.zeros((len(classes), classes.max() + 1))
    np.add.at(votes, (np.arange(len(classes))[:, None], classes[around]), say)
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def _forest_votes(codes: NDArray[np.uint8], classes: NDArray[np.int64], seed: int) -> Votes:
    """Trees know which columns matter, which a distance does not. None judges its own rows."""
    votes = np.zeros((len(classes), classes.max() + 1))
    folds = np.random.default_rng(seed).permutation(len(classes)) % FOLDS
    for fold in range(FOLDS):
        held = folds == fold
        known, theirs, counts = np.unique(classes[~held], return_inverse=True, return_counts=True)
        examples = Examples(np.ascontiguousarray(codes[:, ~held]), theirs, 1 / counts[theirs])
        forest = grow_forest(examples, seed=seed, trees=TREES, tries=round(len(codes) ** 0.5))
        votes[np.ix_(held, known)] = forest.probabilities(codes[:, held]).T
    return votes

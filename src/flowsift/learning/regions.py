"""Where the pool's benign traffic lies, and where its attacks do."""

import numpy as np
from numpy.typing import NDArray

from flowsift.clustering.boxes import Boxes, cells_of
from flowsift.clustering.landmarks import Landmarks

USUAL_BOXES, ATTACK_BOXES, LABELLED_BOXES = 384, 64, 192
DEVIATIONS = 2.5  # that a box reaches from its mean
FRINGE = 0.05  # the share of benign flows in the smallest cells; the others are the core
DOUBTED = 0.0015  # the share that is left out of the region, as attacks that nobody found
NEAR = 16  # a sixteenth of one column's range: less is noise, however tight the pool
MOST_LABELLED = 20_000  # of a side, that are checked against its region


def usual_region(flows: Landmarks, labelled: Landmarks, seed: int) -> Boxes:
    """Around the `flows` taken for benign, except the oddest that no label vouches for."""
    cells = _cells(flows, USUAL_BOXES, seed)
    if len(cells):
        sizes = np.bincount(cells, flows.weights).astype(np.float64)
        core = sizes[cells] >= quantile(sizes, sizes, FRINGE)
        vouched = covering(Boxes.around(flows.take(core), cells[core], DEVIATIONS), labelled, seed)
        oddness = vouched.distances(flows.points)
        trusted = oddness <= quantile(oddness, flows.weights, 1 - DOUBTED)
        flows, cells = flows.take(trusted), cells[trusted]
    return covering(Boxes.around(flows, cells, DEVIATIONS), labelled, seed)


def attack_region(flows: Landmarks, labelled: Landmarks, seed: int) -> Boxes:
    cells = _cells(flows, ATTACK_BOXES, seed)
    return covering(Boxes.around(flows, cells, DEVIATIONS), labelled, seed)


def quantile(values: NDArray[np.number], weights: NDArray[np.float64], share: float) -> float:
    """The least value that `share` of the weight does not exceed; 0 if there is no weight."""
    if not weights.sum() > 0:
        return 0.0
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _cells(flows: Landmarks, count: int, seed: int) -> NDArray[np.int64]:
    # Drawn with no regard to weight, so that the boxes go where the variety is.
    return cells_of(flows._replace(weights=np.ones(len(flows.ids))), count, seed)


def covering(region: Boxes, labelled: Landmarks, seed: int) -> Boxes:
    """`region`, grown so that no flow which somebody has looked at is strange."""
    labelled = labelled.take(
        np.arange(0, len(labelled.ids), 1 + len(labelled.ids) // MOST_LABELLED)
    )
    missed = labelled.take(region.distances(labelled.points) > NEAR)
    return region | Boxes.around(missed, _cells(missed, LABELLED_BOXES, seed), deviations=1e3)

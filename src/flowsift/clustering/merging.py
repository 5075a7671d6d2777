"""Merging the clusters that lie wholly inside another."""

import numpy as np

from flowsift.clustering.euclidean import Floats, Matrix, Rows, distance
from flowsift.compiled import kernel

AXES = 8
MOST_SAMPLED = 2000


def hosts_of(centres: Matrix, radii: Floats, sizes: Rows, s_max: int) -> Rows:
    """For each cluster, the one that it ends up in, which may be itself.

    From the widest down, each cluster that is still its own takes in every narrower one that it
    contains, in the order of their numbers, unless that would bring it above `s_max` rows.
    """
    # Distance along the main axes never exceeds true distance, so it rules out pairs cheaply.
    centred = centres - centres.mean(axis=0, dtype=np.float64)
    sample = centred[:: -(-len(centred) // MOST_SAMPLED)]
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, ::-1][:, :AXES]
    shadows = np.zeros((AXES, len(centres)))
    shadows[: axes.shape[1]] = (centred @ axes).T
    order = np.argsort(shadows[0], kind="stable")
    widest_first = np.argsort(-radii, kind="stable")
    shadows = np.ascontiguousarray(shadows[:, order])
    return _absorb(centres, radii, sizes, s_max, widest_first, order, shadows)


@kernel
def _absorb(
    centres: Matrix,
    radii: Floats,
    sizes: Rows,
    s_max: int,
    widest_first: Rows,
    order: Rows,
    shadows: Floats,
) -> Rows:
    count = len(centres)
    hosts, place = np.full(count, -1, np.int64), np.empty(count, np.int64)
    for at in range(count):
        place[order[at]] = at
    open_radii = radii[order]  # infinite once a cluster has a host
    near, inside = np.empty(count, np.bool_), np.empty(count, np.int64)
    rounding = 1e-12 * np.abs(shadows).max()
    for host in widest_first:
        if hosts[host] >= 0:
            continue
        here, reach = place[host], radii[host] * (1 + 1e-4) + rounding
        hosts[host], open_radii[here] = host, np.inf
        room, found = s_max - sizes[host], 0
        if radii[host] == 0 or room == 0:
            continue
        first = np.searchsorted(shadows[0], shadows[0, here] - reach)
        stop = np.searchsorted(shadows[0], shadows[0, here] + reach, side="right")
        for at in range(np.uint64(first), np.uint64(stop)):
            squared, slack = 0.0, reach - open_radii[at]
            for axis in range(AXES):
                squared += (shadows[axis, at] - shadows[axis, here]) ** 2
            near[at] = (slack >= 0) & (squared <= slack * slack)
        for at in range(first, stop):
            guest = order[at]
            if near[at] and sizes[guest] <= room:
                inside[found] = guest
                found += distance(centres, host, centres, guest) + radii[guest] <= radii[host]
        for guest in np.sort(inside[:found]):
            if sizes[guest] <= room:
                hosts[guest], open_radii[place[guest]] = host, np.inf
                room -= sizes[guest]
    return hosts

"""Merging the clusters that lie wholly inside another."""

import numpy as np

from flowsift.clustering.euclidean import Floats, Matrix, Rows, distance
from flowsift.clustering.medoids import one_blas_thread
from flowsift.compiled import kernel, on_all_cores

AXES = 4
MOST_SAMPLED = 2000
TILE, GUESTS_AT_ONCE = 256, 512
ROUNDING = 1e-4  # relative, and wider than any error of single precision here


def hosts_of(centres: Matrix, radii: Floats, sizes: Rows, s_max: int) -> Rows:
    """For each cluster, the one that it ends up in, which may be itself.

    From the widest down, each cluster that is still its own takes in every narrower one that it
    contains, in the order of their numbers, unless that would bring it above `s_max` rows.
    """
    with one_blas_thread():
        pairs = _nested_pairs(centres, radii, np.flatnonzero(sizes < s_max))
    widest_first = np.argsort(-radii, kind="stable")
    turns, guests = np.divmod(
        np.sort(np.argsort(widest_first)[pairs[:, 0]] * len(radii) + pairs[:, 1]), len(radii)
    )
    return _absorb(widest_first[turns], guests, s_max - sizes, sizes)


def _nested_pairs(centres: Matrix, radii: Floats, clusters: Rows) -> Rows:
    """[pair, (host, guest)]: wherever one of `clusters` lies inside another."""
    # Distance along the main axes never exceeds true distance, so it rules out pairs cheaply.
    centred = centres - centres.mean(axis=0, dtype=np.float64)
    sample = centred[:: -(-len(centred) // MOST_SAMPLED)]
    shadows = centred @ np.linalg.eigh(sample.T @ sample).eigenvectors[:, ::-1][:, :AXES]
    blur = 1e-12 * np.abs(shadows).max()
    guests = clusters[np.argsort(shadows[clusters, 0])]
    guest_shadows = shadows[guests].T.copy()

    def search(tile: Rows) -> Rows:
        reach = radii[tile].max() * (1 + ROUNDING) + blur
        low, high = shadows[tile].min(axis=0), shadows[tile].max(axis=0)
        ends = low[0] - reach, np.nextafter(high[0] + reach, np.inf)
        window = slice(*np.searchsorted(guest_shadows[0], ends))
        own = guest_shadows[:, window]
        outside = np.linalg.norm(own - own.clip(low[:, None], high[:, None]), axis=0)
        near = guests[window][outside + radii[guests[window]] <= reach]
        return _pairs_between(centres, radii, tile, near, reach + (high - low).max())

    # A tile holds neighbours of about one width, which have few possible guests between them.
    hosts = guests[radii[guests] > 0]
    hosts = hosts[np.argsort(np.frexp(radii[hosts])[1], kind="stable")]
    tiles = [hosts[start : start + TILE] for start in range(0, len(hosts), TILE)]
    return np.concatenate([np.empty((0, 2), np.int64), *on_all_cores(search, tiles)])


@kernel
def _pairs_between(centres: Matrix, radii: Floats, hosts: Rows, guests: Rows, unit: float) -> Rows:
    """Products give every distance roughly. Only the pairs that could nest are measured truly."""
    host_offsets, host_norms, host_radii = _local(centres, radii, hosts, hosts[0], unit)
    pairs, possible = [0][:0], np.empty(len(hosts), np.bool_)
    for first in range(0, len(guests), GUESTS_AT_ONCE):
        some = guests[first : first + GUESTS_AT_ONCE]
        offsets, norms, own_radii = _local(centres, radii, some, hosts[0], unit)
        products = np.dot(offsets, host_offsets.T)
        for at, guest in enumerate(some):
            norm, radius, count = norms[at], own_radii[at] * np.float32(1 - ROUNDING), 0
            for other in range(len(hosts)):
                slack = host_radii[other] - radius
                squared = norm + host_norms[other] - np.float32(2) * products[at, other]
                possible[other] = (slack >= 0) & (squared <= slack * slack)
                count += possible[other]
            for other in range(len(hosts) if count else 0):
                if possible[other] and radii[hosts[other]] > radii[guest]:
                    host = hosts[other]
                    if distance(centres, host, centres, guest) + radii[guest] <= radii[host]:
                        pairs.append(host)
                        pairs.append(guest)
    return np.array(pairs).reshape(-1, 2)


@kernel
def _local(
    centres: Matrix, radii: Floats, clusters: Rows, origin: int, unit: float
) -> tuple[Matrix, Matrix, Matrix]:
    """Centres, their squared norms (rounded down) and radii, in `unit`s from a nearby centre."""
    offsets = np.empty((len(clusters), centres.shape[1]), np.float32)
    norms, scale = np.empty(len(clusters), np.float32), 1 / unit
    for at, cluster in enumerate(clusters):
        for column in range(centres.shape[1]):
            gap = np.float64(centres[cluster, column]) - centres[origin, column]
            offsets[at, column] = gap * scale
        norms[at] = np.dot(offsets[at], offsets[at]) * (1 - ROUNDING) - 1e-30
    return offsets, norms, (radii[clusters] * scale).astype(np.float32)


@kernel
def _absorb(hosts: Rows, guests: Rows, room: Rows, sizes: Rows) -> Rows:
    """Settle the pairs in order. A guest is narrower than its host, so it has no guests yet."""
    home = np.arange(len(sizes))
    for pair in range(len(hosts)):
        host, guest = hosts[pair], guests[pair]
        if home[host] == host and home[guest] == guest and sizes[guest] <= room[host]:
            home[guest] = host
            room[host] -= sizes[guest]
    return home

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils.estimator_checks import parametrize_with_checks

from flowsift.clustering import first_fit
from flowsift.clustering.various_widths import scores_against_s_max, various_widths
from flowsift.errors import InputError
from flowsift.estimators.various_widths import VariousWidthsClustering


def blobs(seed, rows, columns):
    """Whole numbers, so that squared distances are exact and ties with a width are real."""
    rng = np.random.default_rng(seed)
    home = rng.integers(5, size=rows)
    spread = np.array([0.4, 1, 3, 10, 25])[home, None]
    centres = rng.integers(100, size=(5, columns))
    return np.rint(centres[home] + spread * rng.normal(size=(rows, columns))).astype(np.float32)


def plain_clusters(X, width, s_max, weighted=False):
    """The method as it is written down: {centre: distinct rows}."""
    _, first, counts = np.unique(X, axis=0, return_index=True, return_counts=True)
    weights = np.ones(len(X))
    weights[first] = counts if weighted else 1

    def apart(rows, row):
        return np.sqrt(np.square(X[rows] - X[row]).sum(axis=-1)).astype(float)

    def scan(rows, width):
        clusters = {}
        for row in rows:
            fits = np.flatnonzero(apart(list(clusters), row) <= width)
            clusters.setdefault(list(clusters)[fits[0]] if len(fits) else row, []).append(row)
        for centre, own in clusters.items():
            if len(own) > s_max:
                yield from scan(own, np.average(apart(own, centre), weights=weights[own]))
            else:
                yield centre, own

    clusters = dict(scan(np.sort(first), width))
    radius = {centre: apart(own, centre).max() for centre, own in clusters.items()}
    for host in sorted(clusters, key=lambda centre: -radius[centre]):
        if host in clusters:
            for guest, gap in zip(list(clusters), apart(list(clusters), host), strict=True):
                inside = guest != host and gap + radius[guest] <= radius[host]
                if inside and len(clusters[host]) + len(clusters[guest]) <= s_max:
                    clusters[host] += clusters.pop(guest)
    return clusters


def assert_agrees_with_plain_numpy(X, s_max, weighted=False):
    found = various_widths(X, s_max, weighted_widths=weighted)
    expected = plain_clusters(X, found.width, s_max, weighted)
    assert found.centres.tolist() == list(expected)
    for cluster, rows in enumerate(expected.values()):
        assert (found.labels[rows] == cluster).all()
        members = X[found.labels == cluster]
        assert found.labels[found.medoids[cluster]] == cluster
        least = cdist(members, members).sum(axis=1).min()
        assert cdist(X[[found.medoids[cluster]]], members).sum() == pytest.approx(least)
    return found


@given(
    st.integers(0, 999), st.integers(1, 300), st.integers(1, 12), st.integers(1, 60), st.booleans()
)
def test_clusters_and_medoids_agree_with_plain_numpy(seed, rows, columns, s_max, weighted):
    assert_agrees_with_plain_numpy(blobs(seed, rows, columns), s_max, weighted)


@pytest.mark.parametrize(("columns", "s_max"), [(3, 12), (20, 300)])
def test_the_parallel_scan_and_merge_keep_the_sequential_result(monkeypatch, columns, s_max):
    monkeypatch.setattr(first_fit, "FIRST_STRETCH", 3)
    found = assert_agrees_with_plain_numpy(blobs(1, 5000, columns), s_max)
    assert found.first_scan < len(found) < found.before_merging


def test_the_first_width_is_the_mean_distance_to_the_mean():
    X = np.random.default_rng(0).random((3000, 4))
    expected = np.linalg.norm(X - X.mean(axis=0), axis=1).mean()
    assert various_widths(X, sample_share=1).width == pytest.approx(expected)
    assert various_widths(X).width == pytest.approx(expected, rel=0.05)


def test_purity_and_variance_follow_their_definitions():
    X, classes = blobs(2, 900, 2), np.random.default_rng(0).choice(list("abc"), 900)
    found = various_widths(X, 40)
    assert found.distinct < len(X)
    assert found.ops(classes) == contingency_matrix(classes, found.labels).max(axis=0).sum() / 900
    clusters = [X[found.labels == cluster] for cluster in range(len(found))]
    assert found.ovs == pytest.approx(sum(len(c) * c.var(0, float).mean() for c in clusters) / 900)


def test_smaller_clusters_are_purer_and_less_varied():
    X = blobs(3, 2000, 3)
    small, large = scores_against_s_max(X, [10, 1000], X[:, 0] % 20 < 10)
    assert small.clusters > large.clusters and small.ops > large.ops and small.ovs < large.ovs
    assert scores_against_s_max(X, [10])[0].ops is None


def test_a_flood_is_one_row_of_great_weight():
    X = np.vstack([np.full((100_000, 8), 0.5), np.random.default_rng(0).random((3000, 8))])
    various_widths(X[-50:])  # so that compiling is not counted
    tracemalloc.start()
    found = various_widths(X, 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.distinct == 3001 and len(set(found.labels[:100_000])) == 1
    assert found.medoids[found.labels[0]] == 0
    assert peak < 5 * X.nbytes


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**90])
def test_values_whose_squares_leave_single_precision_still_cluster(scale):
    X = np.random.default_rng(0).random((800, 3), np.float32)
    plain, scaled = various_widths(X, 30), various_widths(X * np.float32(scale), 30)
    assert (plain.labels == scaled.labels).all() and (plain.medoids == scaled.medoids).all()


def test_negative_zero_is_a_twin_of_zero():
    assert various_widths([[0.0], [-0.0]], 1).distinct == 1


@pytest.mark.parametrize("X", [[[np.nan]], [[1.0], [np.inf]], [[1e300]], [1.0, 2.0], [[]]])
def test_unusable_points_are_refused(X):
    with pytest.raises(InputError):
        various_widths(X)


@parametrize_with_checks([VariousWidthsClustering()])
def test_it_is_a_scikit_learn_clusterer(estimator, check):
    check(estimator)

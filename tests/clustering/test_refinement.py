from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from flowsift.clustering.farthest_first import farthest_first, traversal
from flowsift.clustering.refinement import HIGH, LOW, MIDDLE, refine, thresholds


@pytest.fixture(scope="module")
def points():
    rng = np.random.default_rng(0)
    parts = [
        40 * np.eye(4)[at] + spread * rng.normal(size=(150, 4))
        for at, spread in enumerate([0.3, 0.6, 1, 2])
    ]
    return np.vstack(parts).astype(np.float32)


def test_the_mixture_agrees_with_scikit_learn(points):
    expected = GaussianMixture(4, covariance_type="diag", random_state=0).fit_predict(points)
    assert adjusted_rand_score(expected, refine(points).components) == 1


def test_each_group_keeps_what_its_variance_calls_for(points):
    refined = refine(points)
    assert refined.groups[refined.components[::150]].tolist() == [LOW, MIDDLE, MIDDLE, HIGH]
    medoids = [
        at + cdist(*[points[at : at + 150]] * 2).sum(axis=1).argmin() for at in (0, 150, 300)
    ]
    assert refined.kept.tolist() == [*medoids, *range(450, 600)]
    ratio = points[450:].var(axis=0).mean() / points[:150].var(axis=0).mean()
    assert refined.separation_ratio == pytest.approx(ratio, rel=1e-4)


def test_a_middling_component_keeps_a_medoid_for_each_of_its_parts(points):
    lumpy = points.copy()
    lumpy[300:450] = 40 * np.eye(4)[2] + (points[300:450] - 40 * np.eye(4)[2]) / 20
    lumpy[300:375, 0] += 3
    kept = refine(lumpy, most_components=4).kept
    assert np.histogram(kept, [300, 375, 449])[0].tolist() == [1, 1]


@pytest.mark.parametrize("at_least", [200, 500, 9000])
def test_enough_rows_are_kept_for_the_seed(points, at_least):
    assert len(refine(points, at_least=at_least)) >= min(at_least, len(points))


@pytest.mark.parametrize("X", [np.ones((1, 3)), np.ones((40, 3)), np.eye(2)])
def test_rows_with_nothing_to_separate_are_refined_all_the_same(X):
    assert len(refine(X)) >= 1


@given(st.lists(st.integers(1, 12), min_size=1, max_size=20), st.sampled_from([0.1, 0.25, 0.5]))
def test_the_thresholds_beat_every_other_allowed_pair(values, share):
    variances = np.array(values, float)

    def ratio(tau_low, tau_high):
        low, high = variances[variances < tau_low], variances[variances >= tau_high]
        return high.mean() / low.mean() if min(len(low), len(high)) >= share * len(values) else 0

    pairs = combinations_with_replacement(np.unique(variances), 2)
    assert ratio(*thresholds(variances, share)) == max(ratio(*pair) for pair in pairs)


@given(st.integers(0, 999), st.integers(1, 60), st.integers(0, 70))
def test_each_pick_is_the_farthest_from_those_before(seed, rows, count):
    X = np.random.default_rng(seed).integers(4, size=(rows, 3))
    picks, apart = farthest_first(X, count, seed=seed), cdist(X, X, "cityblock")
    assert len(set(picks)) == len(picks) == min(count, rows)
    for turn in range(1, len(picks)):
        nearest = apart[picks[:turn]].min(axis=0)
        assert nearest[picks[turn]] == nearest.max()


def test_the_leading_rows_come_first(points):
    order = list(traversal(points, 0, leading=20))
    assert order[:20] == farthest_first(points[:20], 20).tolist()
    assert sorted(order) == list(range(len(points)))

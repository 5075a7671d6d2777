import runpy
import shutil
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

from flowsift.estimators.c45 import C45Classifier
from flowsift.estimators.c45_grow import LEAF
from flowsift.estimators.c45_prune import expected_errors
from flowsift.estimators.weka_defaults import FlooredNaiveBayes, weka_classifiers


def noisy(rows, seed):
    X, y = make_classification(
        rows, 6, n_informative=4, n_classes=3, flip_y=0.25, random_state=seed
    )
    return X.round(1), y


def plain_root(X, y):
    """The first cut as the method defines it, with every entropy worked out afresh."""

    def bits(values):
        return stats.entropy(np.bincount(values), base=2)

    least, found = max(2, min(25, 0.1 * len(y) / len(set(y)))), []
    for column, values in enumerate(X.T):
        sides = {cut: values <= cut for cut in np.unique(values)}
        gains = {
            cut: bits(y) - left.mean() * bits(y[left]) - (~left).mean() * bits(y[~left])
            for cut, left in sides.items()
            if min(left.sum(), (~left).sum()) >= least
        }
        cut = max(gains, key=gains.get)
        if (gain := gains[cut] - np.log2(len(gains)) / len(y)) > 0:
            found.append((gain / bits(sides[cut]), gain, column, cut))
    mean = np.mean([gain for _, gain, _, _ in found])
    return max(entry for entry in found if entry[1] >= mean - 1e-3)[2:]


@parametrize_with_checks([C45Classifier()])
def test_it_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(4))
def test_the_first_cut_has_the_best_gain_ratio_among_good_gains(seed):
    X, y = noisy(200, seed)
    tree = C45Classifier(confidence=None, min_gap=0).fit(X, y).tree_
    assert (tree.column[0], tree.threshold[0]) == plain_root(X, y)


@given(st.integers(0, 1000), st.integers(1, 6), st.booleans())
def test_leaves_hold_enough_rows_and_give_their_class_shares(seed, least, raising):
    X, y = noisy(200, seed)
    model = C45Classifier(min_samples_leaf=least, subtree_raising=raising).fit(X, y)
    ends, shares = model.apply(X), model.predict_proba(X)
    assert set(ends) == set(np.flatnonzero(model.tree_.column == LEAF))
    for leaf in set(ends):
        here = ends == leaf
        assert here.sum() >= least
        assert np.allclose(shares[here], np.bincount(y[here], minlength=3) / here.sum())


@pytest.mark.parametrize(("right", "wrong"), [(1, 0), (6, 0), (15, 1), (40, 9), (900, 100)])
def test_expected_errors_are_near_the_exact_binomial_limit(right, wrong):
    exact = (right + wrong) * stats.beta.ppf(0.75, wrong + 1, right)
    found = expected_errors(np.array([right, wrong]), 0.25, NormalDist().inv_cdf(0.75))
    assert found == pytest.approx(exact, abs=0.1)


def test_a_lower_confidence_gives_a_smaller_tree():
    X, y = noisy(2000, 0)
    whole, usual, harsh = (C45Classifier(confidence=c).fit(X, y) for c in (None, 0.25, 0.001))
    assert whole.n_nodes_ > usual.n_nodes_ > harsh.n_nodes_


def test_a_tree_deeper_than_the_recursion_limit_is_grown_and_pruned():
    X = np.repeat(np.arange(1200), 100)[:, None]
    y = X[:, 0] % 2
    model = C45Classifier().fit(X, y)
    depth = np.zeros(model.n_nodes_, int)
    for node in np.flatnonzero(model.tree_.column != LEAF):
        depth[model.tree_.left[node] :][:2] = depth[node] + 1
    assert depth.max() > 1000
    assert model.score(X, y) == 1


@pytest.mark.parametrize("pair", [(1e308, 1.7e308), (1e27, np.nextafter(1e27, 2e27))])
def test_huge_and_neighbouring_values_are_told_apart(pair):
    X, y = np.repeat(pair, 3)[:, None], np.repeat([0, 1], 3)
    assert C45Classifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("bad", [{"confidence": 0}, {"min_samples_leaf": 0}, {"min_gap": -1}])
def test_a_parameter_out_of_range_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        C45Classifier(**bad).fit(*noisy(20, 0))


@pytest.mark.parametrize(
    ("options", "parameters"),
    [((), {}), (("-S",), {"subtree_raising": False}), (("-U",), {"confidence": None})],
)
def test_it_predicts_as_weka_does(options, parameters):
    weka = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "c45_against_weka.py")
    if not (weka["WEKA"].exists() and shutil.which("java")):
        pytest.skip("needs Java and Debian's weka package")
    X, y = noisy(2500, 0)
    X, y, test = X[:1500], y[:1500], X[1500:] + 5e-7
    ours, (theirs, nodes) = C45Classifier(**parameters).fit(X, y), weka["j48"](X, y, test, options)
    assert ours.n_nodes_ == nodes
    assert ours.predict(test).tolist() == theirs.tolist()


def test_naive_bayes_gives_a_class_of_one_row_some_width():
    X, y = [[0, 7], [1, 7], [2, 7], [10, 7]], ["many", "many", "many", "one"]
    assert FlooredNaiveBayes().fit(X, y).predict([[9, 7], [9, 8], [3, 7]]).tolist() == [
        "one",
        "one",
        "many",
    ]


@pytest.mark.parametrize("y", [["a"], ["a", "a", "b"]])
def test_the_four_classifiers_fit_one_row_and_identical_rows(y):
    for classifier in weka_classifiers(2, seed=0).values():
        classifier.fit(np.ones((len(y), 2)), y)
        assert np.allclose(classifier.predict_proba(np.eye(2)).sum(axis=1), 1)

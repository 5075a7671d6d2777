import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from flowsift.forest import Examples, Forest, grow, grow_forest
from flowsift.forest.vote import likeliest


def table(rows, width=6, classes=4, seed=0, noise=0.2, levels=256):
    generator = np.random.default_rng(seed)
    X = generator.integers(levels, size=(rows, width), dtype=np.uint8)
    y = (X[:, 0].astype(int) + X[:, -1]) * classes // (2 * levels)
    return X, np.where(generator.random(rows) < noise, generator.integers(classes, size=rows), y)


def grown(X, y, weights=None, **options):
    examples = Examples(X.T, y, np.ones(len(y)) if weights is None else weights)
    return grow_forest(examples, **{"seed": 0, "trees": 20, "tries": 2, **options})


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (ExtraTreesClassifier(20), 150),  # swept
        (ExtraTreesClassifier(20), 420),  # around the most leaves that a sweep takes
        (RandomForestClassifier(10), 5000),  # walked
        (RandomForestClassifier(10, max_depth=4, class_weight="balanced"), 500),  # impure leaves
        (DecisionTreeClassifier(max_leaf_nodes=256), 3000),
        (DecisionTreeClassifier(), 1),
    ],
)
def test_the_kernel_gives_scikit_learns_probabilities(model, rows):
    model.set_params(random_state=0).fit(*table(rows))
    new, _ = table(2500, seed=1)
    ours = Forest.from_sklearn(model).probabilities(new.T).T
    np.testing.assert_allclose(ours, model.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("leaves", [255, 256])
def test_a_tree_whose_leaves_use_every_byte_is_swept_rightly(leaves):
    X = np.arange(256, dtype=np.uint8)[:, None]
    y = np.arange(leaves) % 3
    model = DecisionTreeClassifier().fit(X[:leaves], y)
    assert model.get_n_leaves() == leaves
    assert (Forest.from_sklearn(model).probabilities(X.T).argmax(axis=0) == model.predict(X)).all()


@given(st.integers(0, 1100), st.integers(1, 200), st.integers(2, 256), st.integers(0, 99))
def test_any_batch_size_and_forest_agree_with_scikit_learn(rows, trained_on, levels, seed):
    model = ExtraTreesClassifier(3, random_state=seed)
    model.fit(*table(trained_on, width=3, seed=seed, levels=levels))
    new, _ = table(rows + 1, width=3, seed=seed + 1)
    ours = Forest.from_sklearn(model).probabilities(new[:rows].T).T
    np.testing.assert_allclose(ours, model.predict_proba(new)[:rows], atol=1e-6)


def test_grown_trees_recall_every_distinct_training_row():
    X, y = table(700)
    assert (grown(X, y).probabilities(X.T)[y, np.arange(700)] == 1).all()


def test_identical_rows_with_different_classes_share_the_vote_by_weight():
    forest = grown(np.zeros((3, 2), np.uint8), np.array([0, 1, 1]), np.array([6.0, 1, 1]))
    assert forest.probabilities(np.zeros((2, 1), np.uint8)).ravel().tolist() == [0.75, 0.25]


def test_grown_trees_match_scikit_learns_extra_trees_in_size_and_accuracy():
    (X, y), (new, truth) = table(1500), table(4000, seed=1, noise=0)
    ours = grown(X, y, trees=60)
    theirs = ExtraTreesClassifier(60, max_features=2, random_state=0).fit(X, y)
    accuracy = (ours.probabilities(new.T).argmax(axis=0) == truth).mean()
    assert accuracy == pytest.approx(theirs.score(new, truth), abs=0.015)
    nodes = sum(tree.tree_.node_count for tree in theirs.estimators_)
    assert len(ours.feature) == pytest.approx(nodes, rel=0.03)


def test_the_forest_does_not_depend_on_the_number_of_cores(monkeypatch):
    X, y = table(200)
    monkeypatch.setattr(grow, "CORES", 1)
    alone = grown(X, y)
    monkeypatch.setattr(grow, "CORES", 32)
    np.testing.assert_equal(grown(X, y).to_section().arrays, alone.to_section().arrays)


def test_features_with_more_tickets_are_cut_more_often():
    cuts = grown(*table(300), tries=1, tickets=np.array([1, 9, 1, 1, 1, 1])).cuts_by_feature(6)
    assert cuts[1] > 3 * np.delete(cuts, 1).max()


def test_likeliest_is_the_weighted_argmax():
    shares = np.random.default_rng(0).integers(5, size=(7, 999)).astype(np.float32)
    emphasis = np.linspace(1, 2, 7, dtype=np.float32)
    assert (likeliest(shares, emphasis) == (shares * emphasis[:, None]).argmax(axis=0)).all()

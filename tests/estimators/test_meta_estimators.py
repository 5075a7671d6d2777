import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_blobs
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from flowsift import InputError
from flowsift.estimators import ClusterExperts, EntropySelfTraining
from flowsift.estimators.balancing import balanced

TREE = DecisionTreeClassifier()


@pytest.fixture(scope="module")
def smote():
    pytest.importorskip("imblearn")


def partly_labelled():
    X, truth = make_blobs(600, centers=[[0, 0], [4, 0], [0, 4]], random_state=0)
    return X, np.where(np.arange(600) < 60, truth, -1), truth


def three_regions():
    """A diagonal border, a chequerboard, and a region of one class."""
    X = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    y = np.concatenate(
        [
            np.where(X[:300].sum(1) > 0, "a", "b"),
            np.where(X[300:600].prod(1) > 0, "b", "c"),
            ["d"] * 300,
        ]
    )
    return X + np.repeat([[0, 0], [30, 0], [0, 30]], 300, axis=0), y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [EntropySelfTraining(GaussianNB()), ClusterExperts([TREE, GaussianNB()], n_clusters=2)],
    ids=["self-training", "cluster-experts"],
)
def test_scikit_learn_accepts_it(estimator):
    check_estimator(estimator)


def test_a_search_tunes_self_training_and_scores_only_labelled_rows():
    X, y, _ = partly_labelled()
    pipeline = make_pipeline(MinMaxScaler(), EntropySelfTraining(GaussianNB()))
    search = GridSearchCV(pipeline, {"entropyselftraining__estimator__var_smoothing": [1e-9]}, cv=3)
    assert search.fit(X, y).best_score_ > 0.85


def test_a_search_finds_that_clusters_help_a_linear_model():
    X, y = three_regions()
    pipeline = make_pipeline(MinMaxScaler(), ClusterExperts(LinearSVC(C=1000)))
    search = GridSearchCV(pipeline, {"clusterexperts__n_clusters": [1, 3]}, cv=2).fit(X, y)
    assert search.best_params_ == {"clusterexperts__n_clusters": 3}


def test_pseudo_labels_are_the_uncertain_yet_confident_rows():
    X, y, _ = partly_labelled()
    model = EntropySelfTraining(GaussianNB()).fit(X, y)
    shares = GaussianNB().fit(X[:60], y[:60]).predict_proba(X[60:])
    entropy = stats.entropy(shares, base=2, axis=1)
    threshold = entropy.mean() + 0.5 * entropy.std()
    taken = (entropy > threshold) & (shares.max(axis=1) > 0.8)
    assert model.threshold_ == pytest.approx(threshold)
    assert taken.any()
    assert model.certain_.tolist() == [False] * 60 + (entropy <= threshold).tolist()
    assert model.pseudo_labelled_.tolist() == [False] * 60 + taken.tolist()
    assert model.initial_estimator_.predict_proba(X[60:]) == pytest.approx(shares)
    again = GaussianNB().fit([*X[:60], *X[60:][taken]], [*y[:60], *shares[taken].argmax(axis=1)])
    assert model.predict_proba(X) == pytest.approx(again.predict_proba(X))


def test_later_rounds_keep_earlier_pseudo_labels_and_add_more():
    X, y, _ = partly_labelled()
    one, three = (EntropySelfTraining(GaussianNB(), rounds=n).fit(X, y) for n in (1, 3))
    early = one.pseudo_labelled_
    assert (three.transduction_[early] == one.transduction_[early]).all()
    assert three.pseudo_labelled_.sum() > early.sum()
    assert len(three.thresholds_) == 3


@pytest.mark.parametrize("kind", [object, str])
def test_minus_one_among_names_is_no_class(kind):
    y = np.array(["a", "a", -1, -1, "b", "b"], kind)
    model = EntropySelfTraining(GaussianNB()).fit([[0], [1], [2], [7], [8], [9]], y)
    assert model.classes_.tolist() == ["a", "b"]


def test_smote_never_treats_unlabelled_rows_as_a_class(smote):
    X, y, _ = partly_labelled()
    model = EntropySelfTraining(GaussianNB(), smote=True).fit(X, y)
    assert model.initial_estimator_.model.class_count_.tolist() == [np.bincount(y[:60]).max()] * 3


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (EntropySelfTraining(), [-1, -1], "Label at least one"),
        (EntropySelfTraining(LinearSVC()), [0, 1], "predict_proba"),
        (ClusterExperts(balance="all"), [0, 1], "Choose one of"),
        (ClusterExperts([]), [0, 1], "at least one classifier"),
    ],
)
def test_bad_input_is_refused_with_the_remedy(estimator, y, message):
    with pytest.raises(InputError, match=message):
        estimator.fit([[0], [1]], y)


@given(st.lists(st.integers(1, 12), min_size=2, max_size=4), st.integers(1, 15), st.booleans())
def test_balancing_reaches_its_size_within_each_class_s_own_range(smote, counts, cap, undersample):
    y = np.arange(len(counts)).repeat(counts)
    X = 10 * y[:, None] + np.random.default_rng(0).random((len(y), 2))
    rows, labels = balanced(X, y, seed=0, cap=cap, undersample=undersample)
    size = min(cap, round(np.mean(counts)) if undersample else max(counts))
    assert np.bincount(labels).tolist() == [size if undersample else max(size, n) for n in counts]
    assert (rows // 10 == labels[:, None]).all()


def test_smote_without_its_package_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "imblearn.over_sampling", None)
    with pytest.raises(InputError, match=r"\[studies\]"):
        balanced(np.eye(5), np.array([0, 0, 0, 1, 1]), seed=0)


@pytest.mark.parametrize("balance", ["none", "cluster", "whole"])
def test_each_region_gets_the_expert_that_suits_it(smote, balance):
    X, y = three_regions()
    candidates = {"line": LogisticRegression(C=100), "tree": TREE}
    model = ClusterExperts(candidates, balance=balance, max_clusters=6, validation_share=0.5).fit(
        X, y
    )
    clusters = [model.clusters_[at] for at in model.route(X[::300])]
    assert model.n_clusters_ == 3
    assert [cluster.chosen for cluster in clusters] == ["line", "tree", "constant"]
    assert clusters[2].counts.tolist() == [0, 0, 0, 300]
    assert model.score(X, y) > 0.97


def test_synthetic_rows_never_validate(smote):
    """On noise, 1-NN would score far above chance if it met blends of its validation rows."""
    X, y = np.random.default_rng(0).random((400, 20)), np.arange(400) < 40
    candidates = {"near": KNeighborsClassifier(1), "tree": TREE}
    for balance in ("cluster", "whole"):
        model = ClusterExperts(candidates, n_clusters=1, balance=balance).fit(X, y)
        assert model.clusters_[0].scores["near"] < 0.6


def test_given_validation_rows_decide():
    X, y = three_regions()
    model = ClusterExperts({"bayes": GaussianNB()}, n_clusters=1, scoring="accuracy")
    model.fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
    expected = GaussianNB().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    assert model.clusters_[0].scores == {"bayes": pytest.approx(expected)}


def test_xgboost_works_in_a_cluster_that_lacks_the_first_class():
    xgboost = pytest.importorskip("xgboost")
    X, y = three_regions()
    expert = xgboost.XGBClassifier(n_estimators=20, n_jobs=1)
    assert ClusterExperts(expert, n_clusters=3).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("expert", [KNeighborsClassifier(), AdaBoostClassifier(), GaussianNB()])
def test_tiny_clusters_and_identical_rows_are_learnt(expert):
    model = ClusterExperts(expert, n_clusters=2).fit([[0], [0], [9], [10]], list("abcd"))
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5, 0, 0]]
    assert model.predict([[9]])[0] in "cd"


@pytest.mark.parametrize("score", ["f_classif", "mutual_info"])
def test_the_best_columns_are_kept(score):
    X, y = three_regions()
    X = np.column_stack([np.random.default_rng(1).random(900), X, np.ones(900)])
    model = ClusterExperts(TREE, n_clusters=2, k_best=2, column_score=score).fit(X, y)
    assert model.columns_.tolist() == SelectKBest(k=2).fit(X[:, :3], y).get_support(True).tolist()


def test_rows_far_from_every_centre_are_unknown():
    X, y = three_regions()
    model = ClusterExperts(TREE, n_clusters=3, unknown_share=0.05).fit(X, y)
    assert model.is_unknown(X).mean() == pytest.approx(0.05)
    assert model.is_unknown([[15, 15]]).all()
    assert model.distance([[3, 4]]) == pytest.approx([5], abs=0.1)

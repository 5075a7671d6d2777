"""The steps of `ClusterExperts` that come before any expert is trained."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from flowsift.clustering.elbow import elbow
from flowsift.clustering.euclidean import Floats, Rows

RESTARTS = 3


def default_candidates() -> dict[str, Any]:
    # The forest leads, because the first candidate wins ties and clusters too small to validate.
    return {
        "random forest": RandomForestClassifier(),
        "Gini tree": DecisionTreeClassifier(),
        "entropy tree": DecisionTreeClassifier(criterion="entropy"),
        "naive Bayes": GaussianNB(),
        "k-NN": KNeighborsClassifier(),
    }


def k_means(X: Floats, counts: Sequence[int], seed: int) -> tuple[Floats, dict[int, float]]:
    """The centres at the elbow of `counts`, none without a row, and the inertia of each count."""
    # Identical rows project alike, so this counts distinct rows without sorting the table.
    distinct = len(np.unique((X * np.random.default_rng(seed).random(X.shape[1])).sum(axis=1)))
    fits = [
        KMeans(count, n_init=RESTARTS, random_state=seed).fit(X)
        for count in sorted({min(count, distinct) for count in counts})
    ]
    inertias = {fit.n_clusters: float(fit.inertia_) for fit in fits}
    centres = fits[elbow(list(inertias.values())) - 1].cluster_centers_
    return centres[np.unique(nearest_centre(X, centres)[0])], inertias


def nearest_centre(X: Floats, centres: Floats) -> tuple[Rows, Floats]:
    """Each row's closest centre, and its distance."""
    # scikit-learn's distances go through a matrix product, whose rounding depends on the batch.
    table = cdist(X, centres)
    return table.argmin(axis=1), table.min(axis=1)


def held_out(y: Rows, share: float, seed: int) -> NDArray[np.bool_]:
    """A random `share` of each class, rounded up, but never its last row."""
    held, generator = np.zeros(len(y), bool), np.random.default_rng(seed)
    for each in np.unique(y):
        rows = np.flatnonzero(y == each)
        count = min(int(np.ceil(share * len(rows))), len(rows) - 1)
        held[generator.choice(rows, count, replace=False)] = True
    return held

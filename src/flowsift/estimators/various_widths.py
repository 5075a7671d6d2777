"""Various-widths clustering as a scikit-learn clusterer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from flowsift.clustering.various_widths import S_MAX, SAMPLE_SHARE, various_widths


class VariousWidthsClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Many small clusters, narrow where rows are dense, each with its exact medoid.

    It condenses a table and does not look for its few natural groups. Scale the columns first.
    No cluster holds more than `s_max` distinct rows, and the result depends on their order.
    `flowsift.clustering.various_widths.various_widths` explains the other options.

    Fitting sets `labels_`, `n_clusters_`, `medoid_indices_`, `cluster_centers_` (the medoids)
    and `clusters_`, which has the counts, OVS, OPS and time.

    >>> model = VariousWidthsClustering().fit([[0.0], [0.1], [0.2], [5.0], [5.1]])
    >>> model.labels_.tolist(), model.predict([[4.0]]).tolist()
    ([0, 0, 0, 1, 1], [1])
    """

    def __init__(
        self,
        *,
        s_max: int = S_MAX,
        sample_share: float = SAMPLE_SHARE,
        weighted_widths: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.s_max = s_max
        self.sample_share = sample_share
        self.weighted_widths = weighted_widths
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        check_scalar(self.s_max, "s_max", Integral, min_val=1)
        points = validate_data(self, X, dtype=[np.float64, np.float32])
        seed = self.random_state
        self.clusters_ = various_widths(
            points,
            self.s_max,
            seed=seed if isinstance(seed, int) else check_random_state(seed).randint(2**31 - 1),
            sample_share=self.sample_share,
            weighted_widths=self.weighted_widths,
        )
        self.labels_, self.medoid_indices_ = self.clusters_.labels, self.clusters_.medoids
        self.cluster_centers_ = points[self.medoid_indices_]
        self.n_clusters_ = len(self.clusters_)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """The cluster with the nearest medoid.

        On the fitted rows this can differ from `labels_`, where a row joins the first cluster
        that it fits.
        """
        check_is_fitted(self)
        points = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return np.asarray(pairwise_distances_argmin(points, self.cluster_centers_))

"""Any classifier, as a part of a larger model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import check_random_state


def seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**30))


@dataclass(frozen=True)
class Member:
    """A classifier fitted on some of the classes, that answers in terms of all of them."""

    model: Any  # knows its classes as 0, 1, 2..., as XGBoost demands
    present: NDArray[np.int64]  # their positions in `classes_`
    classes_: NDArray[Any]

    @classmethod
    def fitted(
        cls, template: Any, X: NDArray[Any], y: NDArray[np.int64], classes: NDArray[Any], seed: int
    ) -> Self:
        """Fit a copy of `template`, where `y` holds positions in `classes`."""
        present, numbered = np.unique(y, return_inverse=True)
        # Boosting and naive Bayes fail where there is nothing to tell apart.
        constant = len(present) == 1 or not np.ptp(X, axis=0).any()
        model = DummyClassifier() if constant else clone(template)
        for name, value in model.get_params().items():
            if name.endswith("random_state") and value is None:
                model.set_params(**{name: seed})
            elif name.endswith("n_neighbors") and value > len(y):
                model.set_params(**{name: len(y)})
        return cls(model.fit(X, numbered), present, classes)

    @property
    def constant(self) -> bool:
        return isinstance(self.model, DummyClassifier)

    def predict_proba(self, X: NDArray[Any]) -> NDArray[np.float64]:
        """One column for each of `classes_`. A model with no probabilities gives 0 or 1."""
        shares = np.zeros((len(X), len(self.classes_)))
        if hasattr(self.model, "predict_proba"):
            shares[:, self.present] = self.model.predict_proba(X)
        else:
            shares[np.arange(len(X)), self.present[self.model.predict(X)]] = 1
        return shares

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

"""The papers' classifiers, and running their fits side by side."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import ThreadpoolController
from xgboost import XGBClassifier

from flowsift.compiled import on_all_cores
from flowsift.progress import stage

Key = TypeVar("Key")
Result = TypeVar("Result")

FOREST, XGBOOST, BOOSTING = "random forest", "XGBoost", "gradient boosting"


def classifiers(names: Sequence[str], trees: int) -> dict[str, Any]:
    """Unfitted classifiers. With 100 trees they are their libraries' defaults, as in the papers."""
    every = {
        "decision tree": DecisionTreeClassifier(),
        "Gini tree": DecisionTreeClassifier(),
        "entropy tree": DecisionTreeClassifier(criterion="entropy"),
        FOREST: RandomForestClassifier(trees),
        "extra trees": ExtraTreesClassifier(trees),
        BOOSTING: GradientBoostingClassifier(n_estimators=trees),
        XGBOOST: XGBClassifier(n_estimators=trees, n_jobs=1),
        "AdaBoost": AdaBoostClassifier(n_estimators=trees // 2),
        "naive Bayes": GaussianNB(),
        "k-NN": KNeighborsClassifier(),
    }
    return {name: every[name] for name in names}


def run_all(title: str, jobs: Mapping[Key, Callable[[], Result]]) -> dict[Key, Result]:
    """Run the jobs in their order, one to a core.

    A job stays on its own thread, so its sums come out the same on any number of cores. The
    classifiers of separate jobs rely on that to be given the same clusters.
    """
    pools = ThreadpoolController()
    with stage(title, len(jobs)) as advance, pools.limit(limits=1), warnings.catch_warnings():
        # With a row or two of each class, scikit-learn suspects a regression, once for every tree.
        warnings.filterwarnings("ignore", "The number of unique classes is greater")

        def run(job: Callable[[], Result]) -> Result:
            with pools.select(user_api="openmp").limit(limits=1):  # a limit of each thread's own
                result = job()
            advance(1)
            return result

        return dict(zip(jobs, on_all_cores(run, jobs.values()), strict=True))

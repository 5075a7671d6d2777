"""The paper's models, and the figures of its Table 1."""

from flowsift.studies.models import FOREST, XGBOOST

MODELS = ("Gini tree", "entropy tree", FOREST, "naive Bayes", XGBOOST, "k-NN")
BALANCING = {"none": "none", "cluster": "per cluster", "whole": "whole set"}
DROPPED = ("pkSeqID", "seq")

HEADLINE = {"accuracy": 0.9999}
CHOSEN = ("k-NN", "entropy tree", "entropy tree")  # from Table 2, which is balanced per cluster

# By balancing mode, a row for each cluster and a column for each of MODELS.
ACCURACY = {
    "none": (
        (1.0, 0.999995963, 1.0, 0.999991926, 1.0, 0.999995963),
        (0.999996796, 0.999996796, 0.999871877, 0.999996796, 0.999839846, 0.999996796),
        (0.999933481, 0.999947735, 0.996674078, 0.989718151, 0.999928730, 0.999938232),
    ),
    "cluster": (
        (0.999995963, 0.999995963, 1.0, 0.999995963, 1.0, 1.0),
        (0.999996796, 0.999996796, 0.999996796, 0.999990390, 0.999903907, 0.999996796),
        (0.999942984, 0.999952486, 0.985917099, 0.977854115, 0.999966740, 0.999938232),
    ),
    "whole": (
        (1.0, 0.999998398, 0.999983980, 0.999288733, 1.0, 1.0),
        (0.999930753, 0.999997230, 0.994396603, 0.918914165, 0.999958452, 0.999990305),
        (1.0, 1.0, 1.0, 0.999897054, 1.0, 0.999948527),
    ),
}

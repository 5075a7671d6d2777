"""The scikit-learn face."""

from flowsift.estimators.c45 import C45Classifier
from flowsift.estimators.various_widths import VariousWidthsClustering

__all__ = ["C45Classifier", "VariousWidthsClustering"]

"""The scikit-learn face."""

from flowsift.estimators.c45 import C45Classifier
from flowsift.estimators.cluster_experts import ClusterExperts
from flowsift.estimators.self_training import EntropySelfTraining
from flowsift.estimators.various_widths import VariousWidthsClustering

__all__ = ["C45Classifier", "ClusterExperts", "EntropySelfTraining", "VariousWidthsClustering"]

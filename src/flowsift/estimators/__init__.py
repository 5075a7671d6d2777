"""The scikit-learn face."""

from flowsift.estimators.c45 import C45Classifier

__all__ = ["C45Classifier"]

"""What is known about public datasets, and the demo's traffic."""

from flowsift.datasets.description import Dataset
from flowsift.datasets.public import DATASETS, recognise

__all__ = ["DATASETS", "Dataset", "recognise"]

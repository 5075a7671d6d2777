"""What is known about public datasets, and the demo's traffic."""

from flowsift.datasets.description import Dataset
from flowsift.datasets.public import DATASETS, dataset_named, recognise

__all__ = ["DATASETS", "Dataset", "dataset_named", "recognise"]

"""A `label` column for the datasets that are published with the class in each file's path."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from flowsift.datasets import recognise
from flowsift.errors import InputError
from flowsift.readers.batch import Batch
from flowsift.schema import name_key


class PathLabels:
    """Labels one input's batches, and refuses to label only some of its files."""

    def __init__(self) -> None:
        self._named = self._nameless = ""  # a file of each kind, once met

    def added(self, batch: Batch) -> Batch:
        dataset = recognise(batch.frame.columns)
        if dataset is None or not dataset.path_pattern:
            return batch
        if set(map(name_key, dataset.labels)) & set(map(name_key, batch.frame.columns)):
            return batch
        name = dataset.class_in(Path(batch.source).absolute().as_posix())
        if name:
            self._named = batch.source
        else:
            self._nameless = batch.source
        if self._named and self._nameless:
            raise InputError(
                f"The path {self._nameless} names no class of {dataset.title}, as {self._named} "
                "does. Give the file its published name and folder, or read it separately."
            )
        if name is None:
            return batch
        return replace(batch, frame=batch.frame.with_columns(pl.lit(name).alias(dataset.labels[0])))

"""What every study is asked, whatever its own options."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from flowsift.datasets import Dataset
from flowsift.evaluation.split import Rows, stratified_split
from flowsift.studies.data import Data, Source, Wanted, draw
from flowsift.studies.preparation import TEST_SHARE


@dataclass(frozen=True)
class Request:
    source: Source
    label: str | None
    quick: bool
    seeds: int

    def draw(self, want: Callable[[Dataset | None], Wanted]) -> Data:
        return draw(self.source, self.label, want)

    def splits(self, classes: pl.Series) -> Iterator[tuple[int, tuple[Rows, Rows]]]:
        """Each seed, with its training and test rows."""
        for seed in range(self.seeds):
            yield seed, stratified_split(classes, TEST_SHARE, seed=seed)

    def settings(self, data: Data, effort: Any, **own: Any) -> dict[str, Any]:
        """What a reader needs in order to repeat the run. `effort` is the study's dataclass."""
        common = {"quick": self.quick, "seeds": self.seeds, "rows": len(data.flows)}
        return common | asdict(effort) | own

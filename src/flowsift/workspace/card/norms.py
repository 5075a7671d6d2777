"""What is usual in a pool, and how one flow departs from it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from flowsift.features.context import DESCRIPTIONS
from flowsift.features.frames import as_numbers
from flowsift.pool import Pool
from flowsift.schema import Role
from flowsift.workspace.card import wording

SAMPLE_ROWS = 20_000
FEWEST_FOR_A_SHARE = 5
RARE = 0.05  # the largest share of flows that can be this extreme, for a value to be unusual
TYPICAL = 0.6  # the largest share of flows on one side of a typical value
ALIKE = 0.9  # rank correlation above which two columns state one fact
_ALWAYS_EVIDENCE = {"service", "state", *DESCRIPTIONS}  # whether or not they are features


@dataclass(frozen=True)
class Trait:
    """One value of a flow, against the rest of the pool."""

    column: str
    title: str
    value: str
    remark: str
    usual: str
    rarity: float  # the share of flows with this value, or with one further out


class Norms:
    """Shares are those of a random sample of the pool."""

    def __init__(self, pool: Pool) -> None:
        size = min(len(pool), SAMPLE_ROWS)
        ids = np.random.default_rng(pool.seed).choice(len(pool), size, replace=False)
        sample = pool.take(np.sort(ids))
        used = [c for c in pool.columns if c.used or c.name in _ALWAYS_EVIDENCE]
        numbers = {c.name: as_numbers(sample[c.name]) for c in used if c.role is Role.NUMBER}
        self._size = size
        self._sorted = {name: np.sort(each[~np.isnan(each)]) for name, each in numbers.items()}
        self._counts = {
            c.name: Counter(map(wording.text, sample[c.name]))
            for c in used
            if c.role is not Role.NUMBER
        }
        ranks = [pl.Series(each).rank().to_numpy() for each in numbers.values()]
        with np.errstate(all="ignore"):  # a constant column correlates with nothing
            alike = np.abs(np.atleast_2d(np.corrcoef(ranks))) > ALIKE if size > 1 and ranks else []
        self._echoes = {
            name: {other for other, same in zip(numbers, row, strict=True) if same}
            for name, row in zip(numbers, alike, strict=False)
        }

    def traits(self, flows: pl.DataFrame) -> list[list[Trait]]:
        """For each flow, every column that describes the traffic, rarest first."""
        by_column = [
            *(
                [self._of_number(name, float(value)) for value in as_numbers(flows[name])]
                for name in self._sorted
            ),
            *([self._of_category(name, cell) for cell in flows[name]] for name in self._counts),
        ]
        return [
            sorted(filter(None, traits), key=lambda trait: trait.rarity)
            for traits in zip(*by_column, strict=True)
        ]

    def distinct(self, traits: Iterable[Trait], most: int) -> list[Trait]:
        """The first `most` traits that do not repeat an earlier one in other words."""
        kept: list[Trait] = []
        said: set[str] = set()
        for trait in traits:
            if trait.column not in said and len(kept) < most:
                kept.append(trait)
                said |= {trait.column, *self._echoes.get(trait.column, ())}
        return kept

    def _of_number(self, name: str, value: float) -> Trait | None:
        values = self._sorted[name]
        if np.isnan(value) or not len(values):
            return None
        below = int(values.searchsorted(value)) / len(values)
        above = 1 - int(values.searchsorted(value, side="right")) / len(values)
        beyond = max(below, above)
        side = "higher" if below > above else "lower"
        remark = (
            f"{side} than {wording.percent(beyond)} of flows" if beyond > TYPICAL else "typical"
        )
        shown = wording.value_of(name, value)
        median = wording.value_of(name, values[len(values) // 2].item())
        usual = "" if median == shown else f"median {median}"
        return Trait(name, wording.title_of(name), shown, remark, usual, 1 - beyond)

    def _of_category(self, name: str, cell: object) -> Trait:
        counts, spelling = self._counts[name], wording.text(cell)
        share, [(commonest, _)] = counts[spelling] / self._size, counts.most_common(1)
        measurable = counts[spelling] >= FEWEST_FOR_A_SHARE or share > RARE
        remark = f"in {wording.percent(share)} of flows" if measurable else "in very few flows"
        usual = "" if commonest == spelling else f"most often {wording.value_of(name, commonest)}"
        shown = wording.value_of(name, spelling)
        return Trait(name, wording.title_of(name), shown, remark, usual, share)

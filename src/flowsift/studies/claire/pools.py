"""Pools and test sets with the paper's class shares, from whatever rows there are."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from flowsift.evaluation.split import Rows, stratified_split
from flowsift.schema import name_key
from flowsift.studies.claire.paper import TEST, VARIANTS, Design
from flowsift.studies.data import Data, Wanted
from flowsift.studies.preparation import TEST_SHARE

NATURAL = "natural"


@dataclass(frozen=True)
class Plan:
    """The rows that the study would like, with no pool above `most_rows`."""

    design: Design | None
    most_rows: int

    def rows(self, part: str) -> dict[str, int]:
        rows = self.design.rows(part) if self.design else {}
        most = self.most_rows * (TEST_SHARE / (1 - TEST_SHARE) if part == TEST else 1)
        scale = min(1.0, most / max(1, sum(rows.values())))
        return {name: math.ceil(scale * count) for name, count in rows.items()}

    def wanted(self) -> Wanted:
        pools = [self.rows(variant) for variant in VARIANTS]
        of_class = {
            name: 1
            + math.ceil(max(tested / TEST_SHARE, *(p[name] / (1 - TEST_SHARE) for p in pools)))
            for name, tested in self.rows(TEST).items()
        }
        natural = round(self.most_rows / (1 - TEST_SHARE))
        return Wanted(natural, of_class, families=bool(self.design and self.design.families))

    def fits(self, data: Data) -> bool:
        """Whether the data has enough of the paper's classes to resample."""
        rows = {name_key(name): count for name, count in data.totals.items()}
        return sum(rows.get(name_key(name), 0) > 1 for name in self.rows(TEST)) > 1


def splits(
    data: Data, plan: Plan, variants: Sequence[str], seed: int
) -> dict[str, tuple[Rows, Rows]]:
    """A pool and its test rows for the natural shares, and for each of `variants`."""
    natural = data.classes.set(pl.Series(~data.natural), None)
    found = {NATURAL: stratified_split(natural, TEST_SHARE, seed=seed)}
    if variants:
        train, test = stratified_split(data.classes, TEST_SHARE, seed=seed)
        test = resampled(data.classes, test, plan.rows(TEST), seed)
        for variant in variants:
            found[variant] = resampled(data.classes, train, plan.rows(variant), seed), test
    return found


def resampled(classes: pl.Series, rows: Rows, wanted: Mapping[str, int], seed: int) -> Rows:
    """Some of `rows`, each once, in the proportions of `wanted` as far as they go.

    The commonest class sets the size. If the scarcest did, a part of a dataset would leave a
    pool smaller than the budget. A class that is short gives all that it has.
    """
    shuffled = np.random.default_rng(seed).permutation(rows)
    keys = classes.gather(shuffled).str.to_lowercase()
    members = {name: shuffled[(keys == name.lower()).to_numpy()] for name in wanted}
    present = [name for name in wanted if len(members[name])]
    commonest = max(present, key=wanted.__getitem__)
    scale = min(1.0, len(members[commonest]) / wanted[commonest])
    taken = [members[name][: max(1, round(scale * wanted[name]))] for name in present]
    return np.sort(np.concatenate(taken))


def composition(data: Data, design: Design, found: Mapping[str, tuple[Rows, Rows]]) -> pl.DataFrame:
    """Each class's rows and share in each resampled part, beside the paper's."""
    parts = {name: pool for name, (pool, _) in found.items() if name != NATURAL}
    parts[TEST] = found[next(iter(parts))][1]
    records = []
    for part, rows in parts.items():
        ours = {name_key(name): n for name, n in data.classes.gather(rows).value_counts().rows()}
        papers = design.rows(part)
        records += [
            {
                "part": part,
                "class": name,
                "rows": ours.get(name_key(name), 0),
                "share": ours.get(name_key(name), 0) / len(rows),
                "paper_rows": count,
                "paper_share": count / sum(papers.values()),
            }
            for name, count in papers.items()
        ]
    return pl.DataFrame(records)


def shortages(data: Data, design: Design) -> list[str]:
    """Which classes the input has too few rows of for the paper's pools, in words."""
    has = {name_key(name): count for name, count in data.totals.items()}
    needs = {name: rows + design.rows(TEST)[name] for name, rows in design.rows("V1").items()}
    held = {name: has.get(name_key(name), 0) for name in needs}
    absent = [name for name in needs if not held[name]]
    short = [f"{n} ({held[n]:,} of {needs[n]:,})" for n in needs if 0 < held[n] < needs[n]]
    faults = [f"has no rows of {', '.join(absent)}"] if absent else []
    faults += [f"is short of rows in {', '.join(short)}"] if short else []
    if not faults:
        return []
    return [
        f"The input {', and '.join(faults)}. V1 to V3 are built from what there is, so their "
        "figures cannot confirm or refute the published ones."
    ]


def side_by_side(parts: pl.DataFrame) -> pl.DataFrame:
    """A `composition` with a row for each class and a column for each part."""
    cells = [
        f"{row['rows']:,}: {row['share']:.1%} ({row['paper_share']:.1%})"
        for row in parts.to_dicts()
    ]
    return parts.with_columns(cell=pl.Series(cells)).pivot("part", index="class", values="cell")

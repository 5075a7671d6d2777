"""CLAIRE against its baselines.

From "CLAIRE: A Four-Layer Active Learning Framework for Enhanced IoT Intrusion Detection",
sections 4 and 5.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from flowsift.errors import InputError
from flowsift.evaluation.split import Rows
from flowsift.learning.strategies import STRATEGIES
from flowsift.progress import stage
from flowsift.report.findings import Findings, Table
from flowsift.schema import name_key
from flowsift.studies.claire import paper, plots, pools
from flowsift.studies.claire.contest import Contest, Outcome, Record
from flowsift.studies.claire.pools import NATURAL, Plan
from flowsift.studies.claire.tables import CLAIRE, Results
from flowsift.studies.data import Data
from flowsift.studies.leaks import single_columns
from flowsift.studies.preparation import Prepared, Protocol, leaking_columns
from flowsift.studies.request import Request

COMPARED = (CLAIRE, "sift", "random", "margin", "usap", "lhce", "balanced-exploration")


@dataclass(frozen=True)
class Effort:
    most_pool_rows: int
    budgets: tuple[int, ...]
    batch: int


FULL = Effort(900_000, paper.BUDGETS, 10)
QUICK = Effort(5000, (100, 300), 50)


def study(
    request: Request,
    *,
    strategies: Sequence[str] = (),
    shares: Sequence[str] = (),
) -> Findings:
    """Run the study. `strategies` and `shares` narrow it, but never drop the headline's run."""
    effort = QUICK if request.quick else FULL
    rivals = _chosen(strategies or COMPARED, list(STRATEGIES), CLAIRE, "strategy")
    variants = _chosen(shares or paper.VARIANTS, [NATURAL, *paper.VARIANTS], NATURAL, "pool")[1:]
    data = request.draw(
        lambda found: Plan(paper.DESIGNS.get(found), effort.most_pool_rows).wanted()
    )
    plan, left_out = (
        Plan(paper.DESIGNS.get(data.dataset), effort.most_pool_rows),
        leaking_columns(data),
    )
    design = plan.design if plan.fits(data) else None
    notes = _about_the_rows(data, design, variants)
    variants = variants if design else []
    elsewhere = [CLAIRE, "random"] if request.quick and not strategies else rivals
    entrants = {NATURAL: rivals, **dict.fromkeys(variants, elsewhere)}

    splits = [pools.splits(data, plan, variants, seed) for seed in range(request.seeds)]
    is_papers = design is not None and data.is_from(design.dataset)
    results = Results(
        *_compete(data, splits, entrants, effort),
        published=design.published() if design and is_papers else None,
    )
    natural = splits[0][NATURAL]
    with stage("Trying each s_max"):
        contest = Contest(data, Prepared(data, data.classes, natural, Protocol.LEAK_FREE), 0)
        sizes = pl.DataFrame(contest.cluster_sizes())
    alone, suspects = single_columns(
        Prepared(data, data.classes, natural, Protocol.AS_PUBLISHED), left_out
    )
    notes += suspects
    if not left_out:
        notes.append("No column is left out as a leak, so the two protocols give the same figures.")
    if small := [name for name, (pool, _) in splits[0].items() if len(pool) < effort.budgets[-1]]:
        notes.append(f"The larger budgets label the whole of these pools: {', '.join(small)}.")
    if is_papers:
        notes.append("The headline's published figures are V1's, the paper's own natural shares.")

    tables = {
        **results.tables(),
        "s-max": Table("Layer 1 against s_max: natural shares, leak-free", sizes, decimals=6),
        "single-columns": alone,
    }
    if design and variants:
        rows = pools.composition(data, design, splits[0])
        tables["pools"] = Table(
            "Rows in each pool", pools.side_by_side(rows), "Rows: share (the paper's share)."
        )
        tables["class-shares"] = Table("Class shares beside the paper's", rows, shown=False)
    return Findings(
        study=CLAIRE,
        title="CLAIRE: four-layer active learning",
        data=data.describe(),
        headline=f"CLAIRE at {min(effort.budgets[-1], len(natural[0]))} labels on natural class "
        "shares, mean of four classifiers",
        published=results.published_headline(),
        as_published=results.headline(Protocol.AS_PUBLISHED),
        leak_free=results.headline(Protocol.LEAK_FREE),
        settings=request.settings(
            data,
            effort,
            strategies=entrants,
            pool_rows={name: len(pool) for name, (pool, _) in splits[0].items()},
            test_rows={name: len(test) for name, (_, test) in splits[0].items()},
        ),
        left_out=left_out,
        notes=notes,
        tables=tables,
        plots=plots.plots(results, sizes),
    )


def _chosen(asked: Sequence[str], known: Sequence[str], always: str, what: str) -> list[str]:
    spelling = {name_key(name): name for name in known}
    for name in asked:
        if name_key(name) not in spelling:
            raise InputError(f"{name!r} is no {what}. Choose from: {', '.join(known)}.")
    return list(dict.fromkeys([always, *(spelling[name_key(name)] for name in asked)]))


def _about_the_rows(data: Data, design: paper.Design | None, variants: Sequence[str]) -> list[str]:
    notes = []
    if variants and design:
        notes += pools.shortages(data, design)
    elif variants:
        notes.append(
            "V1 to V3 are shares of the classes of N-BaIoT and CICIoT2023, which this input does "
            "not have, so only its natural shares are run."
        )
    if design and design.families:
        notes.append("Classes are grouped into their families, as in the paper.")
    drawn = set(data.classes.filter(data.natural).unique())
    if missed := [name for name in data.totals if name not in drawn]:
        notes.append(f"Too rare to be among the rows drawn at natural shares: {', '.join(missed)}.")
    return notes


def _compete(
    data: Data,
    splits: Sequence[Mapping[str, tuple[Rows, Rows]]],
    entrants: Mapping[str, Sequence[str]],
    effort: Effort,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every score, and every time taken."""
    # The paper splits first and queries no test row, so only leaking columns part the protocols.
    alike = [[protocol] for protocol in Protocol] if leaking_columns(data) else [list(Protocol)]
    scores: list[Record] = []
    times: list[Record] = []

    def record(outcome: Outcome, **run: object) -> None:
        scores.extend({**run, **each} for each in outcome.scores)
        whole = {"layer": "all", "rows": None, "seconds": outcome.seconds}
        times.extend({**run, **each} for each in (*outcome.layers, whole))

    for shares, names in entrants.items():
        runs = len(splits) * len(alike) * len(names)
        with stage(f"Spending labels on {shares} shares", runs) as advance:
            for seed, split in enumerate(splits):
                for protocols in alike:
                    prepared = Prepared(data, data.classes, split[shares], protocols[-1])
                    contest = Contest(data, prepared, seed)
                    for name in names:
                        outcome = contest.run(name, effort.budgets, effort.batch)
                        for each in protocols:
                            record(
                                outcome, shares=shares, protocol=str(each), strategy=name, seed=seed
                            )
                        advance(1)
    return pl.from_dicts(scores, infer_schema_length=None), pl.from_dicts(times)

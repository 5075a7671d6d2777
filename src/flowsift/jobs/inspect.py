"""Looking a table over before anything is learnt from it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.compiled import on_all_cores
from flowsift.datasets import recognise
from flowsift.evaluation.leaks import audit_leaks
from flowsift.evaluation.split import even_sample
from flowsift.features import Column, assign_roles
from flowsift.features.frames import as_numbers, is_text
from flowsift.features.intake import read_batches
from flowsift.features.roles import PROTOCOL, words
from flowsift.jobs.detect import blaming, name_of
from flowsift.jobs.labelled import other_roles, read_labelled
from flowsift.pool import FrameSegment, Pool, Table
from flowsift.pool.parts import spooled
from flowsift.progress import stage
from flowsift.report import data_facts
from flowsift.report.data_facts import ColumnFacts, ColumnTally
from flowsift.report.data_report import DataReport
from flowsift.report.data_twins import counting_twins
from flowsift.schema import Role

SAMPLE_ROWS = 50_000  # for quartiles and correlations
MOST_DRAWN = 200_000  # of a table on disk, for the audit and the plots
_MOST_CODES = 256  # a "protocol" with more values than this is an average, not a code
_SHARES = {
    "Protocols": PROTOCOL,
    "Services": re.compile(r"service|app_?proto|l7_proto|application(_name)?"),
    "States": re.compile(r"(conn_|flow_|tcp_)?state(_number)?|flag"),
}


def inspect_files(
    sources: Sequence[str],
    label: str | None = None,
    *,
    roles: Mapping[str, str] | None = None,
    page: Path | None = None,
    seed: int = 0,
) -> DataReport:
    """Describe the files, audit them if there is a `label`, and write the HTML `page` if asked."""
    with _opened(sources, label) as (table, classes), blaming(sources):
        sample, wishes = table.sample(), other_roles(roles or {}, label or "")
        pool = Pool(table.segments, assign_roles(sample, wishes), seed=seed)
        defaults = assign_roles(sample) if wishes else pool.columns
        report = _describe(name_of(sources), pool, classes)
        with stage("Auditing"):
            drawn, classes = _drawn(pool, classes, mapped=page is not None)
            flows = _comparables(drawn.sample(), pool.columns)
            if classes is not None:
                report = replace(report, audit=audit_leaks(flows, classes, defaults, seed=seed))
    if page:
        from flowsift.report.data_page import write_page

        with stage("Drawing the report"):
            write_page(page, report, drawn, flows, classes)
    return report


@contextmanager
def _opened(sources: Sequence[str], label: str | None) -> Iterator[tuple[Table, pl.Series | None]]:
    if label is None:
        with spooled(read_batches(sources)) as table:
            yield table, None
    else:
        with read_labelled(sources, label) as labelled:
            yield labelled


def _drawn(pool: Pool, classes: pl.Series | None, *, mapped: bool) -> tuple[Pool, pl.Series | None]:
    """The flows in memory: all, or a sample with every class, and with landmarks if `mapped`."""
    if not pool.in_memory:
        most = min(MOST_DRAWN, pool.rows_held)
        ids = (
            _any_rows(pool, most) if classes is None else even_sample(classes, most, seed=pool.seed)
        )
        if mapped:
            pool, ids = pool.narrowed(ids)
        else:
            pool = Pool([FrameSegment(pool.take(ids))], pool.columns)
        classes = None if classes is None else classes.gather(ids)
    return pool, None if classes is None else classes.cast(pl.String)


def _any_rows(pool: Pool, most: int) -> NDArray[np.int64]:
    generator = np.random.default_rng(pool.seed)
    return np.sort(generator.choice(len(pool), min(most, len(pool)), replace=False))


def _comparables(flows: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    return pl.DataFrame([_comparable(flows[column.name], column) for column in columns])


def _comparable(cells: pl.Series, column: Column) -> pl.Series:
    """The column as numbers where a detector would read it so, and in a type that sorts."""
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return cells.hash().cast(pl.String).set(cells.is_null(), None)
    if column.used and column.role != Role.CATEGORY and not cells.dtype.is_numeric():
        values = as_numbers(cells, port=column.role == Role.PORT)
        return pl.Series(cells.name, values, nan_to_null=True).cast(pl.Float64)
    return cells.cast(pl.String) if is_text(cells) or cells.dtype == pl.Null else cells


def _describe(source: str, pool: Pool, classes: pl.Series | None) -> DataReport:
    """All but the audit, in one pass over the flows."""
    described = list(pool.columns)
    if classes is not None:
        described.append(Column(classes.name, Role.LABEL, False, "the classes to learn"))
    features = [column.name for column in pool.columns if column.used]
    wanted = _any_rows(pool, min(SAMPLE_ROWS, pool.rows_held))
    tallies: list[ColumnTally] = []
    samples = []
    with counting_twins(len(pool)) as twins, stage("Inspecting", len(pool)) as advance:
        for ids in [range(len(pool))] if pool.in_memory else pool.stretches():
            flows = _comparables(pool.slice(ids.start, len(ids)), pool.columns)
            these = None if classes is None else classes.slice(ids.start, len(ids))
            twins.add(flows, features, these)
            flows = flows if these is None else flows.with_columns(these.cast(pl.String))
            tallies = _tallied(flows, described, tallies)
            chosen = flows[wanted[(wanted >= ids.start) & (wanted < ids.stop)] - ids.start]
            samples.append(chosen.select(pl.selectors.numeric()))
            advance(len(ids))
        repeats, conflicts = twins.counted(classes)
    sample, nothing = pl.concat(samples), pl.Series([], dtype=pl.Float64)
    facts = [
        tally.facts(column, sample.get_column(column.name, default=nothing))
        for tally, column in zip(tallies, described, strict=True)
    ]
    numbers = [column.name for column in pool.columns if column.used and column.role == Role.NUMBER]
    return DataReport(
        source=source,
        dataset=recognise(column.name for column in described),
        rows=len(pool),
        label=None if classes is None else classes.name,
        columns=facts,
        repeats=repeats,
        shares=_shares(pool, classes, facts),
        correlations=data_facts.correlate(sample, numbers),
        audit=None,
        conflicts=conflicts,
    )


def _tallied(
    flows: pl.DataFrame, columns: Sequence[Column], earlier: Sequence[ColumnTally]
) -> list[ColumnTally]:
    def tally(at: int) -> ColumnTally:
        fresh = ColumnTally.of(flows[columns[at].name], columns[at])
        return earlier[at].merged(fresh) if earlier else fresh

    return on_all_cores(tally, range(len(columns)))


def _shares(
    pool: Pool, classes: pl.Series | None, facts: Sequence[ColumnFacts]
) -> list[data_facts.Shares]:
    """Of the classes, and of the columns that name a protocol, a service or a state."""
    coded = [each.column for each in facts[: len(pool.columns)] if 0 < each.distinct <= _MOST_CODES]
    found = [("Classes", c) for c in coded if c.role == Role.LABEL and classes is None]
    for title, pattern in _SHARES.items():
        found += [(title, column) for column in coded if pattern.fullmatch(words(column.name))]
    shares = [] if classes is None else [data_facts.shares_of("Classes", [classes])]
    for title, column in found:
        batches = (_comparable(batch.to_series(), column) for batch in pool.batches([column.name]))
        shares.append(data_facts.shares_of(title, batches))
    return shares

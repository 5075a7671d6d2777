"""Looking a table over before anything is learnt from it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from flowsift.compiled import on_all_cores
from flowsift.datasets import recognise
from flowsift.evaluation.leaks import audit_leaks
from flowsift.features import Column, assign_roles
from flowsift.features.frames import as_numbers, is_text
from flowsift.features.intake import read
from flowsift.features.roles import PROTOCOL, words
from flowsift.jobs.detect import blaming, name_of
from flowsift.jobs.labelled import read_labelled
from flowsift.progress import stage
from flowsift.report import data_facts
from flowsift.report.data_report import DataReport
from flowsift.schema import Role, name_key

SAMPLE_ROWS = 50_000  # for quartiles and correlations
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
    classes = None
    if label is None:
        with stage("Reading the flows"):
            flows = read(sources)
    else:
        flows, classes = read_labelled(sources, label)
    with blaming(sources), stage("Inspecting"):
        # The label column is gone by now, and no wish can make a feature of it.
        wishes = {
            n: r for n, r in (roles or {}).items() if not label or name_key(n) != name_key(label)
        }
        columns = assign_roles(flows, wishes)
        defaults = assign_roles(flows) if wishes else columns
        flows = pl.DataFrame([_comparable(flows[column.name], column) for column in columns])
        report = _describe(name_of(sources), flows, classes, columns, defaults, seed)
    if page:
        from flowsift.report.data_page import write_page

        with stage("Drawing the report"):
            write_page(page, report, flows, classes, seed=seed)
    return report


def _comparable(cells: pl.Series, column: Column) -> pl.Series:
    """The column as numbers where a detector would read it so, and in a type that sorts."""
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return cells.hash().cast(pl.String).set(cells.is_null(), None)
    if column.used and column.role != Role.CATEGORY and not cells.dtype.is_numeric():
        values = as_numbers(cells, port=column.role == Role.PORT)
        return pl.Series(cells.name, values, nan_to_null=True)
    return cells.cast(pl.String) if is_text(cells) or cells.dtype == pl.Null else cells


def _describe(
    source: str,
    flows: pl.DataFrame,
    classes: pl.Series | None,
    columns: Sequence[Column],
    defaults: Sequence[Column],
    seed: int,
) -> DataReport:
    whole, described = flows, list(columns)
    if classes is not None:
        whole = flows.with_columns(classes)
        described.append(Column(classes.name, Role.LABEL, False, "the classes to learn"))
    sample = whole.sample(min(len(whole), SAMPLE_ROWS), seed=seed)
    facts = on_all_cores(
        lambda column: data_facts.describe_column(whole[column.name], column, sample[column.name]),
        described,
    )
    hashes = flows[[column.name for column in columns if column.used]].hash_rows()
    numbers = [column.name for column in columns if column.used and column.role == Role.NUMBER]
    return DataReport(
        source=source,
        dataset=recognise(whole.columns),
        rows=len(flows),
        label=None if classes is None else classes.name,
        columns=facts,
        repeats=data_facts.count_repeats(whole, hashes),
        shares=_shares(whole, classes, facts),
        correlations=data_facts.correlate(sample, numbers),
        audit=None if classes is None else audit_leaks(flows, classes, defaults, seed=seed),
        conflicts=None if classes is None else data_facts.find_conflicts(hashes, classes),
    )


def _shares(
    flows: pl.DataFrame, classes: pl.Series | None, facts: Sequence[data_facts.ColumnFacts]
) -> list[data_facts.Shares]:
    """Of the classes, and of the columns that name a protocol, a service or a state."""
    coded = [each.column for each in facts if 0 < each.distinct <= _MOST_CODES]
    if classes is None:
        found = [("Classes", flows[column.name]) for column in coded if column.role == Role.LABEL]
    else:
        found = [("Classes", classes)]
    for title, pattern in _SHARES.items():
        found += [(title, flows[c.name]) for c in coded if pattern.fullmatch(words(c.name))]
    return [data_facts.shares_of(title, cells) for title, cells in found]

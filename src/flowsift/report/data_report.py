"""All that `flowsift inspect` found, and the words and JSON that every face shows of it."""

import shlex
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from flowsift.datasets import Dataset
from flowsift.evaluation.leaks import SMALLEST_CLASS, Audit, Leak
from flowsift.features import Column
from flowsift.report.data_facts import (
    NEAR_COPY,
    ColumnFacts,
    Conflicts,
    Correlations,
    Repeats,
    Shares,
)
from flowsift.schema import Role


@dataclass(frozen=True, kw_only=True)
class DataReport:
    source: str
    dataset: Dataset | None
    rows: int
    label: str | None
    columns: list[ColumnFacts]
    repeats: Repeats
    shares: list[Shares]
    correlations: Correlations
    audit: Audit | None
    conflicts: Conflicts | None

    @cached_property
    def roles(self) -> dict[str, Column]:
        return {facts.column.name: facts.column for facts in self.columns}

    @property
    def features(self) -> list[str]:
        return [name for name, column in self.roles.items() if column.used]

    @property
    def left_out(self) -> dict[str, list[str]]:
        """The columns that are not features, by reason."""
        by_reason: dict[str, list[str]] = {}
        for column in self.roles.values():
            if not column.used:
                by_reason.setdefault(column.reason, []).append(column.name)
        return by_reason

    @property
    def missing(self) -> int:
        return sum(facts.missing for facts in self.columns)

    @property
    def open_leaks(self) -> list[Leak]:
        """The flagged columns that a detector would learn from."""
        leaks = self.audit.leaks if self.audit else []
        return [leak for leak in leaks if self.roles[leak.column].used]

    def remedy(self, leak: Leak) -> str:
        column = self.roles[leak.column]
        if not column.used:
            return f"Already left out ({column.reason}). Drop it in any other tool too."
        return (
            "flowsift would learn from it. Unless it truly measures the traffic, pass "
            f"--ignore {shlex.quote(leak.column)} to init, train and simulate."
        )

    @property
    def audit_words(self) -> str:
        if self.label is None:
            labels = [
                f.column.name for f in self.columns if f.column.role == Role.LABEL and f.distinct
            ]
            hint = f" These look like labels: {', '.join(labels)}." if labels else ""
            return f"Give --label COL to audit the columns for leaks.{hint}"
        if (audit := self.audit) is None:
            return f"Not run: it needs two classes with {SMALLEST_CLASS} rows or more."
        found = "" if audit.leaks else "No column looks like a leak. "
        best = audit.best_ordinary
        ordinary = (
            f", and the best ordinary feature, {best}, {audit.scores[best]:.3f}" if best else ""
        )
        return (
            f"{found}Each column alone predicts {self.label} on {audit.rows:,} held-out rows of "
            f"{audit.classes} classes. In balanced accuracy, guessing scores "
            f"{audit.chance:.3f}{ordinary}."
        )

    @property
    def conflict_words(self) -> str:
        if not self.conflicts or not self.conflicts.rows:
            return "Rows that agree on every feature also agree on the label."
        return (
            f"{self._of_rows(self.conflicts.rows)} have a twin with the same features and another "
            f"label, which caps any model's accuracy on this table at "
            f"{self.conflicts.best_accuracy:.4f}."
        )

    @property
    def repeat_words(self) -> str:
        if not self.repeats.on_features:
            return "No row repeats another."
        return (
            f"Repeats of an earlier row: {self._of_rows(self.repeats.whole)} in every column, and "
            f"{self._of_rows(self.repeats.on_features)} in every feature. A random split puts such "
            "twins on both sides, which flatters a test score."
        )

    @property
    def correlation_words(self) -> str:
        compared, copies = len(self.correlations.names), len(self.correlations.near_copies)
        if compared < 2:
            return "Fewer than two numeric features vary, so there is nothing to correlate."
        return (
            f"Rank correlations of {compared:,} numeric features. Near copies of an earlier one "
            f"({NEAR_COPY} or more, either way): {copies:,}."
        )

    def _of_rows(self, count: int) -> str:
        return f"{count:,} row{'s' * (count != 1)} ({percent(count / self.rows)})"

    def as_json(self) -> dict[str, Any]:
        audit = self.audit
        return {
            "source": self.source,
            "dataset": self.dataset and self.dataset.name,
            "rows": self.rows,
            "label": self.label,
            "columns": [
                asdict(facts.column)
                | {"missing": facts.missing, "infinite": facts.infinite, "distinct": facts.distinct}
                | {"spread": facts.spread and facts.spread._asdict()}
                for facts in self.columns
            ],
            "duplicates": asdict(self.repeats),
            "shares": [asdict(shares) for shares in self.shares],
            "correlations": {
                "strongest": self.correlations.strongest,
                "near_copies": self.correlations.near_copies,
            },
            "leaks": audit and [self._leak_json(leak) for leak in audit.leaks],
            "audit": audit
            and {"rows": audit.rows, "classes": audit.classes, "chance": audit.chance}
            | {"best_ordinary": audit.best_ordinary, "scores": audit.scores},
            "conflicts": self.conflicts and asdict(self.conflicts),
        }

    def _leak_json(self, leak: Leak) -> dict[str, Any]:
        left_out = not self.roles[leak.column].used
        words = {"evidence": leak.evidence, "remedy": self.remedy(leak)}
        return {**asdict(leak), "left_out": left_out, **words}


def percent(share: float) -> str:
    """A share that never rounds to none or all.

    >>> percent(0), percent(0.00002), percent(0.25), percent(0.99999)
    ('0.0%', '<0.1%', '25.0%', '>99.9%')
    """
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def brief(value: float) -> str:
    """A number in few characters.

    >>> brief(65535), brief(0.123456), brief(1.5e9)
    ('65,535', '0.123', '1.5e+09')
    """
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"

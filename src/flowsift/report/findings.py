"""What a study found, and the same as JSON and as files."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from flowsift.report.charts import Plot
from flowsift.report.spreadsheet import spreadsheet_safe
from flowsift.storage import replacing

Figures = Mapping[str, float | None]

WARNING = (
    "'As published' follows the paper's protocol, leaks included. It is there to check the paper, "
    "and says nothing of a detector in use: quote the leak-free figures."
)


def _in_words(key: str) -> str:
    spelt = key.replace("macro_f1", "macro-f1").replace("f1", "F1").replace("roc_auc", "ROC area")
    return spelt.replace("_", " ")


@dataclass(frozen=True)
class Table:
    title: str
    rows: pl.DataFrame
    caption: str = ""
    shown: bool = True  # false for one that is too long or too wide for a terminal
    decimals: int = 4  # in a terminal; files hold every digit

    @property
    def flat(self) -> pl.DataFrame:
        """The rows, without the line breaks that keep a terminal's headings narrow."""
        return self.rows.rename(lambda name: name.replace("-\n", "-").replace("\n", " "))


@dataclass(frozen=True, kw_only=True)
class Findings:
    """A study's result. Tables and plots are keyed by the names that their files take."""

    study: str
    title: str
    data: str  # what it ran on, in a line
    headline: str  # what the three sets of figures measure
    published: Figures | None  # only beside the dataset that the paper used
    as_published: Figures
    leak_free: Figures
    settings: Mapping[str, Any]
    left_out: Mapping[str, str]  # the columns that only the as-published protocol uses, and why
    notes: Sequence[str]
    tables: Mapping[str, Table]
    plots: Mapping[str, Plot]

    def as_json(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "plots"}
        tables = {key: table.flat.fill_nan(None).to_dicts() for key, table in self.tables.items()}
        return {**plain, "warning": WARNING, "tables": tables}

    def side_by_side(self) -> Table:
        """The headline figures, with a column for each of their three sources."""
        sources = {
            "published": self.published or {},
            "as published": self.as_published,
            "leak-free": self.leak_free,
        }
        columns = {
            title: pl.Series([figures.get(key) for key in self.leak_free], dtype=pl.Float64)
            for title, figures in sources.items()
        }
        names = [_in_words(key) for key in self.leak_free]
        return Table(self.headline, pl.DataFrame({"figure": names, **columns}), WARNING)

    def files(self, folder: Path) -> list[Path]:
        """What `save` writes: the JSON, then a CSV file for each table and a PNG for each plot."""
        endings = [".json", "-headline.csv"]
        endings += [f"-{key}.csv" for key in self.tables] + [f"-{key}.png" for key in self.plots]
        return [folder / f"{self.study}{ending}" for ending in endings]

    def save(self, folder: str | Path) -> None:
        """Write every file into `folder`, in place of those of an earlier run."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        parts = [self.as_json(), self.side_by_side(), *self.tables.values(), *self.plots.values()]
        for path, part in zip(self.files(Path(folder)), parts, strict=True):
            with replacing(path) as scratch:
                if isinstance(part, Plot):
                    part.save(scratch)
                elif isinstance(part, Table):
                    spreadsheet_safe(part.flat).write_csv(scratch)
                else:
                    scratch.write_text(json.dumps(part, indent=2))

"""The contests' scores, averaged as the paper averages them."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from flowsift.report.findings import Figures, Table
from flowsift.studies.claire.pools import NATURAL
from flowsift.studies.preparation import Protocol

CLAIRE = "claire"
PUBLISHED = "published"
METRICS = {
    "macro_f1": "Macro-F1",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "coverage": "Class coverage",
}
_CASE = ["shares", "protocol", "strategy", "labels"]
_COMPARED_AT = (100, 300)


@dataclass(frozen=True)
class Results:
    scores: pl.DataFrame  # a row for each case, seed and classifier
    times: pl.DataFrame  # a row for each run, and for each of CLAIRE's layers
    published: pl.DataFrame | None

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Mean and deviation (`_sd`) over the classifiers, each averaged over the seeds."""
        figures = pl.exclude(*_CASE, "seed", "classifier").cast(pl.Float64)
        by_seed = self.scores.group_by(*_CASE, "seed", maintain_order=True).agg(
            figures.mean(), pl.col("accuracy", *list(METRICS)[:-1]).std().name.suffix("_sd")
        )
        return by_seed.group_by(_CASE, maintain_order=True).agg(
            figures.mean(), macro_f1_sd_over_seeds=pl.col("macro_f1").std()
        )

    @cached_property
    def every_source(self) -> pl.DataFrame:
        """The summary, after the published figures of the cases that were run."""
        if self.published is None:
            return self.summary
        papers = self.published.join(self.summary, ["shares", "strategy"], "semi")
        papers = papers.with_columns(protocol=pl.lit(PUBLISHED))
        return pl.concat([self.summary, papers], how="diagonal_relaxed")

    def headline(self, protocol: Protocol) -> Figures:
        run = self.summary.filter(shares=NATURAL, protocol=str(protocol), strategy=CLAIRE)
        figures = run.select(pl.exclude(*_CASE, "coverage", "^.*_sd.*$"), "coverage")
        return figures.row(-1, named=True)

    def published_headline(self) -> Figures | None:
        if self.published is None:
            return None
        run = self.published.filter(shares="V1", strategy=CLAIRE)
        return {"accuracy": None, **run.select("macro_f1", "coverage").row(-1, named=True)}

    def tables(self) -> dict[str, Table]:
        seeds = self.scores["seed"].n_unique()
        over_seeds = f", averaged over {seeds} seeds" if seeds > 1 else ", on one seed"
        tables = {"comparison": self._comparison()}
        for metric, title in METRICS.items():
            key, cells = metric.replace("_", "-"), self._by_budget(metric)
            tables[key] = Table(title, cells, shown=False)
            natural = cells.filter(shares=NATURAL, protocol=str(Protocol.LEAK_FREE))
            spread = f"Mean ± deviation over the four classifiers{over_seeds}."
            tables[f"natural-{key}"] = Table(
                f"{title} by labels spent: natural shares, leak-free",
                natural.drop("shares", "protocol"),
                spread if metric == "macro_f1" else "",
            )
        return tables | {
            "layers": self._layers(),
            "seconds": Table("Seconds to choose the rows", self.seconds(), shown=False),
            "summary": Table("Means and deviations", self.summary, shown=False),
            "scores": Table("Every score", self.scores, shown=False),
        }

    def seconds(self) -> pl.DataFrame:
        """Each strategy's time, and CLAIRE's by layer: medians over seeds, leak-free."""
        return (
            self.times.filter(protocol=str(Protocol.LEAK_FREE))
            .group_by("shares", "strategy", "layer", maintain_order=True)
            .agg(pl.col("rows").median().round().cast(pl.Int64), pl.col("seconds").median())
        )

    def _comparison(self) -> Table:
        table = self.summary.select("shares", "strategy").unique(maintain_order=True)
        for labels in _COMPARED_AT:
            for source in (PUBLISHED, *map(str, Protocol)):
                heading = "\n".join([*source.split(), f"at {labels}"])
                figures = self.every_source.filter(labels=labels, protocol=source).select(
                    "shares", "strategy", pl.col("macro_f1").alias(heading)
                )
                table = table.join(figures, ["shares", "strategy"], "left", maintain_order="left")
        return Table("Macro-F1 at 100 and at 300 labels", table, decimals=2)

    def _by_budget(self, metric: str) -> pl.DataFrame:
        cells = [
            f"{row[metric]:.2f}"
            + (f"±{sd:.2f}" if (sd := row.get(f"{metric}_sd")) is not None else "")
            for row in self.summary.to_dicts()
        ]
        return self.summary.with_columns(cell=pl.Series(cells)).pivot(
            "labels", index=_CASE[:-1], values="cell"
        )

    def _layers(self) -> Table:
        layers = self.seconds().filter(strategy=CLAIRE)
        kept = layers.drop_nulls("rows").with_columns(pl.col("layer") + "\nrows kept")
        spent = layers.with_columns(pl.col("layer") + "\nseconds")
        table = kept.pivot("layer", index="shares", values="rows").join(
            spent.pivot("layer", index="shares", values="seconds"), "shares", maintain_order="left"
        )
        return Table("CLAIRE layer by layer, leak-free", table, decimals=2)

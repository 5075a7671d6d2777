"""What the studies' plots have in common."""

import polars as pl

from flowsift.report.charts import BLUE, GREY, RED, Bars
from flowsift.studies.preparation import Protocol

PUBLISHED = "published"
INK = {PUBLISHED: GREY, Protocol.AS_PUBLISHED: RED, Protocol.LEAK_FREE: BLUE}
TITLES = {
    PUBLISHED: "Published",
    Protocol.AS_PUBLISHED: "As published, leaks included",
    Protocol.LEAK_FREE: "Leak-free",
}
MOST_BARS = 12


def commonest(title: str, cells: pl.Series) -> Bars:
    counts = cells.alias("name").value_counts().sort("count", "name", descending=[True, False])
    cut = f": the commonest {MOST_BARS} of {len(counts):,}" if len(counts) > MOST_BARS else ""
    return Bars(title + cut, "Rows", dict(counts.head(MOST_BARS).rows()))

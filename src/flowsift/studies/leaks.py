"""How much of the label each column gives away on its own."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from flowsift.compiled import on_all_cores
from flowsift.report.findings import Table
from flowsift.studies.preparation import Prepared

_MOST_ROWS = 60_000
_KEPT_SHOWN = 3
_SUSPECT = 0.01  # of the errors that guessing makes


def single_columns(published: Prepared, left_out: Mapping[str, str]) -> tuple[Table, list[str]]:
    """Score a tree on each column alone: a table of the suspects, and what it says in words."""
    lot = np.random.default_rng(0)
    train, test = (lot.permutation(rows)[:_MOST_ROWS] for rows in (published.train, published.test))
    seen, unseen, truth = published.matrix(train), published.matrix(test), published.truth

    def accuracy(at: int) -> float:
        tree = DecisionTreeClassifier(max_depth=15, random_state=0)
        return float(tree.fit(seen[:, [at]], truth[train]).score(unseen[:, [at]], truth[test]))

    names = published.features
    alone = dict(zip(names, on_all_cores(accuracy, range(len(names))), strict=True))
    ranked = sorted(alone, key=lambda name: -alone[name])
    dropped = [name for name in ranked if name in left_out]
    kept = [name for name in ranked if name not in left_out][:_KEPT_SHOWN]
    guessing = float(np.mean(truth[test] == np.bincount(truth[train]).argmax()))

    notes = []
    if dropped:
        notes.append(
            f"Only the as-published protocol uses {', '.join(map(repr, dropped))}. On its own, "
            f"{dropped[0]!r} predicts the class with an accuracy of {alone[dropped[0]]:.4f}; the "
            f"best column that both use, {kept[0]!r}, reaches {alone[kept[0]]:.4f}."
        )
    if 1 - alone[kept[0]] < _SUSPECT * (1 - guessing):
        notes.append(
            f"{kept[0]!r} is a feature in both protocols, yet alone it has an accuracy of "
            f"{alone[kept[0]]:.4f}. If it gives the label away, drop it and run the study again."
        )
    listed = [name for name in ranked if name in dropped or name in kept]
    rows = {
        "column": listed,
        "accuracy": [alone[name] for name in listed],
        "leak-free": [f"left out: {left_out[n]}" if n in left_out else "kept" for n in listed],
    }
    caption = f"Always answering with the commonest class scores {guessing:.4f}."
    return Table("One tree on one column", pl.DataFrame(rows), caption), notes

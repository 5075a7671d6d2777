"""Every run that the study makes on one split."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import auc, roc_curve

from flowsift.progress import stage
from flowsift.studies.preparation import Prepared
from flowsift.studies.selection import principal_components, selected_columns
from flowsift.studies.tasks import ATTACK, BENIGN
from flowsift.studies.uncertainty.querying import SCORES, Querying, Run

QUERIES = 50
COMPARED_STEP = 25  # queries between fits where scores and selections are compared
SELECTED = 10
HANDFUL = 10  # the labels that a run from few starts with, and its queries between fits
ALL_COLUMNS, DEFAULT_SCORE = "all columns", "least-confidence"
_SELECTIONS = {"mutual information": "mutual_info", "correlation": "correlation"}


@dataclass(frozen=True)
class Effort:
    most_rows: int
    queries_between_fits: int
    most_compared_labels: int  # that the comparisons of scores and selections start from
    starts: int  # from a handful of labels, for each seed
    labels_from_few: int


FULL = Effort(300_000, 1, 300_000, 5, 300)
QUICK = Effort(100_000, QUERIES, 4000, 2, 60)


@dataclass(frozen=True)
class Trial:
    """One protocol on one split."""

    prepared: Prepared
    known: int  # labels before the first query
    compared_from: int
    main: Run
    by_score: dict[str, Run]
    by_selection: dict[str, Run]
    selected: dict[str, list[str]]

    def figures(self, run: Run) -> dict[str, float | None]:
        scores = self.prepared.scores(run.shares.argmax(axis=0), self._positive)
        curve = self.roc(run)
        return {**scores, "roc_auc": float(auc(*curve)) if curve else None}

    def roc(self, run: Run) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """False and true positive rates: for attacks, or pooled over all the classes."""
        names, truth = self.prepared.names, self.prepared.truth[self.prepared.test]
        classes = np.array([names.index(ATTACK)] if self._positive else range(len(names)))
        positive = (truth == classes[:, None]).ravel()
        if positive.all() or not positive.any():
            return None
        false, true, _ = roc_curve(positive, run.shares[classes].ravel())
        return false, true

    @property
    def _positive(self) -> str | None:
        return ATTACK if self.prepared.names == [ATTACK, BENIGN] else None


def run_trial(prepared: Prepared, seed: int, effort: Effort) -> Trial:
    """The paper's main run, and its comparisons of scores and of feature selections."""
    whole, doubt = _querying(prepared, seed), SCORES[DEFAULT_SCORE]
    with stage(f"Querying, {prepared.protocol}", QUERIES) as advance:
        main = whole.run(doubt, QUERIES, effort.queries_between_fits, advance)
    querying = whole
    if len(whole.known) > effort.most_compared_labels:
        shuffled = np.random.default_rng(seed).permutation(whole.known)
        querying = replace(whole, known=shuffled[: effort.most_compared_labels])
    with stage(f"Comparing scores and selections, {prepared.protocol}"):
        by_score = querying.run_every_score(QUERIES, COMPARED_STEP)
        matrix, labelled = querying.matrix, prepared.fitted_on if prepared.leaky else querying.known
        best = {
            name: selected_columns(matrix[labelled], prepared.truth[labelled], SELECTED, by, seed)
            for name, by in _SELECTIONS.items()
        }
        narrowed = {name: matrix[:, columns] for name, columns in best.items()}
        narrowed["PCA"] = principal_components(matrix, prepared.fitted_on, SELECTED)
        by_selection = {ALL_COLUMNS: by_score[DEFAULT_SCORE]} | {
            name: replace(querying, matrix=columns).run(doubt, QUERIES, COMPARED_STEP)
            for name, columns in narrowed.items()
        }
    selected = {name: [prepared.features[at] for at in columns] for name, columns in best.items()}
    return Trial(
        prepared, len(whole.known), len(querying.known), main, by_score, by_selection, selected
    )


def run_from_few(prepared: Prepared, seed: int, *, labels: int) -> dict[str, Run]:
    """Each score, and random picking, from a handful of random labels up to `labels`."""
    shuffled = np.random.default_rng(seed).permutation(prepared.train)
    known, candidates = shuffled[:HANDFUL], shuffled[HANDFUL:]
    querying = replace(_querying(prepared, seed), known=known, candidates=candidates)
    runs = querying.run_every_score(labels - HANDFUL, HANDFUL)
    return {**runs, "random": querying.run(None, labels - HANDFUL, HANDFUL)}


def accuracy_without(published: Prepared, columns: list[str], seed: int) -> float:
    """What the first as-published forest scores when only `columns` are taken from it."""
    querying = _querying(published, seed)
    matrix = querying.matrix[:, ~np.isin(published.features, columns)]
    return replace(querying, matrix=matrix).run(None, 0, 1).rounds[0].accuracy


def _querying(prepared: Prepared, seed: int) -> Querying:
    matrix = prepared.matrix(np.arange(len(prepared.truth)))
    return Querying(matrix, prepared.truth, *prepared.unlabelled(seed), prepared.test, seed)

"""Every fit that the study makes on one split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from sklearn.dummy import DummyClassifier

from flowsift.estimators import ClusterExperts
from flowsift.estimators.balancing import balanced
from flowsift.evaluation.split import stratified_split
from flowsift.progress import stage
from flowsift.report.findings import Figures
from flowsift.studies.cluster_experts.paper import BALANCING, MODELS
from flowsift.studies.clustered import Answer, Effort, Sitting, by_cluster
from flowsift.studies.models import FOREST, classifiers, run_all
from flowsift.studies.preparation import TEST_SHARE, Exam, Prepared, share
from flowsift.studies.tasks import BENIGN

ROUTED, UNCLUSTERED = "routed", "one forest"


FULL = Effort(120_000, 20_000, 100)
QUICK = Effort(15_000, 4000, 30)


@dataclass(frozen=True)
class Outcome:
    """One protocol and one balancing mode."""

    exam: Exam
    answers: dict[str, Answer]  # of each model alone, of ROUTED and of UNCLUSTERED

    def figures(self, name: str = ROUTED) -> Figures:
        predicted, truth = self.answers[name].predicted, self.exam.truth
        figures = self.exam.scores(predicted)
        figures["accuracy_of_the_commonest_class"] = float(np.bincount(truth).max() / len(truth))
        if BENIGN in self.exam.names:
            benign, wrong = truth == self.exam.names.index(BENIGN), predicted != truth
            figures["false_alarm_rate"] = share(wrong[benign])
            figures["miss_rate"] = share(wrong[~benign])
        return figures


@dataclass(frozen=True)
class Trial:
    """One protocol on one split."""

    clusters: int
    inertias: dict[int, float]
    outcomes: dict[str, Outcome]  # by balancing mode


def run_trial(prepared: Prepared, seed: int, effort: Effort, clusters: int | None) -> Trial:
    plain = Sitting.of(prepared).using(smote_cap=effort.cap, random_state=seed)
    sittings = {mode: plain.using(balance=mode) for mode in BALANCING}
    if prepared.leaky:
        sittings["whole"] = _balanced_then_split(prepared, seed, effort.cap)
    with stage(f"Finding the elbow, {prepared.protocol}"):
        whole = sittings["whole"]
        search = ClusterExperts(DummyClassifier(), n_clusters=clusters or "elbow", **whole.options)
        search.fit(whole.X, whole.y)

    models = classifiers(MODELS, effort.trees)
    forest = {FOREST: models[FOREST]}  # first among the candidates, so that it wins ties
    jobs: dict[tuple[str, str], Callable[[], Answer]] = {}
    for mode, sitting in sittings.items():
        clustered = sitting.using(n_clusters=search.n_clusters_)
        if not prepared.leaky:
            jobs[mode, ROUTED] = partial(clustered.answer, forest | models)
        jobs[mode, UNCLUSTERED] = partial(sitting.using(n_clusters=1).answer, forest)
        jobs |= {(mode, name): job for name, job in clustered.each_alone(models).items()}
    done = run_all(f"Training the experts, {prepared.protocol}", jobs)

    outcomes = {}
    for mode, sitting in sittings.items():
        answers = {name: answer for (of, name), answer in done.items() if of == mode}
        if prepared.leaky:
            answers[ROUTED] = _chosen_on_test_rows(sitting.exam, answers)
        outcomes[mode] = Outcome(sitting.exam, answers)
    return Trial(search.n_clusters_, search.inertias_, outcomes)


def _balanced_then_split(prepared: Prepared, seed: int, cap: int) -> Sitting:
    """Section IV.A: the test rows are balanced too, and are blends of training rows."""
    rows = prepared.matrix(np.arange(len(prepared.truth)))
    X, y = balanced(rows, prepared.truth, seed=seed, cap=cap, undersample=True)
    train, test = stratified_split(pl.Series(y), TEST_SHARE, seed=seed)
    hashes = pl.DataFrame(X, orient="row").hash_rows().to_numpy()
    exam = Exam(prepared.names, y[test], ~np.isin(hashes[test], hashes[train]))
    return Sitting(X[train], y[train], X[test], exam, {"random_state": seed})


def _chosen_on_test_rows(exam: Exam, answers: dict[str, Answer]) -> Answer:
    """The paper keeps, for each cluster, the model that did best on that cluster's test rows."""
    first, marks = answers[MODELS[0]], {name: by_cluster(exam, answers[name]) for name in MODELS}
    predicted, chosen = first.predicted.copy(), list(first.chosen)
    for cluster in marks[MODELS[0]]:
        accuracy = [marks[name][cluster]["accuracy"] or 0 for name in MODELS]
        best, own = answers[MODELS[np.argmax(accuracy)]], first.homes == cluster
        predicted[own], chosen[cluster] = best.predicted[own], best.chosen[cluster]
    return first._replace(predicted=predicted, chosen=chosen)

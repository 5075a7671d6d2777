"""Self-training with entropy filtering.

From "Semi-Supervised Learning with Entropy Filtering for Intrusion Detection in Asymmetrical IoT
Systems", sections 3 and 4.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from flowsift.report.findings import Findings
from flowsift.studies.data import Data, Wanted
from flowsift.studies.leaks import single_columns
from flowsift.studies.models import XGBOOST
from flowsift.studies.preparation import Prepared, Protocol, leaking_columns, min_max
from flowsift.studies.request import Request
from flowsift.studies.self_training import experiments, paper, plots, tables
from flowsift.studies.self_training.experiments import Bench, Effort, Run, few_of_a_class
from flowsift.studies.self_training.tables import Results

_HEADLINE = (
    "accuracy",
    "accuracy_before_retraining",
    "accuracy_on_certain_rows",
    "share_of_certain_rows",
    "macro_f1",
    "accuracy_without_duplicates",
    "macro_f1_without_duplicates",
)


def study(
    request: Request,
    *,
    cap: int | None = None,
) -> Findings:
    """Run the study. Every class is cut or grown to `cap` training rows, for all five models."""
    effort = experiments.QUICK if request.quick else experiments.FULL
    effort = replace(effort, cap=cap, boosting_cap=cap) if cap else effort
    data = request.draw(lambda dataset: Wanted(effort.most_rows))

    runs: dict[Protocol, dict[str, list[Run]]] = {each: defaultdict(list) for each in Protocol}
    few: dict[str, list[Run]] = defaultdict(list)
    for seed, split in request.splits(data.classes):
        published, honest = (Prepared(data, data.classes, split, p, min_max) for p in Protocol)
        for prepared in (published, honest):
            bench = Bench(prepared, prepared.matrix(np.arange(len(data.flows))), effort, seed)
            for model, run in bench.compare().items():
                runs[prepared.protocol][model].append(run)
        for model, starts in bench.from_few().items():
            few[model] += starts

    labels = np.bincount(honest.truth[honest.train]).clip(max=few_of_a_class(honest)).sum()
    results = Results(paper.published(data), runs, few, int(labels), data.totals)
    left_out = leaking_columns(data)
    alone, suspects = single_columns(published, left_out)
    ours = [results.figures(protocol, XGBOOST) for protocol in Protocol]
    as_published, leak_free = ({key: figures[key] for key in _HEADLINE} for figures in ours)
    return Findings(
        study="self-training",
        title="Self-training with entropy filtering",
        data=data.describe(),
        headline="XGBoost, all test rows, after retraining",
        published=results.published.get(XGBOOST),
        as_published=as_published,
        leak_free=leak_free,
        settings=request.settings(data, effort),
        left_out=left_out,
        notes=[*_departures(data, effort, results), *suspects, tables.gains_in_words(results)],
        tables={**tables.tables(results), "single-columns": alone},
        plots=plots.plots(results),
    )


def _departures(data: Data, effort: Effort, results: Results) -> list[str]:
    apart = effort.boosting_cap != effort.cap
    notes = [
        f"No class has more than {effort.cap:,} training rows"
        f"{f' ({effort.boosting_cap:,} for gradient boosting)' if apart else ''}: larger classes "
        "are cut at random, and SMOTE grows the others. The paper has no cap; --cap N sets one "
        "for all five models."
    ]
    if results.published and data.dataset and paper.CLASSES[data.dataset] != len(data.totals):
        notes.append(
            f"The paper has {paper.CLASSES[data.dataset]} classes and this copy has "
            f"{len(data.totals)}, so the published figures are for another task."
        )
    return notes

"""Macro-F1 of each model of `flowsift train`, from the same `sift` picks.

    FLOWSIFT_SHARED=FOLDER python benchmarks/models.py [TASK ...] [--seeds 0 1 2]

FOLDER holds `yardstick.py`, which defines the tasks and budgets, and its `data/`.
Prints a Markdown table.
"""

import argparse
import os
import runpy
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from table_rows import show

import flowsift
from flowsift.learning.training import MODELS


def curves(yardstick, task, seed):
    """Macro-F1 as [model, budget]."""
    pool, test, y, y_test = task.split(seed)
    learner, asked, scores = flowsift.Learner(pool, benign=task.benign, random_state=seed), [], []
    for budget in yardstick["BUDGETS"]:
        yardstick["spend"](learner, y, asked, budget)
        answers = (learner.train(model).predict(test).astype(str) for model in MODELS)
        scores.append([f1_score(y_test, each, average="macro") for each in answers])
    return np.transpose(scores)


def show_scores(title, scores):
    for model, row in zip(MODELS, scores, strict=True):
        show(title, model, *(f"{score:.3f}" for score in row))


def main():
    if not (shared := os.environ.get("FLOWSIFT_SHARED")):
        raise SystemExit("Set FLOWSIFT_SHARED to the folder that holds yardstick.py and data/.")
    yardstick = runpy.run_path(str(Path(shared, "yardstick.py")))
    tasks, budgets = yardstick["TASKS"], yardstick["BUDGETS"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(tasks), help=", ".join(tasks))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    show("task", "model", *budgets)
    show(*["---"] * (2 + len(budgets)))
    results = []
    for name in args.tasks:
        results.append(np.mean([curves(yardstick, tasks[name], seed) for seed in args.seeds], 0))
        show_scores(name, results[-1])
    show_scores("**mean**", np.mean(results, 0))


if __name__ == "__main__":
    main()

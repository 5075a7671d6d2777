"""Scores as plain data for JSON, and as text for a terminal."""

from dataclasses import asdict
from typing import Any

import numpy as np

from flowsift.evaluation.metrics import Confusion, Evaluation
from flowsift.evaluation.simulation import Simulation


def evaluation_report(evaluation: Evaluation) -> dict[str, Any]:
    confusion, alarms = evaluation.confusion, evaluation.alarms
    return {
        "flows": alarms.attack_flows + alarms.benign_flows,
        "unlabelled": evaluation.unlabelled,
        "macro_f1": confusion.macro_f1,
        "accuracy": confusion.accuracy,
        "catch_rate": alarms.catch_rate,
        "false_alarms_per_10000": alarms.false_alarms_per_10000,
        "unknown_share": alarms.unknown_share,
        **asdict(alarms),
        "benign_classes": evaluation.benign,
        "unseen_classes": evaluation.unseen,
        "per_class": [
            {**score._asdict(), "alerts": evaluation.alerts.get(score.name, 0)}
            for score in confusion.per_class
        ],
        "confusion": {"classes": confusion.classes, "counts": confusion.counts.tolist()},
    }


def simulation_report(simulation: Simulation) -> dict[str, Any]:
    return {
        "pool_flows": simulation.pool_flows,
        "test_flows": simulation.test_flows,
        "unlabelled": simulation.unlabelled,
        "classes": simulation.classes,
        "left_out": {each.name: each.reason for each in simulation.columns if not each.used},
        "seeds": simulation.seeds,
        "wrong_labels": simulation.wrong_labels,
        "budget": simulation.checkpoints[-1],
        "checkpoints": simulation.checkpoints,
        "strategies": {
            name: {
                "macro_f1": curve.macro_f1.mean(0).tolist(),
                "classes_found": curve.classes_found.mean(0).tolist(),
                "macro_f1_by_seed": curve.macro_f1.tolist(),
                "classes_found_by_seed": curve.classes_found.tolist(),
            }
            for name, curve in simulation.curves.items()
        },
    }


def confusion_lines(confusion: Confusion, width: int) -> list[str]:
    """A caption and a matrix within `width` characters, its classes numbered from 1.

    Flow counts where they fit; otherwise one character a cell, in as many blocks as it takes.
    """
    counts, size = confusion.counts, len(confusion.classes)
    margin = len(str(size))
    numbers = [str(number) for number in range(1, size + 1)]
    cell = max(margin, len(f"{counts.max():,}"))
    if margin + size * (cell + 1) <= width:
        caption = ["Confusion matrix in flows: rows are true, columns predicted."]
        cells = [[f"{count:,}" if count else "." for count in row] for row in counts.tolist()]
        heads = [numbers]
    else:
        caption = [
            "Confusion matrix in tenths of each row: rows are true, columns predicted.",
            "1 to 9 tenths, # 95% or more, + under 5%, . none. --json has the counts.",
        ]
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        marks = np.array([*"+123456789#"])[(shares * 10 + 0.5).astype(int)]
        cell, cells = 1, np.where(counts, marks, ".").tolist()
        heads = [[number.rjust(margin)[digit] for number in numbers] for digit in range(margin)]

    rows = [*(("", head) for head in heads), *zip(numbers, cells, strict=True)]
    across = max(1, (width - margin) // (cell + 1))
    lines = caption
    for start in range(0, size, across):
        lines.append("")
        for number, row in rows:
            block = (text.rjust(cell + 1) for text in row[start : start + across])
            lines.append((number.rjust(margin) + "".join(block)).rstrip())
    return lines

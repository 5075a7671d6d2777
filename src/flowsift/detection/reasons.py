"""The few features that drove a verdict, in words."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.detection.detector import Detector
from flowsift.features import Encoder, bins
from flowsift.features.context import DESCRIPTIONS
from flowsift.features.encoder import PRESENT, Codes
from flowsift.features.frames import find_column
from flowsift.schema import is_sensor_table

MOST_REASONS = 3
_LEAST_SHARE = 0.2  # of the strongest reason's weight
_TRIAL_BYTES = np.linspace(bins.LOWEST, bins.HIGHEST, 7).astype(np.uint8)
_CHUNK = 128  # flows, each of which becomes hundreds of trials
_LOW, _HIGH = 51, 204  # the outer fifths of a column's bytes
_LONGEST_VALUE = 60

_WORDS = {
    "dst_port": "target port",
    "proto": "protocol",
    "duration": "duration in seconds",
    "src_pkts": "packets sent",
    "dst_pkts": "packets received",
    "src_bytes": "bytes sent",
    "dst_bytes": "bytes received",
}


def reasons(detector: Detector, flows: pl.DataFrame, verdicts: pl.DataFrame) -> list[list[str]]:
    """Up to three phrases for each flow, strongest first. It costs hundreds of verdicts a flow.

    For a known attack they are the columns that, given other values, take the most votes from
    its class. For an unknown flow they are those that make it strange. A suspicious one has both.
    """
    encoder, names = detector.encoder, list(map(str, detector.classes))
    codes, features = encoder.encode(flows), _features_by_column(encoder)
    classes = np.array([names.index(str(label)) for label in verdicts["label"]], int)
    unknown = (verdicts["unknown"] & ~verdicts["new_device"]).to_numpy()
    suspicious = detector.benign[classes]
    # [class, flow]: the votes that speak against a flow.
    against = np.where(
        suspicious, ~detector.benign[:, None], np.arange(len(names))[:, None] == classes
    )
    parts = (slice(first, first + _CHUNK) for first in range(0, len(flows), _CHUNK))
    votes = np.hstack([_votes_at_stake(detector, codes[:, at], against[:, at]) for at in parts])
    blame = detector.novelty.blame(codes)
    oddness = np.array([blame[rows].sum(axis=0) for rows in features.values()])
    weights = _scaled(votes) * ~unknown + _scaled(oddness) * (unknown | suspicious)

    columns, sensor = list(features), is_sensor_table(flows.columns)
    cells = {name: flows[find_column(flows.columns, name) or name].to_list() for name in columns}
    words = {**_WORDS, **DESCRIPTIONS} if sensor else {}

    def phrase(name: str, row: int) -> str:
        plain_number = name in encoder.numeric and name not in encoder.ports
        level = _level(codes[features[name][0], row]) if plain_number else ""
        return (
            f"{words.get(name, name).rstrip('.')}: {_value(cells[name][row], plain_number)}{level}"
        )

    return [
        [
            phrase(columns[at], row)
            for at in np.argsort(-weight, kind="stable")[:MOST_REASONS]
            if weight[at] > max(0, _LEAST_SHARE * weight.max())
        ]
        for row, weight in enumerate(weights.T)
    ]


def _features_by_column(encoder: Encoder) -> dict[str, list[int]]:
    """A port has a number, and then flags as a category has."""
    features = {name: [at] for at, name in enumerate(encoder.numeric)}
    start = len(features)
    for name, levels in encoder.levels.items():
        features.setdefault(name, []).extend(range(start, start + len(levels) + 1))
        start += len(levels) + 1
    return features


def _votes_at_stake(detector: Detector, codes: Codes, against: NDArray[Any]) -> NDArray[Any]:
    """[column, flow]: how many of the votes `against` go when the column has other values."""
    encoder, losses = detector.encoder, []
    before = (detector.forest.probabilities(codes) * against).sum(axis=0)
    for name, rows in _features_by_column(encoder).items():
        if name in encoder.numeric:
            values = np.zeros((len(rows), len(_TRIAL_BYTES)), np.uint8)
            values[-1] = PRESENT  # a port becomes none of the common ones
            values[0] = _TRIAL_BYTES
        else:
            values = np.eye(len(rows), dtype=np.uint8) * PRESENT
        trials = np.repeat(codes[:, None], values.shape[1], axis=1)
        trials[rows] = values[:, :, None]
        shares = detector.forest.probabilities(trials.reshape(len(codes), -1))
        after = shares.reshape(len(shares), -1, len(before)).mean(axis=1)
        losses.append(before - (after * against).sum(axis=0))
    return np.array(losses)


def _scaled(weights: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(weights.clip(0) / np.maximum(weights.max(axis=0), 1e-3))


def _value(value: Any, number: bool) -> str:
    if value is None or value != value:
        return "missing"
    if number and isinstance(value, int | float):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
    return str(value)[:_LONGEST_VALUE]


def _level(code: int) -> str:
    if code == bins.FAR_ABOVE:
        return " (far above all in training)"
    if code == bins.FAR_BELOW:
        return " (far below all in training)"
    return " (high)" if code >= _HIGH else " (low)" if bins.MISSING < code <= _LOW else ""

"""`Detector.verdicts` in ONNX operators, with the same steps in the same order."""

from functools import partial, reduce

import numpy as np

from flowsift.clustering.boxes import FARTHEST, Boxes
from flowsift.detection.detector import Detector
from flowsift.detection.export.onnx_graph import Graph, declared
from flowsift.detection.thresholds import ALIEN, SCORE_DIGITS, SURE


def add_verdicts(graph: Graph, codes: str, shares: str, detector: Detector) -> None:
    """Name the outputs `score`, `alert` and `unknown`."""
    novelty, limits, width = detector.novelty, detector.thresholds, detector.encoder.width
    add, most = partial(graph, "Add"), partial(graph, "Max")
    zeros = graph("Mul", graph("Gather", shares, np.int64(0), axis=1), np.float32(0))
    attacks = [graph("Gather", shares, each, axis=1) for each in np.flatnonzero(~detector.benign)]
    attack, leading = reduce(add, attacks, zeros), reduce(most, attacks, zeros)
    signs = attack, graph("Sub", attack, leading), _outside(graph, codes, novelty.usual, width)
    attack, unclaimed, distance = (graph.cast(sign, np.float64) for sign in signs)
    ratios = [
        graph("Div", sign, np.float64(limit))
        for sign, limit in zip((attack, unclaimed, distance), limits, strict=False)
    ]
    joined = reduce(add, [graph("Mul", ratio, ratio) for ratio in ratios])

    odd = graph("Or", *(graph("Equal", codes, side) for side in novelty.alien.astype(np.float32)))
    alien = graph("ReduceMax", graph.cast(odd, np.float64), [1], keepdims=0)
    sure = graph("Div", attack, np.float64(SURE))
    suspicion = add(most(joined, sure), graph("Mul", alien, np.float64(ALIEN)))
    share, scale = graph("Div", suspicion, add(np.float64(1), suspicion)), 10.0**SCORE_DIGITS
    score = graph("Div", graph("Round", graph("Mul", share, np.float64(scale))), np.float64(scale))
    alert = graph("Greater", score, np.float64(0.5))

    from_attacks = graph.cast(_outside(graph, codes, novelty.attacks, width), np.float64)
    far = graph("Greater", graph("Min", distance, from_attacks), np.float64(limits.unknown))
    graph.name(score, "score")
    graph.name(alert, "alert")
    graph.name(graph("Or", graph("And", alert, far), graph.cast(alien, bool)), "unknown")


def _outside(graph: Graph, codes: str, boxes: Boxes, width: int) -> str:
    """Each flow's distance to the nearest box. A feature at a time, to keep the memory small."""
    rows = graph("Shape", codes, end=1)
    if not len(boxes):
        return graph("Expand", np.float32(FARTHEST), rows)
    body = graph.inner()
    total, value, low, high = names = [body.fresh("scanned") for _ in range(4)]
    gap = body("Relu", body("Max", body("Sub", low, value), body("Sub", value, high)))
    step = body.finished(
        "one feature",
        [declared(name, np.float32) for name in names],
        [declared(body("Add", total, gap), np.float32)],
    )
    totals = graph(
        "Scan",
        graph("Expand", np.float32(0), graph("Concat", rows, [len(boxes)], axis=0)),
        graph("Unsqueeze", graph("Transpose", codes), [2]),
        *(
            graph.cast(graph("Identity", ends[:, :width].T), np.float32)
            for ends in (boxes.lows, boxes.highs)
        ),
        body=step,
        num_scan_inputs=3,
    )
    return graph("ReduceMin", totals, [1], keepdims=0)

"""A detector as one ONNX model, of standard operators only."""

import json

import numpy as np
from onnx import ModelProto, helper

from flowsift.detection.detector import Detector
from flowsift.detection.export.encoding import CATEGORIES, NUMBERS, Encoding, interface
from flowsift.detection.export.onnx_encoder import encoded
from flowsift.detection.export.onnx_forest import ML_DOMAIN, shares_of
from flowsift.detection.export.onnx_graph import Graph, declared
from flowsift.detection.export.onnx_verdict import add_verdicts
from flowsift.detection.export.voting import Voting

OPSETS = {"": 20, ML_DOMAIN: 5}  # the first with RegexFullMatch, and with TreeEnsemble
_ROWS = "flows"
_MEANINGS = {
    NUMBERS: "Raw values in the units that training saw, NaN where missing. The columns: ",
    CATEGORIES: "Text (numeric codes too), empty where missing, in any case. The columns: ",
}


def onnx_model(detector: Detector) -> ModelProto:
    graph, encoding = Graph(), Encoding.of(detector.encoder)
    codes = encoded(graph, encoding)
    shares = shares_of(graph, codes, Voting.of(detector), encoding.width)
    votes = graph("Mul", shares, detector.emphasis)
    likeliest = graph("ArgMax", votes, axis=1, keepdims=0)
    graph.name(graph("Gather", detector.classes, likeliest), "label")
    graph.name(graph("Div", votes, graph("ReduceSum", votes, [1])), "probabilities")
    add_verdicts(graph, codes, shares, detector)

    inputs = [
        declared(name, dtype, [_ROWS, len(names)], _MEANINGS[name] + json.dumps(names))
        for name, dtype in ((NUMBERS, np.dtype(np.float64)), (CATEGORIES, np.dtype(object)))
        if (names := [each.name for each in encoding.given_in(name)])
    ]
    classes = detector.classes.tolist()
    outputs = [
        declared("label", detector.classes.dtype, [_ROWS], "The likeliest known class."),
        declared("probabilities", np.float32, [_ROWS, len(classes)], f"Of {json.dumps(classes)}."),
        declared("score", np.float64, [_ROWS], "From 0 to 1. Higher is more suspicious."),
        declared("alert", bool, [_ROWS], "Whether the score is above one half."),
        declared("unknown", bool, [_ROWS], "Like nothing that the detector was shown."),
    ]
    model = helper.make_model_gen_version(
        graph.finished("flowsift", inputs, outputs),
        opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()],
        producer_name="flowsift",
        doc_string="An intrusion detector. The metadata names, in JSON, each input's columns.",
    )
    facts = interface(detector)
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    return model

"""Export a detector and make it ready to run. Each runner returns a call that gives the outputs."""

import ctypes
import json
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

from flowsift.detection.export import export

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion", "-trigraphs"]
WRAPPER = """
#include "model.h"
void run(int count, const flowsift_flow *flows, flowsift_verdict *verdicts) {
    for (int at = 0; at < count; at++) flowsift_detect(flows + at, verdicts + at);
}
void clear(flowsift_flow *flow) { flowsift_clear(flow); }
const char *number_name(int at) { return flowsift_number_name(at); }
const char *category_name(int at) { return flowsift_category_name(at); }
const char *class_name(int at) { return flowsift_class_name(at); }
"""


def compiled(folder, source, *options, compiler="gcc"):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    (folder / "source.c").write_text(source)
    command = [compiler, *options, folder / "source.c", "-o", folder / "built"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def in_c(detector, flows, folder):
    """Built with no C library at all, and told nothing but what the header itself says."""
    export(detector, folder / "model.h")
    bare = ["-std=c99", "-O2", "-ffreestanding", "-nostdlib", "-shared", "-fPIC", "-Wl,-z,defs"]
    built = compiled(folder, WRAPPER, *STRICT, *bare, "-fno-stack-protector")
    assert built.returncode == 0, built.stderr[:2000]
    library, names = ctypes.CDLL(folder / "built"), {}
    for kind in ("number", "category", "class"):
        function, names[kind] = library[f"{kind}_name"], []
        function.restype = ctypes.c_char_p
        while (name := function(len(names[kind]))) is not None:
            names[kind].append(name.decode())

    class Flow(ctypes.Structure):
        _fields_ = [
            ("numbers", ctypes.c_double * len(names["number"])),
            ("categories", ctypes.c_char_p * len(names["category"])),
        ]

    given = (Flow * len(flows))()
    for flow, row in zip(given, flows.iter_rows(named=True), strict=True):
        library.clear(ctypes.byref(flow))
        for at, name in enumerate(names["number"]):
            if row[name] is not None:
                flow.numbers[at] = row[name]
        for at, name in enumerate(names["category"]):
            if row[name] is not None:
                flow.categories[at] = str(row[name]).encode()
    fields = [("label", "i4"), ("probabilities", "f4", (len(names["class"]),)), ("score", "f8")]
    found = np.zeros(len(flows), np.dtype([*fields, ("alert", "i4"), ("unknown", "i4")], True))
    classes = np.array(names["class"], object).astype(detector.classes.dtype)

    def run():
        library.run(len(flows), given, ctypes.c_void_p(found.ctypes.data))
        return {name: found[name] for name in found.dtype.names} | {
            "label": classes[found["label"]]
        }

    return run


def in_onnx(detector, flows, folder):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    export(detector, folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(folder / "model.onnx", options)
    facts, inputs = session.get_modelmeta().custom_metadata_map, {}
    if names := json.loads(facts["numbers"]):
        inputs["numbers"] = flows.select(flows[name].cast(pl.Float64) for name in names).to_numpy()
    if names := json.loads(facts["categories"]):
        texts = (flows[name].cast(pl.String).fill_null("") for name in names)
        inputs["categories"] = flows.select(texts).to_numpy()
    outputs = [each.name for each in session.get_outputs()]
    return lambda: dict(zip(outputs, session.run(None, inputs), strict=True))

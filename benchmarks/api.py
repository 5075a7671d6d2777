"""The Python interface and its peers, on one folder of flows. `run.py` calls these.

Each job runs in a process of its own, so that its peak memory is its own. It returns seconds.
Peers are handed a ready array, so only flowsift pays for encoding.
"""

import pickle
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import polars as pl
from sensor_logs import best_of, read_with_polars

import flowsift
from flowsift.evaluation.simulation import answer_until
from flowsift.forest import Forest

LABELS, BATCH, TREES = 300, 10, 100
WHOLE_DATASET = 100_000  # rows that the large forest learns from


def fastest(work, rows):
    return best_of(3 if rows <= 1_000_000 else 1, work)[0]


def labelled(folder):
    flows = flowsift.read(folder / "flows")
    return flows.drop("label"), flows["label"]


def ready_array(folder):
    """The features that flowsift uses, with categories as numbers, and the classes as numbers."""
    flows, truth = labelled(folder)
    features = flows.select(flowsift.load(folder / "model").columns)
    numbers = features.with_columns(pl.col(pl.String).rank("dense")).fill_null(0)
    return numbers.cast(pl.Float32).to_numpy(order="c"), truth.rank("dense").to_numpy() - 1


def random_forest():
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(TREES, n_jobs=-1, random_state=0)


def read(folder, rows):
    return fastest(lambda: flowsift.read(folder / "flows"), rows)


def read_bare(folder, rows):
    files = sorted((folder / "flows").iterdir())
    reader = read_with_polars if files[0].suffix == ".log" else pl.read_csv
    return fastest(lambda: [reader(file) for file in files], rows)


def learn(folder, rows):
    flows, truth = labelled(folder)
    for size in (2000, rows):  # the first loads the kernels
        start = time.perf_counter()
        learner = flowsift.Learner(flows.head(size))
        answer_until(LABELS, learner, truth.head(size), batch=BATCH, advance=lambda count: None)
        detector = learner.train()
        seconds = time.perf_counter() - start
    detector.save(folder / "model")
    np.save(folder / "asked.npy", learner.labels.ids)
    return seconds


def learn_by_margin(folder, rows):
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    X, truth = ready_array(folder)
    y, strategy = np.full(len(X), np.nan), UncertaintySampling("margin_sampling", random_state=0)
    start, ids = time.perf_counter(), np.random.default_rng(0).choice(len(X), BATCH, replace=False)
    for _ in range(LABELS // BATCH - 1):
        y[ids] = truth[ids]
        model = SklearnClassifier(random_forest(), classes=np.unique(truth), random_state=0)
        ids = strategy.query(X, y, clf=model, batch_size=BATCH)
    y[ids] = truth[ids]
    random_forest().fit(X[~np.isnan(y)], y[~np.isnan(y)])
    return time.perf_counter() - start


def fit(folder, rows):
    flows, truth = labelled(folder)
    flowsift.fit(flows.head(2000), truth.head(2000))
    return best_of(1, lambda: flowsift.fit(flows, truth))[0]


def fit_sklearn(folder, rows):
    X, y = ready_array(folder)
    return best_of(1, lambda: random_forest().fit(X, y))[0]


def _applied(method, folder, rows):
    flows, apply = labelled(folder)[0], getattr(flowsift.load(folder / "model"), method)
    apply(flows.head(100))
    return fastest(lambda: apply(flows), rows)


def predict(folder, rows):
    return _applied("predict", folder, rows)


def detect(folder, rows):
    return _applied("detect", folder, rows)


def _small_forest(folder):
    """scikit-learn's forest from the labels that flowsift asked for, and all the rows."""
    (X, y), asked = ready_array(folder), np.load(folder / "asked.npy")
    return random_forest().fit(X[asked], y[asked]), X


def predict_sklearn(folder, rows):
    forest, X = _small_forest(folder)
    return fastest(lambda: forest.predict(X), rows)


def predict_onnxruntime(folder, rows):
    import onnxruntime
    from skl2onnx import to_onnx

    forest, X = _small_forest(folder)
    model = to_onnx(forest, X[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return fastest(lambda: session.run(["label"], {"X": X}), rows)


def predict_tl2cgen(folder, rows):
    import tl2cgen
    import treelite

    forest, X = _small_forest(folder)
    library, model = folder / "forest.so", treelite.sklearn.import_model(forest)
    with redirect_stdout(None):  # its remarks would break the table
        tl2cgen.export_lib(model, "gcc", library, {"parallel_comp": 2})
    predictor, matrix = tl2cgen.Predictor(library), tl2cgen.DMatrix(X)
    return fastest(lambda: predictor.predict(matrix), rows)


def _large_forest(folder):
    """One forest for both contenders, learnt from flowsift's bytes, and those bytes."""
    flows, truth = labelled(folder)
    codes, kept = (
        flowsift.load(folder / "model").encoder.encode(flows),
        Path(folder, "large.pickle"),
    )
    if not kept.exists():
        step = 1 + len(flows) // WHOLE_DATASET
        forest = random_forest().fit(codes[:, ::step].T, truth.to_numpy()[::step])
        kept.write_bytes(pickle.dumps(forest))
    return pickle.loads(kept.read_bytes()), flows, codes


def predict_large(folder, rows):
    theirs, flows, _ = _large_forest(folder)
    ours, encoder = Forest.from_sklearn(theirs), flowsift.load(folder / "model").encoder
    encoder.map(ours.probabilities, flows.head(100))
    return fastest(
        lambda: encoder.map(lambda codes: ours.probabilities(codes).argmax(0), flows), rows
    )


def predict_large_sklearn(folder, rows):
    forest, _, codes = _large_forest(folder)
    X = np.ascontiguousarray(codes.T, np.float32)
    return fastest(lambda: forest.predict(X), rows)

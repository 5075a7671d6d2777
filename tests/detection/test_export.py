import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import flowsift
from flowsift.datasets.smart_home import generate
from flowsift.detection.export import export
from flowsift.detection.export.encoding import Encoding
from flowsift.detection.router import Experts
from flowsift.errors import InputError

RUNNERS = runpy.run_path(Path(__file__).with_name("export_runners.py"))
STRICT, compiled = RUNNERS["STRICT"], RUNNERS["compiled"]
HOSTILE = [
    'say "hi"',
    "*/ int broken; /*",
    "why??/",
    "two\nlines\\",
    "\n#error escaped",
    "Ünïcödé 攻撃 🐍",
    "%s%n {{ 7 * 7 }}",
    "a|b.*(",
    "a-b",
    "a_b",
    "NUMBERS",
]


@pytest.fixture(params=["c", "onnx"])
def agrees(request, tmp_path):
    def agrees(detector, flows):
        found = RUNNERS[f"in_{request.param}"](detector, flows, tmp_path)()
        assert found["label"].tolist() == detector.predict(flows).tolist()
        np.testing.assert_allclose(found["probabilities"], detector.predict_proba(flows), rtol=1e-6)
        # With no address, no flow comes from a new device.
        verdicts = detector.detect(flows.select(flows[name] for name in detector.columns))
        for name in ("score", "alert", "unknown"):
            np.testing.assert_array_equal(found[name], verdicts[name], err_msg=name)
        return verdicts

    return agrees


def fitted(flows, **options):
    return flowsift.fit(flows.drop("label"), flows["label"], **options)


@pytest.fixture(scope="module")
def home():
    learner = flowsift.Learner((day := generate(3000, seed=0)).drop("label"))
    for _ in range(3):
        learner.tell(ids := learner.ask(30), day["label"].gather(ids))
    return learner


def awkward(detector, flows):
    """Flows in which one cell each lies on a bin's limit, just under it, or is odd."""
    rng, encoding = np.random.default_rng(0), Encoding.of(detector.encoder)
    for each in encoding.inputs:
        if each.field == "categories":
            cells = flows[each.name].cast(pl.String)
            odd = [
                None,
                "",
                " N/A ",
                "never seen",
                *(f"\xa0{text.upper()}\t" for text in each.known),
            ]
            odd += [text + end for text in each.known for end in (".0", "x")]
        else:
            cells, limits = flows[each.name].cast(pl.Float64), encoding.limits[each.place, 2:]
            odd = [np.nan, np.inf, -np.inf, -0.0, -1.0, 1e300, 5e-324] * 30
            odd += [*limits, *np.nextafter(limits, -np.inf)]
        rows = np.flatnonzero(rng.random(len(flows)) < 1 / len(encoding.inputs))
        odd = pl.Series(odd, dtype=cells.dtype).gather(rng.integers(len(odd), size=len(rows)))
        flows = flows.with_columns(cells.clone().scatter(rows, odd))
    return flows


@pytest.mark.parametrize("model", ["forest", "cluster-experts"])
def test_an_export_gives_the_detectors_verdicts(agrees, home, model):
    detector, later = home.train(model), generate(1500, seed=1, day=1)
    verdicts = agrees(
        detector, pl.concat([later, awkward(detector, later)], how="vertical_relaxed")
    )
    assert verdicts["alert"].n_unique() == verdicts["unknown"].n_unique() == 2
    assert model == "forest" or len(detector.forest.forests) > 1


def test_the_limits_are_exactly_where_the_encoders_bytes_change():
    rng = np.random.default_rng(0)
    columns = {
        "counter": rng.lognormal(5, 4, 200).round(),
        "signed": rng.normal(0, 1e-9, 200),
        "huge": rng.choice([-1e305, 3e27, np.inf], 200),
        "offset": 1e12 / 3 + rng.random(200),
        "constant": np.ones(200),
    }
    encoder = flowsift.fit(pl.DataFrame(columns), ["a", "b"] * 100).encoder
    limits = Encoding.of(encoder).limits
    values = np.hstack([limits, np.nextafter(limits.clip(min=-1e308), -np.inf)])
    expected = (values[:, :, None] >= limits[:, None, 1:]).sum(axis=2)
    assert (encoder.encode(pl.DataFrame(values.T, list(columns))) == expected).all()


@pytest.mark.parametrize("model", ["forest", "cluster-experts"])
def test_large_trees_with_mixed_leaves_choose_the_same_class(agrees, model):
    rng = np.random.default_rng(0)
    flows = pl.DataFrame(rng.integers(7, size=(1500, 3)) + 50 * rng.integers(2, size=(1500, 1)))
    detector = flowsift.fit(flows, rng.integers(3, size=1500), model=model, benign=["0"])
    forest = detector.forest.forests[0] if isinstance(detector.forest, Experts) else detector.forest
    assert len(forest.mixtures) > 1000
    agrees(detector, pl.concat([flows[:500], flows[:500] + 1]))


def test_names_cannot_break_out(agrees):
    levels = [*HOSTILE, "ΟΔΟΣ", "İzmir", "6", None]
    picks = np.arange(300) % len(levels)
    flows = pl.DataFrame({name: (picks + at) % 3 for at, name in enumerate(HOSTILE[::2])})
    flows = flows.with_columns(pl.Series(name, levels).gather(picks) for name in HOSTILE[1::2])
    detector = flowsift.fit(flows, [HOSTILE[pick % len(HOSTILE)] for pick in picks])
    assert set(detector.columns) == set(HOSTILE)
    agrees(detector, pl.concat([flows, awkward(detector, flows)], how="vertical_relaxed"))


@pytest.mark.parametrize(
    "flows",
    [
        pl.DataFrame({"proto": [6, 17, 17, None], "label": ["benign", "a", "a", "b"]}),
        pl.DataFrame({"dst_port": [80, None, np.inf], "label": ["benign"] * 3}, strict=False),
    ],
    ids=["only a category", "only a port and one class"],
)
def test_the_smallest_models_export(agrees, flows):
    agrees(fitted(flows), flows)


@pytest.mark.parametrize(
    ("name", "label", "benign"),
    [("nsl_kdd_test", "class", ()), ("rt_iot2022", "Attack_type", ["MQTT_Publish"])],
)
def test_an_export_agrees_on_real_flows(agrees, shared, name, label, benign):
    flows = pl.read_parquet(shared / f"data/{name}.parquet").sample(2000, seed=0, shuffle=True)
    agrees(fitted(flows[:500].rename({label: "label"}), benign=benign), flows[500:])


def test_two_headers_share_a_cpp_program_by_their_prefixes(home, tmp_path):
    detector = home.train()
    export(detector, tmp_path / "one.h", prefix="one")
    export(replace(detector, emphasis=detector.emphasis[::-1]), tmp_path / "two.h", prefix="two")
    source = """
        #include "one.h"
        #include "two.h"
        #include "one.h"
        int main() {
            one_flow flow; one_verdict verdict;
            one_clear(&flow);
            flow.numbers[ONE_NUMBER_DST_PORT] = 80;
            flow.categories[ONE_CATEGORY_PROTO] = "tcp";
            one_detect(&flow, &verdict);
            return verdict.label == TWO_CLASS_BENIGN;
        }
    """
    built = compiled(tmp_path, source, *STRICT, "-std=c++11", "-fsyntax-only", compiler="g++")
    assert built.returncode == 0, built.stderr[:2000]
    assert "-ffast-math" in compiled(tmp_path, '#include "one.h"', "-ffast-math", "-E").stderr


def test_a_prefix_must_be_a_name_in_c(home, tmp_path):
    with pytest.raises(InputError, match="cannot begin a name"):
        export(home.train(), tmp_path / "model.h", prefix="x(); //")
    assert not list(tmp_path.iterdir())


def test_an_export_follows_classes_declared_benign_later(agrees, home):
    detector = home.train()
    attack = detector.classes[~detector.benign][0]
    agrees(detector.with_benign([attack]), generate(500, seed=2, day=1))


def test_onnx_takes_one_flow_or_none(home, tmp_path):
    detector, flows = home.train(), generate(100, seed=0)
    for count in (0, 1):
        found = RUNNERS["in_onnx"](detector, flows[:count], tmp_path)()
        assert found["label"].tolist() == detector.predict(flows)[:count].tolist()

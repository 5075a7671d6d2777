import numpy as np
import polars as pl
import pytest

from flowsift import InputError
from flowsift.evaluation import simulation
from flowsift.evaluation.simulation import simulate


def two_blobs(rows):
    rng = np.random.default_rng(0)
    attack = np.arange(rows) % 2
    flows = pl.DataFrame(
        {"size": rng.random(rows) + 50 * attack, "rate": rng.random(rows) + attack}
    )
    return flows, pl.Series("class", np.where(attack, "flood", "benign"))


def test_separable_classes_are_learnt_and_random_is_always_there():
    result = simulate(*two_blobs(200), ["margin"], budget=20, seeds=[0])
    assert list(result.curves) == ["margin", "random"]
    assert result.curves["margin"].macro_f1[0, -1] > 0.95
    assert result.curves["random"].classes_found[0, -1] == 2


def test_labels_unrelated_to_the_flows_score_as_chance_even_when_the_pool_is_used_up():
    flows, labels = two_blobs(400)
    result = simulate(flows, labels.shuffle(1), ["random"], budget=999, batch=280, seeds=[0])
    assert result.checkpoints == (280,)
    assert result.curves["random"].macro_f1.max() < 0.65


def test_each_seed_has_one_pool_and_no_test_flow_is_in_it(monkeypatch):
    pools, tested = [], []

    class Watched(simulation.Learner):
        def __init__(self, pool, *args, **options):
            super().__init__(pool, *args, **options)
            pools.append(pool)

    monkeypatch.setattr(simulation, "Learner", Watched)
    monkeypatch.setattr(
        "flowsift.detection.Detector.predict",
        lambda self, flows: tested.append(flows) or np.full(len(flows), "benign"),
    )
    simulate(*two_blobs(100), budget=10, seeds=[0, 1])
    assert pools[0] is pools[1] is not pools[2] is pools[3]
    for pool, test in zip(pools, tested, strict=True):
        assert set(pl.concat(pool.batches())["size"]).isdisjoint(test["size"])


def test_three_flows_are_enough():
    result = simulate(*two_blobs(3), seeds=[0])
    assert (result.pool_flows, result.test_flows, result.checkpoints) == (2, 1, (2,))


@pytest.mark.parametrize(
    ("labels", "message"), [(["a", "A ", None], "only one class"), ([*"abc"], "held out")]
)
def test_labels_that_cannot_give_a_curve_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        simulate(two_blobs(3)[0], pl.Series("class", labels))

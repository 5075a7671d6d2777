import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

from flowsift import Learner
from flowsift.datasets.smart_home import generate
from flowsift.pool import FrameSegment, Pool, survey


def spend(learner, truth, budget, batch=10):
    for _ in range(budget // batch):
        ids = learner.ask(batch)
        learner.tell(ids, truth[ids])
    return learner.labels.ids


def test_sift_beats_random_picking_on_a_later_day():
    first, later = generate(15_000, seed=3), generate(15_000, seed=3, day=1)
    scores = {}
    for strategy in ("sift", "random"):
        learner = Learner(first, strategy)
        spend(learner, first["label"].to_numpy(), 100)
        predicted = learner.train().predict(later)
        scores[strategy] = f1_score(later["label"], predicted, average="macro")
    assert scores["sift"] > scores["random"] + 0.1


@pytest.mark.parametrize("batch", [1, 10])
@pytest.mark.parametrize("kind", ["extreme in one column", "a knot among the others"])
def test_a_few_attacks_among_benign_flows_are_found_early(kind, batch):
    generator = np.random.default_rng(0)
    flows = generator.lognormal(generator.integers(8, size=(10, 8)).repeat(800, axis=0), 0.5)
    if kind == "extreme in one column":
        flows[:8, 0] *= 1e5
    else:
        flows[:8] = flows[0]
    truth = np.where(np.arange(8000) < 8, "attack", "benign")
    assert "attack" in truth[spend(Learner(flows), truth, 30, batch)]


def test_one_varied_conversation_does_not_take_the_budget():
    generator = np.random.default_rng(0)
    chatty = np.arange(2000) < 1800
    flows = pl.DataFrame(generator.lognormal(5, 2, (2000, 3)), schema=["up", "down", "seconds"])
    hosts = [f"192.0.2.{0 if same else row % 200 + 1}" for row, same in enumerate(chatty)]
    addressed = flows.with_columns(src_ip=pl.Series(hosts), dst_ip=pl.lit("198.51.100.1"))
    truth = np.where(flows["up"] > 1000, "upload", "benign")
    assert chatty[spend(Learner(flows), truth, 50)].sum() > 35
    assert chatty[spend(Learner(addressed), truth, 50)].sum() < 10


def test_no_twins_are_picked_while_distinct_flows_remain(monkeypatch):
    monkeypatch.setattr(survey, "LANDMARKS", 15)
    sizes = np.repeat(np.arange(40) * 7.5, 25)
    ids = spend(Learner(sizes[:, None]), np.where(sizes > 99, "flood", "benign"), 50)
    assert len(set(sizes[ids[:40]])) == 40


def test_a_round_reads_nothing_of_the_pool(monkeypatch):
    flows = generate(5000, seed=0)
    learner = Learner(flows)
    learner.ask(10)
    for method in ("batches", "take"):
        monkeypatch.setattr(Pool, method, None)
    assert len(spend(learner, flows["label"].to_numpy(), 60)) == 60
    assert len(learner.train().classes) > 1


def test_labels_given_unasked_steer_picks_elsewhere():
    flows = np.repeat([[1.5], [9000.5]], 500, axis=0)
    for told, expected in ((499, 9000.5), (999, 1.5)):
        learner = Learner(flows)
        learner.tell([told], ["benign"])
        assert flows[learner.ask(1)].item() == expected


def test_flows_on_screen_are_passed_over_and_every_pick_has_a_reason():
    learner = Learner(np.random.default_rng(0).normal(size=(500, 4)))
    shown = learner.ask(3)
    later = learner.ask(5, pending=shown)
    assert later.tolist() == learner.ask(8).tolist()[3:]
    assert all(learner.reasons(later))


def test_collected_flows_are_asked_about_first_and_only_until_they_are_covered():
    generator = np.random.default_rng(0)
    usual, collected = (
        pl.DataFrame(generator.normal(centre, 1, (count, 4)), orient="row")
        for centre, count in ((0, 4000), (0.5, 300))
    )
    learner = Learner(Pool.of(usual).extended([FrameSegment(collected)], urgent=True))
    picks = learner.ask(100)
    assert (picks[:5] >= 4000).all()
    assert (picks[-50:] < 4000).mean() > 0.5


def test_a_tight_flood_among_diffuse_traffic_is_shown_at_once():
    generator = np.random.default_rng(0)
    flows = np.concatenate([generator.normal(0, 1, (20_000, 8)), np.full((1000, 8), 0.9)])
    assert (Learner(flows).ask(10) >= 20_000).any()

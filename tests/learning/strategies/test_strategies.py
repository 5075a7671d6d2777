"""What every strategy must do. A name added to STRATEGIES is tested here with no further work."""

import numpy as np
import polars as pl
import pytest

from flowsift import Learner
from flowsift.learning.strategies import STRATEGIES
from flowsift.pool import Pool
from flowsift.pool.segments import FrameSegment, ParquetSegment

pytestmark = pytest.mark.parametrize("strategy", STRATEGIES)

SIZES = {"benign": 300, "flood": 5000, "scan": 40}


def traffic(rows, seed=0):
    """Flows with twins, a category, a constant and gaps, and the class of each."""
    generator = np.random.default_rng(seed)
    truth = generator.choice(list(SIZES), rows, p=[0.5, 0.3, 0.2])
    size = np.array([SIZES[name] for name in truth]) * generator.uniform(0.9, 1.1, rows)
    flows = pl.DataFrame(
        {
            "bytes": size,
            "packets": np.ceil(size / 30),
            "duration": generator.choice([0.1, 0.5, 2.0, np.nan, np.inf], rows),
            "service": generator.choice(["dns", "http", None], rows).tolist(),
            "ttl": np.full(rows, 64),
        }
    )
    order = np.sort(generator.integers(rows, size=rows))
    return flows[order], truth[order]


FLOWS, TRUTH = traffic(240)


def label(learner, truth, rounds=2, n=8):
    """Answer `rounds` batches. The ids asked about, and then those of the next batch."""
    asked = []
    for _ in range(rounds):
        ids = learner.ask(n)
        learner.tell(ids, truth[ids])
        asked += ids.tolist()
    return asked + learner.ask(n).tolist()


def test_picks_are_distinct_and_neither_labelled_nor_skipped(strategy):
    learner, shown = Learner(FLOWS, strategy), []
    for n in (1, 12, 7, 5):
        ids = learner.ask(n)
        assert len(ids) == n
        learner.skip(ids[::3])
        told = np.delete(ids, np.s_[::3])
        learner.tell(told, TRUTH[told])
        shown += ids.tolist()
    assert len(set(shown)) == len(shown)


def test_the_same_seed_gives_the_same_picks(strategy):
    first, second = (label(Learner(FLOWS, strategy, random_state=2**40), TRUTH) for _ in range(2))
    assert first == second


def test_picks_follow_from_the_labels_and_not_from_earlier_questions(strategy):
    learner = Learner(FLOWS, strategy)
    following = label(learner, TRUTH)[-8:]
    assert Learner(FLOWS, strategy, log=learner.log).ask(8).tolist() == following
    learner.tell(following, ["mistake"] * 8)
    learner.ask(3)
    learner.undo()
    assert learner.ask(8).tolist() == following


def test_no_label_is_read_before_it_is_asked_for(strategy):
    asked = label(Learner(FLOWS, strategy), TRUTH)
    altered = np.full(len(TRUTH), "decoy", object)
    altered[asked[:-8]] = TRUTH[asked[:-8]]
    for truth in (TRUTH, altered.astype(str)):
        assert label(Learner(FLOWS.with_columns(label=truth), strategy), truth) == asked


def test_a_class_that_appears_late_is_learnt_and_predicted(strategy):
    learner = Learner(FLOWS, strategy)
    early = np.flatnonzero(TRUTH != "scan")[::8]
    learner.tell(early, TRUTH[early])
    assert "scan" not in learner.train().predict(FLOWS)
    learner.ask(8)
    late = np.flatnonzero(TRUTH == "scan")[::4]
    learner.tell(late, TRUTH[late])
    label(learner, TRUTH, rounds=1)
    new, truth = traffic(200, seed=1)
    assert np.mean((learner.train().predict(new) == "scan") == (truth == "scan")) > 0.95


def test_columns_are_matched_by_name_in_any_order(strategy):
    shuffled, pool = FLOWS.select(FLOWS.columns[::-1]), Pool.of(FLOWS)
    plain, mixed = (
        Learner(pool, strategy),
        Learner(Pool([FrameSegment(shuffled)], pool.columns), strategy),
    )
    assert label(plain, TRUTH) == label(mixed, TRUTH)
    assert plain.train().predict(shuffled).tolist() == mixed.train().predict(FLOWS).tolist()


def test_a_pool_in_several_segments_can_be_labelled_to_its_last_row(strategy, tmp_path):
    FLOWS[25:60].write_parquet(tmp_path / "later.parquet")
    pool = Pool.of(FLOWS[:25]).extended([ParquetSegment(tmp_path / "later.parquet")])
    learner = Learner(pool, strategy, budget=20)  # a budget is a hint, never a limit
    assert sorted(label(learner, TRUTH, rounds=4, n=19)) == list(range(60))


@pytest.mark.parametrize("classes", [["benign"], ["benign", "flood"]])
@pytest.mark.parametrize("rows", [1, 12])
def test_a_pool_of_one_row_or_of_identical_rows_can_be_labelled(strategy, rows, classes):
    flows = pl.DataFrame({"bytes": [60] * rows, "service": ["dns"] * rows})
    learner = Learner(flows, strategy)
    assert sorted(label(learner, np.resize(classes, rows), rounds=2, n=7)) == list(range(rows))
    assert set(learner.train().predict(flows)) <= set(classes)


def test_training_does_not_change_the_next_question(strategy):
    trained, untrained = Learner(FLOWS, strategy), Learner(FLOWS, strategy)
    for learner in (trained, untrained):
        ids = learner.ask(12)
        learner.tell(ids, TRUTH[ids])
    trained.train()
    assert trained.ask(8).tolist() == untrained.ask(8).tolist()

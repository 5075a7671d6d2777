import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy
from sklearn.preprocessing import minmax_scale

from flowsift import Learner
from flowsift.clustering.farthest_first import farthest_first
from flowsift.clustering.refinement import refine
from flowsift.clustering.various_widths import various_widths
from flowsift.errors import InputError
from flowsift.estimators.c45 import C45Classifier
from flowsift.estimators.weka_defaults import weka_forest
from flowsift.learning.strategies.claire import Claire, pool_points
from flowsift.learning.strategies.claire_committee import Committee
from flowsift.learning.strategies.claire_search import Blocks
from flowsift.pool import ParquetSegment, Pool

OPTIONS = {"s_max": 20, "k": 12}


@pytest.fixture(scope="module")
def traffic():
    rng = np.random.default_rng(0)
    kind = rng.choice(4, 1500, p=[0.6, 0.25, 0.1, 0.05])
    flows = pl.DataFrame(
        {
            "rate": rng.normal(kind, 0.6),
            "size": rng.normal(kind % 2, 0.5),
            "proto": rng.choice(["tcp", "udp"], 1500),
        }
    )
    return flows, np.array(["benign", "scan", "flood", "worm"])[kind]


def start(flows, **options):
    pool = flows if isinstance(flows, Pool) else Pool.of(flows)
    strategy = Claire(pool, 0, **(OPTIONS | options))
    return Learner(pool, strategy), strategy


def answer(learner, truth, n):
    ids = learner.ask(n)
    learner.tell(ids, truth[ids])
    return ids.tolist()


def test_the_space_is_min_max_with_one_column_for_each_category(traffic):
    flows, _ = traffic
    points = pool_points(Pool.of(flows))
    assert points[:, :2] == pytest.approx(minmax_scale(flows["rate", "size"]), abs=1e-6)
    assert sorted(points[:, 2:].sum(axis=0)) == [0, *sorted(flows["proto"].unique_counts())]


def test_gaps_and_infinities_go_to_the_ends_of_the_range():
    flows = pl.DataFrame({"rate": [-1e308, 1e308, 0.0, None, np.nan, np.inf, -np.inf]})
    assert pool_points(Pool.of(flows)).ravel().tolist() == [0, 1, 0.5, 0, 0, 1, 0]


def test_the_seed_is_the_three_public_layers_in_a_row(traffic):
    flows, truth = traffic
    learner, strategy = start(flows)
    points = pool_points(learner.pool)
    medoids = various_widths(points, 20).medoids
    kept = medoids[refine(points[medoids], at_least=12).kept]
    seeds = kept[farthest_first(points[kept], 12)].tolist()
    assert answer(learner, truth, 5) + answer(learner, truth, 10)[:7] == seeds
    diagnostics = strategy.diagnostics
    assert list(diagnostics.counts.values()) == [len(medoids), len(kept), 12]
    assert len(diagnostics.seconds) == 4 and 0.6 < diagnostics.ops(truth) <= 1


def test_the_committee_is_j48_and_the_forest_with_an_equal_say(traffic):
    points, truth = pool_points(Pool.of(traffic[0])), traffic[1]
    members = C45Classifier(), weka_forest(points.shape[1], 7)
    shares = [member.fit(points[:80], truth[:80]).predict_proba(points) for member in members]
    expected = entropy(np.mean(shares, axis=0), axis=1)
    assert Committee(points[:80], truth[:80], seed=7).entropy(points) == pytest.approx(expected)


@pytest.mark.parametrize(("classes", "levels"), [(2, 1000), (5, 1000), (9, 3)])
def test_the_search_finds_what_scoring_every_row_finds(classes, levels):
    rng = np.random.default_rng(classes)
    points = rng.integers(levels, size=(6001, 3)) / levels
    truth = ((points[:, 0] + rng.normal(0, 0.1, 6001)) * classes).astype(int) % classes
    committee = Committee(points[:90], truth[:90])
    every, barred = committee.entropy(points), np.arange(0, 6001, 3)
    every[barred] = -1
    blocks = Blocks.of(points, various_widths(points, 50).labels)
    for count in (1, 10, 700, 4000):
        picks = committee.most_uncertain(blocks, count, barred)
        assert len(set(picks)) == count
        assert every[picks] == pytest.approx(np.sort(every)[::-1][:count], abs=1e-5)
    assert not len(committee.most_uncertain(blocks, 5, np.arange(6001)))


@pytest.mark.parametrize("labelled", range(28, 40, 2))
def test_rows_that_every_tree_agrees_on_can_still_be_picked(labelled):
    truth = np.arange(60) % 3
    points = truth[:, None] + np.linspace(0, 0.1, 60)[:, None]
    committee = Committee(points[:labelled], truth[:labelled])
    assert sorted(committee.most_uncertain(Blocks.of(points, truth), 60)) == list(range(60))


def test_a_skipped_seed_is_replaced_and_a_volunteered_one_is_not_asked(traffic):
    flows, truth = traffic
    order = start(flows)[0].ask(13).tolist()
    learner, _ = start(flows)
    volunteered = [order[1], *np.setdiff1d(np.arange(40), order)]
    learner.tell(volunteered, truth[volunteered])
    learner.skip([order[0]])
    assert learner.ask(11).tolist() == order[2:]


def test_with_one_class_it_goes_through_the_medoids_and_then_the_rest(traffic):
    learner, strategy = start(traffic[0])
    asked = [flow for _ in range(5) for flow in answer(learner, np.full(1500, "benign"), 300)]
    medoids = strategy.diagnostics.clusters.medoids
    assert set(asked[: len(medoids)]) == set(medoids) and len(set(asked)) == 1500


@pytest.mark.parametrize("space", ["minmax", "flowsift"])
def test_a_fresh_strategy_on_parquet_segments_continues_alike(traffic, tmp_path, space):
    flows, truth = traffic
    learner, _ = start(flows, space=space)
    for at, part in enumerate(flows.iter_slices(700)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    pool = Pool([ParquetSegment(path) for path in sorted(tmp_path.iterdir())], learner.pool.columns)
    for _ in range(3):
        fresh = Learner(pool, Claire(pool, 0, space=space, **OPTIONS), log=learner.log)
        assert fresh.ask(10).tolist() == answer(learner, truth, 10)


@pytest.mark.parametrize("name", ["claire", "claire-flowsift"])
@pytest.mark.parametrize(
    "columns",
    [
        {"rate": [1.5]},
        {"rate": [1.5] * 100_000, "proto": ["tcp"] * 100_000},
        {"proto": ["tcp", "udp", None] * 30},
        {"rate": [1e27, np.inf, -np.inf, np.nan, None, *np.linspace(0, 1, 3000)]},
        {"rate": [np.nan] * 90, "size": [0.5, 2.5] * 45},
    ],
    ids=["one row", "flood", "categories", "extremes", "all missing"],
)
def test_awkward_pools_give_distinct_picks(name, columns):
    flows = pl.DataFrame(columns)
    learner, asked = Learner(flows, name), []
    for _ in range(2):
        ids = learner.ask(40)
        learner.tell(ids, [str(at % 3) for at in range(len(ids))])
        asked += ids.tolist()
    assert len(set(asked)) == min(80, len(flows))


@pytest.mark.parametrize("options", [{"k": 0}, {"s_max": 0}, {"space": "log"}])
def test_impossible_options_are_refused(traffic, options):
    with pytest.raises(InputError):
        start(traffic[0], **options)

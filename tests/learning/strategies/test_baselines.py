import subprocess
import sys
from collections import Counter
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowsift import Learner
from flowsift.learning.strategies.lhce import Lhce
from flowsift.learning.strategies.swarm import Box, swarm_peak
from flowsift.learning.strategies.usap import precision_without_each
from flowsift.pool import Pool


def enumerated_precision(chances):
    """Average precision, averaged over every way that the labels could fall."""
    chances, total = np.sort(chances)[::-1], 0.0
    for hits in product([False, True], repeat=len(chances)):
        if len(ranks := np.flatnonzero(hits) + 1):
            precision = np.mean(np.arange(1, len(ranks) + 1) / ranks)
            total += precision * np.where(hits, chances, 1 - chances).prod()
    return total


def line(rows=1000):
    return pl.DataFrame({"rate": np.linspace(0, 1, rows)})


@given(st.lists(st.floats(0, 1) | st.sampled_from([0.0, 0.25, 1.0]), min_size=1, max_size=8))
def test_expected_average_precision_matches_enumeration(chances):
    expected = [enumerated_precision(np.delete(chances, at)) for at in range(len(chances))]
    assert precision_without_each(np.array(chances)) == pytest.approx(expected)


@pytest.mark.parametrize("strategy", ["usap", "lhce", "balanced-exploration"])
def test_with_the_budget_spent_it_asks_about_the_border(strategy):
    learner = Learner(line(), strategy, budget=6)
    learner.tell([0, 300, 420, 450, 550, 580, 700, 999], ["low"] * 4 + ["high"] * 4)
    assert np.abs(learner.ask(5) - 500).max() < 110


def test_usap_fills_a_batch_larger_than_its_candidates():
    learner = Learner(line(), "usap")
    learner.tell([0, 999], ["low", "high"])
    assert len(set(learner.ask(450))) == 450


@given(st.integers(0, 100), st.integers(0, 12))
def test_lhce_explores_the_cell_with_most_rows_for_each_label(seed, spent):
    generator = np.random.default_rng(seed)
    strategy = Lhce(Pool.of(generator.beta(2, 5, (200, 3))), seed)
    bins = int(np.ceil(spent / 2)) + 1

    def cell(point):
        return tuple(min(int(value * bins), bins - 1) for value in point)

    rows, asked = (Counter(map(cell, strategy.points[:count])) for count in (None, spent))
    need = {key: rows[key] / (asked[key] + 1) for key in rows if rows[key] > asked[key]}
    assert need[cell(strategy.explore(np.arange(spent), spent, generator))] == max(need.values())


def test_balanced_exploration_halves_the_widest_gap_within_a_batch():
    learner = Learner(line(), "balanced-exploration")
    learner.tell([0], ["benign"])
    far, middle, *quarters = learner.ask(4)
    assert [far, middle, *sorted(quarters)] == pytest.approx([999, 500, 250, 750], abs=10)


@pytest.mark.parametrize(("budget", "expected"), [(10**6, 100), (None, 50), (200, 25), (50, 0)])
def test_the_share_of_exploring_falls_as_the_budget_is_spent(budget, expected):
    explored = []

    class Counting(Lhce):
        def explore(self, seen, spent, generator):
            explored.append(spent)
            return super().explore(seen, spent, generator)

    learner = Learner(line(), Counting, budget=budget)
    learner.tell(range(100), ["low"] * 50 + ["high"] * 50)
    learner.ask(100)
    assert len(explored) == pytest.approx(expected, abs=0.3 * expected)


def test_the_swarm_climbs_to_a_peak_and_stays_in_its_box():
    box = Box(np.zeros(3, np.float32), np.ones(3, np.float32))

    def height(places):
        return -np.square(places - [0.3, 0.8, 2.0]).sum(axis=1)

    peak = swarm_peak(height, box, np.random.default_rng(0))
    assert peak == pytest.approx([0.3, 0.8, 1.0], abs=0.02)


def test_listing_the_strategies_does_not_import_scikit_learn():
    script = "import sys, flowsift.learning.strategies; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

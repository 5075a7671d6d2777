import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from flowsift.clustering.boxes import FARTHEST, Boxes, cells_of
from flowsift.clustering.distance import as_points
from flowsift.clustering.landmarks import Landmarks


def rows(seed, count, width):
    generator = np.random.default_rng(seed)
    centres = generator.integers(20, 235, (width, 7))[:, generator.integers(7, size=count)]
    return (centres + generator.integers(-20, 21, (width, count))).astype(np.uint8)


@given(st.integers(0, 99), st.integers(1, 70), st.integers(1, 60))
def test_the_pruned_search_finds_what_trying_every_box_does(seed, width, count):
    known = Landmarks.of(rows(seed, 300, width))
    boxes = Boxes.around(known, cells_of(known, count, seed), deviations=1.5)
    points = as_points(np.hstack([rows(seed, 40, width), rows(seed + 1, 40, width)]))
    wide = points[:, None].astype(int)
    expected = np.abs(wide - wide.clip(boxes.lows, boxes.highs)).sum(axis=2).min(axis=1)
    assert boxes.distances(points).tolist() == expected.tolist()
    assert np.abs(boxes.closest(points) - wide[:, 0]).sum(axis=1).tolist() == expected.tolist()


def test_wide_boxes_hold_all_their_rows_and_narrow_ones_shed_an_outlier():
    known = Landmarks.of(np.array([[10, 11, 12] * 20 + [200]], np.uint8))
    cells = np.zeros(61, np.int64)
    assert not Boxes.around(known, cells, deviations=100).distances(known.points).any()
    assert Boxes.around(known, cells, deviations=2).distances(known.points).nonzero()[0] == [60]


def test_everything_is_far_from_no_boxes():
    known = Landmarks.of(rows(0, 5, 3))
    nothing = known.take(np.zeros(5, bool))
    boxes = Boxes.around(nothing, cells_of(nothing, 4, 0), deviations=2)
    assert boxes.distances(known.points).tolist() == [FARTHEST] * 5

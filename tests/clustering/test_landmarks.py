import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowsift.clustering.distance import as_points, distances, nearest
from flowsift.clustering.landmarks import Landmarks
from flowsift.pool import FrameSegment, ParquetSegment, Pool, Summary, survey, table


@given(st.integers(1, 200), st.integers(0, 99))
def test_distances_match_numpy(width, seed):
    codes = np.random.default_rng(seed).integers(256, size=(width, 150), dtype=np.uint8)
    first, second = codes[:, :140], codes[:, 140:]
    expected = np.abs(first.T[:, None].astype(int) - second.T).sum(axis=2)
    assert (distances(as_points(first), as_points(second)) == expected).all()
    which, gaps = nearest(as_points(first), as_points(second))
    assert (which == expected.argmin(axis=1)).all()
    assert (gaps == expected.min(axis=1)).all()


@given(st.integers(1, 300), st.integers(1, 40), st.integers(0, 99))
def test_landmarks_are_distinct_real_rows_that_account_for_every_row(rows, count, seed):
    codes = np.random.default_rng(seed).integers(3, size=(3, rows), dtype=np.uint8)
    ids, points, weights = Landmarks.of(codes).thinned(count, seed)
    assert len(np.unique(points, axis=0)) == len(ids) == min(count, len(np.unique(codes.T, axis=0)))
    assert (points[:, :3] == codes.T[ids]).all()
    assert weights.sum() == rows
    assert weights.min() >= 1


def cloud(rows, centre, seed=0):
    values = np.random.default_rng(seed).normal(centre, 1, (rows, 4))
    return pl.DataFrame(values, schema=list("abcd"))


def test_a_tiny_distant_group_survives_many_batches(monkeypatch):
    monkeypatch.setattr(table, "BATCH_ROWS", 5000)
    monkeypatch.setattr(survey, "LANDMARKS", 1000)
    monkeypatch.setattr(survey, "CANDIDATES", 300)
    monkeypatch.setattr(survey, "MOST_HELD", 4000)
    landmarks = Pool.of(pl.concat([cloud(6, 40), cloud(60_000, 0)])).summary.landmarks
    assert landmarks.weights[landmarks.ids < 6].sum() == 6
    assert landmarks.weights.sum() == 60_006


@pytest.fixture
def grown(tmp_path):
    first, second = cloud(500, 0), cloud(300, 30, seed=1)
    second.write_parquet(tmp_path / "second.parquet")
    extended = Pool.of(first).extended([ParquetSegment(tmp_path / "second.parquet")])
    return extended, pl.concat([first, second])


def test_a_flow_keeps_its_id_as_the_pool_grows(grown):
    extended, flows = grown
    ids = np.array([799, 0, 500, 499, 0, 650])
    assert extended.take(ids).equals(flows[ids])
    assert extended.take([]).columns == flows.columns


def test_a_grown_pool_is_summarised_as_if_read_whole(grown):
    extended, flows = grown
    whole = Pool([FrameSegment(flows)], extended.columns).summary
    np.testing.assert_equal(extended.summary.encoder.edges, whole.encoder.edges)
    ids = extended.summary.landmarks.ids
    assert (extended.codes(ids) == whole.encoder.encode(flows[ids])).all()
    assert extended.summary.landmarks.weights[ids >= 500].sum() == 300


def test_a_summary_comes_back_from_its_file(grown, tmp_path):
    summary = grown[0].summary
    summary.save(tmp_path / "summary")
    loaded = Summary.load(tmp_path / "summary")
    np.testing.assert_equal(loaded.landmarks, summary.landmarks)
    np.testing.assert_equal(loaded.encoder.to_section(), summary.encoder.to_section())

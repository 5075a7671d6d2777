import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowsift.pool import FrameSegment, Pool, Table, survey, table
from flowsift.pool.parts import in_parts, write_part

WHOLE = pl.DataFrame(
    {
        "size": np.arange(90) / 2 * (np.arange(90) >= 30),
        "jitter": [None] * 30 + list(range(60)),
        "flow_id": [f"f{n}" for n in range(90)],
        "late": [None] * 60 + ["x"] * 30,
    }
)


def stored(frames, folder):
    return [write_part(frame, folder / f"{n}.parquet") for n, frame in enumerate(frames)]


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """WHOLE as readers give it: types that widen, columns in any order, and some that come late."""
    first = {"size": [0] * 30, "jitter": [None] * 30, "flow_id": WHOLE["flow_id"][:30]}
    frames = [pl.DataFrame(first), WHOLE[30:60][:, [2, 1, 0]], WHOLE[60:]]
    return Table(stored(frames, tmp_path_factory.mktemp("parts")))


@given(st.lists(st.integers(0, 89), max_size=20))
def test_any_flows_come_back_in_the_order_asked_with_one_schema(uneven, ids):
    taken = uneven.take(ids)
    assert taken.schema == WHOLE.schema
    assert taken.equals(WHOLE[np.array(ids, int)])


@given(st.integers(0, 95), st.integers(0, 95), st.sampled_from([None, ["late"], ["size"]]))
def test_a_slice_may_span_parts(uneven, start, length, columns):
    expected = WHOLE[columns or WHOLE.columns].slice(start, length)
    assert uneven.slice(start, length, columns).equals(expected)


def test_a_scan_numbers_every_flow(uneven):
    scanned = uneven.scan().collect()
    assert scanned.columns == ["flow_id", "size", "jitter", "input_flow_id", "late"]
    assert scanned.rows() == [(n, *row) for n, row in enumerate(WHOLE.rows())]


def test_remembered_rows_stay_right_as_others_are_forgotten(uneven, monkeypatch):
    monkeypatch.setattr(table, "REMEMBERED", 6)
    fresh = Table(uneven.segments)
    for ids in np.random.default_rng(0).integers(90, size=(30, 5)):
        assert fresh.take(ids).equals(WHOLE[ids])


def test_an_id_beyond_the_pool_is_refused(uneven):
    with pytest.raises(IndexError, match="0 to 89"):
        uneven.take([3, 90])


def test_small_batches_are_gathered_and_a_blank_column_takes_the_later_type(monkeypatch):
    monkeypatch.setattr(table, "BATCH_ROWS", 4)
    blank = pl.DataFrame({"n": [None] * 3}, {"n": pl.String})
    parts = list(in_parts([blank, pl.DataFrame({"n": range(7)})]))
    assert [part["n"].to_list() for part in parts] == [[None] * 3 + [0], [1, 2, 3, 4], [5, 6]]


def test_the_sample_holds_a_column_that_few_rows_fill_in(monkeypatch, tmp_path):
    monkeypatch.setattr(table, "RUN_ROWS", 2)
    flows = pl.DataFrame({"n": range(5000), "rare": [None] * 4997 + [1.5, 2.5, None]})
    assert Table(stored([flows], tmp_path)).sample()["rare"].sum() == 4


def test_the_summary_does_not_depend_on_where_parts_end(monkeypatch, tmp_path):
    monkeypatch.setattr(table, "BATCH_ROWS", 1000)
    monkeypatch.setattr(survey, "LANDMARKS", 50)
    flows = pl.DataFrame(np.random.default_rng(0).normal(size=(3500, 3)))
    whole = Pool.of(flows)
    cut = Pool(stored([flows[:7], flows[7:2600], flows[2600:]], tmp_path), whole.columns)
    np.testing.assert_equal(cut.summary.landmarks, whole.summary.landmarks)
    ids = np.arange(0, 3500, 70)
    ids[0] = cut.summary.landmarks.ids[0]
    assert (cut.codes(ids) == whole.summary.encoder.encode(flows[ids])).all()


def test_urgent_flows_are_landmarks_even_beside_their_twins(monkeypatch):
    monkeypatch.setattr(survey, "LANDMARKS", 40)
    flows = pl.DataFrame(np.random.default_rng(0).normal(size=(500, 3)))
    pool = Pool.of(flows).extended([FrameSegment(flows[:30])], urgent=True)
    pool = pool.extended([FrameSegment(flows)])
    assert pool.urgent.tolist() == list(range(500, 530))
    assert set(pool.urgent) <= set(pool.summary.landmarks.ids)
    assert pool.summary.landmarks.weights.sum() == len(pool)


def test_local_sources_are_gathered_over_additions_up_to_a_bound(monkeypatch):
    monkeypatch.setattr(survey, "MOST_SOURCES", 3)
    flows = pl.DataFrame(
        {"src_ip": ["10.0.0.1", "8.8.8.8", None, "10.0.0.1"], "size": [1, 5, 2, 2]}
    )
    later = flows.with_columns(src_ip=pl.Series([f"10.0.0.{n}" for n in (2, 1, 3, 4)]))
    sources = Pool.of(flows).extended([FrameSegment(later)]).summary.sources
    assert sources.to_list() == ["10.0.0.1", "10.0.0.2", "10.0.0.3"]

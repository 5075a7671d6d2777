import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowsift import InputError
from flowsift.features import Column, Encoder, Profile, as_frame, assign_roles, bins
from flowsift.schema import Role

NUMBER = [Column("x", Role.NUMBER, True)]


def encoder_of(flows, columns=None):
    return Encoder.of(Profile.of(flows, columns or assign_roles(flows)))


def column(values):
    return pl.DataFrame({"x": values}, schema={"x": pl.Float64})


def flows(rows=300):
    generator = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "bytes": generator.lognormal(6, 2, rows).round().astype(int),
            "proto": generator.choice(["tcp", "udp", "-"], rows),
            "dst_port": generator.choice([53, 80, 443], rows),
        }
    )


@pytest.mark.parametrize("offset", [0, -500, 1e12])
def test_a_byte_is_the_number_of_edges_that_a_value_reaches(offset):
    values = offset + np.random.default_rng(0).lognormal(5, 2, 20_000)
    encoder = encoder_of(column(values), NUMBER)
    edges = encoder.edges[0, :-1]
    gaps = encoder.encode(column(values))[0] - np.searchsorted(edges, values, side="right")
    # Cells are finite, so a value a hair below an edge can count as on it.
    assert set(gaps) <= {0, 1}
    assert gaps.mean() < 0.05


@given(st.lists(st.floats(), min_size=1), st.lists(st.floats(allow_nan=False)))
def test_bytes_never_fall_as_values_rise(pool, new):
    encoder = Encoder.from_section(encoder_of(column(pool), NUMBER).to_section())
    codes = encoder.encode(column([None, np.nan, *sorted(new)]))[0].astype(int)
    assert codes[:2].tolist() == [bins.MISSING] * 2
    assert (np.diff(codes) >= 0).all()
    assert (codes[2:] > bins.MISSING).all()


def test_one_huge_value_does_not_merge_the_small_ones():
    values = column([-1, 0, 1, 2, 3, 60, 61, 1500, 1e27, np.inf])
    assert len(set(encoder_of(values, NUMBER).encode(values)[0][:-1])) == 9


def test_only_values_far_outside_the_pool_get_the_outer_bytes():
    encoder = encoder_of(column([100, 150, 200]), NUMBER)
    assert encoder.encode(column([-900, 90, 210, 900]))[0].tolist() == [1, 2, 254, 255]


@given(st.integers(1, 299))
def test_a_profile_does_not_depend_on_how_rows_are_cut(cut):
    table = flows()
    columns = assign_roles(table)
    merged = Profile.of(table[cut:], columns).merged(Profile.of(table[:cut], columns))
    np.testing.assert_equal(merged.to_section(), Profile.of(table, columns).to_section())


def test_spelling_order_and_storage_do_not_change_the_bytes():
    table = flows()
    encoder = encoder_of(table)
    respelt = pl.DataFrame(
        {
            "extra": 1,
            " DST_PORT": [hex(port) for port in table["dst_port"]],
            "Proto": table["proto"].replace({"tcp": " TCP", "-": None}).cast(pl.Categorical),
            "bytes": table["bytes"].cast(pl.Float32),
        }
    )
    as_pandas = pd.DataFrame(table.to_dict(as_series=False)).convert_dtypes()
    for other in (respelt, as_frame(as_pandas), as_frame(table.lazy())):
        assert (encoder.encode(other) == encoder.encode(table)).all()


def test_categories_are_one_hot_with_a_place_for_the_unseen():
    encoder = encoder_of(pl.DataFrame({"proto": ["udp", "tcp", "tcp"]}))
    codes = encoder.encode(pl.DataFrame({"proto": ["tcp", "udp", "sctp", None]}))
    assert (codes.T > 0).tolist() == np.eye(3, dtype=bool)[[0, 1, 2, 2]].tolist()


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="'proto'"):
        encoder_of(flows()).encode(flows().drop("proto"))


def test_text_among_numbers_is_named():
    with pytest.raises(InputError, match="'bytes' holds '1,5s'"):
        encoder_of(flows()).encode(flows().with_columns(bytes=pl.lit("1,5s")))


@pytest.mark.parametrize("wrong", ["flows.csv", [[1, 2]], np.zeros(3)])
def test_what_is_no_table_is_refused(wrong):
    with pytest.raises(InputError, match="two-dimensional"):
        as_frame(wrong)

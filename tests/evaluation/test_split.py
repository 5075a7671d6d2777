from collections import Counter

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from flowsift.evaluation.split import stratified_split


@given(st.lists(st.sampled_from([*"aaaaaabbcd", None])), st.sampled_from([0.05, 0.3, 0.9]))
def test_every_class_is_trained_on_and_all_but_one_row_classes_are_tested(classes, share):
    train, test = stratified_split(pl.Series(classes, dtype=pl.String), share, seed=1)
    assert sorted([*train, *test]) == [row for row, name in enumerate(classes) if name]
    tested = Counter(classes[row] for row in test)
    for name, size in Counter(filter(None, classes)).items():
        assert (size > 1) <= tested[name] < size
        assert abs(tested[name] - share * size) <= 1


def test_the_seed_decides_the_split():
    classes = pl.Series(["a", "b"] * 50)
    first, again, other = (list(stratified_split(classes, 0.3, seed=s)[1]) for s in (0, 0, 1))
    assert first == again != other

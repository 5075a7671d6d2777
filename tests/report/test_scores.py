import numpy as np
import pytest

from flowsift.evaluation.metrics import Confusion
from flowsift.report.scores import confusion_lines


def matrix(counts):
    return Confusion(tuple(map(str, range(len(counts)))), np.array(counts))


def test_a_small_matrix_shows_counts():
    lines = confusion_lines(matrix([[1200, 0], [3, 40]]), 80)
    assert [line.split() for line in lines[-2:]] == [["1", "1,200", "."], ["2", "3", "40"]]


@pytest.mark.parametrize(("classes", "blocks"), [(34, 1), (60, 2)])
def test_a_large_matrix_fits_eighty_columns(classes, blocks):
    counts = np.eye(classes, dtype=int) * 5000
    counts[0, :4] = 690, 300, 10, 0
    lines = confusion_lines(matrix(counts), 80)
    first_rows = [line for line in lines if line.startswith(" 1 ")]
    assert max(map(len, lines)) <= 80
    assert len(first_rows) == blocks
    assert first_rows[0].split()[1:5] == ["7", "3", "+", "."]

import json

import polars as pl

from flowsift.jobs.live.journal import Journal


def verdicts(*names, first=0):
    return pl.DataFrame({"row": range(first, first + len(names)), "uid": names})


def after_a_crash(path, before, after):
    journal = Journal(path)
    mark = journal.mark()
    journal.write(before)
    journal = Journal(path)
    journal.recover(mark)
    for batch in after:
        journal.write(batch)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_verdicts_are_not_repeated_in_whatever_batches_they_come_again(tmp_path):
    again = [verdicts(*"ab"), verdicts(*"cde", first=2)]
    records = after_a_crash(tmp_path / "out", verdicts(*"abc"), again)
    assert [record["uid"] for record in records] == list("abcde")


def test_other_flows_under_the_same_row_numbers_are_not_taken_for_repeats(tmp_path):
    records = after_a_crash(tmp_path / "out", verdicts(*"abc"), [verdicts(*"xy")])
    assert [record["uid"] for record in records] == list("abcxy")


def test_an_incidents_count_never_goes_back(tmp_path):
    def at(count):
        return [{"timestamp": "", "incident": {"id": 1, "count": count}}]

    records = after_a_crash(tmp_path / "out", at(50), [at(3), at(50), at(300)])
    assert [record["incident"]["count"] for record in records] == [50, 300]

"""The merge sort beside Python's own, and the hourly means beside their definition."""

import errno
import os
import tempfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorwatch.replay.table import sorting
from priorwatch.replay.table.means import HourlyMeans

CELLS = st.none() | st.text(max_size=3) | st.floats(allow_nan=False)


@given(st.lists(st.lists(st.tuples(st.integers(0, 9).map(float), CELLS)), max_size=12), st.booleans())
def test_rows_come_in_order_of_time_and_equal_times_in_the_order_of_the_file(batches, last_first):
    with pytest.MonkeyPatch.context() as patch:
        for name, size in {"BATCH": 7, "RUN_CELLS": 12, "BLOCK_CELLS": 9, "MOST_RUNS": 3, "IN_MEMORY": 99}.items():
            patch.setattr(sorting, name, size)
        with closing(sorting.SortedRows([4])) as rows:
            for batch in batches:
                rows.add([time for time, _ in batch], {4: [cell for _, cell in batch]}, last_first)
            found = [row for times, columns in rows.batches() for row in zip(times, columns[4], strict=True)]
    added = [row for batch in batches for row in batch]
    assert found == sorted(added[::-1] if last_first else added, key=lambda row: row[0])


def test_a_full_disk_is_named(replay, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    done = replay("v\n" + "1.5\n" * 9000, value="v")
    assert done.status == 1
    assert "cannot be sorted in a temporary file (No space left on device): set TMPDIR" in done.err


def test_only_six_or_more_leading_rows_on_the_hour_are_means():
    hours = {
        "means": [1, 2, 3, 4, 5, 6, 6.5, 7],
        "too few": [1, 2, 3, 4, 5, 5.5, 6, 7],
        "hourly": [1, 2, 3, 4, 5, 6, 7],
        "not at first": [0.5, 1, 2, 3, 4, 5, 6, 6.5],
    }
    times, names = zip(*sorted((3600.0 * hour, name) for name in hours for hour in hours[name]), strict=True)
    means = HourlyMeans([0])
    means.see(times[::-1], {0: names[::-1]})
    assert means.settle() == 6
    times, columns = means.without(times, {0: names})
    left = {name: [time / 3600 for time, own in zip(times, columns[0], strict=True) if own == name] for name in hours}
    assert left == hours | {"means": [6.5, 7]}

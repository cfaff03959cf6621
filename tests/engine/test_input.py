"""Which readings are new: retained replays, repeats, late readings, bad clocks and counters."""

import random

import pytest

from tests.rig.bench import NOW, Bench


@pytest.fixture
def timed():
    return Bench(value="v", time="t")


def test_a_retained_replay_counts_only_with_a_newer_time(timed):
    assert timed.values({"v": 1}, retain=True) == []
    assert timed.values({"v": 1, "t": NOW - 9}, retain=True) == [1]
    assert timed.values({"v": 2, "t": NOW - 9}, retain=True) == []
    assert timed.values({"v": 3, "t": NOW - 8}, retain=True) == [3]


def test_a_retained_replay_must_be_newer_than_a_reading_timed_on_arrival(timed):
    timed.send({"v": 1})
    assert timed.values({"v": 2, "t": NOW - 9}, retain=True) == []


def test_the_same_time_and_value_is_a_repeat_only_in_a_later_message():
    bench, record = Bench(each=".", value="v", time="t"), {"v": 1, "t": NOW}
    assert bench.values([record, record]) == [1, 1]
    assert bench.values([record]) == []
    assert bench.values([record | {"v": 2}]) == [2]


@pytest.mark.parametrize(("window", "counts"), [("0s", [1, 1, 1, 1]), ("2s", [1, 0, 0, 1])])
def test_repeat_window(window, counts):
    bench = Bench(repeat_window=window)
    assert [len(bench.send("5", at=NOW + second)) for second in range(4)] == counts


@pytest.mark.parametrize("time", ["soon", None, 0, NOW + 301, NOW - 367 * 86400])
def test_a_bad_clock_gives_way_to_arrival(timed, time):
    assert timed.send({"v": 1, "t": time}) == [("", 1, NOW)]
    assert timed.stats.bad_clocks == 1
    assert timed.values({"v": 2, "t": NOW + 1}, at=NOW + 1) == [2]


def test_records_are_taken_oldest_first():
    assert Bench(each=".", value="v", time="t").values([{"v": 2, "t": NOW}, {"v": 1, "t": NOW - 1}]) == [1, 2]


def test_late_readings_count_once_nothing_else_has_come_for_a_minute(timed):
    timed.send({"v": 0, "t": NOW})
    assert [timed.values({"v": s, "t": NOW - 3600 + s}, at=NOW + s) for s in (1, 60, 61, 62)] == [[], [], [61], [62]]


def test_a_timely_reading_starts_that_minute_again(timed):
    for second in range(0, 200, 40):
        assert timed.values({"v": 1, "t": NOW + second}, at=NOW + second) == [1]
        assert timed.values({"v": 2, "t": NOW - 99}, at=NOW + second) == []


def test_a_counter_gives_its_rate_and_a_reset_is_skipped():
    bench = Bench(rate="1m")
    assert [bench.values(n, at=NOW + 30 * i) for i, n in enumerate([10, 15, 15, 2, 3])] == [[], [10], [0], [], [2]]


@pytest.mark.parametrize("order", [list, reversed, lambda times: random.Random(1).sample(times, len(times))])
def test_what_a_logger_stored_is_never_judged_however_long_it_takes_to_send(timed, order):
    for minutes_ago in (320, 310, 300, 0):
        timed.send({"v": 0, "t": NOW - 60 * minutes_ago}, at=NOW - 60 * minutes_ago)
    stored = order([NOW - 600 * n for n in range(29, 0, -1)])
    assert not any(timed.values({"v": 9, "t": time}, at=NOW + 10 * n) for n, time in enumerate(stored))


def test_a_clock_that_stepped_back_is_followed_in_batches_too():
    bench = Bench(each=".", value="v", time="t")
    bench.send([{"v": 0, "t": NOW}])
    batches = [[{"v": 1, "t": NOW - 3600 + at + n * 10} for n in range(4)] for at in (40, 80, 120)]
    assert [len(bench.send(batch, at=NOW + 40 * n)) for n, batch in enumerate(batches, 1)] == [0, 0, 4]

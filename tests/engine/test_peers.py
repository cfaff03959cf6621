"""Groups: their median, their own stream, and what cannot harm them."""

import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorwatch.engine.circumstances.medians import RunningMedian, middle_of_others
from tests.rig.compared import Compared
from tests.rig.stories import DAY, HOUR, MINUTE, MONDAY, sent

GAP = 10 * MINUTE
PEERS = {"peers": True}
TIMES = np.arange(0, 3 * DAY, GAP)
numbers = st.lists(st.integers(-5, 5).map(float), min_size=4, max_size=30)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def fleet(rng, offsets, level=0.0, sd=0.05, spread=500):
    """The messages of each sensor. They report one after another."""
    series = {name: level + offset + rng.normal(0, sd, len(TIMES)) for name, offset in offsets.items()}
    return {name: sent(TIMES + rng.uniform(0, spread), x.round(2), f"s/{name}") for name, x in series.items()}


def together(sensors):
    return [message for messages in sensors.values() for message in messages]


@given(numbers)
def test_the_medians_are_the_standard_librarys(values):
    running = RunningMedian()
    for i, value in enumerate(values):
        running.add(value)
        assert running.median == statistics.median(values[: i + 1])
        assert middle_of_others(sorted(values), value) == statistics.median(values[:i] + values[i + 1 :])


@pytest.mark.parametrize("spread", [0, GAP])
def test_a_group_has_one_reading_a_round_which_is_its_median(rng, spread):
    run = Compared(PEERS, together(fleet(rng, {"a": 1, "b": 2, "c": 4, "d": 8, "e": 16}, spread=spread)))
    assert len(TIMES) - 1 <= len(run.values()) <= len(TIMES)
    assert run.values() == pytest.approx([4] * len(run.values()), abs=0.15)
    assert run.stats.readings == 5 * len(TIMES)


def test_a_member_that_reports_often_does_not_set_the_pace(rng):
    often = sent(np.arange(0, 3 * DAY, MINUTE), [3, 3.1] * 9999, "s/z")
    run = Compared(PEERS, together(fleet(rng, {"a": 1, "b": 2, "c": 4, "d": 5}, spread=30)) + often)
    assert len(run.values()) == pytest.approx(len(TIMES), rel=0.1)


def test_even_the_first_to_report_is_compared_with_the_present(rng):
    clouds = rng.uniform(0, 100, len(TIMES))
    run = Compared(PEERS, together(fleet(rng, dict.fromkeys("abcdef", 0), clouds, spread=0)))
    for name in "abcdef":
        errors = np.subtract(run.values(name, DAY), run.medians(name, DAY))
        assert np.quantile(abs(errors), 0.8) < 0.3, name


def test_a_members_own_fault_is_not_taken_for_the_groups_move(rng):
    sensors = fleet(rng, {"a": 5.0 * (TIMES >= DAY), "b": 0, "c": 0, "d": 0}, spread=0)
    assert max(Compared(PEERS, together(sensors)).medians("a", HOUR)) < 0.5


@pytest.mark.parametrize("count", [3, 6])
@pytest.mark.parametrize("event", ["dies", "joins", "goes wild", "is paused", "is forgotten"])
def test_one_member_moves_neither_the_median_nor_what_the_others_are_compared_with(rng, count, event):
    others = {f"f{k}": 10.0 * k for k in range(count - (event == "goes wild"))}
    late = TIMES >= 1.5 * DAY
    own = {"goes wild": late * rng.normal(0, 1e4, len(TIMES)), "is paused": 50 * late}.get(event, 0)
    sensors = fleet(rng, others | {"z": 100 + own})
    if event in ("dies", "joins"):
        sensors["z"] = [m for m in sensors["z"] if (m[0] >= 1.5 * DAY) == (event == "joins")]
    told = {"is paused": ("off/z", True), "is forgotten": ("priorwatch/command/m/z", "forget")}.get(event, ("x", 0))
    run = Compared(PEERS | {"pause": {"topic": "off/+", "is": True}}, [*together(sensors), (1.5 * DAY - 1, *told)])
    assert np.ptp(run.values("", DAY)) < 0.4
    assert len(run.values("", DAY)) == pytest.approx(2 * DAY / GAP, abs=3)
    for name in others:
        assert np.ptp(run.medians(name, DAY)) < 0.7


def test_two_of_five_that_fail_do_not_move_what_the_rest_are_compared_with(rng):
    fault = 10.0 * (TIMES >= 2 * DAY)
    run = Compared(PEERS, together(fleet(rng, {"a": fault, "b": fault, "c": 0, "d": 1, "e": 2})))
    for name in "cde":
        assert np.ptp(run.medians(name, DAY)) < 0.7


def test_two_members_that_change_a_week_apart_have_not_moved_together(rng):
    t = np.arange(0, 20 * DAY, HOUR)
    levels = {"a": 9.0 * (t > 6 * DAY), "b": 5.0 * (t > 13 * DAY), "c": 0 * t}
    story = [m for name, x in levels.items() for m in sent(t, rng.normal(x, 0.05).round(2), f"s/{name}")]
    run = Compared(PEERS, story)
    assert np.ptp(run.values("", DAY)) < 0.5
    assert np.ptp(run.medians("b", DAY)) < 0.7


def test_a_crowd_of_newcomers_that_are_still_cooling_down_has_no_say(rng):
    cooling = 20 * np.exp(-np.maximum(TIMES - 2 * DAY, 0) / HOUR)
    new = {name: [m for m in ms if m[0] >= 2 * DAY] for name, ms in fleet(rng, dict.fromkeys("uvwxy", cooling)).items()}
    run = Compared(PEERS, together(fleet(rng, {"a": 0, "b": 1, "c": 2}) | new))
    assert np.ptp(run.values("", DAY)) < 0.4


def test_two_are_no_group_and_a_group_that_loses_its_third_is_neither_ok_nor_silent(rng):
    sensors = fleet(rng, {"a": 1, "b": 2, "c": 3})
    sensors["c"] = [m for m in sensors["c"] if HOUR < m[0] < 2 * DAY or m[0] > 2.5 * DAY]
    run = Compared(PEERS, together(sensors))
    assert set(run.medians("a", 0, HOUR) + run.medians("a", 2 * DAY + HOUR, 2.5 * DAY)) == {None}
    assert None not in run.medians("a", 2 * HOUR, 2 * DAY) + run.medians("a", 2.5 * DAY + HOUR)
    states = [status for time, status in run.changes[""] if time > 2 * DAY - HOUR]
    assert [status.state for status in states] == ["learning", "ok"]
    assert states[0].message == "m is not judged as a group, since fewer than three of its members are reporting."


def test_a_group_whose_members_all_stop_is_not_left_ok(rng):
    run = Compared(PEERS, together(fleet(rng, {"a": 1, "b": 2, "c": 3})), end=3 * DAY + HOUR)
    assert [status.state for _, status in run.changes[""][-2:]] == ["ok", "learning"]


def test_levels_make_groups_which_take_no_room_from_sensors(rng):
    sensors = fleet(rng, {f"{branch}/{k}": level + k for branch, level in {"n": 0, "s": 50}.items() for k in range(3)})
    sensors["s/2"] = sensors["s/2"][20:]
    run = Compared({"topic": "s/+/+", "peers": 1, "max_streams": 6}, together(sensors))
    assert (run.values("n")[-1], run.values("s")[-1]) == pytest.approx((1, 51), abs=0.2)
    assert run.stats.rejections == 0


def test_a_sensor_with_a_groups_name_is_judged_alone_until_the_group_forms(rng):
    members = [m for m in together(fleet(rng, {f"n/{k}": k for k in range(3)})) if m[0] > DAY]
    run = Compared({"topic": "s/#", "peers": 1}, members + sent(TIMES, [70, 71] * 999, "s/n"))
    assert (min(run.values("n", 0, DAY)), max(run.values("n", DAY + HOUR)) < 2) == (70, True)
    assert run.stats.last_cause == "its stream's name, 'n', is that of a group"


def test_counters_are_compared_by_their_rates(rng):
    totals = {name: sent(TIMES, k * 1e6 + TIMES / HOUR * (k + 1), f"s/{name}") for k, name in enumerate("abc")}
    assert Compared(PEERS | {"rate": "1h"}, together(totals)).values()[-1] == pytest.approx(2)


def test_members_that_come_in_one_message_are_compared_with_each_other():
    story = [(GAP * i, "s", [{"id": k, "x": i * i + k} for k in range(5)]) for i in range(30)]
    run = Compared(PEERS | {"topic": "s", "each": ".", "id": "id", "value": "x"}, story)
    assert run.medians("0")[2:] == run.values()[2:] == [i * i + 2 for i in range(2, 30)]


def test_readings_that_were_held_up_are_not_compared_with_the_present(rng):
    story = []
    for name in "abcd":
        for time in TIMES.tolist():
            held_up = name == "d" and DAY < time < 1.5 * DAY
            story.append((1.5 * DAY - 1 if held_up else time, f"s/{name}", {"x": time / HOUR, "t": MONDAY + time}))
    run = Compared(PEERS | {"value": "x", "time": "t"}, story)
    assert set(run.medians("d", DAY + 1, 1.5 * DAY - HOUR)) == {None}
    assert run.medians("d", 2 * DAY) == pytest.approx(run.values("d", 2 * DAY), abs=0.2)


@pytest.mark.parametrize("fast", [2, 3])
def test_the_old_values_of_slow_members_do_not_hold_the_median_and_then_jerk_it(rng, fast):
    def rising(name, gap):
        times = np.arange(rng.uniform(0, gap), DAY, gap)
        return sent(times, (times / HOUR * rng.uniform(0.9, 1.1)).round(2), f"s/{name}")

    story = [m for k in range(fast) for m in rising(f"f{k}", 2 * MINUTE)]
    run = Compared(PEERS, story + [m for k in range(fast - 1) for m in rising(f"s{k}", HOUR)])
    steps = np.diff(run.values("", 6 * HOUR))
    assert steps.max() < 2 * steps.min()


def test_one_of_three_is_compared_with_both_the_others_while_they_agree():
    assert [middle_of_others([1.0, 2.0, third], 1.0, apart=5.0) for third in (4.0, 9.0)] == [3.0, 2.0]

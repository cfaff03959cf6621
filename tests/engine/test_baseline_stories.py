"""Drifts, moves, repairs and troubles that change, played through an engine on default settings."""

import re

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.rig.stories import DAY, HOUR, MINUTE, Story, noise, sent


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def room(rng, t):
    return 21 + np.sin(2 * np.pi * t / DAY) + rng.normal(0, 0.1, len(t))


def bearing(rng, t, wear):
    """It wears from day 30 to day 75, and is repaired on day 90."""
    worn = wear * np.clip((t / DAY - 30) / 45, 0, 1) * (t < 90 * DAY)
    return np.round(50 + 2 * np.sin(2 * np.pi * t / DAY) + worn + rng.normal(0, 0.5, len(t)), 1)


@pytest.mark.parametrize(("wear", "found"), [(12, 55), (5, 80)])
def test_slow_wear_alarms_and_its_repair_does_not(rng, wear, found):
    t = np.arange(0, 96 * DAY, 20 * MINUTE)
    story = Story({}, sent(t, bearing(rng, t, wear)))
    assert story.raises(0, 30 * DAY) == 0 and story.stands(found * DAY, 90 * DAY - 1)
    assert story.states(90.5 * DAY, 96 * DAY) == {"ok"}


def test_the_repair_of_wear_that_was_too_small_to_alarm_is_no_alarm(rng):
    t = np.arange(0, 96 * DAY, 20 * MINUTE)
    assert Story({}, sent(t, bearing(rng, t, 2.5))).raises(80 * DAY) == 0


def test_a_pump_that_rests_at_night_wears_and_is_repaired(rng):
    t = np.arange(0, 76 * DAY, 30 * MINUTE)
    worn = 200 * np.clip((t / DAY - 25) / 45, 0, 1) * (t < 70 * DAY)
    story = Story({}, sent(t, np.round((abs(t % DAY - 12 * HOUR) < 6 * HOUR) * rng.normal(400 + worn, 8))))
    assert story.stands(60 * DAY, 70 * DAY) and story.states(73 * DAY, 76 * DAY) == {"ok"}


def test_a_leak_in_an_empty_house_is_told_within_the_same_alarm(rng):
    t, leak = np.arange(0, 27 * DAY, 5 * MINUTE), 25.4 * DAY
    x = (rng.random(len(t)) < np.where(t % DAY > 7 * HOUR, 0.15, 0.005)) * rng.exponential(2.4, len(t)) * (t < 21 * DAY)
    x[(t >= leak) & (t < leak + 3 * HOUR)] = 6
    story = Story({"test": {"learn": "7d"}}, [*sent(t, x.round(2)), (24.0 * DAY, "priorwatch/command/m/a", "ack Kim")])
    unused, leaking = story.last(leak - 1), story.last(leak + HOUR)
    assert "has stayed at 0 for" in unused["message"] and unused["acknowledged"]["by"] == "Kim"
    assert story.stands(23 * DAY, leak + 3 * HOUR) and leaking["since"] == unused["since"]
    assert (leaking["value"], leaking["escalations"], leaking["acknowledged"]) == (6, 1, None)


def test_a_trouble_that_gets_several_times_worse_is_told_again_and_one_that_stays_is_not(rng):
    t = np.arange(0, 9 * DAY, 10 * MINUTE)
    story = Story({}, sent(t, noise(rng, 4, 0.2, len(t), 2) + np.select([t >= 8 * DAY, t >= 6 * DAY], [20, 2], 0)))
    assert story.stands(6.1 * DAY, 9 * DAY)
    assert [story.last(day * DAY)["escalations"] for day in (7.9, 8.1, 9)] == [0, 1, 1]


@pytest.mark.parametrize("offset", [0, 273.15])
def test_zero_degrees_is_not_switched_off(rng, offset):
    t = np.arange(0, 3 * DAY, 5 * MINUTE)
    x = noise(rng, 0, 0.2, len(t), 2) + 20 * (t >= 200 * MINUTE)
    assert Story({}, sent(t, (x + offset).round(2))).stands(9 * HOUR, 3 * DAY)


@pytest.mark.parametrize("hour", [0, 7, 13])
def test_a_sensor_that_is_moved_keeps_its_day_and_may_be_moved_back(rng, hour):
    t, at = np.arange(0, 17 * DAY, 10 * MINUTE), 10 * DAY + hour * HOUR
    x = room(rng, t) - 9 * ((t >= at) & (t < 14 * DAY)) + 3 * (t >= 16.5 * DAY)
    story = Story({}, [*sent(t, x.round(2)), (at + 31.0 * MINUTE, "priorwatch/command/m/a", "accept")])
    assert story.raises(0, 16.4 * DAY) == 1 and story.stands(16.5 * DAY, 17 * DAY)
    low, high = story.payloads("decision")[13 * 144]["expected"]
    assert 9 < low < high < 15


def test_a_fridge_that_thaws_to_the_room_where_its_sensor_once_lay_stays_in_alarm(rng):
    t = np.arange(0, 12 * DAY, 10 * MINUTE)
    cold = 17 * np.exp(-np.maximum(t - 9 * DAY, 0) / (6 * HOUR)) * (t >= 5 * DAY)
    readings = sent(t, noise(rng, 21, 0.2, len(t)) - cold.round(1))
    story = Story({}, [*readings, (5.1 * DAY, "priorwatch/command/m/a", "accept")])
    assert story.stands(9.1 * DAY, 12 * DAY)


def test_a_sensor_that_freezes_again_alarms_again(rng):
    t, starts = np.arange(0, 13 * DAY, 5 * MINUTE), DAY * np.array([9.1, 10.2, 11.3, 12.1])
    x = (room(rng, t) + lfilter([0.1], [1, -0.99], rng.normal(size=len(t)))).round(1)
    for start in starts:
        x[(t >= start) & (t < start + 9 * HOUR)] = x[t < start][-1]
    story = Story({}, sent(t, x))
    assert [story.last(start + 8 * HOUR)["reason"] for start in starts] == ["stuck"] * 4


@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
def test_only_one_way_is_trouble_and_the_other_becomes_normal(rng, direction, sign):
    t = np.arange(0, 20 * DAY, 10 * MINUTE)
    x = np.select([t < 10 * DAY, t < 18 * DAY], [30, 8], 18) * np.exp(rng.normal(0, 0.04, len(t)))
    story = Story({"test": {"direction": direction}}, sent(t, (100 + sign * x).round(1)))
    assert story.raises(0, 18 * DAY - 1) == 0 and story.stands(18.1 * DAY, 20 * DAY)


def test_a_stuck_sensor_alarms_whichever_way_is_trouble(rng):
    t = np.arange(0, 5 * DAY, 10 * MINUTE)
    story = Story({"test": {"direction": "up"}}, sent(t, np.where(t < 4 * DAY, noise(rng, 30, 1, len(t)), 10)))
    assert story.stands(4.2 * DAY, 5 * DAY) and story.last(5 * DAY)["reason"] == "stuck"


def test_a_fridge_that_is_first_heard_between_two_runs_does_not_stay_in_alarm(rng):
    t = np.arange(0, 3 * DAY, MINUTE)
    running = (t > 100 * MINUTE) & (t % (24 * MINUTE) < 12 * MINUTE)
    story = Story({}, sent(t, np.round(17 + 110 * running + rng.normal(0, 0.5, len(t)))))
    assert story.states(DAY, 3 * DAY) == {"ok"}


def test_an_alarm_names_what_was_unusual_and_not_only_the_last_reading(rng):
    t = np.arange(0, 8 * DAY, 5 * MINUTE)
    message = Story({"unit": "bar"}, sent(t, noise(rng, 1, 0.2, len(t), 2) + 0.4 * (t > 7.97 * DAY))).alarms[-1][
        "message"
    ]
    said = re.fullmatch(r"m/a reads .*, and has lately averaged (.*) bar \(level up\); .* at most (.*) bar\.", message)
    assert float(said[1]) > 1.2 > float(said[2]) > 1

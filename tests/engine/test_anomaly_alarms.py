"""What the default anomaly test publishes over days of simulated readings, played through an engine."""

import re

import numpy as np
import pytest

from tests.rig.stories import DAY, HOUR, MINUTE, Story, every, noise, sent
from tests.rig.timelines import days

PAIR = {"value": ["[0]", "[1]"]}


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def freezer(rng, t, thaws, repaired):
    warmth = 38 * (1 - np.exp(-np.maximum(t - thaws, 0) / (12 * HOUR)))
    warmth *= np.exp(-np.maximum(t - repaired, 0) / (2 * HOUR))
    return np.round(-20 + 2 * (t / (47 * MINUTE) % 1) + warmth + rng.normal(0, 0.1, len(t)), 1)


@pytest.mark.parametrize("day", [1, 8])
def test_a_thaw_stands_until_the_freezer_is_cold_again(rng, day):
    t, start, end = days(day + 7), day * DAY, (day + 5) * DAY
    story = Story({}, sent(t, freezer(rng, t, start, end)))
    assert story.raises() == 1 and story.stands(start + 3 * HOUR, end + 4 * HOUR)
    assert story.last(end)["reason"] == "level up" and story.last(end + DAY)["state"] == "ok"


def test_a_sentinel_that_stays_is_stuck_and_blinds_nothing(rng):
    t = days(12)
    x = np.where((t > 4 * DAY) & (t < 8 * DAY), 65535, noise(rng, 20, 0.1, len(t), 2) + 3 * (t > 10 * DAY))
    story = Story({}, sent(t, x))
    assert "has stayed at 65535 for" in story.last(7 * DAY)["message"]
    assert story.last(9 * DAY)["state"] == "ok" and story.stands(10.1 * DAY, 12 * DAY)


def test_an_ignored_sentinel_is_not_called_normal(rng):
    t = days(5)
    x = noise(rng, 20, 0.1, len(t), 2)
    x[[-200, -2, -1]] = -127, 20.05, -127
    assert Story({}, sent(t, x)).engine.find("m/a").sentence_now() == (
        "m/a reads 20.05, as expected. "
        "Its last reading, -127, is an error code that it has sent before, and is ignored."
    )


@pytest.mark.parametrize("accept_after", ["6h", 180])
def test_an_accepted_run_does_not_alarm_again(rng, accept_after):
    t = days(7, 2 * MINUTE)
    x = np.where(t > 4 * DAY, 20, noise(rng, 20, 0.1, len(t), 2)) + 3 * (t > 6.9 * DAY)
    story = Story({"test": {"accept_after": accept_after}}, sent(t, x))
    assert story.raises(0, 6.9 * DAY) == 1 and story.last(7 * DAY)["reason"] == "level up"


def test_more_noise_is_not_called_a_change_of_level(rng):
    t = days(9)
    story = Story({}, sent(t, rng.normal(20, np.where(t > 4 * DAY, 1, 0.1)).round(2)))
    assert {story.last(day * DAY)["reason"] for day in range(5, 10)} == {"noisier"}


def sunshine(rng, t, darkest, flicker):
    clouds = rng.uniform(darkest, 1, t[-1] // DAY + 1)[t // DAY] * rng.uniform(1 - flicker, 1, len(t))
    return np.round(3000 * clouds * np.maximum(-np.cos(2 * np.pi * t / DAY), 0))


@pytest.mark.parametrize("day", [3, 20])
@pytest.mark.parametrize("standby", [0, 3])
def test_an_inverter_that_dies_at_noon_stays_in_alarm_until_it_runs(rng, standby, day):
    t, start, end = days(day + 8), (day + 0.5) * DAY, (day + 6) * DAY
    x = sunshine(rng, t, 0.6, 0.05) * ((t < start) | (t > end)) + noise(rng, standby, standby / 6, len(t))
    story = Story({}, sent(t, x))
    assert story.stands(start, end + 6 * HOUR) and story.last(end + 15 * HOUR)["state"] == "ok"


def test_an_inverter_that_drops_out_for_a_moment_is_soon_ok(rng):
    t = days(21)
    story = Story({}, sent(t, sunshine(rng, t, 0.6, 0.05) * (t != 20.5 * DAY)))
    assert story.raises(20 * DAY) == 1 and story.last(20.7 * DAY)["state"] == "ok"


def test_a_dead_inverter_is_found_under_clouds_and_a_noisy_standby(rng):
    t, start, end = days(29), 20.5 * DAY, 26.5 * DAY
    x = sunshine(rng, t, 0.1, 0.8) * ((t < start) | (t > end)) + noise(rng, 3, 0.5, len(t))
    story = Story({}, sent(t, x))
    assert story.states(15 * DAY, start - 1) == {"ok"} and story.stands(start + 1.5 * DAY, end)
    assert "has stayed near" in story.last(end)["message"] and story.last(end + DAY)["state"] == "ok"


@pytest.mark.parametrize(("learn", "start", "judges"), [(100, 7 * HOUR, 17 * HOUR), ("3d", DAY, 3.1 * DAY)])
def test_a_thaw_that_starts_while_it_learns_alarms_once_it_judges(rng, learn, start, judges):
    t, end = days(9), 7 * DAY
    story = Story({"test": {"learn": learn}}, sent(t, freezer(rng, t, start, end)))
    assert story.raises() == 1 and story.stands(judges, end) and story.last(end + DAY)["state"] == "ok"


@pytest.mark.parametrize("hours", [0.2, 1, 4, 12])
def test_a_sensor_that_settles_after_it_is_installed_raises_nothing(rng, hours):
    t = days(4)
    assert Story({}, sent(t, noise(rng, -20 + 40 * np.exp(-t / (hours * HOUR)), 0.2, len(t)))).raises() == 0


def test_an_outage_does_not_stretch_how_soon_a_value_usually_changes(rng):
    t = days(6, MINUTE)
    t = t[(t < 3 * DAY + 2 * MINUTE) | (t > 5 * DAY)]
    story = Story({"silent_after": False}, sent(t, np.where(t < 3 * DAY, noise(rng, 20, 0.3, len(t)), 20)))
    assert re.search(r"for 2 days; it usually changes within \d minutes", story.last(6 * DAY)["message"])


@pytest.mark.parametrize(("night", "day"), [(0, 60), (20, 80)])
def test_a_first_working_day_that_outlasts_learning_is_no_lasting_alarm(rng, night, day):
    t = days(6)
    story = Story({}, sent(t, noise(rng, np.where(abs(t % DAY - 13 * HOUR) < 5 * HOUR, day, night), 0.5, len(t))))
    assert story.raises() <= 2 and story.states(2 * DAY, 6 * DAY) == {"ok"}


def test_an_inverter_that_is_first_heard_at_dusk_is_not_held_in_alarm_by_the_night(rng):
    t = np.arange(64000, 5 * DAY, MINUTE)
    assert Story({}, sent(t, sunshine(rng, t, 0.9, 0.05))).states(3 * DAY, 5 * DAY) == {"ok"}


@pytest.mark.parametrize("tracking", [True, False])
def test_twins_say_what_difference_was_expected(rng, tracking):
    pairs = noise(rng, [21, 20], 0.1, (150, 2), 2)
    pairs[-1, 0] += 5
    story = Story({**PAIR, "model": {"kind": "difference", "tracking": tracking}}, sent(MINUTE * np.arange(150), pairs))
    decision = story.payloads("decision")[-1]
    assert decision["decision"] == "H1" and -0.5 < decision["expected"][0] < 1 < decision["expected"][1] < 2.5


@pytest.mark.parametrize("spike", [-5, -31])
def test_one_spike_does_not_last_for_a_hold(rng, spike):
    x = noise(rng, -18, 0.2, 1440)
    x[1240] = spike
    assert Story({"alarm": {"for": "15m"}}, every(10 * MINUTE, x)).raises() == 0

"""Sensors that are judged by their circumstances. Readings are simulated, and expectations model-labelled."""

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.rig.stories import DAY, HOUR, MINUTE, Story, sent

GAP = 10 * MINUTE


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def weather(rng, t):
    return 6 + 3 * np.sin(2 * np.pi * t / DAY) + lfilter([0.25], [1, -0.997], rng.normal(size=len(t)))


def fridges(rng, t, shared, count=12, branch=""):
    gains = rng.uniform(0.8, 1.2, count)
    return {f"{branch}f{k}": 4 + k / 10 + shared * gains[k] + rng.normal(0, 0.15, len(t)) for k in range(count)}


def from_all(rng, t, sensors):
    return [m for name, x in sensors.items() for m in sent(t + rng.uniform(0, 500), x.round(1), f"s/{name}")]


def test_a_heat_pump_works_harder_in_the_cold_and_is_found_when_it_wastes_power(rng):
    t = np.arange(0, 50 * DAY, GAP)
    outdoor = weather(rng, t) - 12 * np.clip(2 - abs(t / DAY - 32), 0, 1)
    power = 90 * (20 - outdoor) * np.where(t >= 44 * DAY, 1.2, 1) + rng.normal(0, 25, len(t))
    monitor = {"given": [{"topic": "weather", "name": "outdoor"}]}
    story = Story(monitor, sent(t, outdoor.round(1), "weather") + sent(t + 5, power.round()))
    assert (story.raises(7 * DAY, 44 * DAY), story.stands(44.5 * DAY, 50 * DAY)) == (0, True)
    assert "outdoor" in story.last(45 * DAY)["message"]


def test_a_bearing_runs_warm_for_its_load_and_the_wear_is_not_learned_away(rng):
    t = np.arange(0, 80 * DAY, GAP)
    load, ambient = np.repeat(rng.uniform(20, 100, len(t) // 24), 24), weather(rng, t) + t / (8 * DAY)
    wear = np.maximum(t / DAY - 40, 0) / 3
    bearing = 25 + 0.3 * lfilter([0.4], [1, -0.6], load) + ambient + rng.normal(0, 0.5, len(t)) + wear
    rows = [{"bearing": b, "load": p, "ambient": a} for b, p, a in np.c_[bearing, load, ambient].round(1).tolist()]
    story = Story({"value": "bearing", "given": ["load", "ambient"]}, sent(t, rows))
    assert (story.raises(7 * DAY, 40 * DAY), story.stands(58 * DAY, 80 * DAY)) == (0, True)


def test_a_heat_wave_is_told_once_and_the_failing_fridge_by_name(rng):
    t = np.arange(0, 34 * DAY, 3 * GAP)
    sensors = fridges(rng, t, 0.1 * weather(rng, t) + 3 * np.clip(t / DAY - 28, 0, 1))
    sensors["f3"] += 2.5 * np.clip(t / DAY - 31, 0, 1)
    story = Story({"peers": True}, from_all(rng, t, sensors))
    assert sum(story.raises(7 * DAY, stream=name) for name in sensors if name != "f3") <= 1
    assert story.raises(28 * DAY, 30 * DAY, "") == 1
    assert (story.raises(7 * DAY, 31 * DAY, "f3"), story.stands(32.2 * DAY, 34 * DAY, "f3")) == (0, True)


def test_clouds_that_reach_one_panel_before_the_next_raise_no_alarm(rng):
    t = np.arange(0, 30 * DAY, GAP)
    sun = 3000 * np.maximum(-np.cos(2 * np.pi * t / DAY), 0)
    shade = np.repeat(rng.uniform(0, 1, len(t) // 6), 6) * np.where(t >= 20 * DAY, 0.8, 0.2)
    panels = {}
    for k in range(5):
        late = rng.uniform(0, 0.4, len(t))
        panels[f"p{k}"] = sun * (1 - (1 - late) * shade - late * np.roll(shade, 1)) * rng.normal(1, 0.005, len(t))
    panels["p0"] *= np.where(t >= 28 * DAY, 0.7, 1)
    story = Story({"peers": True}, [m for name, x in panels.items() for m in sent(t, x.round(), f"s/{name}")])
    assert [story.raises(7 * DAY, 28 * DAY, name) for name in panels] == [0] * 5
    assert story.stands(28.5 * DAY, 30 * DAY, "p0")


def test_a_power_cut_in_one_branch_is_never_explained_away(rng):
    t = np.arange(0, 17 * DAY, 3 * GAP)
    thaw = 16 * (1 - np.exp(-np.maximum(t - 14 * DAY, 0) / (4 * HOUR)))
    sensors = fridges(rng, t, thaw, 6, "north/") | fridges(rng, t, 0, 6, "south/")
    story = Story({"topic": "s/+/+", "peers": 1, "unit": "°C"}, from_all(rng, t, sensors))
    assert (story.stands(14.1 * DAY, 17 * DAY, "north"), story.raises(7 * DAY, stream="south")) == (True, 0)
    assert story.last(14.1 * DAY, "north")["message"].startswith("m/north moves as one: all 6 in north are warm")


def test_a_failing_fridge_is_not_called_well_when_a_power_cut_thaws_them_all(rng):
    t = np.arange(0, 13 * DAY, 3 * GAP)
    thawed = 1 - np.exp(-np.maximum(t - 12 * DAY, 0) / (4 * HOUR))
    sensors = fridges(rng, t, 0.1 * weather(rng, t), 5)
    sensors["f0"] += 2 * (t > 11 * DAY)
    story = Story({"peers": True}, from_all(rng, t, {name: x + (22 - x) * thawed for name, x in sensors.items()}))
    assert story.stands(11.5 * DAY, 13 * DAY, "f0")
    streams = story.engine.monitors["m"].streams
    assert streams["f0"].sentence_now().endswith("too far out to show a repair, so the alarm cannot clear yet.")
    assert streams["f1"].sentence_now().endswith("as expected beside its peers.")


def test_sensors_that_come_back_warm_from_a_power_cut_alarm_once(rng):
    t = np.arange(0, 12 * DAY, GAP)
    t = t[(t < 10 * DAY) | (t >= 10.5 * DAY)]
    warmth = np.where(t > 10 * DAY, 12 * np.exp(-abs(t - 10.5 * DAY) / (2 * HOUR)), 0)
    sensors = {name: x + warmth for name, x in fridges(rng, t, 0.1 * weather(rng, t), 6).items()}
    story = Story({"peers": True}, [m for name, x in sensors.items() for m in sent(t, x.round(1), f"s/{name}")])
    assert [story.raises(10 * DAY, stream=name) for name in ["", *sensors]] == [1] + [0] * 6


def test_several_failing_fridges_do_not_make_the_healthy_ones_alarm(rng):
    t = np.arange(0, 18 * DAY, GAP)
    sensors = fridges(rng, t, 0.1 * weather(rng, t), 9)
    failing = ["f0", "f1", "f2"]
    for name in failing:
        sensors[name] += 6 * ((t > 12 * DAY) & (t < 15 * DAY))
    story = Story({"peers": True}, from_all(rng, t, sensors))
    assert [name for name in sensors if story.raises(12 * DAY, stream=name)] == failing


def test_when_most_thaw_for_some_hours_they_are_counted_and_the_rest_stay_quiet(rng):
    t = np.arange(0, 17 * DAY, GAP)
    sensors = fridges(rng, t, 0.1 * weather(rng, t), 8)
    for name in list(sensors)[:5]:
        sensors[name] += 6 * ((t > 12 * DAY) & (t < 12.25 * DAY))
    story = Story({"peers": True, "unit": "°C"}, from_all(rng, t, sensors))
    counts = {alarm["message"].partition(" in ")[0] for time, alarm in story.changes("") if 12 < time / DAY < 12.25}
    assert counts == {"m moves as one: 5 of the 8"}
    assert sum(story.raises(12 * DAY, stream=name) for name in sensors) == 0


@pytest.mark.parametrize("matters", [True, False])
def test_one_of_two_signals_stops_and_the_other_is_used_only_if_it_is_enough(rng, matters):
    t = np.arange(0, 24 * DAY, GAP)
    load, outdoor = np.repeat(rng.uniform(20, 100, len(t) // 24), 24), weather(rng, t)
    bearing = 25 + 0.3 * load + 0.6 * matters * outdoor + rng.normal(0, 0.5, len(t)) + 4 * (t > 22 * DAY)
    rows = [{"bearing": b, "load": p} for b, p in np.c_[bearing, load].round(1).tolist()]
    monitor = {"value": "bearing", "given": ["load", {"topic": "weather"}]}
    story = Story(monitor, sent(t[t < 14 * DAY], outdoor.round(1), "weather") + sent(t + 5, rows))
    assert story.raises(14 * DAY, 22 * DAY) == 0
    assert story.stands(22.5 * DAY, 24 * DAY) != matters


def test_an_alarm_that_cannot_clear_without_its_signal_says_so(rng):
    t = np.arange(0, 12 * DAY, 3 * GAP)
    outdoor = weather(rng, t)
    power = 90 * (20 - outdoor) * np.where(abs(t - 10.5 * DAY) < DAY / 2, 1.2, 1) + rng.normal(0, 25, len(t))
    heard = sent(t[t < 10.8 * DAY], outdoor.round(1), "weather")
    story = Story({"given": [{"topic": "weather"}]}, heard + sent(t + 5, power.round()))
    assert story.stands(10.5 * DAY, 12 * DAY)
    assert story.last(12 * DAY)["message"].endswith(
        "not known. Until that is mended, only `accept` can clear the alarm."
    )


def test_a_groups_alarm_that_cannot_clear_for_want_of_members_says_so(rng):
    t = np.arange(0, 4 * DAY, 3 * GAP)
    story = from_all(rng, t, fridges(rng, t, 9.0 * (t > 3 * DAY), 3))
    group = Story({"peers": True}, [m for m in story if m[1] != "s/f0" or m[0] < 3.5 * DAY]).engine.find("m")
    assert group.sentence_now().endswith("The alarm cannot clear while fewer than three of its members are reporting.")

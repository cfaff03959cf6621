"""What the default anomaly test publishes over days of simulated readings, played through an engine."""

import numpy as np
import pytest

from priorwatch.core.anomaly.views import SUDDEN, AnomalyView, ViewKind
from tests.rig.stories import DAY, HOUR, MINUTE, Story, noise, sent

PAIR = {"value": ["[0]", "[1]"]}


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def days(count, every=10 * MINUTE):
    return np.arange(0, count * DAY, every)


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


@pytest.mark.parametrize("accept_after", ["6h", 180])
def test_an_accepted_run_does_not_alarm_again(rng, accept_after):
    t = days(7, 2 * MINUTE)
    x = np.where(t > 4 * DAY, 20, noise(rng, 20, 0.1, len(t), 2)) + 3 * (t > 6.9 * DAY)
    story = Story({"test": {"accept_after": accept_after}}, sent(t, x))
    assert story.raises(0, 6.9 * DAY) == 1 and story.last(7 * DAY)["reason"] == "level up"


def test_a_setting_that_stays_put_is_not_blamed(rng):
    t, changes = days(10), days(5, 3 * HOUR)
    speeds = np.resize([30, 40, 50], len(changes))
    amps = 0.3 * speeds[np.minimum(t // (3 * HOUR), len(changes) - 1)] + 2 * (t > 9 * DAY)
    monitor = {"inputs": [{"topic": "p/speed", "reports": "on_change"}, {"topic": "p/amps"}]}
    story = Story(monitor, sent(changes, speeds, "p/speed") + sent(t + 1, rng.normal(amps, 0.1), "p/amps"))
    assert story.alarms[-1]["reason"] == "change in p/amps"


def test_more_noise_is_not_called_a_change_of_level(rng):
    t = days(9)
    story = Story({}, sent(t, rng.normal(20, np.where(t > 4 * DAY, 1, 0.1)).round(2)))
    assert {story.last(day * DAY)["reason"] for day in range(5, 10)} == {"noisier"}


def test_a_slow_channel_is_found_and_released(rng):
    t = days(160, 6 * HOUR)
    x = np.c_[noise(rng, 20, 0.3, len(t)) + 8 * ((t > 125 * DAY) & (t < 140 * DAY)), noise(rng, 5, 0.3, len(t))]
    story = Story(PAIR, sent(t, x))
    assert story.stands(126 * DAY, 140 * DAY - 1) and story.last(139 * DAY)["reason"] == "change in [0]"
    assert story.last(145 * DAY)["state"] == "ok"


def test_a_margin_stays_positive_where_distances_are_mostly_below_the_usual():
    view = AnomalyView(ViewKind("spike", SUDDEN, 1.0, scatter=1.0, share=0.9))
    for top in [-1.7] * 40 + [4.0]:
        view.see(top, alarmed=False)
        view.close_block(trusted=True)
    view.fit(view.mean)
    assert view.see(3.0, alarmed=False) < 0 < view.see(5.0, alarmed=False)

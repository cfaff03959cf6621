"""What the anomaly test of a vector publishes, played through an engine."""

import re

import numpy as np
import pytest

from tests.rig.stories import DAY, HOUR, Story, noise, sent
from tests.rig.timelines import days

PUMP = {"value": ["flow", "power"]}


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def pump(t, flow, power):
    return sent(t, [{"flow": f, "power": p} for f, p in np.c_[flow, power].round(2).tolist()])


def test_a_broken_relation_says_what_the_other_channel_implies(rng):
    t = days(5)
    flow = np.r_[rng.normal(50, 5, len(t) - 1), 50]
    story = Story(PUMP, pump(t, flow, rng.normal(2 * flow, 0.3) + 8 * (t == t[-1])))
    alarm = story.last(5 * DAY)
    assert alarm["reason"] in ("spike in power and flow", "spike in flow and power")
    assert re.search(r"\(spike in \w+ and \w+\); expected (power near (99\.9|100)|flow near 5[34])", alarm["message"])


def test_a_stuck_channel_is_told_as_a_scalar_would_be(rng):
    t = days(5)
    story = Story(PUMP, pump(t, rng.normal(50, 5, len(t)), np.where(t < 4 * DAY, rng.normal(90, 1, len(t)), 90)))
    assert story.last(5 * DAY)["reason"] == "no change in power"
    assert re.search(r" power has stayed at 90 for \d+ \w+; it usually changes within", story.last(5 * DAY)["message"])


def test_a_setting_that_stays_put_is_not_blamed(rng):
    t, changes = days(10), days(5, 3 * HOUR)
    speeds = np.resize([30, 40, 50], len(changes))
    amps = 0.3 * speeds[np.minimum(t // (3 * HOUR), len(changes) - 1)] + 2 * (t > 9 * DAY)
    monitor = {"inputs": [{"topic": "p/speed", "reports": "on_change"}, {"topic": "p/amps"}]}
    story = Story(monitor, sent(changes, speeds, "p/speed") + sent(t + 1, rng.normal(amps, 0.1), "p/amps"))
    assert story.alarms[-1]["reason"] == "change in p/amps"


def test_a_slow_channel_is_found_and_released(rng):
    t = days(160, 6 * HOUR)
    x = np.c_[noise(rng, 20, 0.3, len(t)) + 8 * ((t > 125 * DAY) & (t < 140 * DAY)), noise(rng, 5, 0.3, len(t))]
    story = Story({"value": ["[0]", "[1]"]}, sent(t, x))
    assert story.stands(126 * DAY, 140 * DAY - 1) and story.last(139 * DAY)["reason"] == "change in [0]"
    assert story.last(145 * DAY)["state"] == "ok"

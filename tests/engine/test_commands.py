"""Acknowledging and muting."""

import numpy as np
import pytest

from tests.rig.stories import FREEZER, HOUR, MINUTE, Story, every, noise, seconds, sent

COMMAND = "priorwatch/command/m/"


def test_an_acknowledgement_lasts_for_its_episode_and_a_mute_for_its_time(rng):
    minutes = np.r_[0:100, 131:400]
    warm = ((minutes >= 30) & (minutes < 200)) | (minutes >= 300)
    readings = sent(MINUTE * minutes, np.where(warm, -5, -18) + noise(rng, 0, 0.2, len(minutes)))
    commands = sent(
        [50.5 * MINUTE, 60 * MINUTE, 250.5 * MINUTE], ["ack Night shift", "ack Late", "mute 1h"], COMMAND + "a"
    )
    story = Story(FREEZER | {"severity": "critical", "silent_after": "10m"}, readings + commands)
    raised, after_silence, muted, loud = (story.last(minute * MINUTE) for minute in (45, 150, 309, 320))
    assert (raised["severity"], raised["acknowledged"]) == ("critical", None)
    assert (after_silence["since"], after_silence["acknowledged"]["by"]) == (raised["since"], "Night shift")
    assert seconds(after_silence["acknowledged"]["time"]) == 50.5 * MINUTE
    assert (muted["state"], seconds(muted["muted_until"])) == ("alarm", 310.5 * MINUTE)
    assert (loud["state"], loud["muted_until"], loud["acknowledged"]) == ("alarm", None, None)
    assert seconds(loud["time"]) == pytest.approx(310.5 * MINUTE, abs=0.01)


def test_a_star_is_every_stream():
    readings = every(MINUTE, [-5] * 9) + every(MINUTE, [-18] * 9, "s/b")
    commands = sent([600, 601, 700], ["ack", "mute 2h", "unmute"], COMMAND + "*")
    story = Story(FREEZER | {"silent_after": False}, readings + commands, HOUR)
    assert [bool(story.last(650, name)["acknowledged"]) for name in "ab"] == [True, False]
    assert [bool(story.last(time, name)["muted_until"]) for time in (650, 700) for name in "ab"] == [1, 1, 0, 0]
    assert story.payloads("error") == []


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("mute", "the time after mute should be a duration with its unit"),
        ("mute 2", "the time after mute should be a duration with its unit"),
        ("ack", "m/a is in no trouble"),
        ("forget it", "'forget it' is no command"),
    ],
)
def test_a_command_that_cannot_be_carried_out_says_why(command, cause):
    [error] = Story(FREEZER, [(0, "s/a", -18), (1, COMMAND + "a", command)]).payloads("error")
    assert cause in error["cause"]

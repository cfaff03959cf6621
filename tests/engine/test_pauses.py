"""Pauses by the hours, lists of pauses, and pauses that stick."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priorwatch.config.settings import Settings
from priorwatch.core.state import Saved, restore
from priorwatch.engine.hours import Calendar, Hours
from priorwatch.engine.inputs.pauses import Pauses
from tests.rig.stories import DAY, FREEZER, HOUR, MINUTE, MONDAY, Story, every, noise, sent

DOOR = {"test": {"to": "open"}, "silent_after": False}
AT_NIGHT = DOOR | {"pause": {"during": "06:00-23:00"}}
DEFROST = FREEZER | {"pause": {"topic": "defrost/+", "is": True}}


def config(monitor, **settings):
    return Settings.model_validate({"timezone": "UTC", "monitors": {"m": {"topic": "s/+", **monitor}}} | settings)


def states(story):
    return [(time / HOUR, alarm["state"]) for time, alarm in story.changes()]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(["Europe/Zurich", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    st.sampled_from([(3, 26), (4, 2), (9, 3), (10, 1), (10, 29)]),
    st.lists(st.integers(0, 47), min_size=2, max_size=2, unique=True),
    st.booleans(),
)
def test_hours_follow_the_clock_on_the_wall_through_its_changes(zone, day, halves, outside):
    """Where the clocks go back, the hours do not."""
    zone, (first, last) = ZoneInfo(zone), halves
    hours = Hours("-".join(f"{half // 2:02}:{half % 2 * 30:02}" for half in halves), Calendar(zone), outside)
    start, shown = datetime(2027, *day, tzinfo=UTC).timestamp(), datetime.min
    for wall in np.arange(start, start + 4 * DAY, 15 * MINUTE).tolist():
        shown = max(shown, datetime.fromtimestamp(wall, zone).replace(tzinfo=None))
        half = 2 * shown.hour + shown.minute // 30
        assert hours.includes(wall) == (((half - first) % 48 < (last - first) % 48) != outside)


def test_a_door_matters_only_at_night():
    messages = sent(HOUR * np.array([0, 9, 10, 21, 26]), ["closed", "open", "closed", "open", "closed"])
    story = Story(config(AT_NIGHT, timezone="Europe/Zurich"), messages, 30 * HOUR)
    assert states(story) == [(0, "ok"), (5, "paused"), (22, "alarm"), (26, "ok"), (29, "paused")]


def test_holidays_settling_and_a_signal_each_pause_the_office(rng):
    """The first Monday is Epiphany."""
    pauses = [{"outside": "Mo-Fr 08:00-18:00; PH off", "settle": "1h"}, {"topic": "shut", "is": True}]
    messages = every(10 * MINUTE, noise(rng, 21, 0.1, 6 * 24 * 7)) + sent([2 * DAY, 3.5 * DAY], [True, False], "shut")
    monitor = {"test": {"below": 18}, "pause": [pauses[0], pauses[1] | {"at_most": "never"}]}
    story = Story(config(monitor, country="it"), messages)
    judged = {(decision["time"][8:10], int(decision["time"][11:13])) for decision in story.payloads("decision")}
    assert judged == {(day, hour) for day, first in (("07", 9), ("09", 12), ("10", 9)) for hour in range(first, 18)}


def test_a_machine_may_be_off_for_the_weekend_but_must_be_back_on_monday(rng):
    times = np.arange(4 * DAY + 8 * HOUR, 4 * DAY + 18 * HOUR, MINUTE)
    monitor = FREEZER | {"pause": {"outside": "Mo-Fr 08:00-18:00"}}
    story = Story(monitor, sent(times, noise(rng, -20, 0.1, len(times))), 8 * DAY)
    assert story.starts("silent") == [7 * DAY + 8 * HOUR + 5 * MINUTE]


def test_hours_that_come_daily_do_not_hide_a_dead_sensor():
    story = Story(AT_NIGHT | {"silent_after": "auto"}, sent([0], ["closed"]), 4 * DAY)
    assert story.last(3 * DAY)["state"] == "silent"


def test_pauses_that_overlap_count_once_against_for():
    pauses = [{"topic": name, "is": True} for name in "xy"]
    signals = sent([5 * MINUTE, 25 * MINUTE], [True, False], "x") + sent([15 * MINUTE, 35 * MINUTE], [True, False], "y")
    story = Story(DOOR | {"alarm": {"for": "10m"}, "pause": pauses}, sent([0], ["open"]) + signals, HOUR)
    assert story.starts("alarm") == [40 * MINUTE]


@pytest.mark.parametrize(
    ("stamps", "words", "arrival", "raises"),
    [
        ([10, 15], ["open", "closed"], 23.5, 0),
        ([10, 22], ["closed", "open"], 23.5, 1),
        ([2, 3], ["open", "closed"], 7, 1),
    ],
)
def test_a_reading_that_comes_late_goes_by_its_own_time(stamps, words, arrival, raises):
    records = [
        {"at": MONDAY + hour * HOUR, "is": word}
        for hour, word in zip([0, 1, *stamps], ["closed"] * 2 + words, strict=True)
    ]
    messages = sent(HOUR * np.array([0, 1, arrival, arrival]), records)
    assert Story(AT_NIGHT | {"value": "is", "time": "at"}, messages, (arrival + 0.1) * HOUR).raises() == raises


def defrosts(sticks, until):
    starts = np.arange(5.5 * HOUR, sticks, 6 * HOUR)
    signal = sent(starts, [True] * len(starts), "defrost/a") + sent(
        starts + HOUR / 2, [False] * len(starts), "defrost/a"
    )
    return signal + sent([sticks, until], [True, False], "defrost/a")


@pytest.mark.parametrize(("sticks", "reported"), [(DAY + HOUR, 2 * HOUR), (HOUR, 36 * HOUR)])
def test_a_pause_that_lasts_far_longer_than_ever_is_silence_until_it_ends(rng, sticks, reported):
    readings = every(5 * MINUTE, noise(rng, -20, 0.1, 4 * 288))
    story = Story(DEFROST | {"forget_after": "1h"}, readings + defrosts(sticks, 3 * DAY))
    assert story.starts("silent") == [sticks + reported]
    assert (story.last(3 * DAY - 1)["reason"], story.last(3 * DAY + HOUR)["state"]) == ("paused", "ok")
    assert ("far longer than usual (at most 30m)" in story.last(3 * DAY - 1)["message"]) == (sticks > DAY)


def test_a_signal_that_sticks_again_is_reported_as_soon(rng):
    again = sent([4 * DAY, 4.5 * DAY, 5 * DAY], [True, False, True], "defrost/a")
    story = Story(DEFROST, every(10 * MINUTE, noise(rng, -20, 0.1, 6 * 144)) + defrosts(DAY + HOUR, 3 * DAY) + again)
    assert story.starts("silent") == [DAY + 3 * HOUR, 4 * DAY + 2 * HOUR, 5 * DAY + 2 * HOUR]


@pytest.mark.parametrize(("first_day", "days_reported"), [(0, [7, 14]), (4, [6, 14])])
def test_a_long_pause_that_comes_every_weekend_is_learned(rng, first_day, days_reported):
    days = [day for day in range(first_day, 35) if day % 7 < 5]
    shifts = [day * DAY + hour * HOUR for day in days for hour in (8, 18)]
    signal = sent(shifts, [False, True] * len(days), "defrost/a")
    story = Story(DEFROST, every(HOUR, noise(rng, -20, 0.1, 35 * 24)) + signal)
    assert [time // DAY for time in story.starts("silent")] == days_reported


@pytest.mark.parametrize("pause", [{"at_most": "never"}, {"at_most": "2d"}])
def test_with_at_most_no_pause_is_stuck(rng, pause):
    readings = every(5 * MINUTE, noise(rng, -20, 0.1, 4 * 288))
    assert (
        Story(DEFROST | {"pause": DEFROST["pause"] | pause}, readings + defrosts(DAY, 4 * DAY)).starts("silent") == []
    )


def test_an_alarm_stands_through_a_stuck_pause_and_says_so():
    story = Story(DEFROST, every(5 * MINUTE, [-5] * 576) + defrosts(DAY + HOUR, 3 * DAY)[:-1])
    alarm = story.last(2 * DAY)
    assert (alarm["state"], alarm["reason"], alarm["cause"], story.raises()) == (
        "alarm",
        "paused",
        "above the limit",
        1,
    )


def test_a_pause_saved_by_format_2_goes_on_and_knows_the_earlier_ones():
    pauses = Pauses(config(DEFROST).monitors["m"].rule("m").pauses)
    fields = {"active": True, "signal": True, "began": 9e4, "changed": 9e4, "heard": 9e4, "spent": False}
    restore(pauses, Saved("pause", 1, fields | {"past": [0.0, 1800.0, 3e4, 33000.0, 6e4, 61000.0]}))
    assert (pauses.active, pauses.due()) == (True, 9e4 + 4 * 3000)

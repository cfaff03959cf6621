"""A limit with `within`, on streams that swing, burst or count in whole numbers."""

import numpy as np
import pytest

from tests.rig.stories import DAY, HOUR, MINUTE, Story, sent

DISK = {"test": {"above": 95, "within": "24h"}}


def backups(times, minutes=30, height=15):
    """A rise at 03:00 each night, which then drops away."""
    phase = (times % DAY - 3 * HOUR) / (minutes * MINUTE)
    return np.where((phase >= 0) & (phase < 1), height * phase, 0)


def test_a_warning_holds_while_a_whole_number_rests_on_the_limit():
    times = np.arange(0, 6 * DAY, 5 * MINUTE)
    story = Story(DISK, sent(times, np.round(70 + 0.5 * np.maximum(times / HOUR - 72, 0))))
    assert story.raises() == 1 and story.stands(110 * HOUR, 6 * DAY)


@pytest.mark.parametrize(("swing", "days", "notice"), [(2, 14, 11), (5, 7, 5)])
def test_wear_under_a_daily_swing_is_foretold(swing, days, notice):
    crossing = (30 + (10 - swing) / 0.25) * DAY
    times = np.arange(0, crossing + 2 * DAY, 30 * MINUTE)
    values = 50 + swing * np.sin(2 * np.pi * times / DAY) + 0.25 * np.maximum(times / DAY - 30, 0)
    values += np.random.default_rng(0).normal(0, 0.4, len(times))
    story = Story({"test": {"above": 60, "within": f"{days}d"}}, sent(times, values.round(1)))
    assert story.raises(0, crossing - (days + 2) * DAY) == 0 and story.stands(crossing - notice * DAY, times[-1])


@pytest.mark.parametrize("minutes", [30, 120])
def test_a_nightly_burst_is_no_forecast_and_hides_none(minutes):
    times = np.arange(0, 10.5 * DAY, 2 * MINUTE)
    values = 70 + backups(times, minutes) + 0.5 * np.maximum(times / HOUR - 8 * 24, 0)
    story = Story(DISK, sent(times, (values + np.random.default_rng(0).normal(0, 0.02, len(times))).round(1)))
    assert story.raises(2 * DAY, 8 * DAY) == 0 and story.stands(9.3 * DAY, times[-1])


def test_a_burst_that_does_not_turn_back_is_foretold():
    times = np.arange(0, 6 * DAY + 7 * HOUR, 2 * MINUTE)
    values = 70 + np.where(times < 6 * DAY, backups(times, 120), backups(times, 240, 30))
    crossing = 6 * DAY + 3 * HOUR + 200 * MINUTE
    story = Story(DISK, sent(times, values.round(1))[:-1])
    assert story.raises(2 * DAY, 6 * DAY) == 0 and story.stands(crossing - 40 * MINUTE, times[-1])

"""Limits on default settings, on sensors that are exact, slow, or report only on change."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rig.stories import DAY, FREEZER, HOUR, MINUTE, MONDAY, Story, every, noise, sent

LEAK = {"test": {"above": 0.5}}
BATTERY = {"test": {"below": 20}}


def test_a_plug_that_reports_changes_drops_to_zero(rng):
    times = np.cumsum(10 + rng.exponential(4 * MINUTE, 200))
    stop = times[-1] + 3 * MINUTE
    power = sent([*times, stop], [{"w": x} for x in [*noise(rng, 450, 8, 200, 2).tolist(), 0]])
    monitor = {"value": "w", "test": {"below": 20}, "alarm": {"for": "5m"}, "silent_after": "1d"}
    story = Story(monitor, power + every(10 * MINUTE, [{"rssi": -60}] * 110))
    assert story.starts("alarm") == [pytest.approx(stop + 5 * MINUTE)]


def test_a_freezer_reads_warm_once_and_dies(rng):
    story = Story(FREEZER, every(HOUR, np.r_[noise(rng, -18, 0.3, 200), -5]), 300 * HOUR)
    assert story.stands(202 * HOUR, 300 * HOUR)
    raised, quiet = story.last(202 * HOUR), story.last(300 * HOUR)
    assert (quiet["reason"], quiet["cause"], quiet["since"]) == ("silent", "above the limit", raised["since"])
    assert quiet["message"] == (
        "m/a has been silent since 08:00 on 14 Jan; its last value was -5, and its alarm (above the limit) stands."
    )


def test_a_leak_sensor_with_a_daily_heartbeat():
    wet = 13 * DAY + 7 * HOUR
    story = Story(LEAK, every(DAY, [0] * 14) + sent([wet, wet + 5 * HOUR], [1, 0]), wet + 8 * HOUR)
    assert story.stands(wet + 3 * MINUTE, wet + 5 * HOUR)
    assert story.states(wet + 6 * HOUR, wet + 8 * HOUR) == {"ok"}


@pytest.mark.parametrize("reports", ["auto", "on_change"])
@pytest.mark.parametrize("costs", [{}, {"miss": 20}])
@pytest.mark.parametrize("values", [[0, 1], [0.2, 0.3, 1]])
def test_a_switch_that_has_flipped_often_is_believed_each_time(rng, reports, costs, values):
    times, values = np.cumsum(rng.uniform(3 * HOUR, 20 * HOUR, 30)), (values * 15)[:30]
    story = Story(
        LEAK | {"reports": reports, "costs": costs, "silent_after": False}, sent(times, values), times[-1] + DAY
    )
    assert [story.last(time + 3 * HOUR - 1)["state"] == "alarm" for time in times] == [x > 0.5 for x in values]


def test_lone_glitches_wake_nobody(rng):
    values = noise(rng, -18, 0.3, 300)
    values[200] = 85
    times = np.cumsum(30 + rng.exponential(10 * MINUTE, 300))
    times[201:] -= times[201] - times[200] - 10
    backlog = [{"v": v, "t": MONDAY + HOUR * i} for i, v in enumerate(values.tolist())]
    assert Story(FREEZER, every(HOUR, values)).raises() == 0
    assert Story(FREEZER, sent(times + rng.uniform(0, 1, 300), values)).raises() == 0
    assert Story(FREEZER | {"reports": "on_change"}, sent(times, values)).raises() == 0
    assert Story(FREEZER | {"value": "v", "time": "t"}, every(0.001, backlog, start=300 * HOUR)).raises() == 0


@pytest.mark.parametrize("beat", ["lossy", "irregular"])
def test_noise_that_now_and_then_crosses_the_limit_wakes_nobody(rng, beat):
    gaps = 10 * MINUTE * (rng.geometric(0.9, 1500) if beat == "lossy" else rng.exponential(1, 1500))
    values = np.r_[noise(rng, -17, 0.5, 30), noise(rng, -16.2, 0.5, 1470)]
    assert (values > -15).sum() > 3
    assert Story({"test": {"above": -15}}, sent(np.cumsum(gaps), values)).raises() <= (beat == "irregular")


@pytest.mark.parametrize(
    "values",
    [100 - 5 * np.arange(21), np.repeat(100 - 5 * np.arange(21), 3), [40, 33, 27, 22, 17, 13, 11, 9], [17, 13, 11, 9]],
    ids=["even", "stairs", "slowing", "low from the start"],
)
def test_a_battery_that_drains_alarms_by_its_second_low_reading(values):
    first_low, story = int(np.argmax(np.array(values) < 20)), Story(BATTERY, every(6 * HOUR, values))
    assert story.raises(0, (first_low - 1) * 6 * HOUR) == 0
    assert story.stands((first_low + 1) * 6 * HOUR, len(values) * 6 * HOUR)
    assert story.engine.find("m/a").maths.model.posterior().estimate == pytest.approx(values[-1], abs=4)


def test_a_new_battery_clears_a_weekly_sensor():
    story = Story(BATTERY | {"silent_after": "30d"}, every(7 * DAY, [40, 33, 27, 22, 17, 13, 11, 9, 100, 99, 98, 97]))
    assert story.stands(49 * DAY, 55 * DAY)
    assert story.states(63 * DAY, 77 * DAY) == {"ok"}


def test_a_fridge_that_cycles_across_its_limit_backs_off_and_still_clears():
    times = MINUTE * np.arange(1000)
    values = np.where(times < 12 * HOUR, np.round(7 + 1.4 * (times / (40 * MINUTE) % 1), 2), 4)
    fridge = FREEZER | {"test": {"above": 8}}
    plain, margin, exact = (
        Story(fridge | {"alarm": alarm}, sent(times, values))
        for alarm in ({}, {"clear_margin": 1.5}, {"clear_after": 5})
    )
    assert (plain.raises() <= 3, margin.raises(), exact.raises()) == (True, 1, 18)
    assert plain.states(13.5 * HOUR, 17 * HOUR) == margin.states(12.5 * HOUR, 17 * HOUR) == {"ok"}


def test_for_adds_up_where_it_is_warm_most_of_the_time(rng):
    minutes, monitor = np.arange(720), {"test": {"above": 8}, "alarm": {"for": "15m"}}
    sick, doors = (5 + 6 * (minutes % cycle < warm) + noise(rng, 0, 0.1, 720) for warm, cycle in ((13, 20), (6, 45)))
    assert Story(monitor, every(MINUTE, sick)).raises(0, HOUR) == 1
    assert Story(monitor, every(MINUTE, doors)).raises() == 0


def test_a_suspicion_is_called_one_and_then_a_certainty(rng):
    values = np.r_[noise(rng, 2, 1, 100), noise(rng, 3.8, 1, 1500), noise(rng, 12, 1, 5)]
    story = Story({"test": {"above": 4}, "costs": {"miss": 20}, "unit": "°C"}, every(MINUTE, values))
    said = [alarm["message"] for alarm in story.alarms if alarm["state"] == "alarm"]
    assert ", and may be above the limit (a chance of " in said[0]
    assert said[-1].endswith(" °C (above the limit); expected at most 4 °C.")


@pytest.mark.parametrize(("kilowatts", "alarms"), [(1, 0), (1.7, 0), (2.4, 1), (3, 1), (11, 1), (20, 1)])
@pytest.mark.parametrize("phase", [0, 0.24])
def test_a_coarse_counter_gives_its_true_rate(kilowatts, alarms, phase):
    totals = 500 + (phase + kilowatts * np.arange(240) / 60) // 0.25 * 0.25
    story = Story({"rate": "1h", "test": {"above": 2}}, every(MINUTE, totals))
    assert (story.raises(), story.stands(45 * MINUTE, 4 * HOUR)) == (alarms, bool(alarms))
    assert np.mean([d["value"] for d in story.payloads("decision")[60:]]) == pytest.approx(kilowatts, rel=0.07)


def test_a_coarse_counter_that_stops_reads_zero():
    totals = np.minimum(np.arange(120), 60) // 5
    assert Story({"rate": "1h"}, every(MINUTE, totals)).payloads("decision")[85]["value"] == 0


def test_a_counter_that_dips_gives_no_wild_rate_and_one_that_resets_goes_on(rng):
    totals = np.round(18250 + np.cumsum(rng.uniform(0.02, 0.04, 400)), 3)
    totals[100], totals[200:203], totals[250] = 0, 0, totals[250] - 64
    totals[300:] -= totals[300]
    rates = [decision["value"] for decision in Story({"rate": "1h"}, every(MINUTE, totals)).payloads("decision")]
    assert (max(rates) < 2.5, min(rates[-90:]) > 1, len(rates)) == (True, True, 395)


def test_a_meter_that_reports_changes_stops(rng):
    monitor = {"rate": "1m", "reports": "on_change", "silent_after": "2d", "test": {"above": 15}}
    story = Story(monitor, every(MINUTE, 9000 + np.cumsum(rng.integers(25, 30, 30))), 6 * HOUR)
    assert story.stands(5 * MINUTE, 29 * MINUTE)
    assert story.states(HOUR, 6 * HOUR) == {"ok"}
    assert story.payloads("decision")[-1]["value"] == 0


@given(
    gap=st.sampled_from([1, 30, 600, DAY]),
    regular=st.booleans(),
    sd=st.sampled_from([0, 0.01, 0.5]),
    drift=st.sampled_from([0, 0.3]),
    healthy=st.integers(0, 60),
    level=st.sampled_from([4, 20, 1e6]),
    faulty=st.integers(1, 14),
    miss=st.sampled_from([1, 20]),
    others=st.sampled_from([[], ["ERR"], ["unavailable", {"rssi": 1}], [{"v": -127}]]),
    seed=st.integers(0, 99),
)
def test_a_value_that_stays_clearly_beyond_is_in_alarm_in_the_stated_time(
    gap, regular, sd, drift, healthy, level, faulty, miss, others, seed
):
    """By its 12th reading, or 3 minutes and 4 usual gaps after its last one, whichever comes first."""
    rng, size = np.random.default_rng(seed), healthy + faulty
    times = np.cumsum(gap * (np.ones(size) if regular else rng.uniform(0.05, 1.95, size)))
    values = np.r_[-3 - drift * np.arange(healthy)[::-1], [level] * faulty] + np.clip(rng.normal(0, sd, size), -1, 1)
    end = times[-1] + 3 * MINUTE + 4 * max(np.diff(times, prepend=0).max(), 5 + 2 * gap)
    messages = sent(times, [{"v": x} for x in values.tolist()]) + sent(rng.uniform(times[0], end, 30), others * 30)
    story = Story({"value": "v", "invalid": "-127", "test": {"above": 0}, "costs": {"miss": miss}}, messages, end + DAY)
    assert story.stands(times[healthy + 11] if faulty > 11 else end, end + DAY)


@pytest.mark.parametrize("gap", [10, 90, 120])
def test_for_adds_up_at_any_pace(rng, gap):
    times = np.arange(0, 3 * HOUR, gap)
    values = 5 + 6 * (times % (20 * MINUTE) < 13 * MINUTE) + noise(rng, 0, 0.1, len(times))
    story = Story({"test": {"above": 8}, "alarm": {"for": "15m"}}, sent(times, values))
    assert (story.raises(0, HOUR), story.stands(1.5 * HOUR, 3 * HOUR)) == (1, True)


def test_a_meter_that_is_read_more_often_than_it_refreshes(rng):
    totals = np.repeat(700 + np.cumsum(rng.uniform(3, 5, 100) / 12), 5)
    story = Story({"rate": "1h", "test": {"above": 2}, "alarm": {"for": "30m"}}, every(MINUTE, totals))
    assert story.stands(HOUR, 500 * MINUTE)
    assert all(2.3 < decision["value"] < 5 for decision in story.payloads("decision")[25:])


@pytest.mark.parametrize(("kilowatts", "limit"), [(1, {"below": 0.5}), (5.4, {"above": 5.8}), (4.5, {"above": 5})])
def test_a_new_coarse_counter_gives_no_rate_until_it_is_known(kilowatts, limit):
    totals = 500 + kilowatts * np.arange(300) / 60 // 0.25 * 0.25
    assert Story({"rate": "1h", "test": limit}, every(MINUTE, totals)).raises() == 0


def test_bursts_of_use_keep_their_height_and_a_spike_is_taken_back(rng):
    flows = np.where(rng.random(600) < 0.03, rng.integers(3, 30, 600), 0)
    flows[:3] = 1
    totals = 100 + np.cumsum(flows)
    rates = [decision["value"] for decision in Story({"rate": "1m"}, every(MINUTE, totals)).payloads("decision")]
    assert np.mean(rates == flows[1:]) > 0.8
    totals[300] = 65535
    assert Story({"rate": "1m", "test": {"above": 40}}, every(MINUTE, totals)).raises() == 0


def test_a_glitch_waits_for_a_reading_that_is_sure_to_come_soon(rng):
    values = noise(rng, -18, 0.3, 400)
    values[100::50] = 85
    assert Story(FREEZER, sent(np.cumsum(rng.uniform(5, 15, 400) * MINUTE), values)).raises() == 0


def thrice(messages):
    return [(time + delay, topic, value) for time, topic, value in messages for delay in (0, 0.4, 1.8)]


@pytest.mark.parametrize("reports", ["auto", "on_change"])
@pytest.mark.parametrize("gap", [10, 170])
def test_a_glitch_that_a_radio_sends_thrice_wakes_nobody(rng, reports, gap):
    messages = every(gap, np.r_[noise(rng, -18, 0.3, 20), 85, -18, -18.1])
    for heard in (thrice(messages), messages[:20] + thrice(messages[20:])):
        story = Story(FREEZER | {"reports": reports}, heard)
        assert (story.raises(), len(story.payloads("decision"))) == (0, len(heard))


def test_a_step_that_a_radio_sends_thrice_alarms(rng):
    healthy = thrice(every(MINUTE, noise(rng, -18, 0.3, 20)))
    thaw, flood = thrice(every(MINUTE, [-5] * 3, start=20 * MINUTE)), every(0.01, [-5] * 12, start=20 * MINUTE)
    assert Story(FREEZER, healthy + thaw).raises(21 * MINUTE, 22 * MINUTE) == 1
    assert Story(FREEZER, healthy + thaw[:3], HOUR).starts("alarm") == [pytest.approx(24.25 * MINUTE, abs=2)]
    assert Story(FREEZER, healthy + flood).raises() == 1


def test_a_fast_sensor_that_repeats_its_value_sends_no_copies():
    assert Story(FREEZER, every(1, [-18] * 20 + [-5] * 5)).raises(20, 22) == 1


@pytest.mark.parametrize(("healthy", "gap", "wait"), [(0, 170, 180), (20, 110, 180 + 1.25 * 110)])
def test_a_first_glitch_or_one_before_a_lost_packet_has_the_stated_time_to_be_taken_back(rng, healthy, gap, wait):
    """Until a later reading comes, it is the same story as that of a pump which sends 0 W and dies."""
    messages, at = every(gap, np.r_[noise(rng, -18, 0.3, healthy), 85]), healthy * gap
    assert Story(FREEZER, messages + every(gap, [-18] * 5, start=at + wait - 5)).raises() == 0
    assert Story(FREEZER, messages, DAY).starts("alarm") == [pytest.approx(at + wait)]


def acknowledged(values, monitor=FREEZER, heard=list):
    return Story(monitor, heard(every(MINUTE, values)) + sent([130.5 * MINUTE], ["ack"], "priorwatch/command/m/a"))


@pytest.mark.parametrize("minutes", [1, 10, 600])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_freezer_that_is_acknowledged_at_minus_14_and_thaws_escalates_once(rng, minutes, sign):
    means = np.r_[[-18] * 100, [-14] * 60, np.linspace(-14, 5, minutes + 1), [5] * 100]
    monitor = {"test": {"above": -15} if sign > 0 else {"below": 15}}
    story = acknowledged(sign * (means + noise(rng, 0, 0.2, len(means))), monitor)
    before, after = story.last(159 * MINUTE), story.alarms[-1]
    assert (before["escalations"], bool(before["acknowledged"])) == (0, True)
    assert (after["escalations"], after["acknowledged"], after["since"]) == (1, None, before["since"])


@pytest.mark.parametrize("heard", [list, thrice])
@pytest.mark.parametrize("level", [-14.9, -5])
def test_neither_noise_nor_a_glitch_escalates_a_limits_alarm(rng, level, heard):
    values = np.r_[noise(rng, -16, 0.5, 100), noise(rng, level, 0.5, 500)]
    values[200::100] = 85
    story = acknowledged(values, heard=heard)
    assert story.alarms[-1]["state"] == "alarm" and not any(alarm["escalations"] for alarm in story.alarms)


def test_a_freezer_that_is_warm_from_the_start_escalates_too(rng):
    assert acknowledged(np.r_[noise(rng, -14, 0.2, 160), noise(rng, 5, 0.2, 9)]).alarms[-1]["escalations"] == 1


def test_a_spread_escalates_when_it_is_several_times_as_large(rng):
    values = np.r_[noise(rng, 0, 1, 100), noise(rng, 0, 3, 300), noise(rng, 0, 30, 100)]
    story = acknowledged(values, {"test": {"above": 2, "of": "sd"}})
    assert (story.last(399 * MINUTE)["escalations"], story.alarms[-1]["escalations"]) == (0, 1)

"""Weeks in the life of simulated sensors, each with what its user expects of the default anomaly test."""

import re

import numpy as np
import pytest
from scipy.signal import lfilter

from priorwatch import Anomaly, Costs, Normal, Stream
from priorwatch.engine.output import findings
from tests.rig.stories import DAY, HOUR, MINUTE
from tests.rig.timelines import Timeline, between, days, freezer


class Played(Timeline):
    """What a stream made of readings at these times."""

    def __init__(self, times, readings, miss=1.0, **settings):
        stream, on = Stream(Normal(), Anomaly(**settings), Costs(miss=miss)), []
        self.accepted, self.reasons, self.stories = [], [], []
        for time, x in zip(times.tolist(), readings.tolist(), strict=True):
            decision = stream.update(x, time)
            on.append(stream.alarm.on)
            self.accepted += [time] * decision.accepted
            if decision.h1 and [decision.reason] != self.reasons[-1:]:
                self.reasons.append(decision.reason)
                self.stories.append(findings.anomaly(stream.test.finding(stream.model), f"{x:g} W", "W"))
        super().__init__(times, on)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def sunshine(rng, t):
    clouds = rng.uniform(0.5, 1, t[-1] // DAY + 1)[t // DAY] * rng.normal(1, 0.03, len(t))
    return np.round(3000 * clouds * np.maximum(-np.cos(2 * np.pi * t / DAY), 0))


def pump(rng, t):
    running = t % (6 * HOUR) < 4 * HOUR
    noise = rng.normal(size=(len(t), 3)) * [0.2, 0.05, 0.08] * (0.1 + running[:, None])
    return running, np.where(running[:, None], [12, 4, 2], [0, 0.5, 0.1]) + noise


class TestFaultsStandUntilTheRepair:
    @pytest.mark.parametrize(("seed", "hour"), [(1, 12), (2, 4), (0, 8)])
    def test_a_fault_that_covered_the_coldest_hours_clears_before_they_come_again(self, seed, hour):
        t, start = days(16, 10 * MINUTE), 13 * DAY + hour * HOUR
        healthy = np.random.default_rng(seed).normal(-19, 0.2, len(t)) + 0.8 * np.sin(2 * np.pi * t / DAY)
        played = Played(t, healthy + 9 * between(t, start, start + 15 * HOUR))
        assert played.stands(start + HOUR, start + 15 * HOUR) and played.is_quiet(start + 23 * HOUR)

    @pytest.mark.parametrize("day", [0.5, 2, 12])
    def test_a_freezer_thaws(self, rng, day):
        t, start = days(day + 9, 5 * MINUTE), day * DAY
        warming = 38 * (1 - np.exp(-np.maximum(t - start, 0) / (12 * HOUR))) * (t < start + 7 * DAY)
        played = Played(t, np.round(freezer(rng, t) + warming, 1))
        assert played.raises() == 1 and not played.accepted
        assert played.stands(start + 3 * HOUR, start + 7 * DAY) and played.is_quiet(start + 7.25 * DAY)

    def test_the_same_fault_is_found_again_after_a_long_one(self, rng):
        t = days(22, 10 * MINUTE)
        thaws = between(t, 5 * DAY, 9 * DAY) | between(t, 11 * DAY, 15 * DAY) | (t >= 17 * DAY)
        played = Played(t, freezer(rng, t) + 15 * thaws)
        assert played.raises() == 3 and played.stands(17 * DAY)

    def test_a_fault_that_keeps_no_timetable_does_not_become_a_routine(self, rng):
        t = days(32, 15 * MINUTE)
        played = Played(t, freezer(rng, t) + 15 * (np.isin(t // DAY, [10, 15, 19, 25]) | (t >= 28 * DAY)))
        assert played.raises() == 5 and played.stands(28 * DAY)

    @pytest.mark.parametrize("wander", [0, 0.1])
    def test_a_dead_freezer_is_never_accepted_however_long_it_is_left(self, rng, wander):
        t = days(365, HOUR)
        x = np.where(t < 7 * DAY, -18, 20) + rng.normal(0, 0.2, len(t))
        played = Played(t, (x + lfilter([wander], [1, -0.96], rng.normal(size=len(t)))).round(1))
        assert played.stands(7 * DAY) and not played.accepted

    def test_nor_is_one_that_died_young_and_follows_the_kitchen(self, rng):
        t = days(120, HOUR)
        kitchen = 20 + lfilter([0.15], [1, -0.99], rng.normal(size=len(t))) + np.sin(2 * np.pi * t / DAY)
        played = Played(t, np.where(t < 6 * DAY, rng.normal(-18, 0.2, len(t)), kitchen).round(1))
        assert played.stands(6 * DAY) and not played.accepted

    def test_nor_is_a_young_fridge_that_follows_the_weather_in_a_garage(self, rng):
        t = days(60, HOUR)
        garage = 20 + lfilter([0.37], [1, -0.98], rng.normal(size=len(t)))
        played = Played(t, np.where(t < 5 * DAY, rng.normal(4, 0.3, len(t)), garage).round(1))
        assert played.stands(5 * DAY) and not played.accepted

    def test_nor_is_a_young_bearing_that_shakes_a_little_less_at_weekends(self, rng):
        t = days(30, HOUR)
        played = Played(t, np.where(t < 5 * DAY, 2, 12 - 3 * (t // DAY % 7 > 4)) + rng.normal(0, 0.1, len(t)))
        assert played.stands(5 * DAY) and not played.accepted

    def test_but_a_room_that_was_first_heard_in_an_empty_house_is_accepted(self, rng):
        t = days(40, 10 * MINUTE)
        lived_in = 19 + lfilter([0.06], [1, -0.997], rng.normal(size=len(t))) + np.sin(2 * np.pi * t / DAY) / 2
        played = Played(t, np.where(t < 3 * DAY, rng.normal(16.5, 0.05, len(t)), lived_in).round(1))
        assert played.stands(3.1 * DAY, 10 * DAY) and played.accepted[0] < 25 * DAY

    def test_a_fault_that_hides_now_and_then_is_not_accepted(self, rng):
        t = days(30, 15 * MINUTE)
        played = Played(t, rng.normal(-18, 0.2, len(t)) + 15 * ((t >= 3 * DAY) & (t % (4 * HOUR) < 3 * HOUR)))
        assert played.stands(3 * DAY) and not played.accepted

    def test_an_inverter_dies(self, rng):
        t = days(30, 15 * MINUTE)
        played = Played(t, sunshine(rng, t) * ~between(t, 20 * DAY, 27 * DAY))
        assert played.raises(2 * DAY) == 1 and played.stands(21 * DAY, 27 * DAY) and played.is_quiet(27.6 * DAY)
        assert any(story.startswith("has stayed at 0 W for") for story in played.stories)

    def test_a_relay_stays_off(self):
        t = days(9, 2 * MINUTE)
        played = Played(t, 1.0 * ((t % HOUR < 20 * MINUTE) & (t < 5 * DAY)))
        assert played.raises() == 1 and played.stands(5.2 * DAY)
        assert re.search("it usually changes within 4[0-4] minutes$", played.stories[0])

    def test_a_toilet_keeps_running(self, rng):
        t = days(16, MINUTE)
        flushes = (rng.random(len(t)) < 0.03 * between(t % DAY, 6 * HOUR, 23 * HOUR)) * rng.gamma(2, 3, len(t))
        played = Played(t, np.round(flushes + (t >= 10 * DAY) * rng.normal(0.5, 0.05, len(t)), 2))
        assert played.raises(0, 10 * DAY) <= 4 and played.stands(11 * DAY)

    def test_a_compressor_never_rests_on_a_plug_that_reports_changes(self, rng):
        t = np.cumsum(rng.exponential(3 * MINUTE, 7000))
        running = (t % HOUR < 25 * MINUTE) | (t >= 8 * DAY)
        sent = running | np.roll(running, 1)
        played = Played(t[sent], np.round(running * rng.normal(90, 3, len(t)))[sent])
        assert played.raises(0, 8 * DAY) <= 1 and played.stands(8.3 * DAY)

    def test_a_stop_does_not_clear_a_worn_bearing(self, rng):
        t = days(11, 2 * MINUTE)
        running, x = pump(rng, t)
        x[running & between(t, 5 * DAY, 9 * DAY), 2] += 1.5
        played = Played(t, x.round(3)[:, 2])
        assert played.raises(0, 5 * DAY) <= 3 and played.is_quiet(2 * DAY, 5 * DAY)
        assert played.stands(5.1 * DAY, 9 * DAY) and played.is_quiet(9.1 * DAY)

    def test_lights_left_on_are_not_mended_by_the_working_day(self, rng):
        t = days(30, 30 * MINUTE)
        busy = between(t % DAY, 8 * HOUR, 18 * HOUR) | between(t, 22.75 * DAY, 27.5 * DAY)
        played = Played(t, 20 + 60 * busy + rng.normal(0, 2, len(t)))
        assert played.raises() == 1 and played.stands(23 * DAY, 27.5 * DAY) and played.is_quiet(28.1 * DAY)
        assert "too high for 3 hours" in played.stories[0]


class TestTheFirstDays:
    @pytest.mark.parametrize("hour", [8.5, 11.1])
    def test_sunshine_alarms_for_its_first_night_at_most(self, rng, hour):
        t = np.arange(int(hour * HOUR), 6 * DAY, MINUTE)
        played = Played(t, sunshine(rng, t) * (t < 2.75 * DAY))
        assert played.is_quiet(1.4 * DAY, 3.2 * DAY) and played.stands(5.8 * DAY)

    @pytest.mark.parametrize("fault", ["thaw", "leak"])
    def test_a_fault_on_the_first_night_is_not_taken_for_it(self, rng, fault):
        t = days(3, 2 * MINUTE)
        faulty = between(t, 0.3 * DAY, DAY) | (t >= 2 * DAY)
        thaw = freezer(rng, t) + lfilter([0.02], [1, -0.98], 30.0 * faulty)
        played = Played(t, thaw if fault == "thaw" else np.where(faulty, 5, 0) + rng.normal(0, 0.02, len(t)))
        assert played.is_quiet(1.5 * DAY, 2 * DAY) and played.stands(2.2 * DAY)

    @pytest.mark.parametrize(("dies", "standby"), [(3.1, 0), (3.1, 1)])
    def test_an_inverter_dies_in_a_cloudy_first_week(self, rng, dies, standby):
        t = np.arange(8 * HOUR, int((dies + 6) * DAY), 15 * MINUTE)
        x = sunshine(rng, t) * rng.uniform(0.1, 1, len(t)) * (t < dies * DAY)
        played = Played(t, np.maximum(x, standby * rng.normal(3, 1, len(t))).round(1))
        assert played.is_quiet(0, dies * DAY) and played.stands((dies + 3.1) * DAY)

    @pytest.mark.parametrize(("hour", "dies"), [(0, 2), (4, 2), (8, 1), (12, 1), (12, 2), (16, 2)])
    def test_an_inverter_dies_after_a_day_or_two(self, rng, hour, dies):
        t = np.arange(hour * HOUR, 12 * DAY, 10 * MINUTE)
        played = Played(t, sunshine(rng, t) * (t < dies * DAY))
        assert played.stands((dies + 2.8) * DAY)

    @pytest.mark.parametrize("dies", [0.2, 0.5, 0.9])
    def test_a_fridge_dies_on_its_first_day(self, rng, dies):
        t = days(6, 2 * MINUTE)
        played = Played(t, np.round((t % HOUR < 20 * MINUTE) * (t < dies * DAY) * rng.normal(90, 3, len(t))))
        assert played.stands((dies + 3.01) * DAY)

    def test_a_pump_dies_at_once_and_a_washing_machine_may_wait(self, rng):
        t = days(5, 5 * MINUTE)
        standby, running = rng.normal(2, 0.3, len(t)), rng.normal(450, 8, len(t))
        played = Played(t, np.where(t < 100 * MINUTE, running, standby))
        assert played.stands(3.2 * DAY)
        assert Played(t, np.where(between(t, 7 * HOUR, 7.3 * HOUR), running, standby)).is_quiet(0)

    @pytest.mark.parametrize("at", [10, 20, 62, 95])
    def test_a_freezer_fails_while_it_learns_and_again_after_the_repair(self, rng, at):
        n = np.arange(600)
        x = rng.normal(-18, 0.3, 600) + 23 * (between(n, at, 300) | (n >= 500))
        played = Played(MINUTE * n, x.round(1))
        assert played.stands(100 * MINUTE, 300 * MINUTE) and played.is_quiet(340 * MINUTE, 500 * MINUTE)
        assert played.stands(500 * MINUTE) and played.raises() == 2

    @pytest.mark.parametrize("change", ["returns", "ticks over"])
    def test_what_is_no_fault_is_still_learned(self, rng, change):
        n, noise = np.arange(300), rng.normal(0, 0.1, 300)
        x = {"returns": 20 + noise + 30 * between(n, 20, 70)}
        x["ticks over"] = 21.0 + (n >= 20)
        assert Played(MINUTE * n, x[change]).is_quiet(0)


class TestWhatRecursIsLearned:
    def test_an_office_rests_at_weekends(self, rng):
        t = days(49, 30 * MINUTE)
        busy = between(t % DAY, 8 * HOUR, 18 * HOUR) & ((t // DAY % 7 < 5) | (t // DAY == 47))
        played = Played(t, 20 + 60 * busy + rng.normal(0, 2, len(t)))
        assert played.raises(0, 47 * DAY) <= 2 and played.raises(47 * DAY + 8 * HOUR, 47 * DAY + 12 * HOUR) == 1

    def test_defrosts_are_learned_and_a_stuck_one_is_not(self, rng):
        t = days(11, 2 * MINUTE)
        heater = (t % (6 * HOUR) > 5.6 * HOUR) | (t >= 7 * DAY)
        played = Played(t, np.round(freezer(rng, t) + lfilter([0.25], [1, -0.75], 20.0 * heater), 1))
        assert played.raises(0, 7 * DAY - HOUR) <= 2 and played.stands(7 * DAY + 4 * HOUR)

    def test_a_fridge_that_is_first_heard_between_runs(self, rng):
        t = np.arange(0, 6 * HOUR, 5)
        played = Played(t, np.round((t % HOUR > 40 * MINUTE) * rng.normal(90, 3, len(t))))
        assert played.raises() <= 2 and played.is_quiet(2.5 * HOUR)

    def test_a_tank_is_heated_once_a_week(self, rng):
        t = days(42, 15 * MINUTE)
        played = Played(t, rng.normal(50, 0.5, len(t)) + 20 * between(t % (7 * DAY), 4 * DAY, 4.1 * DAY))
        assert played.raises() == 2

    @pytest.mark.parametrize(("period", "on_days"), [(7, [0, 3]), (7, [0, 2, 4]), (2, [0]), (3, [0]), (5, [0])])
    def test_a_defrost_comes_every_few_days(self, rng, period, on_days):
        t = days(42, 15 * MINUTE)
        defrost = np.isin(t // DAY % period, on_days) & between(t % DAY, 2 * HOUR, 3 * HOUR) & (t > 3 * DAY)
        played = Played(t, rng.normal(-18, 0.2, len(t)) + 10 * defrost + 10 * (t >= 40.5 * DAY))
        assert 3 <= played.raises(0, 40.5 * DAY) <= 4 and played.stands(40.8 * DAY)

    def test_other_troubles_neither_break_a_timetable_nor_make_one(self, rng):
        t = days(42, 15 * MINUTE)
        healthy, at_night = rng.normal(-18, 0.2, len(t)), between(t % DAY, 2 * HOUR, 3 * HOUR)
        dips = -5 * np.isin(t, np.array([10, 14, 23.5, 26.5, 29]) * DAY)
        defrosts = Played(t, healthy + dips + 10 * (at_night & (t // DAY % 3 == 0) & (t > 8 * DAY)))
        assert defrosts.is_quiet(30 * DAY)
        door = Played(t, healthy - 5 * (t == 10 * DAY) + 10 * (at_night & np.isin(t // DAY, [13, 16, 25])))
        assert door.raises(25 * DAY, 26 * DAY) == 1

    def test_a_lamp_always_reads_the_same_when_it_is_on(self, rng):
        t = days(4, 2 * MINUTE)
        played = Played(t, np.where(t % (6 * HOUR) < 4 * HOUR, rng.integers(0, 2, len(t)), 60))
        assert played.raises() <= 4 and played.is_quiet(2 * DAY)

    def test_seasons_are_no_fault(self, rng):
        t = days(365, HOUR)
        weather = lfilter([0.42], [1, -0.98], rng.normal(size=len(t)))
        x = 12 - 9 * np.cos(2 * np.pi * t / (365 * DAY)) + 3 * np.sin(2 * np.pi * t / DAY) + weather
        played = Played(t, x.round(1))
        assert played.raises() <= 6 and played.on.mean() <= 0.02

    def test_a_coin_cell_loses_a_digit_now_and_then(self):
        t = days(120, HOUR)
        assert Played(t, 3050 - 10 * (t // (11 * DAY))).raises() == 0


class TestHowATroubleEnds:
    def test_a_mild_change_is_accepted_and_the_old_level_stays_normal(self, rng):
        t = days(16, 10 * MINUTE)
        x = rng.normal(size=len(t)) + 1.7 * between(t, 8 * DAY, 13 * DAY) + 20 * (t >= 15 * DAY)
        played = Played(t, x)
        assert len(played.accepted) == 1 and played.is_quiet(11 * DAY, 15 * DAY) and played.stands(15 * DAY)

    @pytest.mark.parametrize(("hours", "wear"), [(6, 2), (12, 2), (12, -2), (18, 2), (18, 6)])
    def test_a_machine_that_stops_is_well_once_its_wear_is_repaired(self, rng, hours, wear):
        t = days(75, 30 * MINUTE)
        running = between(t % DAY, 3 * HOUR, (3 + hours) * HOUR)
        worn = rng.normal(20, 0.2, len(t)) + wear * np.clip((t / DAY - 20) / 40, 0, 1) * (t < 60 * DAY)
        assert Played(t, running * worn).is_quiet(60.5 * DAY)
        assert Played(t, running * (worn - 2 * wear * (t >= 60 * DAY))).stands(60.5 * DAY)

    def test_a_repair_vouches_neither_for_the_breakdown_before_it_nor_for_one_after_it(self, rng):
        t = days(66, 30 * MINUTE)
        x = rng.normal(20, 0.2, len(t)) + 2 * np.clip((t / DAY - 20) / 40, 0, 1) * (t < 60 * DAY)
        x += 10 * (between(t, 58 * DAY, 60 * DAY) | (t >= 62.5 * DAY))
        played = Played(t, x * between(t % DAY, 6 * HOUR, 18 * HOUR))
        assert played.stands(58.4 * DAY, 60 * DAY) and played.is_quiet(61 * DAY, 62.5 * DAY)
        assert played.stands(62.7 * DAY)

    def test_a_gross_change_is_accepted_only_if_the_user_says_when(self, rng):
        t = days(12, 10 * MINUTE)
        x = rng.normal(size=len(t)) + 30 * (t >= 3 * DAY)
        assert Played(t, x).stands(3 * DAY)
        told = Played(t, x, accept_readings=0, accept_seconds=DAY)
        assert told.accepted == [4 * DAY] and told.is_quiet(4 * DAY, 10 * DAY)

    @pytest.mark.parametrize("miss", [20, 1000])
    def test_a_dear_miss_does_not_keep_noise_in_alarm(self, rng, miss):
        played = Played(MINUTE * np.arange(3000), rng.normal(size=3000), miss=miss)
        assert played.on.mean() < (0.02 if miss == 20 else 0.15)

    @pytest.mark.parametrize("at", [[30, 31, 32, 33], list(range(40, 60)), [500, 788], [500, 501, 800, 801, 802]])
    def test_sentinels_do_not_blind_it(self, rng, at):
        x = rng.normal(20, 0.1, 1500).round(2)
        x[at], x[1400:] = 65535, x[1400:] + 2
        assert Played(5 * MINUTE * np.arange(1500), x).raises(1400 * 5 * MINUTE, 1401 * 5 * MINUTE) == 1

    @pytest.mark.parametrize("every", [1, MINUTE, HOUR, DAY])
    def test_any_cadence(self, rng, every):
        x = rng.normal(size=1500)
        x[1000:1400] += 12
        played = Played(every * np.arange(1500), x)
        assert played.raises(0, 1000 * every) <= 1 and played.stands(1000 * every, 1400 * every)
        assert played.is_quiet(1450 * every)

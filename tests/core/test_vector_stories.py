"""Days in the life of simulated machines with several sensors, each with what its user expects of the anomaly test."""

import numpy as np
import pytest
from scipy.signal import lfilter

from priorwatch import Costs, Linear, Multivariate, Stream, VectorAnomaly
from tests.rig.stories import DAY, HOUR, MINUTE
from tests.rig.timelines import Timeline, between, days, freezer


class Played(Timeline):
    """What a stream made of a table of readings at these times. Its channels are a, b, c and so on."""

    def __init__(self, times, readings, miss=1.0, model=None, **settings):
        size = readings.shape[1]
        model = model or Multivariate(size, change_rate=0.005, outlier_rate=0.005)
        stream, on = Stream(model, VectorAnomaly("abcdefghi"[:size], **settings), Costs(miss=miss)), []
        self.accepted, self.escalated, self.reasons = [], [], []
        for time, x in zip(times.tolist(), readings.tolist(), strict=True):
            decision = stream.update(x, time)
            on.append(stream.alarm.on)
            self.accepted += [time] * decision.accepted
            self.escalated += [time] * decision.escalates
            if decision.h1 and [decision.reason] != self.reasons[-1:]:
                self.reasons.append(decision.reason)
        super().__init__(times, on)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def twins(rng, t):
    """Two probes in a room whose temperature moves by far more than they differ."""
    room = 21 + 2 * np.sin(2 * np.pi * t / DAY) + lfilter([0.1], [1, -0.95], rng.normal(size=len(t)))
    return room[:, None] + rng.normal(0, 0.03, (len(t), 2))


class TestFaultsStandUntilTheRepair:
    def test_a_channel_freezes(self, rng):
        t = days(9, 10 * MINUTE)
        pair = np.c_[rng.normal(20, 0.1, len(t)), np.where(t < 5 * DAY, rng.normal(50, 0.1, len(t)), 50)]
        played = Played(t, pair.round(2))
        assert played.raises() == 1 and played.stands(5.3 * DAY) and played.reasons == ["no change in b"]

    def test_a_stop_does_not_clear_a_worn_bearing(self, rng):
        t = days(11, 4 * MINUTE)
        running = t % (6 * HOUR) < 4 * HOUR
        noise = rng.normal(size=(len(t), 3)) * [0.2, 0.05, 0.08] * (0.1 + running[:, None])
        x = np.where(running[:, None], [12, 4, 2], [0, 0.5, 0.1]) + noise
        x[running & between(t, 5 * DAY, 9 * DAY), 2] += 1.5
        played = Played(t, x.round(3))
        assert played.raises(0, 5 * DAY) <= 3 and played.is_quiet(2 * DAY, 5 * DAY)
        assert played.stands(5.1 * DAY, 9 * DAY) and played.is_quiet(9.2 * DAY)

    def test_twins_part_by_less_than_the_room_moves(self, rng):
        t = days(14, 10 * MINUTE)
        played = Played(t, twins(rng, t) + np.outer(between(t, 5 * DAY, 12 * DAY), [0, 0.6]))
        assert played.raises() == 1 and played.stands(5 * DAY, 12 * DAY) and played.is_quiet(12.2 * DAY)

    def test_one_channel_is_wrong_for_the_hour(self, rng):
        t = days(25, 30 * MINUTE)
        busy = between(t % DAY, 8 * HOUR, 18 * HOUR) | (t > 22.75 * DAY)
        played = Played(t, np.c_[rng.normal(size=len(t)), 20 + 60 * busy + rng.normal(0, 2, len(t))])
        assert played.is_quiet(2 * DAY, 22.75 * DAY) and played.stands(23 * DAY) and played.reasons[-1] == "change in b"

    def test_a_second_channel_that_fails_is_told_once(self, rng):
        t = days(5, 10 * MINUTE)
        played = Played(t, rng.normal(size=(len(t), 3)) + 15 * np.c_[t >= 3 * DAY, 0 * t, t >= 4 * DAY])
        assert played.raises() == 1 and [time // HOUR for time in played.escalated] == [96]
        assert played.reasons[-1] in ("change in a and c", "change in c and a")

    def test_other_channels_go_on_learning_through_a_fault(self, rng):
        t = days(30, HOUR)
        weather = lfilter([0.4], [1, -0.98], rng.normal(size=len(t)))
        x = np.c_[rng.normal(size=len(t)) + 30 * between(t, 8 * DAY, 20 * DAY), weather + t / (3 * DAY)]
        played = Played(t, x)
        assert played.stands(8 * DAY, 20 * DAY) and played.is_quiet(21 * DAY)


class TestTheFirstDay:
    @pytest.mark.parametrize("at", [10, 20, 62, 95])
    def test_a_freezer_fails_while_it_learns_and_again_after_the_repair(self, rng, at):
        n = np.arange(600)
        x = np.c_[rng.normal(-18, 0.3, 600) + 23 * (between(n, at, 300) | (n >= 500)), rng.normal(20, 0.2, 600)]
        played = Played(MINUTE * n, x.round(1))
        assert played.stands(100 * MINUTE, 300 * MINUTE) and played.is_quiet(340 * MINUTE, 500 * MINUTE)
        assert played.stands(500 * MINUTE) and played.raises() == 2

    def test_a_channel_thaws_while_the_vector_learns(self, rng):
        t = days(3, 10 * MINUTE)
        warming = 38 * (1 - np.exp(-np.maximum(t - 8 * HOUR, 0) / (12 * HOUR)))
        played = Played(t, np.c_[freezer(rng, t) + warming, rng.normal(20, 0.2, len(t))])
        assert played.raises() == 1 and played.stands(1.6 * DAY)

    def test_one_of_eight_freezers_thaws(self, rng):
        t = days(2, 2 * MINUTE)
        x = np.column_stack([freezer(rng, t + 700 * i) for i in range(8)])
        x[:, 3] += 38 * (1 - np.exp(-np.maximum(t - 5 * HOUR, 0) / (12 * HOUR)))
        played = Played(t, x.round(1))
        assert played.raises() == 1 and played.stands(7 * HOUR) and played.reasons[-1] == "change in d"

    @pytest.mark.parametrize("change", ["returns", "ticks over"])
    def test_what_is_no_fault_is_still_learned(self, rng, change):
        n, noise = np.arange(300), rng.normal(0, 0.1, 300)
        x = {"returns": 20 + noise + 30 * between(n, 20, 70), "ticks over": 21.0 + (n >= 20)}
        assert Played(MINUTE * n, np.c_[x[change], rng.normal(size=300)]).is_quiet(0)

    def test_a_flow_that_is_set_now_and_then_does_not_hold_the_alarm(self, rng):
        t = days(2.5, 2 * MINUTE)
        x = lfilter([0.3], [1, -0.95], rng.normal(size=(len(t), 9)), axis=0) + rng.normal(0, 0.5, (len(t), 9))
        x[:, 8] += np.array([0, 14, 30, 18, 25, 3])[np.searchsorted([5, 16, 28, 37, 46], t / HOUR)]
        x[t >= 2.3 * DAY, 2] += 20
        played = Played(t, x)
        assert played.is_quiet(12 * HOUR, 2.3 * DAY) and played.stands(2.31 * DAY)

    @pytest.mark.parametrize(("age", "size", "stands"), [(1.1, 7, False), (1.1, 40, True), (2.5, 10, True)])
    def test_the_longer_the_history_the_smaller_the_step_that_stands(self, rng, age, size, stands):
        t = days(3 * age, 10 * MINUTE)
        x = rng.normal(size=(len(t), 8))
        x[t >= age * DAY, 0] += size
        played = Played(t, x)
        assert played.stands((age + 0.05) * DAY, 1.9 * age * DAY)
        assert played.stands(2 * age * DAY) if stands else played.is_quiet(2.2 * age * DAY)


class TestWhatRecursIsLearned:
    def test_a_setting_is_not_stuck_and_its_levels_are_learned(self, rng):
        t = days(8, 4 * MINUTE)
        speed = rng.choice([30, 40, 50], 64)[t // (3 * HOUR)]
        current = 0.3 * speed + 2 * (t >= 7 * DAY) + rng.normal(0, 0.1, len(t))
        played = Played(t, np.c_[speed, current], held=[True, False])
        assert played.is_quiet(0, 7 * DAY) and played.stands(7 * DAY) and played.reasons[-1] == "change in b"

    def test_settings_alone_are_never_at_fault(self):
        t = days(3, 10 * MINUTE)
        assert Played(t, np.c_[30 + 10 * (t > DAY), 1 + 0 * t], held=[True, True]).is_quiet(0)

    def test_twins_that_part_each_noon_alarm_twice_and_blunt_no_other_relation(self, rng):
        t = days(12, 10 * MINUTE)
        x = np.c_[twins(rng, t), twins(rng, t)]
        x[between(t % DAY, 12 * HOUR, 13 * HOUR) & (t > 4 * DAY), 0] += 0.6
        x[t >= 11 * DAY, 3] += 0.6
        played = Played(t, x)
        assert played.raises(0, 11 * DAY) == 2 and played.stands(11 * DAY)

    @pytest.mark.parametrize("period", [61, 90, 600])
    def test_twins_that_swing_fast_and_report_out_of_step(self, rng, period):
        first, second = np.arange(0, DAY, 60.0), np.arange(1, DAY, period)
        t, twin = np.r_[first, second], np.r_[0 * first, 0 * second + 1][np.argsort(np.r_[first, second])]
        t.sort()
        x = 50 + 10 * np.sin(2 * np.pi * t / HOUR) + rng.normal(0, 0.1, len(t)) + 40 * twin * (t > 0.9 * DAY)
        model = Linear([[1], [1]], 0.01 * np.eye(2), change_rate=0.005, outlier_rate=0.005)
        played = Played(t, np.where(twin[:, None] == [0, 1], x[:, None], None), model=model)
        assert played.is_quiet(0, 0.9 * DAY) and played.stands(0.92 * DAY)


class TestTheLifeCycleOfScalars:
    def test_a_mild_change_is_accepted_and_the_old_level_stays_normal(self, rng):
        t = days(16, 10 * MINUTE)
        x = rng.normal(size=(2, len(t))) + 1.7 * between(t, 8 * DAY, 13 * DAY) + 20 * (t >= 15 * DAY)
        played = Played(t, x.T)
        assert len(played.accepted) == 1 and played.is_quiet(11 * DAY, 15 * DAY) and played.stands(15 * DAY)

    def test_a_battery_that_sags_under_its_last_digit_does_not_hold_the_alarm(self, rng):
        t = days(9, MINUTE)
        room = twins(rng, t)[:, 0]
        sag = np.interp(t / DAY, [0, 1, 2, 3, 4, 9], [0, 1.5, -1.5, 0, -10, -10])
        played = Played(t, np.c_[room, 15 * room + sag + rng.normal(0, 1, len(t))])
        assert played.is_quiet(6 * DAY)

    def test_a_gross_change_is_accepted_only_if_the_user_says_when(self, rng):
        t = days(12, 10 * MINUTE)
        x = (rng.normal(size=(2, len(t))) + 30 * (t >= 3 * DAY)).T
        assert Played(t, x).stands(3 * DAY)
        told = Played(t, x, accept_readings=0, accept_seconds=DAY)
        assert told.accepted == [4 * DAY] and told.is_quiet(4 * DAY, 10 * DAY)

    def test_a_sentinel_in_a_trouble_does_not_undo_its_acceptance(self, rng):
        t = days(9, 10 * MINUTE)
        x = twins(rng, t)
        x[:, 1] += rng.normal(0, 0.3, len(t)) * (t >= 4 * DAY)
        x[between(t, 4.2 * DAY, 4.21 * DAY), 1] = 65535
        x[t >= 8 * DAY, 1] += 4
        played = Played(t, x, accept_readings=0, accept_seconds=DAY)
        assert len(played.accepted) == 1 and played.is_quiet(5.1 * DAY, 8 * DAY) and played.stands(8.1 * DAY)

    def test_the_way_back_from_an_accepted_change_is_no_alarm(self, rng):
        t = days(9, 10 * MINUTE)
        x = twins(rng, t) + np.outer(between(t, 4 * DAY, 7 * DAY), [0, 0.4])
        played = Played(t, x, accept_readings=0, accept_seconds=DAY)
        assert played.accepted == [5 * DAY] and played.is_quiet(5 * DAY)

    @pytest.mark.parametrize("miss", [20, 1000])
    def test_a_dear_miss_does_not_keep_noise_in_alarm(self, rng, miss):
        played = Played(MINUTE * np.arange(3000), rng.normal(size=(3000, 2)), miss=miss)
        assert played.on.mean() < (0.02 if miss == 20 else 0.15)

    @pytest.mark.parametrize("at", [[30, 31, 32, 33], list(range(40, 60)), [500, 788], [500, 501, 800, 801, 802]])
    def test_sentinels_do_not_blind_it(self, rng, at):
        x = rng.normal(20, 0.1, (1500, 2)).round(2)
        x[at, 0], x[1400:] = 65535, x[1400:] + 2
        assert Played(5 * MINUTE * np.arange(1500), x).raises(1400 * 5 * MINUTE, 1401 * 5 * MINUTE) == 1

    @pytest.mark.parametrize("every", [1, MINUTE, HOUR, DAY])
    def test_any_cadence(self, rng, every):
        x = rng.normal(size=(1500, 2))
        x[1000:1400] += 12
        played = Played(every * np.arange(1500), x)
        assert played.raises(0, 1000 * every) <= 1 and played.stands(1000 * every, 1400 * every)
        assert played.is_quiet(1450 * every)

    @pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
    def test_only_a_channel_that_goes_the_harmful_way_alarms(self, rng, direction, sign):
        t = days(6, 10 * MINUTE)
        x = rng.normal(size=(len(t), 3))
        x[:, 1] += 15 * sign * ((t >= 5 * DAY) * 1.0 - between(t, 3 * DAY, 3.5 * DAY))
        played = Played(t, x, direction=direction)
        assert played.is_quiet(0, 5 * DAY) and played.stands(5 * DAY)

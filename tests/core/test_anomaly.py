"""What the anomaly test raises the alarm for, what it leaves alone, and what it says."""

import math
import re

import numpy as np
import pytest

from priorwatch import Costs, Normal, Stream
from priorwatch.core.anomaly.base import LEARN
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.engine.output import findings

HOUR, DAY = 3600.0, 86400.0


class Sensor:
    """A stream that is fed at a steady rate, with seeded noise to hand."""

    def __init__(self, every=300.0, miss=1.0, **settings):
        self.stream = Stream(Normal(), Anomaly(**settings), Costs(miss=miss))
        self.every = every
        self.rng = np.random.default_rng(7)
        self.decisions = []

    def noise(self, size, mean=20.0, sd=1.0):
        return self.rng.normal(mean, sd, size)

    def hours(self, days):
        """The time of day of each of the coming readings."""
        return (self.stream.seq + np.arange(int(days * DAY / self.every))) * self.every / HOUR % 24

    def feed(self, values):
        """Returns the reason for each alarm raised."""
        stream, raised, self.decisions = self.stream, [], []
        for x in values:
            was_on = stream.alarm.on
            self.decisions.append(stream.update(float(x), stream.seq * self.every))
            if stream.alarm.on and not was_on:
                raised.append(self.decisions[-1].reason)
        return raised

    def expected(self):
        """The part of the alarm's sentence that says what is usual."""
        return (
            findings.anomaly(self.stream.test.finding(self.stream.model), "", "°C")
            .split("; ")[1]
            .removeprefix("expected ")
        )


def settled(readings=1000, **settings):
    sensor = Sensor(**settings)
    assert sensor.feed(sensor.noise(readings)) == []
    return sensor


def numbers(text):
    return [float(number) for number in re.findall(r"-?[\d.]+", text)]


class TestLearning:
    @pytest.mark.parametrize("learn", [8, 20, LEARN, 500])
    def test_the_first_reading_after_it_is_judged(self, learn):
        sensor = Sensor(learn=learn)
        sensor.feed(sensor.noise(learn))
        assert all(d.p_h1 is None and not d.h1 for d in sensor.decisions)
        assert sensor.feed([1000.0]) == ["spike"]

    @pytest.mark.parametrize("at", [0, 1, 2, 3, 10, 33, 34, 70, 500])
    @pytest.mark.parametrize("glitch", [65535.0, -1e50])
    def test_a_glitch_does_not_blind_it(self, at, glitch):
        sensor = Sensor()
        values = sensor.noise(1000)
        values[at] = glitch
        sensor.feed(values)
        assert sensor.feed(sensor.noise(40, mean=20 + math.copysign(3, glitch)))

    def test_regular_glitches_become_normal_and_a_step_is_still_found(self):
        sensor = Sensor()
        values = sensor.noise(2000)
        values[150::200] = 65535
        assert len(sensor.feed(values)) == 1
        assert sensor.feed(sensor.noise(40, mean=23)) == ["level up"]

    def test_it_recovers_from_hours_of_nonsense(self):
        sensor = settled(2000)
        assert sensor.feed([65535.0] * 50)
        sensor.feed(sensor.noise(150))
        assert not sensor.stream.alarm.on
        assert sensor.feed(sensor.noise(500)) == []
        assert sensor.feed(sensor.noise(60, mean=25))

    def test_a_fault_that_comes_back_alarms_again(self):
        sensor = settled(2000)
        for _ in range(2):
            assert len(sensor.feed(sensor.noise(100, mean=30))) == 1
            assert sensor.feed(sensor.noise(600)) == []


class TestReasons:
    @pytest.mark.parametrize("size", [12.0, -12.0, 1e50])
    def test_a_lone_spike_raises_the_alarm_which_then_clears(self, size):
        sensor = settled()
        assert sensor.feed([20 + size]) == ["spike"]
        low, high = numbers(sensor.expected())
        assert 15 < low < 18.5 and 21.5 < high < 25 and sensor.expected().endswith(" °C")
        sensor.feed(sensor.noise(40))
        assert not sensor.stream.alarm.on

    @pytest.mark.parametrize(("mean", "reason"), [(22.0, "level up"), (18.0, "level down")])
    def test_a_shift_within_the_noise(self, mean, reason):
        sensor = settled(500)
        assert sensor.feed(sensor.noise(60, mean)) == [reason]
        assert sensor.expected().startswith("an average of at most" if mean > 20 else "an average of at least")
        assert 0.1 < (numbers(sensor.expected())[0] - 20) / (mean - 20) < 0.5

    def test_a_large_shift_is_a_spike_until_it_lasts(self):
        sensor = settled()
        sensor.feed(sensor.noise(20, mean=100))
        assert [d.reason for d in sensor.decisions] == ["spike"] + ["level up"] * 19

    def test_noisier(self):
        sensor = settled()
        assert sensor.feed(sensor.noise(100, sd=4))
        assert [d.reason for d in sensor.decisions].count("noisier") > 60

    def test_stuck(self):
        sensor = settled()
        assert sensor.feed([20.1] * 30) == ["stuck"]
        assert sensor.expected() == "it usually changes within 5 minutes"

    def test_stuck_is_judged_by_the_sensors_own_repeats(self):
        sensor = Sensor()
        assert sensor.feed(np.round(sensor.noise(2000, sd=0.5))) == []
        assert sensor.feed([20.0] * 20 + [21.0]) == []
        assert sensor.feed([20.0] * 200) == ["stuck"]
        assert 30 < numbers(sensor.expected())[0] < 120 and sensor.expected().endswith("minutes")

    def test_a_jump_inside_the_usual_range(self):
        sensor = Sensor()
        assert sensor.feed(20 + 5 * np.sin(np.arange(3000) / 10) + sensor.noise(3000, 0, 0.02)) == []
        assert sensor.feed([24.0]) == ["spike"]
        assert sensor.expected().startswith("steps of up to")
        assert 0.5 < numbers(sensor.expected())[0] < 1

    def test_a_daytime_value_at_night(self):
        sensor = Sensor()
        for days in (16, 0.9):
            hours = sensor.hours(days)
            sensor.feed(20 - 5 * np.cos(hours / 24 * 2 * np.pi) + sensor.noise(len(hours), 0, 0.3))
        assert sensor.feed(np.minimum(np.linspace(16, 40, 90), 23) + sensor.noise(90, 0, 0.3)) == [
            "unusual for the hour"
        ]
        assert sensor.expected().startswith("at this hour it is usually")
        assert numbers(sensor.expected())[0] < 19


class TestOrdinaryLife:
    @pytest.mark.parametrize("every", [0.001, 1.0, 300.0, DAY])
    def test_noise_is_quiet_and_a_step_is_found_at_any_rate(self, every):
        sensor = Sensor(every)
        assert len(sensor.feed(sensor.noise(3000))) <= 2
        assert sensor.feed(sensor.noise(30, mean=24))

    @pytest.mark.parametrize("value", [0.0, 0.1, -1e50])
    def test_a_constant_is_quiet_until_it_moves(self, value):
        sensor = Sensor()
        assert sensor.feed([value] * 1000) == []
        assert sensor.feed([value / 2 + 1]) == ["spike"]

    def test_the_last_digit_may_flicker(self):
        sensor = Sensor()
        flickers = 21 + 0.1 * (sensor.rng.random(2000) < 0.003)
        assert len(sensor.feed([*flickers, *[21.1] * 20])) <= 1
        assert sensor.feed([22.0])

    def test_a_counter_may_count(self):
        sensor = Sensor()
        assert sensor.feed(np.cumsum(sensor.rng.exponential(1, 3000))) == []

    def test_a_meter_that_reads_zero_all_night_is_not_stuck(self):
        sensor = Sensor()
        hours = sensor.hours(8)[120:]  # From mid-morning, so that the first night comes as news.
        sun = np.maximum(0, -np.cos(hours / 24 * 2 * np.pi))
        watts = np.round(sun * sensor.noise(len(sun), 3000, 100))
        assert "stuck" not in sensor.feed(watts[:400]) and sensor.feed(watts[400:]) == []

    @pytest.mark.parametrize("closing", [10, 18])
    def test_a_daily_routine_is_learned_in_four_days(self, closing):
        sensor = Sensor(every=120.0)
        for days, most_alarms in [(4, 4), (3, 0)]:
            hours = sensor.hours(days)
            load = 500 * ((hours > 8) & (hours < closing)) + sensor.noise(len(hours), 0, 2)
            assert len(sensor.feed(load)) <= most_alarms

    def test_weekends_are_learned(self):
        sensor = Sensor(every=900.0)
        alarms = [len(sensor.feed([*sensor.noise(450, 500, 20), *[0.0] * 222])) for _ in range(6)]
        assert sum(alarms) <= 5
        assert alarms[3:] == [0, 0, 0]


class TestCosts:
    def test_a_dearer_miss_finds_steadily_smaller_spikes(self):
        def smallest_found(miss):
            wave = 20 + np.sin(np.arange(500) * 2.0)
            for size in np.arange(1, 20, 0.05):
                sensor = Sensor(miss=miss, learn=500)
                if sensor.feed([*wave, 20 + size]):
                    return size
            return math.inf

        sizes = [smallest_found(miss) for miss in (0.1, 1, 3, 100)]
        assert sizes == sorted(set(sizes), reverse=True)

    def test_a_very_dear_miss_does_not_alarm_on_everything(self):
        sensor = Sensor(miss=1000)
        assert len(sensor.feed(sensor.noise(2000))) <= 2
        assert all(d.h1 for d in sensor.decisions[LEARN:])  # Some faults do not show, so this is the cheaper decision.

    def test_the_prior_shifts_the_log_odds(self):
        odds = []
        for prior_h1 in (0.5, 0.2):
            sensor = Sensor(prior_h1=prior_h1, learn=300)
            sensor.feed(sensor.noise(301))
            odds.append(sensor.decisions[-1].p_h1 / (1 - sensor.decisions[-1].p_h1))
        assert odds[0] == pytest.approx(4 * odds[1])

    @pytest.mark.parametrize("prior_h1", [0.0, 1.0, math.nan])
    def test_a_certain_prior_is_refused(self, prior_h1):
        with pytest.raises(ValueError, match="between 0 and 1"):
            Anomaly(prior_h1)


class TestAccepting:
    @pytest.mark.parametrize(
        ("settings", "readings"),
        [
            ({"accept_readings": 50}, 2 * DAY / 300),
            ({"accept_readings": 200, "accept_seconds": 0}, 200),
            ({"accept_readings": 0, "accept_seconds": HOUR}, 12),
            ({"accept_readings": 200, "accept_seconds": HOUR}, 200),
        ],
    )
    def test_a_lasting_change_stays_in_alarm_until_it_is_overdue(self, settings, readings):
        sensor = settled(**settings)
        assert len(sensor.feed(sensor.noise(900, mean=40))) == 1
        assert [k for k, d in enumerate(sensor.decisions) if d.accepted] == [readings]
        assert sensor.feed(sensor.noise(30, mean=44))

    def test_never(self):
        sensor = settled(accept_readings=math.inf, accept_seconds=math.inf)
        sensor.feed(sensor.noise(3000, mean=25))
        assert all(d.h1 for d in sensor.decisions[20:])

    @pytest.mark.parametrize(
        ("mean", "sd", "after"),
        [*[(mean, 1, after) for mean in (40, 1e6) for after in (1, 3, 100)], (20, 30, 100), (-5, 0, 100)],
    )
    def test_on_command(self, after, mean, sd):
        sensor = settled()
        sensor.feed([mean + 2 * sd, *sensor.noise(after - 1, mean, sd)])
        assert sensor.stream.alarm.on and sensor.stream.accept()
        assert sensor.feed(sensor.noise(400, mean, sd)) == []
        assert all(d.p_h1 is not None for d in sensor.decisions)
        assert sensor.feed(sensor.noise(30, mean + 4 * (sd or 1), sd))

    def test_an_accepted_spike_may_recur_and_nothing_is_forgotten(self):
        sensor = settled()
        assert sensor.feed([50.0, *sensor.noise(10)]) == ["spike"]
        sensor.stream.accept()
        assert sensor.feed([-10.0]) == ["spike"]
        assert sensor.feed([*sensor.noise(300), 50.0, *sensor.noise(10)]) == []
        assert sensor.feed(sensor.noise(40, mean=24)) == ["level up"]

    @pytest.mark.parametrize("readings", [0, 2, 50, 1000])
    def test_with_nothing_wrong_it_changes_nothing(self, readings):
        told, left = settled(readings), settled(readings)
        assert told.stream.accept()
        for sensor in (told, left):
            sensor.feed(sensor.noise(200))
        assert [d.p_h1 for d in told.decisions] == [d.p_h1 for d in left.decisions]

    def test_a_clock_that_steps_back_delays_it_but_does_not_stop_it(self):
        stream = settled(accept_readings=0, accept_seconds=100).stream
        assert not any(stream.update(99.0, time).accepted for time in (4e5, 4e5 + 50, 0.0, 49.0))
        assert stream.update(99.0, 50.0).accepted

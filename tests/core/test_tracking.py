"""Default settings on the sensors that people have."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from priorwatch import Costs, Limit, Mean, Normal, Stream, Tracking, Variance
from tests.rig.saving import copy_state

seeds = pytest.mark.parametrize("seed", range(5))


def alarms(stream, readings):
    on = []
    for x in readings:
        stream.update(x)
        on.append(stream.alarm.on)
    return on


def freezer(model=None):
    return Stream(Tracking(model or Normal()), Limit(above=-15), Costs(miss=20))


def noisy(seed, mean, sd, size):
    return np.random.default_rng([seed, size]).normal(mean, sd, size).tolist()


def test_a_freezer_that_fails_after_weeks_alarms_within_three_readings():
    stream = freezer()
    assert not any(alarms(stream, noisy(1, -18, 0.5, 40_000)))
    assert alarms(stream, noisy(2, -9, 0.5, 3))[-1]


@seeds
@pytest.mark.parametrize("sd_before", [0, 0.05, 0.3, 1])
@pytest.mark.parametrize("level", [-9, 20])
def test_any_clear_step_alarms_within_three(seed, sd_before, level):
    stream = freezer()
    alarms(stream, noisy(seed, -18, sd_before, 300))
    assert not stream.alarm.on
    assert alarms(stream, noisy(seed, level, max(sd_before, 0.1), 3))[-1]


@pytest.mark.parametrize("before", [6, 50, 5000])
def test_a_step_after_a_constant(before):
    assert alarms(freezer(), [-18.0] * before + [-14.0] * 3) == [False] * (before + 2) + [True]


@pytest.mark.parametrize("before", range(1, 6))
@pytest.mark.parametrize("sd", [0, 0.2])
def test_a_step_among_the_first_readings_is_no_noise(before, sd):
    stream = Stream(Tracking(Normal()), Limit(below=15))
    assert all(alarms(stream, noisy(1, 80, sd, before) + noisy(2, 5, sd, 9))[before + 2 :])


@seeds
def test_a_sensor_that_is_warm_from_the_start(seed):
    assert all(alarms(freezer(), noisy(seed, -5, 0.3, 30))[4:])


@pytest.mark.parametrize("at", [0, 1, 2, 3, 4, 5, 6, 10, 200])
@pytest.mark.parametrize("sd", [0, 0.3])
@pytest.mark.parametrize("glitch", [85, -127, -10, 1e50])
@pytest.mark.parametrize("model", [Normal, lambda: Mean(0.3)])
def test_a_lone_glitch_raises_nothing_and_blinds_nothing(at, sd, glitch, model):
    readings, stream = noisy(at, -18, sd, at + 30), freezer(model())
    readings[at] = glitch
    assert not any(alarms(stream, readings))
    assert stream.model.posterior().estimate == pytest.approx(-18, abs=0.5)
    assert alarms(stream, noisy(at, -9, sd, 3))[-1]


@pytest.mark.parametrize("slope", [0.5, 1, 2, 4])
def test_a_fast_ramp_is_no_string_of_glitches(slope):
    stream, ramp = freezer(), [-18 + slope * i for i in range(1, 20)]
    alarms(stream, noisy(1, -18, 0.05, 500))
    assert alarms(stream, ramp)[[x > -15 for x in ramp].index(True) + 2]


@pytest.mark.parametrize(("usual", "limit"), [(0, 0), (7, 8)])
def test_resting_on_the_limit_is_not_being_beyond_it(usual, limit):
    stream = Stream(Tracking(Normal()), Limit(above=limit), Costs(miss=20))
    assert not any(alarms(stream, [usual] * 30 + [limit] * 500))
    assert alarms(stream, [limit + 1] * 3)[-1]
    assert not alarms(stream, [limit] * 20)[-1]


def test_it_recovers_from_a_spell_of_garbage():
    stream = freezer()
    alarms(stream, noisy(1, -18, 0.3, 100) + noisy(2, 0, 1e38, 200) + noisy(3, -18, 0.3, 100))
    assert not stream.alarm.on
    assert stream.model.posterior().interval == pytest.approx([-18, -18], abs=0.5)


@pytest.mark.parametrize("drift", [0, 0.03, 0.3])
def test_the_interval_covers_a_drifting_mean(drift):
    means, model, covered = np.cumsum(noisy(1, 0, drift, 6000)), Tracking(Normal()), []
    for mean, noise in zip(means, noisy(2, 0, 1, 6000), strict=True):
        model.update(float(mean + noise))
        low, high = model.posterior().interval or (mean, mean)
        covered.append(low <= mean <= high)
    assert np.mean(covered) > 0.9
    assert high - low < (3.5 if drift > 0.1 else 1.5)


def bands(readings):
    """The ends of the interval after each reading, but for the first hundred."""
    model, intervals = Tracking(Normal()), []
    for x in readings.tolist():
        model.update(x)
        intervals.append(model.posterior().interval)
    return np.array(intervals[100:]).T


def correlated(correlation, size=4000):
    return lfilter([math.sqrt(1 - correlation**2)], [1, -correlation], noisy(3, 0, 1, size))


@pytest.mark.parametrize(
    "errors",
    [*map(correlated, (0.5, 0.8, 0.9)), lfilter(np.ones(10) / math.sqrt(10), 1, noisy(3, 0, 1, 4000))],
    ids=["0.5", "0.8", "0.9", "smoothed by the sensor"],
)
def test_the_interval_covers_the_level_under_correlated_noise(errors):
    means = np.repeat([-18.0, -8.0], 2000)
    low, high = bands(means + errors)
    assert np.mean((low <= means[100:]) & (means[100:] <= high)) > 0.92
    assert np.mean(high - low) < 2.5  # The readings themselves need 3.9.


@pytest.mark.parametrize("sd", [0.01, 0.1, 0.3])
def test_the_interval_covers_a_level_that_is_rounded(sd):
    means = 20 + 2 * np.sin(np.arange(6000) / 300)
    low, high = bands(np.round((means + noisy(1, 0, sd, 6000)) * 2) / 2)
    assert np.mean((low <= means[100:]) & (means[100:] <= high)) > 0.88
    assert np.mean(high - low) < 0.55


@pytest.mark.parametrize(
    "readings", [5 * np.sin(np.arange(1000) / 6), np.arange(1000) // 200 % 2 * 450.0], ids=["cycle", "switch"]
)
def test_a_cycle_is_no_noise_and_a_switch_no_last_digit(readings):
    low, high = bands(readings)
    assert np.median(high - low) < 1.5


def test_a_swing_that_may_be_noise_is_still_beyond_the_limit():
    readings, stream = correlated(0.9), Stream(Tracking(Normal()), Limit(above=1))
    p_h1 = np.array([stream.update(x).p_h1 or 0 for x in readings.tolist()])
    assert np.median(p_h1[readings > 1.8]) > 0.99


def test_it_costs_a_quarter_of_thresholding_each_reading():
    rng = np.random.default_rng(1)
    means = np.repeat(rng.normal(-1, 1.5, 60), 200)
    readings, stream = means + rng.normal(size=means.size), Stream(Tracking(Normal()), Limit(above=0))
    ours = np.array([stream.update(x).h1 for x in readings])
    assert np.mean(ours != (means > 0)) < 0.25 * np.mean((readings > 0) != (means > 0))


spreads = pytest.mark.parametrize("model", [lambda: Variance(0), Normal])


def bearing(model):
    return Stream(Tracking(model(), watch="sd"), Limit(above=2, of="sd"))


@seeds
@spreads
def test_a_bearing_that_gets_noisy_alarms_and_clears(seed, model):
    stream = bearing(model)
    assert not any(alarms(stream, [*noisy(seed, 0, 1, 1000), 85, *noisy(seed, 0, 1, 300)]))
    on = alarms(stream, noisy(seed, 0, 4, 400))
    assert all(on[15:])
    assert not alarms(stream, noisy(seed, 0, 1, 60))[-1]


@seeds
@spreads
def test_recurring_impacts_are_vibration(seed, model):
    stream, readings = bearing(model), noisy(seed, 0, 1, 1000)
    readings[500::20] = [15 * (-1) ** i for i in range(25)]  # An sd of 3.5 in all.
    on = alarms(stream, readings)
    assert not any(on[:500])
    assert all(on[550:])


@seeds
def test_a_step_in_level_is_no_vibration(seed):
    assert not any(alarms(bearing(Normal), noisy(seed, 0, 1, 300) + noisy(seed, 30, 1, 200)))


wild = st.one_of(st.floats(-1e50, 1e50), st.sampled_from([0.0, 1.0, 1e50, -1e50, 1e-300]))
models = st.sampled_from([Normal, lambda: Mean(1e-3), lambda: Variance(0), lambda: Normal(0, 1, 1, 3)])


@given(models, st.booleans(), st.lists(wild, min_size=1, max_size=40), st.integers(0, 40))
def test_any_readings_give_finite_results_and_survive_a_restart(model, tracked, readings, cut):
    def new():
        inner = model()
        return Stream(Tracking(inner) if tracked else inner, Limit(above=1, of=inner.unknown))

    first = new()
    alarms(first, readings[:cut])
    second = copy_state(first, new())
    for x in readings[cut:]:
        p, posterior = first.update(x).p_h1, first.model.posterior()
        assert p is None or 0 <= p <= 1
        assert posterior.interval is None or all(map(math.isfinite, [posterior.estimate, *posterior.interval]))
        assert (second.update(x).p_h1, repr(second.model.posterior())) == (p, repr(posterior))

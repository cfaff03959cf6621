import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, stats
from scipy.signal import lfilter

from priorwatch.core.forecast import Forecast
from priorwatch.core.forecast.bins import Bin
from priorwatch.core.forecast.past import MOST_BINS
from priorwatch.core.forecast.series import Series
from priorwatch.core.forecast.trend import CONSTANT, CURVE, LINE, Trend
from priorwatch.core.forecast.wander import Disturbances, Wander
from priorwatch.core.state import Reader, Writer

MINUTE, HOUR, DAY, WEEK = 60.0, 3600.0, 86400.0, 604800.0
WARNS_AT = 1 / 21  # Where a miss costs 20 false alarms.
TIMES = np.arange(0, 55 * DAY + 1, 2 * HOUR)
DAYS = TIMES / DAY
TANK = 80 - DAYS  # It reaches 20 five days after the last reading.
SWING = np.sin(2 * np.pi * DAYS)


def noise(seed=0, size=TIMES.size):
    return np.random.default_rng(seed).normal(size=size)


def feed(forecast, times, values):
    for time, x in zip(times.tolist(), np.asarray(values, float).tolist(), strict=True):
        forecast.update(x, time, time)
    return forecast


def chances(forecast, times, values):
    return np.array([feed(forecast, times[i : i + 1], values[i : i + 1]).chance() for i in range(len(times))])


def tank():
    return Forecast(WEEK, below=20.0)


def bin_of(times, values):
    made = Bin()
    for time, x, previous in zip(times.tolist(), values.tolist(), np.roll(values, 1).tolist(), strict=True):
        made.add(x, time, time, previous)
    return made


def test_merged_bins_hold_the_moments_of_all_their_readings():
    times, values = 1.7e9 + TIMES[:50], 1e6 + TANK[:50] + noise(size=50)
    merged = bin_of(times[:20], values[:20])
    merged.merge(bin_of(times[20:], values[20:]))
    assert [merged.time, merged.value] == pytest.approx([times.mean(), values.mean()], rel=1e-14)
    sums = [[merged.time_squares, merged.products], [merged.products, merged.value_squares]]
    assert sums == pytest.approx(49 * np.cov(times, values))
    assert merged.sin2 == pytest.approx(np.sin(4 * np.pi * times / DAY).mean())


def walk_covariance(times, order):
    """The covariance of Brownian motion from time 0, integrated `order` times."""
    s, t = np.minimum.outer(times, times), np.maximum.outer(times, times)
    return [s, s**2 * (3 * t - s) / 6, s**3 * (10 * t**2 - 5 * s * t + s**2) / 120][order]


@pytest.mark.parametrize("of_rate", [False, True])
@pytest.mark.parametrize(("degree", "walks"), [(CONSTANT, 0), (LINE, 0), (LINE, 1), (CURVE, 0), (CURVE, 2)])
def test_the_filter_is_generalised_least_squares_on_the_whole_covariance(degree, walks, of_rate):
    seconds = np.sort(np.random.default_rng(1).uniform(0, HOUR, 30))
    values = (seconds / 600) ** 2 + noise(size=30) + 20 * (np.arange(30) >= 12)
    bins = [bin_of(seconds[i : i + 1], values[i : i + 1]) for i in range(30)]
    bins[12].jumped = True
    series, memory, strength = Series(bins, 1e-6), 0.2, 0.05 if of_rate else 0.001
    trend = Trend(series, Disturbances(Wander(memory, of_rate), series), strength, degree, walks, 0.2, 0)

    t, y, white = np.array([(point.time + 1, point.level, point.variance) for point in series.points]).T
    walk = walk_covariance(t, walks) * (trend.level_walk + trend.slope_walk + trend.acceleration_walk)
    wander = np.exp(-abs(np.subtract.outer(t, t)) / memory)
    if of_rate:
        fading = np.exp(-t / memory)
        wander = 2 * memory * np.minimum.outer(t, t) + memory**2 * (np.add.outer(fading, fading) - wander - 1)
    level = walk + strength * wander * of_rate
    covariance = walk + strength * wander + np.diag(white)
    design = np.column_stack([np.arange(30) >= 12, *(t**k / math.factorial(k) for k in range(degree + 1))])
    precision = design.T @ linalg.solve(covariance, design)
    fitted = linalg.solve(precision, design.T @ linalg.solve(covariance, y))
    pull = linalg.solve(covariance, y - design @ fitted)
    dof = 30 - design.shape[1]
    scale = (y - design @ fitted) @ pull / dof
    logs = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(precision)[1]

    assert (trend.dof, trend.scale) == (dof, pytest.approx(scale, rel=1e-3))
    assert trend.x == pytest.approx(design[-1] @ fitted + level[-1] @ pull, abs=1e-4)
    assert trend.log_evidence == pytest.approx(-0.5 * (logs + dof * math.log(scale) + dof), abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_straight_drain_is_foretold_as_least_squares_foretells_it(seed):
    values = TANK + noise(seed)
    line = stats.linregress(TIMES - TIMES[-1], values)
    forecast = feed(tank(), TIMES, values)
    assert forecast.eta()[0] == pytest.approx((20 - line.intercept) / line.slope, rel=0.03)
    assert forecast.ahead(DAY)[0] == pytest.approx(line.intercept + line.slope * DAY, abs=0.15)


def test_the_chance_the_eta_and_the_band_tell_one_story():
    forecast = feed(tank(), TIMES, TANK + 2 * noise())
    median, early, late = forecast.eta()
    assert [forecast.ahead(median)[0], forecast.ahead(early)[1], forecast.ahead(late)[2]] == pytest.approx(
        [20] * 3, 1e-3
    )
    for forecast.within, chance in ((early, 0.025), (median, 0.5), (late, 0.975)):
        assert forecast.chance() == pytest.approx(chance, abs=0.005)


DRAINS = {
    "exact": TANK,
    "daily swing": TANK + 7.6 + 8 * np.sin(2 * np.pi * DAYS - 1) + noise(),
    "accelerating": 80 - DAYS**2 / 60 + 0.3 * noise(),
    "glitches": np.where(noise(1) > 2, -127, TANK + noise()),
    "a glitch first": np.where(DAYS == 0, 6553, TANK + noise()),
    "a day of zeros": np.where(abs(DAYS - 45) < 0.5, 0, TANK + noise()),
    "refills": TANK - 25 * (DAYS < 30) - 12 * (DAYS < 10) + 0.5 * noise(),
    "a slow refill": TANK - np.interp(DAYS, [30, 30.5], [25, 0]) + 0.3 * noise(),
    "one large draw": TANK + 30 * (DAYS < 44) + 0.3 * noise(),
    "coarse steps": 5 * np.round(TANK / 5),
    "a late leak": np.minimum(80, 20 + 4 * (60 - DAYS)) + 0.3 * noise(),
}


@pytest.mark.parametrize("name", DRAINS)
def test_a_drain_is_foretold(name):
    forecast = feed(tank(), TIMES, DRAINS[name])
    median, early, late = forecast.eta()
    assert median == pytest.approx(5 * DAY, rel=0.1)
    assert 3 * DAY < early < 5 * DAY < late < 8 * DAY
    assert forecast.chance() > 0.9
    assert not forecast.rising()


def test_the_warning_comes_about_a_horizon_ahead_and_ends_with_a_refill():
    chance = chances(tank(), TIMES, TANK + 3 * SWING + noise() + 50 * (DAYS > 54.2))
    assert chance[DAYS < 49].max() < WARNS_AT
    assert chance[(DAYS > 53.8) & (DAYS <= 54.2)].min() > 0.5
    assert chance[DAYS > 54.6].max() < 0.001


@pytest.mark.parametrize("zone", [0, 7 * HOUR])
def test_a_limit_is_first_crossed_at_the_daily_peak_also_after_a_refill(zone):
    """The level alone takes 9.4 days more. With the swing, the limit is crossed after 3.7."""
    forecast, values = Forecast(WEEK, above=-20.0), -(TANK + 4.4 + 6 * SWING + 0.3 * noise() - 25 * (DAYS < 48.4))
    for time, x in zip(TIMES.tolist(), values.tolist(), strict=True):
        forecast.update(x, time, time + zone)
    median, early, late = forecast.eta()
    assert median == pytest.approx(3.7 * DAY, abs=2 * HOUR)
    assert early < median < late < 6 * DAY
    assert forecast.chance() > 0.99


def test_a_square_swing_is_foretold_to_a_few_hours():
    values = TANK + 2.8 + 3 * np.sign(np.sin(2 * np.pi * DAYS - 0.5)) + 0.2 * noise()
    assert feed(tank(), TIMES, values).eta()[0] == pytest.approx(4.8 * DAY, abs=5 * HOUR)


def test_a_trough_that_has_passed_gives_way_to_the_next():
    values = TANK + 6 * SWING + 0.1 * noise()  # The trough at 54.75 days is the first below the limit.
    assert feed(tank(), TIMES, values).eta()[0] == pytest.approx(0.66 * DAY, abs=HOUR)


@pytest.mark.parametrize("hours", [3, 6])
def test_a_daily_cycle_is_not_counted_both_as_a_trend_and_as_a_swing(hours):
    times = np.arange(0, 7 * DAY, HOUR / 3)
    values = np.where((times / DAY + 0.4) % 1 < 0.3, -0.6, 0.4) - times / DAY / 100 + 0.01 * noise(size=len(times))
    assert chances(Forecast(hours * HOUR, above=1.0, below=-1.0), times, values)[times > 3 * DAY].max() < WARNS_AT


def test_a_refill_that_drains_back_within_hours_is_not_dropped_as_a_burst():
    times = np.arange(0, 3 * DAY + 5 * HOUR, 2 * MINUTE)
    values = np.where(times < 3 * DAY, 25, 100 - 15 * (times - 3 * DAY) / HOUR) + 0.2 * noise(size=len(times))
    assert max(each.highest for each in feed(Forecast(3 * HOUR, below=20.0), times, values).past.bins) > 95


def test_a_knee_is_seen_coming():
    values = 80 - DAYS / 3 - 40 * np.exp((DAYS - 60) / 5) + 2 * SWING + 0.3 * noise()
    assert 4 * DAY < feed(tank(), TIMES, values).eta()[0] < 7 * DAY  # The tangent gives 8 days, and the whole line 80.


def test_a_drain_that_has_stopped_warns_no_more():
    assert feed(tank(), TIMES, np.maximum(80 - 1.3 * DAYS, 23) + 0.3 * noise()).chance() < 0.01


def test_a_sudden_leak_is_foretold_long_before_a_bin_would_close():
    times = np.arange(0, 10 * DAY + 3 * HOUR, 5 * MINUTE)
    values = np.minimum(80, 80 - 10 * (times - 10 * DAY) / HOUR) + 0.2 * noise(size=len(times))
    forecast = feed(tank(), times, values)
    assert forecast.chance() > 0.5
    assert times[-1] + forecast.eta()[0] == pytest.approx(10 * DAY + 6 * HOUR, abs=0.5 * HOUR)


@pytest.mark.parametrize(("cadence", "size", "within"), [(1.0, 3000, 10 * MINUTE), (WEEK, 20, 4 * WEEK)])
def test_a_rise_is_foretold_at_any_cadence(cadence, size, within):
    times = cadence * (np.arange(size) + np.random.default_rng(0).uniform(0, 0.9, size))
    limit = (times[-1] + within / 2) / times[-1]
    forecast = feed(Forecast(within, above=limit, below=-1.0), times, times / times[-1] + 0.003 * noise(size=size))
    assert forecast.eta()[0] == pytest.approx(within / 2, rel=0.1)
    assert forecast.rising()


# The horizon, then the hours and levels of a path that ends at the limit, then the hours of warning that it must get.
PATHS = {
    "a new stream": (DAY, [0, 29], [90, 20], 6),
    "a new stream's short drain": (HOUR, [0, 2], [90, 20], 0.4),
    "a new stream with a long horizon": (WEEK, [0, 40], [90, 20], 7),
    "a leak after two quiet days": (6 * HOUR, [0, 54, 57], [90, 90, 20], 1.3),
    "a missed daily refill": (6 * HOUR, [0, 24, 24, 48, 48, 72, 72, 104], [100, 40] * 3 + [100, 20], 5),
    "the sixth drain of a day": (HOUR / 2, np.repeat(np.arange(0, 25, 4), 2)[1:-1], [100, 20] * 6, 0.4),
}


@pytest.mark.parametrize("name", PATHS)
def test_a_young_or_repeated_drain_warns_in_time(name):
    within, hours, levels, notice = PATHS[name]
    times = np.linspace(0, (hours[-1] - notice) * HOUR, 1000)
    forecast = feed(
        Forecast(within, below=20.0), times, np.interp(times / HOUR, hours, levels) + 0.2 * noise(size=1000)
    )
    assert forecast.chance() > WARNS_AT
    assert forecast.eta()[0] == pytest.approx(notice * HOUR, rel=0.1)


@pytest.mark.parametrize("phase", range(6))
def test_the_first_half_of_a_daily_swing_is_no_drain(phase):
    times = np.arange(0, 2 * DAY, HOUR / 2)
    values = 3 * np.sin(2 * np.pi * times / DAY + phase) + 0.02 * noise(size=len(times))
    assert chances(Forecast(DAY, above=6.0, below=-6.0), times, values).max() < 0.01


TRENDLESS = {
    "constant": 0 * DAYS,
    "white noise": noise(),
    "daily swing": 3 * SWING + 0.1 * noise(),
    "wander": lfilter([0.4], [1, -0.92], noise()),
    "one step": 0.1 * noise() - 4 * (DAYS > 30),
    "a daily sawtooth": 6 * (DAYS % 1) - 3 + 0.02 * noise(),
}


@pytest.mark.parametrize("name", TRENDLESS)
def test_nothing_is_said_where_there_is_no_trend(name):
    forecast = Forecast(WEEK, above=6.0, below=-6.0)
    assert chances(forecast, TIMES, TRENDLESS[name]).max() < 0.01
    assert (forecast.chance(), forecast.eta()) == (0, None)


@pytest.mark.parametrize("warming", [0.7, 0.999])
def test_a_fridge_is_not_a_tank(warming):
    times = np.arange(0, DAY, MINUTE)
    phase = times / (47 * MINUTE) % 1
    values = 3 + 2 * np.minimum(phase / warming, (1 - phase) / (1 - warming)) + 0.03 * noise(size=len(times))
    assert chances(Forecast(2 * HOUR, above=7.0, below=1.0), times, values).max() < 0.01


def test_nothing_is_said_too_early_or_of_a_limit_on_the_other_side():
    assert (tank().chance(), tank().eta(), tank().ahead(DAY)[1:]) == (0, None, (-math.inf, math.inf))
    assert feed(tank(), TIMES[:8], 30 - 5 * DAYS[:8]).eta() is None
    away = feed(Forecast(WEEK, above=90.0), TIMES, TANK + noise())
    assert (away.chance(), away.eta()) == (0, None)


def test_a_level_stream_has_a_level_band():
    level, low, high = feed(tank(), TIMES, 30 + 3 * SWING + noise()).ahead(WEEK)
    assert 29 < low < level < high < 31


def reloaded(forecast, into):
    writer = Writer()
    blob = writer.dump(forecast)
    assert len(blob) < 7000
    Reader(writer.layouts).load(into, blob)
    return into


def test_what_was_learned_serves_edited_settings():
    forecast = feed(Forecast(DAY, below=10.0), TIMES, TANK + noise())
    assert (forecast.chance(), forecast.eta()[0]) == (pytest.approx(0, abs=1e-6), pytest.approx(15 * DAY, rel=0.05))
    edited = reloaded(forecast, tank())
    assert (edited.chance(), edited.eta()[0]) == (pytest.approx(1, abs=0.02), pytest.approx(5 * DAY, rel=0.05))


def test_restarts_change_no_answer():
    values = np.where(noise(1) > 2, -127, DRAINS["refills"] + 7 * SWING)
    steady, restarted = tank(), tank()
    for part in np.array_split(np.arange(len(TIMES)), 60):
        feed(steady, TIMES[part], values[part])
        restarted = reloaded(feed(restarted, TIMES[part], values[part]), tank())
        assert (restarted.chance(), restarted.eta()) == (steady.chance(), steady.eta())
    assert restarted.chance() > 0.9


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.floats(-9, 9), st.floats(-1e6, 1e6), st.sampled_from([-1, 1]), st.integers(0, 20_000))
def test_the_unit_the_offset_and_the_date_change_nothing(power, offset, sign, days):
    times, values, unit = TIMES[::3], (TANK + 3 * SWING + noise())[::3], sign * 10**power
    other = Forecast(WEEK, **{"below" if sign > 0 else "above": unit * (20 + offset)})
    feed(other, times + days * DAY, unit * (values + offset))
    assert other.eta() == pytest.approx(feed(tank(), times, values).eta(), rel=0.02)


gaps = st.sampled_from([0.0, 1e-3, 1.0, HOUR, DAY, 400 * DAY]) | st.floats(0, DAY)
readings = st.sampled_from([0.0, 1.0, 2.0, 1e-300]) | st.floats(-100, 100) | st.floats()
stretches = st.lists(st.tuples(gaps, readings, st.floats(-1, 1), st.integers(1, 12)), max_size=10)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(stretches, st.sampled_from([1.0, HOUR, WEEK]))
def test_any_readings_give_sound_answers_in_bounded_memory(stretches, within):
    forecast, time = Forecast(within, above=50.0, below=-50.0), 0.0
    for gap, start, step, size in stretches:
        for i in range(size):
            time += gap
            forecast.update(start + step * i, time, time)
        level, low, high = forecast.ahead(within)
        median, early, late = forecast.eta() or (0, 0, 0)
        assert 0 <= forecast.chance() <= 1
        assert low <= level <= high
        assert 0 <= early <= median <= late
        assert len(forecast.past.bins) <= MOST_BINS

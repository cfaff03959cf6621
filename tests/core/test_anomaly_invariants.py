"""What holds for the anomaly test whatever it is fed."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priorwatch import Normal, Stream
from priorwatch.core.anomaly.odds import log_bayes_factor
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.reading import LARGEST, Reading
from priorwatch.core.times import DAY, HOUR
from priorwatch.engine.output import findings
from tests.rig.saving import copy_state, saved

REASONS = {"spike", "level up", "level down", "noisier", "stuck", "unusual for the hour"}

values = st.floats(-LARGEST, LARGEST) | st.sampled_from([0.0, 1.0, 5e-324, 65535.0, LARGEST, -LARGEST])
gaps = st.sampled_from([0.0, 1e-6, 1.0, 300.0, HOUR, DAY, -HOUR, 1e9, -1e9])
# Stretches of readings: level, noise, length, the gap between them, and whether `accept` follows.
stretches = st.lists(st.tuples(values, values, st.integers(1, 50), gaps, st.booleans()), max_size=8)


def readings(script):
    rng, time = np.random.default_rng(0), 0.0
    for level, noise, length, gap, accept in script:
        for k, x in enumerate(np.clip(level + noise * rng.normal(size=length), -LARGEST, LARGEST).tolist()):
            time += gap
            yield x, time, accept and k == length - 1


def sentence(test):
    return findings.anomaly(test.finding(Normal()), "1 V", "V") if test.surprise else ""


def eventful(size=1500):
    """A daily cycle with a spike, a step, noise and a stuck stretch."""
    rng = np.random.default_rng(3)
    x = np.sin(np.arange(size) * 2 * np.pi / 144) + rng.normal(0, 0.3, size)
    x[500] += 30
    x[700:760] += 6
    x[1000:1050] += rng.normal(0, 4, 50)
    x[1300:1350] = x[1300]
    return x


def probabilities(values, start=0.0, utc_offset=0.0):
    stream = Stream(Normal(), Anomaly())
    return [stream.update(x, start + 600.0 * k, utc_offset).p_h1 or 0.0 for k, x in enumerate(values)]


@given(stretches, st.sampled_from([0, 10, 100]))
def test_every_answer_is_finite_and_can_be_put_in_words(script, learn):
    test, model, alarmed = Anomaly(learn=learn), Normal(), False
    for x, time, accept in readings(script):
        log_odds = test.weigh(model, Reading(x, time), alarmed)
        assert log_odds is None or math.isfinite(log_odds)
        alarmed = log_odds is not None and log_odds > 0
        assert test.reason() in REASONS
        assert not {"nan", "inf", "-inf"} & set(sentence(test).split())
        low, high = test.usual_range() or (0.0, 0.0)
        assert -math.inf < low <= high < math.inf
        if accept:
            alarmed = not test.accept()


@settings(max_examples=40)
@given(stretches, st.integers(1, 20))
def test_a_restored_stream_carries_on_bit_for_bit(script, every):
    def fresh():
        return Stream(Normal(), Anomaly(learn=10, accept_readings=20, accept_seconds=HOUR))

    steady, restarted = fresh(), fresh()
    for k, (x, time, accept) in enumerate(readings(script)):
        if k % every == 0:
            restarted = copy_state(restarted, fresh())
            assert sentence(restarted.test) == sentence(steady.test)
        assert repr(restarted.update(x, time)) == repr(steady.update(x, time))
        if accept:
            assert steady.accept() and restarted.accept()
    assert saved(restarted) == saved(steady)


def test_the_state_is_small_and_has_no_settings():
    assert saved(Anomaly()) == saved(Anomaly(0.5, 7, 1.0, 1.0))
    stream = Stream(Normal(), Anomaly())
    for k, x in enumerate(eventful()):
        stream.update(x, 600.0 * k)
    assert len(saved(stream.test)) < 6000


@pytest.mark.parametrize(("scale", "offset"), [(1.8, 32.0), (1e-30, 0.0), (1e40, 0.0), (1.0, 1e6)])
def test_units_and_offset_do_not_matter(scale, offset):
    plain = probabilities(eventful())
    assert sum(p > 0.5 for p in plain) > 100
    assert probabilities(scale * eventful() + offset) == pytest.approx(plain, rel=1e-3)


def test_the_daily_cycle_runs_on_local_time():
    assert probabilities(eventful(), utc_offset=1800.0) == probabilities(eventful(), start=1800.0)
    assert probabilities(eventful(), utc_offset=1800.0) != probabilities(eventful())


def test_a_reading_outside_the_usual_range_is_h1_and_one_inside_is_no_spike():
    stream, outside = Stream(Normal(), Anomaly()), 0
    for k, x in enumerate(eventful().tolist()):
        alarmed, decision = stream.alarm.on, stream.update(x, 600.0 * k)
        if decision.expected and not decision.expected[0] <= x <= decision.expected[1]:
            outside += 1
            assert decision.h1
        elif not alarmed:
            assert decision.reason != "spike"
    assert outside > 30


@given(st.floats(0, 1e6), st.floats(0, 1e6))
def test_further_out_is_never_less_evidence(a, b):
    assert log_bayes_factor(min(a, b)) <= log_bayes_factor(max(a, b))

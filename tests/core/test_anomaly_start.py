"""What a sensor does first, or seldom, must not spoil the anomaly test."""

import numpy as np
import pytest

from priorwatch import Anomaly, Normal, Stream
from priorwatch.engine.output import findings


def alarms(stream, readings, step=60):
    on = []
    for x in readings:
        stream.update(x, step * stream.seq)
        on.append(stream.alarm.on)
    return on


@pytest.mark.parametrize("learn", [2, 5, 10])
def test_a_short_learn_is_honoured_and_raises_nothing(learn):
    for seed in range(10):
        stream, readings = Stream(Normal(), Anomaly(learn=learn)), np.random.default_rng(seed).normal(20, 0.2, 200)
        assert [stream.update(x).p_h1 is None for x in readings[: learn + 1]] == [True] * learn + [False]
        assert not any(alarms(stream, readings[learn + 1 :]))


@pytest.mark.parametrize("boot", [[85, 85], [0, 0, 0], [0, 85, -127, 85]])
def test_boot_values_do_not_dull_it(boot):
    stream, rng = Stream(Normal(), Anomaly()), np.random.default_rng(1)
    assert not any(alarms(stream, [*boot, *rng.normal(20, 0.2, 400)]))
    assert any(alarms(stream, rng.normal(21.5, 0.2, 10)))


def test_a_dip_below_zero_does_not_make_the_night_stuck():
    stream, rng = Stream(Normal(), Anomaly()), np.random.default_rng(1)
    days = [[*rng.normal(500, 30, 144), *[0.0] * 144] for _ in range(9)]
    days[6][150:152] = [-8, -8]
    assert not any(alarms(stream, np.ravel(days), step=300)[5 * 288 :])


def test_a_constant_stream_expects_its_value_and_not_the_variance_floor():
    stream = Stream(Normal(), Anomaly())
    assert alarms(stream, [0.0] * 300 + [5.0])[-1]
    assert findings.anomaly(stream.test.finding(stream.model), "5 W", "W") == "reads 5 W (spike); expected 0 W"


@pytest.mark.parametrize("after", [5, 7, 20])
def test_a_step_soon_after_accept_is_found(after):
    stream, rng = Stream(Normal(), Anomaly()), np.random.default_rng(1)
    assert alarms(stream, [*rng.normal(20, 0.1, 1000), *rng.normal(30, 0.1, 50)])[-1]
    stream.accept()
    assert not any(alarms(stream, rng.normal(30, 0.1, after)))
    assert all(alarms(stream, rng.normal(35, 0.1, 100)))

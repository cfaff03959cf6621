"""With tracking, the posteriors follow steps and drift, and shrug off glitches."""

import numpy as np
import pytest

from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.costs import Costs
from priorwatch.core.hypotheses.limit import Limit
from priorwatch.core.hypotheses.states import States
from priorwatch.core.models.tracking import CHANGE_RATE, OUTLIER_RATE
from priorwatch.core.stream import Stream
from priorwatch.core.vector.difference import Difference, OnDifference, PairedDifference
from priorwatch.core.vector.linear import Linear
from priorwatch.core.vector.multivariate import Multivariate

RATES = {"change_rate": CHANGE_RATE, "outlier_rate": OUTLIER_RATE}
MODELS = {
    "multivariate": lambda size: Multivariate(size, **RATES),
    "linear": lambda size: Linear(np.eye(size), np.eye(size), **RATES),
}
every_model = pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)


def alarms(stream, readings):
    """Whether the alarm is on after each reading."""
    on = []
    for x in readings:
        stream.update(list(x))
        on.append(stream.alarm.on)
    return np.array(on)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def test_a_step_shows_at_once_after_40000_steady_readings():
    stream = Stream(Multivariate(2, **RATES), Limit(above=3, of=0))
    assert not alarms(stream, noise(1, 40_000, 2)).any()
    assert alarms(stream, noise(2, 5, 2) + np.array([6, 0]))[-1]


@every_model
@pytest.mark.parametrize(("size", "step", "within"), [(2, 4, 12), (2, 1e6, 4), (8, 10, 4), (52, 8, 6)])
def test_a_step_past_a_weighted_sum_raises_and_clears(build, size, step, within):
    weights = [1.0, -1.0] + [0.0] * (size - 2)
    stream = Stream(build(size), Limit(above=step / 2, of=weights))
    assert not alarms(stream, noise(3, 500, size))[100:].any()
    assert alarms(stream, noise(4, 30, size) + step * np.eye(size)[0])[within - 1 :].all()
    # An alarm among the first few readings makes this one a relapse, which waits for a longer calm.
    assert not alarms(stream, noise(5, 30, size))[-1] or stream.alarm.is_backing_off()


@every_model
@pytest.mark.parametrize("glitch", [8.0, 85.0, 65535.0, 1e50])
@pytest.mark.parametrize("at", [2, 10, 300])
def test_a_lone_glitch_raises_nothing_and_hides_nothing(build, glitch, at):
    stream = Stream(build(3), Limit(above=5, of=0), Costs(miss=20))
    readings = noise(6, 330, 3)
    readings[at, 0] = glitch
    assert not alarms(stream, readings).any()
    assert alarms(stream, noise(7, 5, 3) + np.array([10, 0, 0]))[-1]


@every_model
@pytest.mark.parametrize("slope", [0.003, 0.05, 5.0])
def test_drift_is_followed(build, slope):
    model, truth = build(2), slope * np.maximum(np.arange(-300, 700), 0)
    errors = []
    for x, level in zip(noise(8, 1000, 2), truth, strict=True):
        model.update([x[0] + level, x[1]])
        errors.append(model.mean[0] - level)
    assert np.sqrt(np.mean(np.square(errors[400:]))) < (0.35 if slope < 0.01 else 0.8 + 2 * slope)


@every_model
def test_steady_intervals_are_narrow_and_cover(build):
    model, intervals = build(2), []
    for x in noise(9, 2000, 2).tolist():
        model.update(x)
        intervals.append(model.posterior().interval)
    low, high = np.array(intervals[200:]).T
    assert np.mean((low < 0) & (high > 0)) > 0.95
    assert np.mean(high - low) < 1.0


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_multivariate_relearns_noise_that_has_changed(factor):
    model = Multivariate(2, **RATES)
    for x in np.vstack([noise(10, 600, 2), noise(11, 600, 2) * [factor, 1]]).tolist():
        model.update(x)
    assert np.sqrt(model.posterior().params["cov"].diagonal()) == pytest.approx([factor, 1], rel=0.25)


def test_linear_tracks_sensors_that_report_one_at_a_time():
    sds = np.array([0.1, 0.5, 2.0])
    stream = Stream(Linear([[1]] * 3, np.diag(sds**2), **RATES), Limit(above=25, of=0), Costs(miss=20))

    def arrivals(level, count):
        for i, z in enumerate(noise(count, count)):
            yield [level + z * sds[j] if j == i % 3 else None for j in range(3)]

    assert not alarms(stream, [*arrivals(20, 600), [85.0, None, None], *arrivals(20, 30)]).any()
    assert alarms(stream, arrivals(30, 30))[6:].all()
    assert stream.model.posterior().estimate == pytest.approx([30], abs=0.2)


@pytest.mark.parametrize("sd", [None, [0.05, 0.05]])
def test_twin_probes_alarm_only_when_one_drifts_away(sd):
    stream = Stream(PairedDifference(sd), Limit(above=0.5, below=-0.5))
    probes = 50 * np.sin(np.arange(3000) / 40)[:, None] + 0.05 * noise(12, 3000, 2)
    probes[2000:, 0] += np.linspace(0, 1, 1000)
    on = alarms(stream, probes)
    assert not on[:2450].any()
    assert on[2560:].all()
    params = stream.model.posterior().params
    assert params["mean"] == pytest.approx(1.0, abs=0.1)
    assert params.get("noise_sd", 0.05) == pytest.approx(0.05, rel=0.3)
    assert list(params) == ["mean", "sd", "dof", "noise_sd"][: 2 if sd else 4]


def test_an_anomaly_in_the_difference_ignores_what_the_probes_share():
    stream = Stream(PairedDifference(), OnDifference(Anomaly()))
    probes = noise(13, 600, 2) + 100 * (np.arange(600) > 400)[:, None]
    assert not alarms(stream, probes).any()
    assert alarms(stream, noise(14, 20, 2) + np.array([30, 0]))[-1]
    assert stream.accept()


def test_values_that_arrive_apart_are_judged_in_pairs():
    stream = Stream(Difference(), OnDifference(States((0, 1), (5, 1))))
    decisions = [stream.update(x) for x in ([7, None], [None, 2], [3, None], [None, 3])]
    assert decisions[0].p_h1 is None
    assert [decision.h1 for decision in decisions] == [False, True, True, False]


@every_model
def test_asking_for_a_distance_changes_nothing_even_if_the_list_is_then_reused(build, rng):
    asked, plain = build(3), build(3)
    for other, row in rng.normal(size=(80, 2, 3)).tolist():
        asked.distance(other)
        other[:] = row
        asked.update(other)
        asked.distance(row)
        plain.update(row)
    assert asked.posterior().interval == plain.posterior().interval


@pytest.mark.parametrize("channels", [3, 12])
def test_the_distance_is_that_of_the_published_posterior(channels):
    rng, model = np.random.default_rng(channels), Multivariate(channels, **RATES)
    mixing = rng.normal(size=(channels, channels))
    for x in rng.normal(size=(400, channels)) @ mixing:
        model.update(x.tolist())
    posterior, x = model.posterior().params, rng.normal(size=channels) @ mixing
    doubt, nu = (channels / posterior["dof"]) ** 2, posterior["dof"] - channels + 1
    cov = (1 - doubt) * posterior["cov"] + doubt * np.diag(posterior["cov"].diagonal())
    scale, offset = cov * posterior["dof"] / nu * (1 + 1 / posterior["weight"]), x - posterior["mean"]
    assert model.distance(x.tolist()) ** 2 == pytest.approx(offset @ np.linalg.solve(scale, offset), rel=1e-6)
    with pytest.raises(ValueError, match=f"has {channels} channels, but the reading has 2"):
        model.update([1.0, 2.0])


@pytest.mark.parametrize("level", [21, 0])
@pytest.mark.parametrize("glitch", [65535, 21])
def test_a_channel_that_seldom_ticks_over_is_as_noisy_as_its_rounding(level, glitch):
    rng, model, distances = np.random.default_rng(4), Multivariate(3, **RATES), []
    room = level + np.sin(np.arange(1500) / 200)
    readings = np.c_[room.round(1), rng.normal(size=1500), np.full(1500, 20.0)]
    readings[30, 2] = glitch
    for x in readings.tolist():
        distances.append(model.distance(x))
        model.update(x)
    assert max(distances[100:]) < 7
    sds = np.sqrt(model.posterior().params["cov"].diagonal())
    assert sds == pytest.approx([0.1 / 12**0.5, 1, 0], rel=0.1)

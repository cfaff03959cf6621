"""The anomaly and states tests for vectors."""

import math

import numpy as np
import pytest
from scipy import linalg, stats
from scipy.signal import lfilter
from scipy.special import expit, logit

from priorwatch.core.anomaly.odds import FAULT_SHIFT, log_bayes_factor
from priorwatch.core.models.tracking import CHANGE_RATE, OUTLIER_RATE
from priorwatch.core.stream import Stream
from priorwatch.core.vector.anomaly import VectorAnomaly
from priorwatch.core.vector.linear import Linear
from priorwatch.core.vector.multivariate import Multivariate
from priorwatch.core.vector.parts.moments import Moments
from priorwatch.core.vector.parts.yardstick import Yardstick
from priorwatch.core.vector.states import VectorStates
from tests.rig.saving import copy_state

RATES = {"change_rate": CHANGE_RATE, "outlier_rate": OUTLIER_RATE}
NAMES = ["flow", "power", "level", "heat"]
POWER = np.array([0, 1, 0, 0])


def pump(seed, count):
    """Flow, power and heat move together, so that each says what the others should be, to within 0.1."""
    z = np.random.default_rng(seed).normal(size=(count, 5))
    return 20 + z[:, :1] * [1, 1, 0, 1] + z[:, 1:] * [0.1, 0.1, 1, 0.1]


def watching(names=NAMES, **settings):
    return Stream(Multivariate(len(names), **RATES), VectorAnomaly(names, **settings))


def feed(stream, readings, interval=60.0):
    return [stream.update(list(x), stream.seq * interval) for x in readings]


def h1(stream, readings, interval=60.0):
    return np.array([decision.h1 for decision in feed(stream, readings, interval)])


def test_it_learns_for_as_long_as_it_is_told():
    learning = [decision.p_h1 is None for decision in feed(watching(learn=30), pump(1, 40))]
    assert learning == [True] * 30 + [False] * 10


def test_distance_is_that_of_the_batch_predictive():
    data, stream = pump(2, 301), Stream(Multivariate(4), VectorAnomaly(NAMES))
    feed(stream, data)
    offset, scale = data[300] - data[:300].mean(axis=0), np.cov(data[:300].T) * 299 * 301 / (296 * 300)
    assert stream.test.distance() ** 2 == pytest.approx(offset @ np.linalg.solve(scale, offset), rel=1e-8)


def test_a_broken_relation_is_found_blamed_and_never_learned():
    stream = watching(accept_readings=math.inf)
    assert not h1(stream, pump(3, 1000)).any()
    decisions = feed(stream, pump(4, 1500) + 1.2 * POWER)
    assert all(decision.h1 for decision in decisions)
    assert (decisions[0].reason, decisions[-1].reason) == ("spike in power", "change in power")
    assert stream.test.distance() > 6
    assert not h1(stream, pump(5, 40))[15:].any()
    assert not stream.alarm.on


def test_it_expects_what_the_other_channels_imply():
    stream = watching()
    feed(stream, [*pump(3, 1000), [22, 60, 20, 22]])
    finding = stream.test.finding(stream.model)
    assert (finding.channels, finding.implied) == (["power"], [pytest.approx(22, abs=0.05)])


@pytest.mark.parametrize(
    "fault",
    [
        np.full(400, 0.3),
        np.arange(400) * 0.002,
        np.random.default_rng(0).normal(0, 1, 400),
    ],
    ids=["small step", "slow drift", "noise"],
)
def test_faults_that_no_single_reading_shows(fault):
    stream = watching()
    feed(stream, pump(6, 1000))
    assert h1(stream, pump(7, 400) + np.outer(fault, POWER))[-100:].mean() > 0.8


@pytest.mark.parametrize("at", [0, 3, 50, 99, 300])
@pytest.mark.parametrize("glitch", [65535.0, -1e50])
def test_one_glitch_does_not_blind_it(at, glitch):
    data, stream = pump(8, 400), watching()
    data[at, 1] = glitch
    assert np.flatnonzero(h1(stream, data)).tolist() == ([at] if at >= 100 else [])
    assert h1(stream, pump(9, 20) + POWER)[5:].all()


@pytest.mark.parametrize(("readings", "seconds", "at"), [(50, 0, 50), (50, 6000, 100), (1, 600, 10)])
def test_a_lasting_change_is_accepted_once_both_limits_have_passed(readings, seconds, at):
    stream = watching(accept_readings=readings, accept_seconds=seconds)
    feed(stream, pump(10, 300))
    decisions = feed(stream, pump(11, 400) + 5 * POWER)
    assert [i for i, decision in enumerate(decisions) if decision.accepted] == [at]
    assert not any(decision.h1 for decision in decisions[at + 1 :])
    assert h1(stream, pump(12, 10) + 7 * POWER)[-1]


@pytest.mark.parametrize(
    ("episode", "normal"),
    [([], 0), ([50], 50), ([50] * 5, 50), ([65535, 0], 0), ([65535] * 20 + [0] * 4, 0)],
)
def test_accept_takes_what_the_stream_does_now(episode, normal):
    stream = watching()
    assert stream.accept()
    feed(stream, pump(13, 300))
    feed(stream, pump(14, len(episode)) + np.outer(episode, POWER))
    assert stream.accept()
    assert not h1(stream, pump(15, 300) + normal * POWER).any()
    assert h1(stream, pump(16, 10) + (normal + 2) * POWER)[-1]


def test_accepted_noise_stays_accepted():
    stream = watching()
    feed(stream, pump(17, 300))
    assert h1(stream, 10 * pump(18, 60) - 180)[-1]
    stream.accept()
    assert not h1(stream, 10 * pump(19, 300) - 180).any()


@pytest.mark.parametrize("hour", [0, 6, 15])
def test_a_room_is_quiet_from_its_first_day_and_a_dead_probe_is_not(hour):
    rng, count = np.random.default_rng(hour), 7 * 288
    day = np.sin(2 * np.pi * (np.arange(count) / 288 + hour / 24))[:, None]
    weather = lfilter([0.03], [1, -0.995], rng.normal(size=(count, 2)), axis=0)
    room = np.round([21, 45] + day * [1.5, -5] + weather + rng.normal(0, 0.05, (count, 2)), 1)
    stream = watching(["temperature", "humidity"])
    assert not h1(stream, room, 300.0).any()
    assert h1(stream, room[-200:] * [0, 1], 300.0).all()


def test_channels_that_wander_together_must_stay_together():
    z = np.random.default_rng(20).normal(size=(700, 3))
    twins = np.cumsum(z[:, :1], axis=0) + 0.05 * z[:, 1:]
    twins[600:, 1] += 0.6
    decisions = feed(watching(["left", "right"]), twins, 1.0)
    assert [decision.h1 for decision in decisions[:600] + decisions[605:]] == [False] * 600 + [True] * 95
    assert "right" in decisions[-1].reason


@pytest.mark.parametrize("broken", range(5))
def test_constant_duplicated_and_far_scaled_channels(broken):
    names, z = ["fixed", "zero", "big", "copy", "tiny"], np.random.default_rng(21).normal(size=(301, 2))
    data = np.array([5, 0, 1e7, 1e7, 0]) + z[:, [0, 0, 0, 0, 1]] * [0, 0, 1e3, 1e3, 1e-3]
    data[300, broken] += [1, 1, 100, 100, 0.02][broken]
    *healthy, last = feed(watching(names), data)
    assert not any(decision.h1 for decision in healthy)
    assert names[broken] in last.reason


def test_a_rounded_channel_may_tick_over():
    data = np.column_stack([np.repeat([21.3, 21.4, 21.5], 200), pump(22, 600)[:, 0]])
    assert not h1(watching(["temperature", "flow"]), data).any()


@pytest.mark.parametrize("rates", [RATES, {}])
def test_linear_blames_the_sensor_that_disagrees_when_each_reports_alone(rates):
    stream = Stream(Linear([[1]] * 3, 0.01 * np.eye(3), **rates), VectorAnomaly(["north", "south", "west"]))
    values = 20 + 0.1 * np.random.default_rng(23).normal(size=900)
    values[601::3] += 1.5
    decisions = feed(stream, [[x if j == i % 3 else None for j in range(3)] for i, x in enumerate(values)])
    assert not any(decision.h1 for decision in decisions[:601])
    assert all(decision.h1 for decision in decisions[610:])
    assert decisions[-1].reason.startswith("change in south")


@pytest.mark.parametrize("fault", [[0, 0.9, 0, 0], [0, 0, 8, 0]], ids=["relation", "channel"])
def test_the_odds_follow_from_the_evidence(fault):
    stream = watching(prior_h1=0.1)
    feed(stream, pump(24, 1000))
    decisions = [decision for decision in feed(stream, pump(25, 30) + fault) if decision.h1]
    assert len(decisions) > 20
    for decision in decisions:
        e = decision.evidence
        predictive = stats.t(e.dof, e.centre, e.scale)
        surprise = math.sqrt(2 * (predictive.logpdf(e.centre) - predictive.logpdf(e.value))) - e.toll
        assert e.toll == (0 if "distance" in e.view else pytest.approx(math.log(4) / FAULT_SHIFT))
        assert decision.p_h1 == pytest.approx(expit(logit(0.1) + log_bayes_factor(surprise)), rel=1e-9)


def test_the_distances_are_those_of_the_documented_predictive():
    rng = np.random.default_rng(26)
    x = lfilter([1], [1, -0.9], rng.normal(size=(407, 3)), axis=0) @ rng.normal(size=(3, 3)) + rng.normal(size=(407, 3))
    samples = np.array([[w[-1], w[-1] - w[-2], w.mean(axis=0)] for w in (x[i : i + 8] for i in range(400))])
    moments, yardstick = Moments(3), Yardstick(3)
    for sample in samples:
        moments.add(sample)
    moments.catch_up()
    yardstick.fit(moments, np.zeros(3))
    offsets = samples - [[1], [0], [1]] * samples[:, 0].mean(axis=0)
    covs = np.einsum("nri,nrj->rij", offsets, offsets) / 400
    steps, axes = linalg.eigh(covs[1], covs[0])
    lags = np.abs(np.subtract.outer(range(8), range(8)))
    within = 1 - np.diag(axes.T @ covs[2] @ axes)
    white, q = np.linalg.solve([[2, 2], [(lags > 0).mean(), lags.mean()]], [steps, within])
    q = np.clip(q, 0.3 / 20 * steps / 2, steps / 2)
    white = steps / 2 - q
    independent = 400 / (2 * white**2 + 2 * (1 - white) ** 3 / q)
    for row, worth in enumerate([independent, 400, independent]):
        left = worth - np.arange(3)
        predictive = stats.t(left + 1, 0, np.sqrt(np.diag(axes.T @ covs[row] @ axes) * (worth + 1) / left))
        fall = predictive.logpdf(0) - predictive.logpdf(offsets[-1, row] @ axes)
        distance = yardstick.distances(samples[-1], drawn_in=False)[row]
        # The averages lag behind the mean of the readings, which matters a little when batches are pooled.
        assert distance == pytest.approx(math.sqrt(2 * fall.sum()), rel=1e-6 if row == 1 else 0.01)


def test_units_and_the_order_of_channels_change_no_decision():
    data = pump(27, 700)
    data[400:460, 1] += 1
    data[600, 2] += 20
    plain = feed(watching(), data)
    other = feed(watching(NAMES[::-1]), (data * [1e-4, 1e5, 3, -1] + [0, 7e6, 273, 0])[:, ::-1])
    assert [decision.reason for decision in other] == [decision.reason for decision in plain]
    assert [d.p_h1 for d in other[100:]] == pytest.approx([d.p_h1 for d in plain[100:]], rel=1e-4)


def test_many_channels_of_noise_are_quiet_and_one_fault_among_them_is_found():
    data = np.random.default_rng(28).normal(size=(900, 40))
    data[850:, 17] += 4
    decisions = feed(watching([f"c{i}" for i in range(40)]), data)
    assert not any(decision.h1 for decision in decisions[:850])
    assert (decisions[-1].reason, decisions[-1].channel, decisions[-1].direction) == ("change in c17", 17, 1)


H0 = (np.array([0, 1, 2]), np.array([[1, 0.5, 0], [0.5, 2, 0.3], [0, 0.3, 1]]))
H1 = (np.array([1, 1, 0]), np.array([[3, -1, 0], [-1, 1, 0], [0, 0, 0.5]]))


@pytest.mark.parametrize("x", [[0.5, 2, 1], [None, 2, 1], [0.5, None, None], [50, -50, 50]])
def test_states_weigh_the_channels_that_are_present(x):
    keep = [i for i, value in enumerate(x) if value is not None]
    h0, h1 = (
        stats.multivariate_normal.logpdf([x[i] for i in keep], mean[keep], cov[np.ix_(keep, keep)])
        for mean, cov in (H0, H1)
    )
    assert VectorStates(H0, H1).log_bayes_factor(x) == pytest.approx(h1 - h0)


def test_states_decide_far_from_both():
    test = VectorStates(([0, 0], np.eye(2)), ([1, 0], np.eye(2)))
    assert test.log_bayes_factor([1e50, 0]) > 0 > test.log_bayes_factor([-1e50, 0])


def test_states_name_the_density_at_fault():
    with pytest.raises(ValueError, match=r"^h1\.cov: is not positive definite"):
        VectorStates(H0, (H1[0], np.zeros((3, 3))))


def test_a_fault_from_the_time_of_learning_outlasts_a_restart_and_can_be_accepted():
    readings = pump(1, 500)
    readings[20:, 0] += 100
    readings[450:, 0] += 100
    steady, restarted, on = watching(), watching(), []
    for k, x in enumerate(readings.tolist()):
        if k % 19 == 0:
            restarted = copy_state(restarted, watching())
        if k == 200:
            assert steady.accept() and restarted.accept()
        assert repr(restarted.update(x, 60.0 * k)) == repr(steady.update(x, 60.0 * k))
        on.append(steady.alarm.on)
    assert on == [False] * 100 + [True] * 100 + [False] * 250 + [True] * 50


def freezer(seed, hours, warmth):
    """A freezer whose thermostat cycles, beside the room that it stands in, each minute. `warmth` is by the hour."""
    rng, hour = np.random.default_rng(seed), np.arange(60 * hours) / 60
    inside = -18 + 0.5 * np.sin(2 * np.pi * hour * rng.uniform(1, 2)) + warmth(hour)
    room = 21 + np.sin(2 * np.pi * hour / 24 + rng.uniform(0, 6))
    return np.round(np.c_[inside, room] + rng.normal(0, 0.1, (len(hour), 2)), 1)


def alarmed(stream, readings):
    return np.array([feed(stream, [x]) and stream.alarm.on for x in readings])


@pytest.mark.parametrize("start", [5, 9, 20])
def test_a_slow_thaw_on_the_first_day_stands_until_the_repair_and_the_next_is_found(start):
    hours = start + np.array([0, 12, 24, 25, 40, 52])
    readings = freezer(start, start + 52, lambda hour: np.interp(hour, hours, [0, 20, 20, 0, 0, 20]))
    before, _, thawed, _, repaired, _, again = np.split(
        alarmed(watching(["inside", "room"]), readings), 60 * (start + np.array([0, 5, 24, 27, 40, 45]))
    )
    assert not before.any() and thawed.all() and not repaired.any() and again.all()


def test_a_thaw_soon_after_a_repair_is_found():
    readings = freezer(1, 50, lambda hour: np.interp(hour, [9, 15, 24, 25, 27, 37], [0, 20, 20, 0, 0, 20]))
    on = alarmed(watching(["inside", "room"]), readings)
    assert not on[60 * 26] and on[60 * 32 :].all()


def test_a_slow_change_on_the_first_day_can_be_accepted():
    stream = watching(["inside", "room"])
    readings = freezer(1, 60, lambda hour: np.interp(hour, [9, 15], [0, 10]))
    assert alarmed(stream, readings[: 60 * 18])[-1] and stream.accept()
    assert not alarmed(stream, readings[60 * 18 :]).any()


def test_a_daily_defrost_alarms_only_twice():
    readings = freezer(1, 6 * 24, lambda hour: np.interp(hour % 24, [22.8, 23.2, 23.9], [0, 15, 0]))
    assert not alarmed(watching(["inside", "room"]), readings)[60 * 50 :].any()


@pytest.mark.parametrize(("before", "after"), [([True, False], [False, False]), ([False, False], [True, False])])
def test_a_channel_may_be_edited_into_a_setting_and_back(before, after):
    n = np.arange(1500)
    speed = np.array([30, 40, 50])[n // 7 % 3]
    readings = np.c_[speed, np.random.default_rng(29).normal(0.3 * speed, 0.1) + 2 * (n >= 1490)]
    stream = watching(["speed", "current"], held=before)
    feed(stream, readings[:700])
    decisions = feed(copy_state(stream, watching(["speed", "current"], held=after)), readings[700:])
    assert [decision.h1 for decision in decisions] == [False] * 790 + [True] * 10

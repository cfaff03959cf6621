"""The anomaly test's posteriors and odds, against numpy and scipy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from priorwatch import Anomaly, Costs, Normal, Stream
from priorwatch.core.anomaly.readings import HIGH_VIEW
from priorwatch.core.anomaly.view import View
from priorwatch.core.models.baseline import Baseline
from priorwatch.core.models.regression import Regression
from tests.rig.saving import copy_state
from tests.rig.stories import DAY, MINUTE, Story, sent


def p_h1(evidence):
    """As docs/methods.md gives it."""
    predictive = stats.t(evidence["dof"], evidence["centre"], evidence["scale"])
    fall = predictive.logpdf(evidence["centre"]) - predictive.logpdf(evidence["value"])
    surprise = np.sqrt(2 * fall) - evidence["toll"]
    bayes_factor = 0.07 + 18.93 * (np.exp(surprise - 3.6) if surprise < 3.6 else surprise - 2.6) ** 2.1
    return special.expit(special.logit(evidence["prior_h1"]) + np.log(bayes_factor))


def eventful(seed, size=1500):
    """A daily cycle, every 10 minutes, with a spike, a small step, a large one, noise and a stuck stretch."""
    rng = np.random.default_rng(seed)
    x = np.sin(np.arange(size) * 2 * np.pi / 144) + rng.normal(0, 0.3, size)
    x[500] += 5
    x[600:680] += rng.uniform(0.5, 1.5)
    x[800:860] -= 6
    x[1000:1050] += rng.normal(0, 2, 50)
    x[1300:1350] = x[1300]
    return x


@pytest.mark.parametrize("monitor", [{}, {"costs": {"miss": 30}, "test": {"prior_h1": 0.02}}])
def test_each_h1_decision_follows_from_its_evidence_and_the_costs(monitor):
    decisions = Story(monitor, sent(10 * MINUTE * np.arange(1500), eventful(1))).payloads("decision")
    judged = [decision for decision in decisions if not decision["learning"]]
    assert all((d["decision"] == "H1") == (d["p_h1"] > d["threshold"]) == ("evidence" in d) for d in judged)
    h1 = [d for d in judged if "evidence" in d][::3]
    assert [d["p_h1"] for d in h1] == pytest.approx([p_h1(d["evidence"]) for d in h1], rel=1e-9)
    assert all(d["evidence"]["side"] * (d["evidence"]["value"] - d["evidence"]["centre"]) > 0 for d in h1)
    assert len({d["evidence"]["view"] for d in h1}) >= 4


def test_h1_on_an_ordinary_reading_has_its_evidence_too():
    stream = Stream(Normal(), Anomaly(), Costs(miss=1000))
    decisions = [stream.update(x, 600 * k) for k, x in enumerate(eventful(1, 1500)[:400])][100:]
    assert all(d.h1 for d in decisions)
    names = ("value", "centre", "scale", "dof", "toll", "prior_h1", "side")
    recomputed = [p_h1({name: getattr(d.evidence, name) for name in names}) for d in decisions[::5]]
    assert [d.p_h1 for d in decisions[::5]] == pytest.approx(recomputed, rel=1e-6)


def test_a_view_predicts_the_next_maximum_as_the_textbook_does():
    maxima, view = np.random.default_rng(1).normal(20, 2, 30), View(HIGH_VIEW)
    for top in maxima:
        view.see(top)
        view.close_block()
    view.fit(floor=0.0)
    assert (view.centre, view.scale) == pytest.approx((maxima.mean(), maxima.std(ddof=1) * np.sqrt(1 + 1 / 30)))


def test_the_regression_is_least_squares():
    rng, regression = np.random.default_rng(1), Regression(3)
    rows = rng.normal(size=(200, 3)) @ [[1, 0.5, 0], [0, 1e3, 0], [0, 0, 1e-3]]
    y = rows @ [2, -0.01, 500] + rng.normal(size=200)
    for row, value in zip(rows.tolist(), y.tolist(), strict=True):
        regression.update(row, value, memory=1000)
    slopes, [squares], *_ = np.linalg.lstsq(rows, y)
    assert regression.slopes == pytest.approx(slopes, rel=0.005)
    assert regression.leverage(rows[0].tolist()) == pytest.approx(
        200 * rows[0] @ np.linalg.solve(rows.T @ rows, rows[0]), rel=0.005
    )
    assert squares / 200 <= regression.variance < 1.3 * squares / 200  # The prior's ridge counts as error.


def test_the_baselines_predictive_covers_most_hours_and_knows_the_weekend():
    rng, baseline, errors = np.random.default_rng(1), Baseline(), []
    for hour in range(24 * 70):
        working = 8 <= hour % 24 < 18 and (hour // 24 + 3) % 7 < 5
        x = 80 + rng.normal(0, 4) if working else 20 + rng.normal(0, 1)
        if hour >= 24 * 42:
            errors.append((x - baseline.mean(hour)) / np.sqrt(baseline.variance(hour)))
        baseline.learn(hour, x)
    assert 0.93 < np.mean(np.abs(errors) < 1.96) < 0.995
    assert baseline.mean(24 * 72 + 12) == pytest.approx(20, abs=3)  # A Saturday.


def decisions(values):
    stream = Stream(Normal(), Anomaly())
    return [(stream.update(x, 600.0 * k).h1, stream.alarm.on) for k, x in enumerate(values.tolist())]


@settings(max_examples=12)
@given(st.integers(0, 1000), st.floats(-9, 9), st.sampled_from([0.0, 2.0, -18.0, 273.15, 1e5]))
def test_neither_the_units_scale_nor_its_offset_changes_a_decision(seed, digits, offset):
    assert decisions(10**digits * (eventful(seed) + offset)) == decisions(eventful(seed))


def test_the_scale_changes_no_decision_on_a_machine_that_rests_at_zero():
    watts = np.where(np.arange(1500) % 36 < 24, 50 + eventful(1), 0)
    assert decisions(watts / 1000) == decisions(watts) != [(False, False)] * 1500


class TestSignals:
    TIMES = np.arange(0, 12 * DAY, 15 * MINUTE)

    def pump(self, slope=0.3):
        rng = np.random.default_rng(1)
        load = np.repeat(rng.uniform(20, 100, len(self.TIMES) // 12), 12)
        return load, 25 + slope * load + rng.normal(0, 0.5, len(load))

    def played(self, stream, values, *signals):
        rows = zip(values.tolist(), self.TIMES.tolist(), *signals, strict=True)
        return [stream.update(x, time, given=given) for x, time, *given in rows]

    def test_the_slopes_posterior_holds_the_truth(self):
        load, heat = self.pump()
        chance = np.random.default_rng(2).normal(size=len(load))
        last = self.played(Stream(Normal(), Anomaly(given=["load", "moon"])), heat, load, chance)[-1]
        (low, high), (least, most) = (last.coefficients[name]["interval"] for name in ("load", "moon"))
        assert 0.28 < low < 0.3 < high < 0.32 and least < 0 < most
        assert last.expected[0] < 25 + 0.3 * load[-1] < last.expected[1] < last.expected[0] + 10

    def test_a_signal_that_explains_nothing_leaves_it_as_sharp_as_alone(self):
        load, heat = self.pump(slope=0)
        heat[-40:] += 1.5
        alone = self.played(Stream(Normal(), Anomaly()), heat)
        beside = self.played(Stream(Normal(), Anomaly(given=["load"])), heat, load)
        assert all(d.h1 for d in alone[-20:] + beside[-20:]) and sum(d.h1 for d in beside[500:-40]) <= 1

    def test_a_signal_that_never_comes_holds_up_no_other_and_is_named(self):
        load, heat = self.pump()
        heat[-40:] += 4
        stream = Stream(Normal(), Anomaly(given=["outdoor", "load"]))
        last = self.played(stream, heat, [None] * len(load), load)[-1]
        assert last.h1 and last.without == ["outdoor"] and list(last.coefficients) == ["load"]

    def test_an_alarm_outlasts_its_signal(self):
        load, heat = self.pump()
        heat[-200:] += 4
        stream = Stream(Normal(), Anomaly(given=["load"]))
        self.played(stream, heat, [*load[:-100], *[None] * 100])
        assert stream.alarm.on

    def test_a_glitch_in_a_young_signal_does_not_spoil_its_slope(self):
        load, heat = self.pump()
        load[150] = 65535
        last = self.played(Stream(Normal(), Anomaly(given=["load"])), heat, load)[-1]
        assert last.coefficients["load"]["estimate"] == pytest.approx(0.3, abs=0.02)

    def test_a_signal_that_sticks_at_a_wild_value_raises_nothing_and_hides_nothing(self):
        load, heat = self.pump()
        load[-200:], heat[-20:] = -1270, heat[-20:] + 60
        decided = self.played(Stream(Normal(), Anomaly(given=["load"])), heat, load)
        assert [d.h1 for d in decided[-200:]] == [False] * 180 + [True] * 20
        assert decided[-1].without == ["load"]

    def test_a_new_slope_that_is_accepted_stays_accepted(self):
        (load, heat), stream = self.pump(), Stream(Normal(), Anomaly(given=["load"]))
        self.played(stream, heat + 0.1 * load * (self.TIMES > 11 * DAY), load)
        assert stream.alarm.on and stream.accept()
        rows = zip((heat + 0.1 * load).tolist(), (self.TIMES + 12 * DAY).tolist(), load.tolist(), strict=True)
        assert not any(stream.update(x, time, given=[signal]).h1 for x, time, signal in rows)

    def test_what_it_learned_is_kept_through_a_restart_and_dropped_with_its_signal(self):
        (load, heat), stream = self.pump(), Stream(Normal(), Anomaly(given=["load"]))
        self.played(stream, heat, load)
        same, more, other = (
            copy_state(stream, Stream(Normal(), Anomaly(given=names))) for names in (["load"], ["a", "load"], ["a"])
        )
        assert same.test.coefficients() == more.test.coefficients() == stream.test.coefficients() is not None
        assert other.test.coefficients() is None and other.update(25.0, 12 * DAY, given=[1]).p_h1 is not None

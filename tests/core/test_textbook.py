"""With no tracking, the posteriors and decisions are the textbook's."""

import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorwatch import Costs, Limit, Mean, Normal, States, Stream, Variance

DATA = np.random.default_rng(1).normal(10, 2, 9)
MEANS = (10 + np.sinh(np.linspace(-5, 5, 2001)))[:, None]
SDS = np.geomspace(0.2, 200, 2001)[None, :]


def integrated(log_prior, means, sds, of):
    """Prior times likelihood on a grid of means and log sds: the grid, and the posterior's cdf on it."""
    log_density = log_prior + sum(stats.norm.logpdf(x, means, sds) for x in DATA)
    widths = np.gradient(means, axis=0) if np.ndim(means) else 1
    mass = (np.exp(log_density - log_density.max()) * widths).sum(axis=1 if of == "mean" else 0)
    return np.ravel(means if of == "mean" else sds), (mass.cumsum() - mass / 2) / mass.sum()


def sd_prior(sd, dof):
    return -dof * np.log(SDS) - dof * sd**2 / (2 * SDS**2)


CONJUGATE = stats.norm.logpdf(MEANS, 7, SDS / 2**0.5) + sd_prior(3, 4)
CASES = {
    "mean, flat": (lambda: Mean(2), 0, MEANS, 2, "mean"),
    "mean, prior": (lambda: Mean(2, 7, 1.5), stats.norm.logpdf(MEANS, 7, 1.5), MEANS, 2, "mean"),
    "variance, flat": (lambda: Variance(10), 0, 10, SDS, "sd"),
    "variance, prior": (lambda: Variance(10, 3, 4), sd_prior(3, 4), 10, SDS, "sd"),
    "normal's mean, flat": (Normal, 0, MEANS, SDS, "mean"),
    "normal's sd, flat": (Normal, 0, MEANS, SDS, "sd"),
    "normal's mean, prior": (lambda: Normal(7, 2, 3, 4), CONJUGATE, MEANS, SDS, "mean"),
    "normal's sd, prior": (lambda: Normal(7, 2, 3, 4), CONJUGATE, MEANS, SDS, "sd"),
}


@pytest.mark.parametrize("case", CASES)
def test_posterior_equals_numerical_integration(case):
    new_model, log_prior, means, sds, of = CASES[case]
    grid, cdf = integrated(log_prior, means, sds, of)
    below, above = np.interp([0.1, 0.7], cdf, grid)
    stream = Stream(new_model(), Limit(above, below, of))
    for x in DATA:
        decision = stream.update(x)
    assert decision.p_h1 == pytest.approx(0.4, abs=1e-4)
    assert stream.model.marginal(of).interval() == pytest.approx(np.interp([0.025, 0.975], cdf, grid), rel=2e-4)


@given(st.integers(0, 8), st.lists(st.integers(-99, 99), min_size=2, max_size=50).filter(lambda x: len(set(x)) > 1))
def test_constant_leading_digits_cost_no_precision(power, tenths):
    data, model = [10.0**power + tenth / 10 for tenth in tenths], Normal()
    for x in data:
        model.update(x)
    params = model.posterior().params
    assert params["mean"] == pytest.approx(statistics.mean(data), rel=1e-13, abs=1e-13)
    assert params["sd"] == pytest.approx(statistics.stdev(data), rel=1e-6)  # statistics works in exact fractions.


def test_what_is_undefined_is_none():
    model = Normal()
    model.update(3.0)
    posterior = model.posterior()
    assert (posterior.params["sd"], posterior.estimate, posterior.interval) == (None, None, None)


def test_while_learning_a_limit_goes_by_the_readings_side():
    decisions = [Stream(Normal(), Limit(above=2, of=of)).update(x) for of, x in [("mean", 3), ("mean", 1), ("sd", 3)]]
    assert [(d.h1, d.p_h1) for d in decisions] == [(True, None), (False, None), (False, None)]


@pytest.mark.parametrize(("x", "h1"), [(1.35955, False), (1.35957, True), (-1.35957, True), (0, False), (50, True)])
def test_unit_against_double_sd_flips_at_the_known_point(x, h1):
    assert Stream(Normal(), States((0, 1), (0, 2))).update(x).h1 == h1


def test_a_far_reading_still_takes_the_nearer_side():
    stream = Stream(Normal(), States((0, 1), (1, 1)))
    assert [stream.update(x).h1 for x in (-60, 60, -1e40, 1e40)] == [False, True, False, True]


def test_a_tie_goes_to_h0():
    assert not Stream(Normal(), States((-1, 1), (1, 1))).update(0).h1


densities = st.tuples(st.floats(-3, 3), st.floats(0.5, 3))
prices = st.floats(0.1, 10)


@given(densities, densities, st.floats(0.05, 0.95), prices, prices, prices, prices, st.floats(-6, 6))
def test_the_decision_has_the_smaller_risk(h0, h1, prior, c00, c11, false_alarm, miss, x):
    costs = Costs(matrix=[[c00, c11 + miss], [c00 + false_alarm, c11]])
    test = States(h0, h1, prior)
    decision = Stream(Normal(), test, costs).update(x)
    f0, f1 = (1 - prior) * stats.norm.pdf(x, *h0), prior * stats.norm.pdf(x, *h1)
    risks = np.array([[c00, c11 + miss], [c00 + false_alarm, c11]]) @ [f0, f1] / (f0 + f1)
    assert costs.risks(decision.p_h1) == pytest.approx(risks)
    if not math.isclose(*risks):
        assert decision.h1 == (risks[1] < risks[0])
        assert decision.h1 == any(low < x < high for low, high in test.h1_region(costs.log_odds_threshold))


def test_persistence_is_a_hidden_markov_filter():
    stream, belief = Stream(Normal(), States((9, 2), (12, 1), 0.2, persistence=0.9)), np.array([0.8, 0.2])
    transition = 0.9 * np.eye(2) + 0.1 * np.array([[0.8, 0.2], [0.8, 0.2]])
    for x in DATA:
        belief = belief @ transition * stats.norm.pdf(x, [9, 12], [2, 1])
        belief /= belief.sum()
        assert stream.update(x).p_h1 == pytest.approx(belief[1])


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e308])
def test_a_reading_out_of_range_is_refused_and_changes_nothing(value):
    stream = Stream(Normal(), Limit(above=1))
    with pytest.raises(ValueError, match="within"):
        stream.update(value)
    assert stream.seq == stream.model.posterior().n == 0

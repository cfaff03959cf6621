import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from priorwatch.core.distributions import InverseChi, StudentT
from priorwatch.core.mixture import Component, Mixture
from priorwatch.core.special import logistic, logit, t_log_density, t_quantile95, t_tail

dofs = st.floats(-1, 8).map(lambda power: 10**power)


@given(st.floats(-15, 15), dofs)
def test_student_t_is_scipys(z, dof):
    assert t_tail(z, dof) == pytest.approx(stats.t.sf(z, dof), rel=1e-7, abs=0)
    assert t_log_density(z * z, dof) == pytest.approx(stats.t.logpdf(z, dof), abs=1e-6)


@given(dofs)
def test_the_quantile_is_scipys(dof):
    assert t_quantile95(dof) == pytest.approx(stats.t.ppf(0.975, dof), rel=1e-8)
    assert t_quantile95(dof, exact=False) == pytest.approx(stats.t.ppf(0.975, dof), rel=2e-3)


def test_far_tails_neither_overflow_nor_lose_their_side():
    assert [t_tail(z, 3.0) for z in (1e200, math.inf, -1e200)] == [0, 0, 1]
    assert t_tail(50.0, 10.0) == pytest.approx(stats.t.sf(50, 10), rel=1e-9, abs=0)
    assert [logistic(logit(p)) for p in (0.0, 0.25, 1.0)] == pytest.approx([0, 0.25, 1])


@given(st.floats(0.01, 100), st.floats(1, 1e4), st.floats(0.5, 2))
def test_the_sds_posterior_is_scipys_inverse_gamma(sd, dof, ratio):
    variance = stats.invgamma(dof / 2, scale=dof * sd**2 / 2)
    assert InverseChi(sd, dof).above(ratio * sd) == pytest.approx(variance.sf((ratio * sd) ** 2), abs=1e-9)
    assert InverseChi(sd, dof).interval() == pytest.approx([end**0.5 for end in variance.interval(0.95)])


@given(st.lists(st.tuples(st.floats(1e-3, 1), st.floats(-50, 50), st.floats(0.01, 5)), min_size=1, max_size=4))
def test_a_mixtures_interval_leaves_out_the_right_mass(parts):
    total = sum(weight for weight, _, _ in parts)
    mixture = Mixture([Component(weight / total, StudentT(mean, sd)) for weight, mean, sd in parts])
    estimate, low, high = mixture.summary()

    def below(x):
        return sum(weight / total * stats.norm.cdf(x, mean, sd) for weight, mean, sd in parts)

    assert (below(low), below(high)) == pytest.approx((0.025, 0.975), abs=1.1e-3)
    assert low <= estimate <= high
    assert mixture.below(optimize.brentq(lambda x: below(x) - 0.3, -100, 100)) == pytest.approx(0.3)

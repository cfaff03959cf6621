"""Without tracking, each posterior equals a batch computation from all the readings."""

import math

import numpy as np
import pytest
from scipy import stats

from priorwatch.core.vector.difference import Difference
from priorwatch.core.vector.linear import Linear
from priorwatch.core.vector.multivariate import Multivariate


def fed(model, readings):
    for x in readings:
        model.update(list(x))
    return model


def covariance(rng, size):
    root = rng.normal(size=(size, 2 * size))
    return root @ root.T / (2 * size)


def test_pooled_difference_is_the_two_sample_t():
    rng = np.random.default_rng(1)
    first, second = rng.normal(1e7 + 0.3, 1, 40), rng.normal(1e7, 1, 25)
    model = fed(Difference(), [*zip(first, second, strict=False), *([x, None] for x in first[25:])])
    oracle = stats.ttest_ind(first, second)
    posterior = model.posterior()
    assert posterior.interval == pytest.approx(list(oracle.confidence_interval()), abs=1e-6)
    assert posterior.params["dof"] == oracle.df
    assert 2 * model.marginal("mean").below(0.0) == pytest.approx(oracle.pvalue, rel=1e-5)


def test_difference_with_known_sds():
    model = fed(Difference([3, 4]), [[10.0, None]])
    assert model.posterior().params == {"mean": None, "sd": None}
    fed(model, [[12.0, 1.0]])
    assert model.posterior().params == pytest.approx({"mean": 10.0, "sd": math.sqrt(9 / 2 + 16)})


def test_pooled_difference_needs_three_values():
    assert fed(Difference(), [[1.0, 2.0]]).marginal("mean") is None


@pytest.mark.parametrize("has_prior", [False, True])
def test_linear_is_generalised_least_squares(has_prior):
    rng = np.random.default_rng(2)
    matrix, noise, mean0, cov0 = rng.normal(size=(5, 3)), covariance(rng, 5), np.ones(3), covariance(rng, 3)
    model = Linear(matrix, noise, mean0, cov0) if has_prior else Linear(matrix, noise)
    precision = np.linalg.inv(cov0) * has_prior
    pull = precision @ mean0
    for x in rng.multivariate_normal(matrix @ [1, 2, 3], noise, 60):
        keep = rng.random(5) < 0.5
        model.update([value if kept else None for value, kept in zip(x, keep, strict=True)])
        gain = matrix[keep].T @ np.linalg.inv(noise[np.ix_(keep, keep)])
        precision, pull = precision + gain @ matrix[keep], pull + gain @ x[keep]
    cov = np.linalg.inv(precision)
    mean, weights = cov @ pull, np.array([1, -2, 0.5])
    posterior, marginal = model.posterior(), model.marginal(list(weights))
    np.testing.assert_allclose(posterior.estimate, mean, rtol=1e-9)
    np.testing.assert_allclose(posterior.params["cov"], cov, rtol=1e-9)
    np.testing.assert_allclose(posterior.interval[1], stats.norm.interval(0.95, mean[1], cov[1, 1] ** 0.5))
    assert (marginal.centre, marginal.scale**2) == pytest.approx((weights @ mean, weights @ cov @ weights))
    error = x - matrix @ mean
    r_squared = error @ np.linalg.solve(noise + matrix @ cov @ matrix.T, error)
    assert model.distance(list(x)) ** 2 == pytest.approx(r_squared)


def test_linear_is_improper_until_the_sensors_settle_every_unknown():
    model = fed(Linear([[0.1, 0.3], [1, -1]], np.eye(2)), [[0.7, None]] * 500)
    assert model.posterior().estimate is None
    assert model.observed([0.7, None], [1, 3]) == pytest.approx(7.0)
    assert model.observed([0.7, None], 0) is None
    assert fed(model, [[None, -1.0]]).posterior().estimate == pytest.approx([1.0, 2.0])


def test_linear_with_sensors_a_million_times_apart():
    model = fed(Linear([[1, 1], [1, -1]], [[1e-6, 0], [0, 1e6]]), [[3.0, 1.0]] * 4)
    assert model.posterior().estimate == pytest.approx([2.0, 1.0])
    assert model.marginal([1, 1]).scale == pytest.approx(1e-3 / 2)


@pytest.mark.parametrize("has_prior", [False, True])
def test_multivariate_is_normal_inverse_wishart(has_prior):
    rng = np.random.default_rng(3)
    scales, n = np.array([1e-3, 1.0, 1e3]), 30
    data = (1e4 + rng.multivariate_normal(np.zeros(3), covariance(rng, 3), n + 1)) * scales
    data, new = data[:n], data[n]
    mean0, cov0 = 1e4 * scales, np.diag(scales**2)
    weight0, dof0 = (2.0, 5.0) if has_prior else (0.0, -1.0)
    model = fed(Multivariate(3, mean0, weight0, cov0, dof0) if has_prior else Multivariate(3), data)
    weight, dof, apart = weight0 + n, dof0 + n, data.mean(axis=0) - mean0
    mean = mean0 + n * apart / weight
    scatter = has_prior * dof0 * cov0 + (n - 1) * np.cov(data.T)
    scatter += weight0 * n / weight * np.outer(apart, apart)
    nu = dof - 2
    posterior = model.posterior()
    assert (posterior.n, posterior.params["weight"], posterior.params["dof"]) == (n, weight, dof)
    np.testing.assert_allclose(posterior.estimate, mean, rtol=1e-12)
    np.testing.assert_allclose(posterior.params["cov"], scatter / dof, rtol=1e-8)
    interval = stats.t.interval(0.95, nu, mean, np.sqrt(scatter.diagonal() / (nu * weight)))
    np.testing.assert_allclose(posterior.interval, np.transpose(interval), rtol=1e-10)
    r_squared = (new - mean) @ np.linalg.solve(scatter * (weight + 1) / (nu * weight), new - mean)
    assert model.distance(list(new)) ** 2 == pytest.approx(r_squared, rel=1e-8)


def test_multivariate_is_improper_until_it_has_more_readings_than_channels():
    data = np.random.default_rng(4).normal(size=(4, 3))
    model = fed(Multivariate(3), data[:3])
    assert (model.posterior().interval, model.marginal(0), model.distance([0.0] * 3)) == (None, None, None)
    assert model.observed([1.0, 2.0, 3.0], [1, 0, -1]) == -2.0
    assert fed(model, data[3:]).marginal(0) is not None


@pytest.mark.parametrize("channels", [2, 52])
def test_the_multivariate_predictive_is_calibrated(channels):
    """r²/d is F(d, n − d), from the first reading at which it is defined."""
    rng = np.random.default_rng(5)
    cov, levels = covariance(rng, channels), []
    for _ in range(20):
        model = Multivariate(channels)
        for n, x in enumerate(rng.multivariate_normal(np.ones(channels), cov, channels + 60).tolist()):
            if n > channels:
                levels.append((model.distance(x) ** 2 / channels, n - channels))
            model.update(x)
    ratios, dofs = np.transpose(levels)
    assert stats.kstest(stats.f.cdf(ratios, channels, dofs), "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Difference([1]), "sd: must be two numbers above 0"),
        (lambda: Linear([[1], [1, 2]], np.eye(2)), "matrix: must be 2 rows of 1 numbers"),
        (lambda: Linear([[1], [1]], [[1]]), "noise: must be 2 rows of 2 numbers"),
        (lambda: Linear([[1], [1]], [[1, 0.5], [0, 1]]), "noise: is not symmetric"),
        (lambda: Linear([[1], [1]], [[1, 2], [2, 1]]), "noise: is not positive definite"),
        (lambda: Linear([[1], [1]], [[2, 2], [2, 2]]), "noise: is not positive definite"),
        (lambda: Linear([[1]], [[math.nan]]), "noise: every number must be within"),
        (lambda: Linear([[1, 1]], [[1]]), "matrix: these sensors cannot tell the unknowns apart"),
        (lambda: Linear([[1]], [[1]], mean=[0]), "mean: needs `cov`"),
        (lambda: Linear([[1]] * 129, np.eye(129)), "matrix: there must be 1 to 128 channels, not 129"),
        (lambda: Multivariate(129), "channels: there must be 1 to 128"),
        (lambda: Multivariate(2, mean=[0]), "mean: must be a list of 2 numbers"),
        (lambda: Multivariate(2, cov=[[0, 0], [0, 1]]), "cov: is not positive definite"),
        (lambda: Multivariate(2, dof=3), "dof: needs `cov`"),
        (lambda: Multivariate(2).marginal(2), "of: must be an index from 0 to 1"),
    ],
)
def test_errors_name_the_parameter_and_the_cause(build, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        build()

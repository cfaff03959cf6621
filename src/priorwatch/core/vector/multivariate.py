"""Channels whose mean vector and covariance are both unknown."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import blas

from priorwatch.core.distributions import Distribution, StudentT
from priorwatch.core.errors import BadParameter
from priorwatch.core.models.base import Of, Posterior
from priorwatch.core.reading import Vector
from priorwatch.core.state import Layout
from priorwatch.core.vector.arrays import (
    Array,
    Matrix,
    checked_array,
    checked_channels,
    checked_covariance,
    cholesky,
    squared,
)
from priorwatch.core.vector.base import VectorModel
from priorwatch.core.vector.intervention import Intervention
from priorwatch.core.vector.noise import WARM_UP, NoiseCovariance


class Multivariate(VectorModel):
    """The normal-inverse-Wishart posterior: μ | Σ ~ N(mean, Σ/weight), and Σ ~ IW(dof·cov, dof).

    `mean`, `weight`, `cov` and `dof` are the prior; without them `cov` is the sample covariance. With a
    rate above 0 the mean follows changes, and `cov` is that of the noise about it.

    >>> model = Multivariate(2)
    >>> for x in ([1.0, 10.0], [2.0, 30.0], [3.0, 20.0]):
    ...     model.update(x)
    >>> model.posterior().estimate, model.posterior().params["cov"].tolist()
    ([2.0, 20.0], [[1.0, 5.0], [5.0, 100.0]])
    """

    layout = Layout("multivariate", 1, "n mean weight dof scatter _noise _intervention")

    def __init__(
        self,
        channels: int,
        mean: Sequence[float] | None = None,
        weight: float | None = None,
        cov: Matrix | None = None,
        dof: float | None = None,
        change_rate: float = 0.0,
        outlier_rate: float = 0.0,
    ) -> None:
        super().__init__(checked_channels("channels", channels), change_rate > 0.0 or outlier_rate > 0.0)
        self.weight = _strength("weight", weight, 1.0, "mean", mean is not None)
        self.dof = _strength("dof", dof, float(channels), "cov", cov is not None)
        self.scatter: Array = np.zeros((channels, channels))  # dof·cov
        if mean is not None:
            self.mean = checked_array("mean", mean, (channels,))
        if cov is not None:
            self.scatter = self.dof * checked_covariance("cov", cov, channels)
        self._channels = list(range(channels))
        self._noise = NoiseCovariance(self.scatter, self.dof)
        self._intervention = Intervention(channels, change_rate, outlier_rate)
        if cov is None:
            self.dof = -1.0

    def update(self, x: Vector) -> None:
        if None in x:
            return
        reading = np.array(x, dtype=np.float64)
        if self.tracks:
            self._track(reading)
            return
        offset = reading - self.mean
        # dof·cov grows by (x − old mean)(x − new mean)ᵀ
        self.scatter = self.scatter + self.weight / (self.weight + 1.0) * (offset[:, None] * offset)
        self.dof += 1.0
        self._shift(offset)

    def _shift(self, offset: Array) -> None:
        self.n += 1
        self.weight += 1.0
        self.mean = self.mean + offset / self.weight

    def _track(self, x: Array) -> None:
        noise = self._noise
        if noise.dof > 0.0 and self.weight > 0.0:
            self._follow(x - self.mean, noise.whiten())
            noise.update(x)
        else:
            noise.update(x)
            self._warm_up(x)
        if noise.dof > 0.0:
            self.scatter, self.dof = noise.scatter, noise.dof

    def _warm_up(self, x: Array) -> None:
        """Until the noise is known no glitch can be told, so the first readings count by their median."""
        self._shift(x - self.mean)
        self.dof += 1.0
        if self.n == self.weight == WARM_UP:  # A prior on the mean keeps its say.
            self.mean = np.median(self._noise.readings, axis=0)

    def _follow(self, offset: Array, whiten: Array) -> None:
        intervention = self._intervention
        spread = 1.0 / self.weight + intervention.drift  # The mean's covariance is spread·Σ.
        error = offset / math.sqrt(1.0 + spread)
        if intervention.is_glitch(self._channels, squared(whiten.dot(error))):
            return
        jumps = intervention.jumps(self._channels, error, whiten)
        if jumps is not None:
            spread += squared(jumps.ravel())
        if intervention.changed:
            self.n = 0
        self.weight = 1.0 / spread
        self._shift(offset)

    def _nu(self) -> float:
        """The degrees of freedom of the mean and of the predictive, or 0 while they are improper."""
        measured = self._noise.dof > 0.0 or not self.tracks
        return max(self.dof - len(self.mean) + 1.0, 0.0) if self.weight > 0.0 and measured else 0.0

    def predicted(self) -> Array | None:
        return self.mean if self.weight > 0.0 else None

    def distance(self, x: Vector) -> float | None:
        nu = self._nu()
        if nu == 0.0 or None in x:
            return None
        offset = np.array(x, dtype=np.float64) - self.mean
        if self.tracks:
            size = squared(self._noise.whiten().dot(offset)) / self.dof
        else:
            size = squared(blas.dtrsv(cholesky(self.scatter, self.mean), offset, lower=1))
        # The predictive's scale matrix is dof·cov·(weight + 1)/(ν·weight).
        return math.sqrt(size * nu * self.weight / (self.weight + 1.0))

    def marginal(self, of: Of) -> Distribution | None:
        weights, nu = self.weights(of), self._nu()
        if nu == 0.0:
            return None
        # The mean's scale matrix is dof·cov/(ν·weight).
        variance = max(float(weights.dot(self.scatter).dot(weights)), 0.0) / (nu * self.weight)
        return StudentT(float(weights.dot(self.mean)), math.sqrt(variance), nu)

    def observed(self, x: Vector, of: Of) -> float | None:
        return None if None in x else float(self.weights(of).dot(np.array(x, dtype=np.float64)))

    def posterior(self) -> Posterior:
        has_cov = (self._noise.dof if self.tracks else self.dof) > 0.0
        params: dict[str, Any] = {
            "mean": self.mean.tolist() if self.weight > 0.0 else None,
            "weight": self.weight,
            "cov": self.scatter / self.dof if has_cov else None,
            "dof": self.dof,
        }
        nu = self._nu()
        if nu == 0.0:
            return Posterior("multivariate", self.n, params, None, None)
        return self.summary("multivariate", params, self.scatter, 1.0 / (nu * self.weight), nu)

    def restored(self) -> None:
        if self.tracks:
            self.scatter = self._noise.scatter


def _strength(name: str, value: float | None, default: float, partner: str, has_partner: bool) -> float:
    """How many readings one half of the prior is worth."""
    if value is None:
        return default if has_partner else 0.0
    if not has_partner:
        raise BadParameter(name, f"needs `{partner}` beside it")
    if not 0.0 <= value < math.inf:
        raise BadParameter(name, "must not be negative")
    return float(value)

"""Channels whose mean vector and covariance are both unknown."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import blas

from priorwatch.core.copyable import Copyable
from priorwatch.core.distributions import Distribution, StudentT
from priorwatch.core.errors import BadParameter
from priorwatch.core.models.base import Of, Posterior
from priorwatch.core.reading import Vector
from priorwatch.core.state import Layout, Saved, restore
from priorwatch.core.vector.arrays import (
    Array,
    Matrix,
    Transform,
    checked_array,
    checked_channels,
    checked_covariance,
    cholesky,
    dot,
    numbers,
    squared,
)
from priorwatch.core.vector.base import VectorModel
from priorwatch.core.vector.intervention import Intervention
from priorwatch.core.vector.noise import WARM_UP, NoiseCovariance


class Departure(Copyable):
    """A reading, and how far it is from the mean. If `whiten` is given, `error` is that in units of the noise."""

    def __init__(self, reading: list[float], mean: list[float], whiten: Transform | None) -> None:
        self.reading = reading
        self.offset = [x - mean[i] for i, x in enumerate(reading)]
        self.error = [] if whiten is None else whiten.of(self.offset)
        self.size = dot(self.error, self.error)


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

    layout = Layout("multivariate", 2, "n mean weight dof scatter _noise _intervention")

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
        self.mean: list[float] = [0.0] * channels if mean is None else checked_array("mean", mean, (channels,)).tolist()
        if cov is not None:
            self.scatter = self.dof * checked_covariance("cov", cov, channels)
        self._channels = list(range(channels))
        self._noise = NoiseCovariance(self.scatter, self.dof)
        self._intervention = Intervention(channels, change_rate, outlier_rate)
        self._departure: Departure | None = None  # Shared by `distance` and the `update` that follows it.
        if cov is None:
            self.dof = -1.0

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        """Version 1 averaged its errors in the channels' own units."""
        fields = saved.fields | {"mean": saved.fields["mean"].tolist()}
        if "noise" in fields:
            restore(self._noise, fields.pop("noise"))
            restore(self._intervention, fields.pop("intervention"))
        if self._noise.dof > 0.0:
            self._intervention.convert(None, self._noise.whiten())
        return fields

    def _measure(self, x: Vector) -> Departure | None:
        """None if the reading lacks a channel."""
        if self._departure is None or self._departure.reading != x:
            reading = numbers(x)
            if reading is None:
                return None
            if len(reading) != len(self.mean):
                raise ValueError(f"the model has {len(self.mean)} channels, but the reading has {len(reading)}")
            is_known = self.tracks and self._noise.dof > 0.0
            self._departure = Departure(reading, self.mean, self._noise.whiten() if is_known else None)
        return self._departure

    def update(self, x: Vector) -> None:
        departure, self._departure = self._measure(x), None
        if departure is None:
            return
        if self.tracks:
            self._track(departure)
            return
        offset = np.array(departure.offset)
        # dof·cov grows by (x − old mean)(x − new mean)ᵀ
        self.scatter = self.scatter + self.weight / (self.weight + 1.0) * (offset[:, None] * offset)
        self.dof += 1.0
        self._shift(departure.offset)

    def _shift(self, offset: list[float]) -> None:
        self.n += 1
        self.weight += 1.0
        mean, gain = self.mean, 1.0 / self.weight
        for i, x in enumerate(offset):
            mean[i] += gain * x

    def _track(self, departure: Departure) -> None:
        noise = self._noise
        if noise.dof > 0.0 and self.weight > 0.0:
            self._follow(departure)
            whiten = noise.whiten()
            noise.update(departure.reading)
            if noise.whiten() is not whiten:
                self._intervention.convert(whiten, noise.whiten())
        else:
            noise.update(departure.reading)
            self._warm_up(departure.offset)
        if noise.dof > 0.0:
            self.scatter, self.dof = noise.scatter, noise.dof

    def _warm_up(self, offset: list[float]) -> None:
        """Until the noise is known no glitch can be told, so the first readings count by their median."""
        self._shift(offset)
        self.dof += 1.0
        if self.n == self.weight == WARM_UP:  # A prior on the mean keeps its say.
            self.mean = np.median(self._noise.readings, axis=0).tolist()

    def _follow(self, departure: Departure) -> None:
        intervention = self._intervention
        spread = 1.0 / self.weight + intervention.drift  # The mean's covariance is spread·Σ.
        if intervention.is_glitch(self._channels, departure.size / (1.0 + spread)):
            return
        sd = math.sqrt(1.0 + spread)
        for jump in intervention.jumps(self._channels, [error / sd for error in departure.error]):
            spread += dot(jump, jump)
        if intervention.changed:
            self.n = 0
        self.weight = 1.0 / spread
        self._shift(departure.offset)

    def _nu(self) -> float:
        """The degrees of freedom of the mean and of the predictive, or 0 while they are improper."""
        measured = self._noise.dof > 0.0 or not self.tracks
        return max(self.dof - len(self.mean) + 1.0, 0.0) if self.weight > 0.0 and measured else 0.0

    def distance(self, x: Vector) -> float | None:
        nu = self._nu()
        departure = self._measure(x)
        if nu == 0.0 or departure is None:
            return None
        if self.tracks:
            size = departure.size / self.dof
        else:
            size = squared(blas.dtrsv(cholesky(self.scatter, np.array(self.mean)), departure.offset, lower=1))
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
        return None if None in x else float(self.weights(of).dot(np.array(x, np.float64)))

    def estimate(self) -> Any:
        return None if self._nu() == 0.0 else self.mean.copy()

    def posterior(self) -> Posterior:
        has_cov = (self._noise.dof if self.tracks else self.dof) > 0.0
        params: dict[str, Any] = {
            "mean": self.mean.copy() if self.weight > 0.0 else None,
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

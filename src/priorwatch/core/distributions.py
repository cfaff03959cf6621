"""The posteriors of single unknowns."""

import math
from functools import cache, lru_cache
from typing import Any

from mypy_extensions import mypyc_attr

from priorwatch.core.copyable import Copyable
from priorwatch.core.special import Z95, beta_below, logistic, t_quantile95, t_tail


@mypyc_attr(acyclic=True)
class Distribution(Copyable):
    def below(self, x: float) -> float:
        """The mass below x."""
        raise NotImplementedError

    def above(self, x: float) -> float:
        """The mass above x, precise in the far tail."""
        raise NotImplementedError

    def estimate(self) -> float:
        raise NotImplementedError

    def interval(self, exact: bool = True) -> tuple[float, float]:
        """The central 95%. Unless `exact`, it may be slightly off where that saves a search."""
        raise NotImplementedError

    def summary(self) -> tuple[float, float, float]:
        """The estimate, and the two ends of the interval."""
        low, high = self.interval()
        return self.estimate(), low, high


@mypyc_attr(acyclic=True)
class StudentT(Distribution):
    """Normal when `dof` is infinite, and a point mass when `scale` is 0.

    >>> [round(end, 4) for end in StudentT(10.0, 2.0, 5.0).interval()]
    [4.8588, 15.1412]
    """

    def __init__(self, centre: float, scale: float, dof: float = math.inf) -> None:
        self.centre = centre
        self.scale = scale
        self.dof = dof

    def below(self, x: float) -> float:
        return self._tail(self.centre - x)

    def above(self, x: float) -> float:
        return self._tail(x - self.centre)

    def _tail(self, offset: float) -> float:
        if self.scale == 0.0:
            return 1.0 if offset < 0.0 else 0.0
        return t_tail(offset / self.scale, self.dof)

    def estimate(self) -> float:
        return self.centre

    def interval(self, exact: bool = True) -> tuple[float, float]:
        half = self.scale * t_quantile95(self.dof, exact)
        return self.centre - half, self.centre + half


class Beta(Distribution):
    """The posterior of a share, with `a` and `b` at least 1.

    >>> [round(end, 4) for end in Beta(3.0, 9.0).interval()]
    [0.0602, 0.5178]
    """

    def __init__(self, a: float, b: float) -> None:
        self.a = a
        self.b = b
        self._log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)

    def below(self, x: float) -> float:
        return beta_below(x, self.a, self.b, self._slope(x))

    def above(self, x: float) -> float:
        return beta_below(1.0 - x, self.b, self.a, self._slope(x))

    def _slope(self, x: float) -> float:
        """The density of the log-odds: x^a·(1 − x)^b / B(a, b)."""
        return math.exp(self.a * math.log(x) + self.b * math.log1p(-x) - self._log_beta) if 0.0 < x < 1.0 else 0.0

    def estimate(self) -> float:
        return self.a / (self.a + self.b)

    def interval(self, exact: bool = True) -> tuple[float, float]:
        return self._quantile(0.025, -Z95), self._quantile(0.975, Z95)

    def _quantile(self, p: float, z: float) -> float:
        """Newton's method on the log-odds, which are roughly normal."""
        a, b = self.a, self.b
        log_odds = math.log((a - 0.4) / (b - 0.4)) + z * math.sqrt(1.0 / (a - 0.4) + 1.0 / (b - 0.4))
        for _ in range(20):
            x = logistic(log_odds)
            slope = self._slope(x)
            step = (beta_below(x, a, b, slope) - p) / (slope + 1e-300)
            log_odds -= max(-1.0, min(step, 1.0))
            if abs(step) < 1e-3:  # The error that is left is about its square.
                break
        return logistic(log_odds)


class InverseChi(Distribution):
    """The posterior of a standard deviation σ: dof·sd²/σ² ~ χ²(dof)."""

    def __init__(self, sd: float, dof: float) -> None:
        self.sd = sd
        self.dof = dof

    def below(self, x: float) -> float:
        return 1.0 - self.above(x)

    def above(self, x: float) -> float:
        if x <= 0.0:
            return 1.0
        ratio = self.sd / x
        return float(_scipy().chdtr(self.dof, self.dof * ratio * ratio))

    def estimate(self) -> float:
        return self.sd

    def interval(self, exact: bool = True) -> tuple[float, float]:
        low, high = _inverse_chi_interval(self.dof if exact else float(math.ceil(self.dof)))
        return self.sd * low, self.sd * high


@cache
def _scipy() -> Any:
    """Its functions of plain floats. They take 50 MB, which only those who watch a spread pay for."""
    from scipy.special import cython_special

    return cython_special


@lru_cache(maxsize=4096)
def _inverse_chi_interval(dof: float) -> tuple[float, float]:
    chdtri = _scipy().chdtri
    low, high = float(chdtri(dof, 0.025)), float(chdtri(dof, 0.975))
    return math.sqrt(dof / low) if low else math.inf, math.sqrt(dof / high) if high else math.inf

"""Student's t and the beta distribution in plain floats.

scipy has these, but loading it doubles the daemon's memory and a call costs more than a whole reading
may. The tests hold each function to scipy's answer.
"""

import math
from functools import lru_cache
from typing import Final

Z95: Final = 1.959963984540054
LOG_2PI: Final = 1.8378770664093453
ROOT_HALF: Final = 0.7071067811865476


def logistic(log_odds: float) -> float:
    """The probability with these log-odds."""
    if log_odds >= 0.0:
        return 1.0 / (1.0 + math.exp(-log_odds))
    odds = math.exp(log_odds)
    return odds / (1.0 + odds)


def logit(p: float) -> float:
    """The log-odds of this probability."""
    if p <= 0.0:
        return -math.inf
    return math.inf if p >= 1.0 else math.log(p / (1.0 - p))


def t_log_peak(dof: float) -> float:
    """The log density of Student's t at 0: log Γ((ν+1)/2) − log Γ(ν/2) − ½ log νπ."""
    if dof < 8.0:
        return math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2) - 0.5 * math.log(dof * math.pi)
    u = 1.0 / dof
    v = u * u
    return -0.5 * LOG_2PI - u * (1 / 4 - v * (1 / 24 - v * (1 / 20 - v * (17 / 112 - v * 31 / 36))))


def t_log_density(z_squared: float, dof: float) -> float:
    """The log density of Student's t at z."""
    return t_log_peak(dof) - 0.5 * (dof + 1.0) * math.log(1.0 + z_squared / dof)


def t_tail(z: float, dof: float) -> float:
    """P(T > z) for Student's t."""
    if z < 0.0:
        return 1.0 - t_tail(-z, dof)
    if dof == math.inf:
        return 0.5 * math.erfc(z * ROOT_HALF)
    ratio = z * z / dof
    if ratio == math.inf:
        return 0.0
    if dof > 50.0 and ratio < 1.0:
        # A normalising transform (G. W. Hill, Algorithm 395, 1970).
        a = dof - 0.5
        b = 48.0 * a * a
        y = a * math.log1p(ratio)
        bend = (((-0.4 * y - 3.3) * y - 24.0) * y - 85.5) / (0.8 * y * y + 100.0 + b)
        return 0.5 * math.erfc(((bend + y + 3.0) / b + 1.0) * math.sqrt(y) * ROOT_HALF)
    # ½ I_x(ν/2, ½) at x = ν/(ν+z²), from whichever side its continued fraction converges on.
    x = 1.0 / (1.0 + ratio)
    front = z * math.exp(t_log_density(z * z, dof))
    if z > 1.7:
        return front * _beta_fraction(dof / 2, 0.5, x) / dof
    return 0.5 - front * _beta_fraction(0.5, dof / 2, ratio * x)


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    c = 1.0
    d = 1.0 / (1.0 - (a + b) * x / (a + 1.0))
    result = d
    m = 0.0
    while m < 200.0:
        m += 1.0
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        d, c = 1.0 / (1.0 + even * d), 1.0 + even / c
        result *= d * c
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        d, c = 1.0 / (1.0 + odd * d), 1.0 + odd / c
        result *= d * c
        if abs(d * c - 1.0) < 1e-12:
            break
    return result


def t_quantile95(dof: float, exact: bool = True) -> float:
    """The z that leaves 2.5% of Student's t above it. Unless `exact`, 0.2% off at worst."""
    if dof < (50.0 if exact else 3.0):
        return _search_quantile95(dof)
    # Fisher's expansion in 1/ν (Abramowitz and Stegun 26.7.5), evaluated at Z95.
    u = 1.0 / dof
    return Z95 + u * (2.372271230298 + u * (2.822498615740 + u * (2.555849679508 + u * 1.589534053394)))


@lru_cache(maxsize=1024)
def _search_quantile95(dof: float) -> float:
    z = Z95
    while z < 1e100:  # Newton's steps on a convex tail approach from below.
        step = (t_tail(z, dof) - 0.025) / math.exp(t_log_density(z * z, dof))
        z += step
        if step < 1e-11 * z:
            break
    return z


def beta_below(x: float, a: float, b: float, front: float) -> float:
    """P(X < x) for X ~ Beta(a, b), given `front` = x^a·(1 − x)^b / B(a, b), from the side that converges."""
    if not 0.0 < x < 1.0:
        return 0.0 if x <= 0.0 else 1.0
    if x < (a + 1.0) / (a + b + 2.0):
        return front * _beta_fraction(a, b, x) / a
    return 1.0 - front * _beta_fraction(b, a, 1.0 - x) / b

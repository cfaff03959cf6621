"""One account of how the level moves, fitted by a Kalman filter."""

import math
from typing import Final

from priorwatch.core.copyable import Copyable
from priorwatch.core.forecast.series import Series
from priorwatch.core.forecast.wander import Disturbances
from priorwatch.core.special import t_tail

CONSTANT: Final = 0
LINE: Final = 1
CURVE: Final = 2
"""The degrees of the polynomial."""

VAGUE: Final = 1e6  # A variance that is this many times the noise's stands for knowing nothing.
RATE_DOUBT: Final = 0.04  # However steady the past, the future's rate is uncertain by this share.
BEND_DOUBT: Final = 0.3  # And so is how much a curve will go on bending.
CURVES_FOR: Final = 0.3  # A curve goes on bending for this share of the series' span.
KNEE_GROWS_FOR: Final = 1.5  # The rate of a knee grows by e to this power at most.


class Trend(Copyable):
    """A polynomial of this degree, seen through white noise and a wander whose variance is `strength`.

    Its derivative number `walks` also takes a random walk, which outweighs the noise over times longer than
    `steady`. With a `bend`, it starts afresh at that point. All variances share one unknown scale, which is
    integrated out, so forecasts are Student's t. Times and levels are in the units of the series.
    """

    def __init__(
        self, series: Series, noise: Disturbances, strength: float, degree: int, walks: int, steady: float, bend: int
    ) -> None:
        self.degree = degree
        self.wander = wander = noise.wander
        self.strength = strength
        self.age = -series.points[bend].time
        # It is followed for at most this many times its age.
        self.reach = -2.0 * wander.memory if wander.memory < 0.0 else math.inf if degree < CURVE and walks == 0 else 0.7
        self.weight = 0.0
        # The spectral density of the noise and the wander together, which the walk matches at the time `steady`.
        density = 1.0 / series.precision + (0.0 if wander.of_rate else 2.0 * strength * wander.memory)
        walk = density / math.pow(steady, 2.0 * walks + 2.0)
        self.level_walk = walk if walks == 0 else 0.0
        self.slope_walk = walk if walks == 1 else 0.0
        self.acceleration_walk = walk if walks == 2 else 0.0
        # The posterior of the level x, the slope v, the acceleration a and the wander w, at the last point.
        self.x = self.v = self.a = self.w = 0.0
        self.xx = self.xv = self.xa = self.xw = self.vv = self.va = self.vw = self.aa = self.aw = self.ww = 0.0
        self.dof = self.scale = self.log_evidence = 0.0
        rough = walk * math.pow(0.1, 2.0 * walks + 1.0) + strength * wander.added(0.1, math.exp(-0.1 / wander.memory))
        self._filter(series, noise, bend, VAGUE * (len(series.points) * density + rough))

    def is_sound(self) -> bool:
        """Rounding can ruin a filter whose points are some of them years apart and some of them milliseconds."""
        return math.isfinite(self.log_evidence + self.x + self.xx + self.vv + self.aa + self.ww) and self.xx >= 0.0

    def slope(self) -> float:
        return self.v + (self.w if self.wander.of_rate else 0.0)

    def predict(self, h: float) -> tuple[float, float]:
        """The centre and the scale of the level's distribution at `h` after the last point."""
        # By then x gains h v + g a + b w. `bent` is the part of that which a straight line would not gain.
        # `known` is the variance that the posterior leaves in it, and `new` is what the walks add on the way.
        wander = self.wander
        # A curve goes on along its tangent after a while. One that slows down comes to rest, and does not turn.
        curving = min(min(h, CURVES_FOR), -self.v / self.a if self.v * self.a < 0.0 else h)
        g = curving * (h - 0.5 * curving)
        b = bent = new = 0.0
        if wander.memory < 0.0:
            growing = min(h, -KNEE_GROWS_FOR * wander.memory)
            grown = math.exp(-growing / wander.memory)
            b = wander.carried(grown) + grown * (h - growing)
            bent = (b - h) * self.w
        elif wander.of_rate:
            kept = math.exp(-h / wander.memory)
            b, new = wander.carried(kept), self.strength * wander.added(h, kept)
        rise = h * self.v + g * self.a + b * self.w
        bent += g * self.a
        known = self.xx + h * (2.0 * self.xv + h * self.vv) + g * (2.0 * (self.xa + h * self.va) + g * self.aa)
        known += b * (2.0 * (self.xw + h * self.vw + g * self.aw) + b * self.ww)
        new += h * (self.level_walk + h * h * self.slope_walk / 3.0) + self.acceleration_walk * g * g * curving / 5.0
        doubt = RATE_DOUBT * abs(rise - bent) + BEND_DOUBT * abs(bent)
        return self.x + rise, math.sqrt(max(self.scale * (known + new), 1e-18) + doubt * doubt)

    def beyond(self, limit: float, sign: float, h: float, doubt: float) -> float:
        """The chance that the level is past `limit`, give or take `doubt`, in the direction `sign`, at time `h`."""
        centre, scale = self.predict(h)
        return t_tail(sign * (limit - centre) / math.sqrt(scale * scale + doubt * doubt), self.dof)

    def _filter(self, series: Series, noise: Disturbances, bend: int, vague: float) -> None:
        points, wander, strength, degree = series.points, self.wander, self.strength, self.degree
        q0, q1, q2 = self.level_walk, self.slope_walk, self.acceleration_walk
        x, v, a, w = points[0].level, 0.0, 0.0, 0.0
        xx, vv, aa, ww = vague, vague if degree >= LINE else 0.0, vague if degree >= CURVE else 0.0, strength
        xv = xa = xw = va = vw = aw = 0.0
        unknowns = 1 + degree
        if wander.memory < 0.0:
            ww = vague * math.exp(2.0 / wander.memory) / (wander.memory * wander.memory)
            unknowns += 1
        misfit, determinant, log_determinant = 0.0, 1.0, 0.0
        time = points[0].time
        for i in range(len(points)):
            point = points[i]
            # Time passes: P = F P Fᵀ + Q, where x gains h v + g a + b w, v gains h a, and w fades to k w.
            h, k = point.time - time, noise.kept[i]
            g, b = 0.5 * h * h, wander.carried(k)
            time = point.time
            x, v, w = x + h * v + g * a + b * w, v + h * a, k * w
            fx, fv = xx + h * xv + g * xa + b * xw, xv + h * vv + g * va + b * vw
            fa, fw = xa + h * va + g * aa + b * aw, xw + h * vw + g * aw + b * ww
            xx = fx + h * fv + g * fa + b * fw + h * (q0 + h * h * (q1 / 3.0 + q2 * g / 10.0))
            xx += strength * wander.added(h, k)
            xv = fv + h * fa + g * (q1 + 0.5 * q2 * g)
            xa = fa + q2 * g * h / 3.0
            xw = k * fw + strength * b * (1.0 - k)
            vv += h * (2.0 * va + h * aa + q1 + q2 * h * h / 3.0)
            va += h * aa + q2 * g
            vw = k * (vw + h * aw)
            aa, aw, ww = aa + q2 * h, k * aw, k * k * ww + strength * (1.0 - k * k)
            bends = bend > 0 and i == bend
            if point.jumped or bends:
                x, xx, xv, xa, xw = point.level, vague, 0.0, 0.0, 0.0
                unknowns += 1
            if bends:
                v, vv, va, vw = 0.0, vague / (self.age * self.age), 0.0, 0.0
                unknowns += 1
            # Evidence arrives. The mean of a bin is x + c a + s w.
            c, s = 0.5 * point.time_variance, noise.seen[i]
            px, pv, pa, pw = xx + c * xa + s * xw, xv + c * va + s * vw, xa + c * aa + s * aw, xw + c * aw + s * ww
            spread = max(px + c * pa + s * pw, 0.0) + point.variance
            error = point.level - x - c * a - s * w
            kx, kv, ka, kw = px / spread, pv / spread, pa / spread, pw / spread
            x, v, a, w = x + kx * error, v + kv * error, a + ka * error, w + kw * error
            xx, xv, xa, xw = xx - kx * px, xv - kx * pv, xa - kx * pa, xw - kx * pw
            vv, va, vw = vv - kv * pv, va - kv * pa, vw - kv * pw
            aa, aw, ww = aa - ka * pa, aw - ka * pw, ww - kw * pw
            misfit += error * error / spread
            determinant *= spread
            if not 1e-100 < determinant < 1e100:
                log_determinant += math.log(determinant)
                determinant = 1.0
        self.x, self.v, self.a, self.w = x, v, a, w
        self.xx, self.xv, self.xa, self.xw, self.vv, self.va, self.vw = xx, xv, xa, xw, vv, va, vw
        self.aa, self.aw, self.ww = aa, aw, ww
        self.dof = float(max(len(points) - unknowns, 1))
        self.scale = max(misfit / self.dof, series.least_scale)
        # Each unknown is charged as if its prior had been as wide as the series, and not vague.
        log_determinant += math.log(determinant) - unknowns * math.log(vague)
        self.log_evidence = -0.5 * (log_determinant + self.dof * math.log(self.scale) + misfit / self.scale)

"""Several distributions of one unknown, weighted together."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.copyable import Copyable
from priorwatch.core.distributions import Distribution
from priorwatch.core.special import Z95

TAIL: Final = 0.025
"""What the interval leaves out on each side."""

TOLERANCE: Final = 9e-4
"""How far, in probability, a quantile may be off."""


@mypyc_attr(acyclic=True)
class Component(Copyable):
    """One part of a mixture. `centre` and `scale` give the normal curve with the same 95% interval."""

    def __init__(self, weight: float, distribution: Distribution) -> None:
        self.weight = weight
        self.distribution = distribution
        low, high = distribution.interval(False)
        self.centre = (low + high) / 2
        self.scale = max((high - low) / (2 * Z95), 1e-100)


@mypyc_attr(acyclic=True)
class Mixture(Distribution):
    """The weights sum to 1. Its interval is widened to `low` and `high`, for errors that the parts leave out."""

    def __init__(self, components: list[Component], low: float = math.inf, high: float = -math.inf) -> None:
        self.components = components
        self._low = low
        self._high = high

    def below(self, x: float) -> float:
        mass = 0.0
        for part in self.components:
            mass += part.weight * part.distribution.below(x)
        return mass

    def above(self, x: float) -> float:
        mass = 0.0
        for part in self.components:
            mass += part.weight * part.distribution.above(x)
        return mass

    def estimate(self) -> float:
        """The mean, less unlikely parts outside the likeliest's interval: a glitch does not drag it."""
        likeliest = self.components[0]
        for part in self.components:
            if part.weight > likeliest.weight:
                likeliest = part
        base, total, mass = likeliest.distribution.estimate(), 0.0, 0.0
        for part in self.components:
            if part.weight > TAIL or abs(part.centre - likeliest.centre) <= Z95 * likeliest.scale:
                total += part.weight * (part.distribution.estimate() - base)
                mass += part.weight
        return base + total / mass

    def interval(self, exact: bool = True) -> tuple[float, float]:
        return self.summary()[1:]

    def summary(self) -> tuple[float, float, float]:
        estimate, low, high = self.estimate(), self._quantile(TAIL, -Z95), self._quantile(1.0 - TAIL, Z95)
        return estimate, min(min(low, self._low), estimate), max(max(high, self._high), estimate)

    def _quantile(self, p: float, z: float) -> float:
        """Newton's method on the normal curves, bisecting where it leaves the bracket."""
        low, high, x, heaviest = math.inf, -math.inf, 0.0, 0.0
        for part in self.components:
            own = part.centre + z * part.scale
            low, high = min(low, own), max(high, own)
            if part.weight > heaviest:
                x, heaviest = own, part.weight
        for _ in range(200):
            error, slope = -p, 1e-300
            for part in self.components:
                u = (x - part.centre) / part.scale
                if u > 5.0:
                    error += part.weight
                elif u > -5.0:
                    # Φ(u) to within 0.00015 (E. Page, 1977), in a form whose slope comes with it.
                    below = 1.0 / (1.0 + math.exp(-u * (1.5976 + 0.070566 * u * u)))
                    error += part.weight * below
                    slope += part.weight * below * (1.0 - below) * (1.5976 + 0.211698 * u * u) / part.scale
            if abs(error) < TOLERANCE:
                break
            low, high = (low, x) if error > 0.0 else (x, high)
            x -= error / slope
            if not low < x < high:
                x = (low + high) / 2
        return x

"""A sensor's noise, measured so that neither a glitch nor a step disturbs it."""

import math
from typing import Final

from priorwatch.core.reading import SMALLEST_VARIANCE
from priorwatch.core.series.resolution import FLOAT_NOISE
from priorwatch.core.state import Layout, Stateful

MEMORY: Final = 100.0
CLIP: Final = 10.0
CALM: Final = 8.0
"""This many steps in a row, each under a thirtieth of the variance, are no chance: the noise has dropped."""


def floored(variance: float, level: float) -> float:
    """A constant sensor has no variance, but nothing is known to more than twelve digits."""
    return max(variance, FLOAT_NOISE * FLOAT_NOISE * level * level + SMALLEST_VARIANCE)


class Noise(Stateful):
    """The running mean of half the squared step between readings (von Neumann, 1941), clipped.

    A change of level makes one large step and a glitch two, so only the third in a row escapes the clip.
    """

    layout = Layout("noise", 1, "variance count latest _before _x _calm _largest _middling")

    def __init__(self) -> None:
        self.variance = 0.0
        self.count = 0.0
        self.latest = 0.0  # Half the square of the latest step.
        self._before = 0.0
        self._x = 0.0
        self._calm = 0.0  # The length of the present calm,
        self._largest = 0.0  # and its largest step.
        self._middling = 0.0  # The recent share of steps that were neither tiny nor larger than the sd.

    def start(self, x: float, variance: float, count: float) -> None:
        self._x, self.variance, self.count = x, floored(variance, x), min(count, MEMORY)

    def update(self, x: float) -> None:
        step = 0.5 * (x - self._x) * (x - self._x)
        clipped = min(step, max(CLIP * self.variance, min(self.latest, self._before)))
        self.count = min(self.count + 1.0, MEMORY)
        self.variance += (clipped - self.variance) / self.count
        middling = 0.04 * self.variance < step < 0.6 * self.variance
        self._middling += ((1.0 if middling else 0.0) - self._middling) / min(self.count + 2.0, MEMORY / 3)
        if step > self.variance / 30.0:
            self._calm = self._largest = 0.0
        else:
            self._calm += 1.0 if step > 0.0 else 0.125  # Coarse rounding repeats values, however noisy.
            self._largest = max(self._largest, step)
        if self._calm >= CALM:
            self.variance, self.count, self._calm, self._largest = self._largest, CALM, 0.0, 0.0
        self.variance = floored(self.variance, min(abs(x), abs(self._x)))
        self._x, self.latest, self._before = x, step, self.latest

    def is_scatter(self) -> bool:
        """Whether steps come in all sizes, as noise's do. Those of a switch, or of a pump that stops, do not."""
        return self._middling > 0.15

    def last_reading(self) -> float:
        return self._x

    def resting_at(self) -> float:
        """The last three readings, if they are equal; else NaN."""
        return self._x if self.latest == 0.0 and self._before == 0.0 else math.nan

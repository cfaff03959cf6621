"""The smallest step that a sensor can report."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful

FLOAT_NOISE: Final = 1e-12
"""A change of less than this share of the value is the rounding of floats."""

UNMOVED: Final = 0.01
"""A sensor that has never moved has no scale but its value, and is taken to be rounded to this share of it."""

SMALLEST_STEP: Final = 1e-50


@mypyc_attr(acyclic=True)
class Resolution(Stateful):
    """The smallest change between two readings in a row. `step` is 0 until there has been one.

    >>> resolution = Resolution()
    >>> for x in (21.0, 21.0, 22.5, 22.0):
    ...     resolution.update(x)
    >>> resolution.step
    0.5
    """

    layout = Layout("resolution", 1, "step last")

    def __init__(self) -> None:
        self.step = 0.0
        self.last = math.nan

    def update(self, x: float) -> None:
        change, self.last = abs(x - self.last), x
        if change > max(FLOAT_NOISE * abs(x), SMALLEST_STEP) and (change < self.step or self.step == 0.0):
            self.step = change

    def interrupt(self) -> None:
        """Readings have been left out, so the next one makes no step with the last."""
        self.last = math.nan

    def assumed(self, level: float) -> float:
        """The step, or a guess at it for a sensor that has stayed at this level."""
        return self.step or max(UNMOVED * abs(level), SMALLEST_STEP)

"""How widely a series scatters, and how quickly it moves through that range."""

import math
from collections.abc import Sequence
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.models.normal import flat_prior
from priorwatch.core.series.glitches import REACH
from priorwatch.core.state import Layout, Stateful

FIRST_READINGS: Final = 9
"""The prior is set by the median and the median deviation of so many, as a sensor may start with nonsense."""

PRIOR_READINGS: Final = 3.0
"""That prior is worth this many readings."""

SD_PER_DEVIATION: Final = 1.4826
"""The sd of a normal distribution over its median deviation."""

SDS_PER_BLOCK: Final = 6.0
"""A block of normal readings is about this many sds wide."""

SD_PER_STEP: Final = 0.2887
"""Rounding to a step is a uniform error, whose sd is this share of the step."""


def median(values: Sequence[float]) -> float:
    """The upper one, where there are two in the middle."""
    return sorted(values)[len(values) // 2]


def median_deviation(values: Sequence[float]) -> float:
    middle = median(values)
    return median([abs(x - middle) for x in values])


def second_farthest(values: Sequence[float], centre: float) -> float:
    """How far a few readings spread about a centre, if one of them may be a glitch."""
    return sorted([abs(x - centre) for x in values])[-2]


@mypyc_attr(acyclic=True)
class Spread(Stateful):
    """A `normal` posterior over the readings, and how they move from one to the next.

    >>> spread = Spread()
    >>> for x in [85.0, 20.0, 21.0, 19.0, 20.0, 22.0, 18.0, 21.0, 19.0]:
    ...     spread.update(x, resolution=0.1)
    >>> spread.mean(), spread.sd
    (20.0, 1.4826)
    """

    layout = Layout("spread", 1, "belief sd square_step jitter _first")

    def __init__(self) -> None:
        self.first_readings = FIRST_READINGS
        self.belief = flat_prior()
        self.sd = 0.0  # It is never less than the rounding.
        self.square_step = 0.0  # The means of the squared steps between readings,
        self.jitter = 0.0  # and of their noise.
        self._first: tuple[float, ...] = ()

    def is_known(self) -> bool:
        return self.belief.weight > 0.0

    def mean(self) -> float:
        return self.belief.mean

    def update(self, x: float, resolution: float) -> None:
        """Take in a healthy reading."""
        belief = self.belief
        if self.is_known():
            belief.update(x)
        else:
            self._first = (*self._first, x)
            sd = SD_PER_DEVIATION * median_deviation(self._first)
            belief.mean, belief.variance = median(self._first), sd * sd
            if len(self._first) >= self.first_readings:
                belief.weight, belief.dof, self._first = PRIOR_READINGS, PRIOR_READINGS, ()
        self.sd = max(math.sqrt(belief.variance), SD_PER_STEP * resolution)

    def note_movement(self, step: float, jitter: float) -> None:
        """The last reading was `step` from the one before, and the noise between readings is now `jitter`."""
        step = min(abs(step), REACH * self.sd)
        self.square_step += (step * step - self.square_step) / self.belief.weight
        self.jitter += (jitter - self.jitter) / self.belief.weight

    def cover(self, width: float) -> None:
        """Readings that it was not shown have turned out to be healthy. With them, a usual block is this wide."""
        self.sd = max(self.sd, width / SDS_PER_BLOCK)
        self.belief.variance = self.sd * self.sd

    def independent_readings(self) -> float:
        """How many readings its own are worth. With a correlation ρ between neighbours, n are worth n·(1 − ρ)/2."""
        return self.belief.weight * self.square_step / (4.0 * self.sd * self.sd)

"""A disturbance that comes and goes, such as the weather: an Ornstein-Uhlenbeck process."""

import math

from priorwatch.core.copyable import Copyable
from priorwatch.core.forecast.series import Series


class Wander(Copyable):
    """A disturbance with a variance of 1, which is forgotten in `memory`.

    It disturbs the readings, as the temperature does a battery's voltage. With `of_rate` it disturbs the slope
    instead, as a cold week does the use of oil, and then its effect on the level stays. A negative `memory` makes
    a part of the slope that grows exponentially.
    """

    def __init__(self, memory: float, of_rate: bool) -> None:
        self.memory = memory
        self.of_rate = of_rate

    def carried(self, kept: float) -> float:
        """How far a disturbance of 1 moves the level while it fades to `kept`."""
        return self.memory * (1.0 - kept) if self.of_rate else 0.0

    def added(self, h: float, kept: float) -> float:
        """The variance that new disturbances add to the level in a time `h`, over which old ones fade to `kept`."""
        if not self.of_rate:
            return 0.0
        return self.memory * max(2.0 * h - self.memory * (1.0 - kept) * (3.0 - kept), 0.0)


class Disturbances:
    """How a wander shows at each point of a series, given that a point is a mean over its bin."""

    def __init__(self, wander: Wander, series: Series) -> None:
        self.wander = wander
        self.seen: list[float] = []  # The sd of the wander's mean over each bin.
        self.kept: list[float] = []  # That mean's correlation with the previous bin's.
        time, previous_width, previous_edge = series.points[0].time, 0.0, 1.0
        for point in series.points:
            width = 0.0 if wander.of_rate else math.sqrt(12.0 * point.time_variance) / wander.memory
            seen = edge = 1.0
            if width > 1e-3:
                lost = 1.0 - math.exp(-width)
                seen = math.sqrt(2.0 * (width - lost)) / width
                edge = lost / (width * seen)  # The mean's correlation with the wander at the bin's edge.
            gap = (point.time - time) / wander.memory
            gap -= min(0.5 * (previous_width + width), abs(gap))
            self.seen.append(0.0 if wander.of_rate else seen)
            self.kept.append(previous_edge * edge * math.exp(-gap))
            time, previous_width, previous_edge = point.time, width, edge

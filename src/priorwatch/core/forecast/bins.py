"""A summary of consecutive readings that can be merged with its neighbour without loss."""

import math

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY


class Bin(Stateful):
    """The means of some consecutive readings, and their sums of squares about those means."""

    layout = Layout(
        "bin",
        1,
        "count time value lowest highest time_squares products value_squares white_squares cos1 sin1 cos2 sin2 jumped",
    )

    def __init__(self) -> None:
        self.count = 0.0
        self.time = 0.0
        self.value = 0.0
        self.lowest = math.inf
        self.highest = -math.inf
        self.time_squares = 0.0
        self.products = 0.0
        self.value_squares = 0.0
        self.white_squares = 0.0  # The part of `value_squares` that is noise from one reading to the next.
        # The means of the first two harmonics of the time of day.
        self.cos1 = 0.0
        self.sin1 = 0.0
        self.cos2 = 0.0
        self.sin2 = 0.0
        self.jumped = False  # The level jumped between the previous bin and this one.

    def add(self, x: float, time: float, local_time: float, previous: float) -> None:
        """Takes in a reading. `previous` is the value of the reading before it."""
        angle = local_time % DAY * (2.0 * math.pi / DAY)
        cos, sin = math.cos(angle), math.sin(angle)
        if self.count > 0.0:
            self.white_squares += 0.5 * (x - previous) * (x - previous)
        self.lowest, self.highest = min(self.lowest, x), max(self.highest, x)
        self._include(1.0, time, x, cos, sin, cos * cos - sin * sin, 2.0 * cos * sin)

    def merge(self, later: "Bin") -> None:
        """Takes in all the readings of the bin that follows."""
        self.lowest, self.highest = min(self.lowest, later.lowest), max(self.highest, later.highest)
        self.time_squares += later.time_squares
        self.products += later.products
        self.value_squares += later.value_squares
        self.white_squares += later.white_squares
        self._include(later.count, later.time, later.value, later.cos1, later.sin1, later.cos2, later.sin2)

    def wobble_squares(self) -> float:
        """The sum of squares that neither a straight line nor white noise explains."""
        line = self.products * self.products / self.time_squares if self.time_squares > 0.0 else 0.0
        return self.value_squares - line - self.white_squares

    def _include(self, count: float, time: float, x: float, cos1: float, sin1: float, cos2: float, sin2: float) -> None:
        share = count / (self.count + count)
        weight = self.count * share
        later, higher = time - self.time, x - self.value
        self.time_squares += weight * later * later
        self.products += weight * later * higher
        self.value_squares += weight * higher * higher
        self.count += count
        self.time += share * later
        self.value += share * higher
        self.cos1 += share * (cos1 - self.cos1)
        self.sin1 += share * (sin1 - self.sin1)
        self.cos2 += share * (cos2 - self.cos2)
        self.sin2 += share * (sin2 - self.sin2)

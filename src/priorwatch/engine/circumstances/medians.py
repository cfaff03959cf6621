"""Medians that cost little for each value."""

import math
from heapq import heappush, heappushpop


def middle(ordered: list[float]) -> float:
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2.0


def middle_of_others(ordered: list[float], own: float, apart: float = math.inf) -> float:
    """The median of three or more sorted values, with one of them left out.

    The mean of two in the middle would follow either of them anywhere. So the nearer is taken if they are further than
    `apart` from each other, as when one of three has failed, or two of five.

    >>> middle_of_others([1.0, 2.0, 4.0, 9.0], 2.0), middle_of_others([1.0, 2.0, 900.0], 2.0, apart=5.0)
    (4.0, 1.0)
    """
    others = len(ordered) - 1
    low, high = _without(ordered, own, (others - 1) // 2), _without(ordered, own, others // 2)
    if high - low > apart:
        return low if abs(own - low) <= abs(high - own) else high
    return (low + high) / 2.0


def _without(ordered: list[float], own: float, place: int) -> float:
    return ordered[place] if ordered[place] < own else ordered[place + 1]


class RunningMedian:
    """The median of the values so far, kept in two heaps.

    >>> running = RunningMedian()
    >>> for x in (5.0, 1.0, 70.0, 2.0):
    ...     running.add(x)
    >>> running.count, running.median
    (4, 3.5)
    """

    def __init__(self) -> None:
        self.count = 0
        self.median = math.nan
        self._lower: list[float] = []  # Negated, so that its top is its largest.
        self._upper: list[float] = []

    def add(self, x: float) -> None:
        self.count += 1
        if self.count % 2:
            heappush(self._upper, -heappushpop(self._lower, -x))
            self.median = self._upper[0]
        else:
            heappush(self._lower, -heappushpop(self._upper, x))
            self.median = (self._upper[0] - self._lower[0]) / 2.0

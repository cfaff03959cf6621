"""What a stream usually reads at each time of day."""

import math
from array import array
from typing import Final

from priorwatch.core.state import Layout, Stateful

HOUR: Final = 3600.0
DAY: Final = 86400.0
DAYS: Final = 7.0
"""How many days each hour's mean is averaged over."""


class DailyCycle(Stateful):
    """The mean of each hour of the day, joined by straight lines.

    >>> cycle = DailyCycle()
    >>> for hour in range(24):
    ...     cycle.advance(hour * HOUR)
    ...     cycle.learn(10.0 + hour)
    >>> cycle.advance(DAY + 6.75 * HOUR)
    >>> cycle.usual
    16.25
    """

    layout = Layout("daily cycle", 1, "usual _means _hours_seen _hour _count _mean")

    def __init__(self) -> None:
        self.usual = math.nan  # At the time last advanced to. NaN until this hour has been seen.
        self._means = array("d", [math.nan] * 24)  # A quarter of a list's memory.
        self._hours_seen = 0.0
        self._hour = 0.0  # The open hour, counted from the epoch.
        self._count = 0.0
        self._mean = 0.0

    def advance(self, local_time: float) -> None:
        hours = local_time / HOUR
        past = hours % 1.0
        if hours - past != self._hour:
            self._close_hour()
            self._hour = hours - past
        slot = int(self._hour % 24.0)
        usual: float = self._means[slot]
        neighbour: float = self._means[(slot + (1 if past > 0.5 else 23)) % 24]
        self.usual = usual if math.isnan(neighbour) else usual + abs(past - 0.5) * (neighbour - usual)

    def learn(self, x: float) -> None:
        self._count += 1.0
        self._mean += (x - self._mean) / self._count

    def discard_hour(self) -> None:
        """Drop the open hour, which may hold the start of a fault."""
        self._count = self._mean = 0.0

    def _close_hour(self) -> None:
        if self._count == 0.0:
            return
        self._hours_seen += 1.0
        days = min(1.0 + self._hours_seen // 24.0, DAYS)
        slot = int(self._hour % 24.0)
        old: float = self._means[slot]
        self._means[slot] = self._mean if math.isnan(old) else old + (self._mean - old) / days
        self.discard_hour()

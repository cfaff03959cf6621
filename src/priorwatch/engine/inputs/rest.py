"""A silence that comes back at the same time every day or every week, as a solar inverter's night does."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful

DAY: Final = 86400.0
WEEK: Final = 7 * DAY

LEEWAY: Final = 2 * 3600.0
"""How much earlier or later a rest may begin than the last time, if it lasts long enough for that to be little."""

REPEATS: Final = 2
MISSES: Final = 4
"""A rest is learned once it has repeated twice, and dropped once it has stayed away for four periods."""


class Rest(Stateful):
    """Its times are wall times."""

    layout = Layout("rest", 1, "_period _start _length _repeats")

    def __init__(self, period: float) -> None:
        self._period = period
        self._start = 0.0
        self._length = 0.0
        self._repeats = 0

    def learn(self, start: float, length: float) -> bool:
        """Take in a silence that has ended. Return whether it was this rest."""
        if length >= self._period:
            return False
        periods = round((start - self._start) / self._period)
        learned = self._repeats >= REPEATS and periods <= MISSES
        matches = (periods == 1 or (learned and periods > 0)) and self._is_its_time(start) and length > self._length / 2
        if matches:
            self._start, self._length = start, max(length, (length + 3.0 * self._length) / 4)
            self._repeats = min(self._repeats + 1, REPEATS)
        elif not learned and (periods > 0 or length > self._length):
            self._start, self._length, self._repeats = start, length, 0
        return matches

    def allowance(self, start: float) -> float:
        """How long a silence that begins now may last and still be this rest."""
        if self._repeats < REPEATS or start - self._start > (MISSES + 0.5) * self._period:
            return 0.0
        return 1.1 * self._length + 2.0 * self._leeway() if self._is_its_time(start) else 0.0

    def _leeway(self) -> float:
        return min(LEEWAY, self._length / 4)

    def _is_its_time(self, start: float) -> bool:
        return abs(math.remainder(start - self._start, self._period)) <= self._leeway()

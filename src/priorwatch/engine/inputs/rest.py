"""A silence that comes back at the same time every day or every week, as a solar inverter's night does."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY, WEEK

START_VARIES: Final = 2 * 3600.0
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

    def repeats(self, start: float, length: float) -> bool:
        """Take in a silence that has ended, if it was this rest. Return whether it was."""
        periods = round((start - self._start) / self._period)
        on_time = (periods == 1 or (self.is_learned(start) and periods > 0)) and self._is_its_time(start)
        if not (on_time and self._length / 2 < length < self._period):
            return False
        self._start, self._length = start, max(length, (length + 3.0 * self._length) / 4)
        self._repeats = min(self._repeats + 1, REPEATS)
        return True

    def suppose(self, start: float, length: float) -> bool:
        """Take this silence for a first rest, unless it is still waiting for a likelier one. Return whether it did."""
        overdue = start - self._start > self._period + START_VARIES
        if self.is_learned(start) or length >= self._period or not (overdue or length > 2.0 * self._length):
            return False
        self._start, self._length, self._repeats = start, length, 0
        return True

    def is_learned(self, now: float) -> bool:
        return self._repeats >= REPEATS and now - self._start <= (MISSES + 0.5) * self._period

    def allowance(self, start: float) -> float:
        """How long a silence that begins now may last and still be this rest."""
        applies = self.is_learned(start) and self._is_its_time(start)
        return 1.1 * self._length + 2.0 * self._leeway() if applies else 0.0

    def _leeway(self) -> float:
        return min(START_VARIES, self._length / 4)

    def _is_its_time(self, start: float) -> bool:
        return abs(math.remainder(start - self._start, self._period)) <= self._leeway()


def possible_rests() -> tuple[Rest, ...]:
    return Rest(DAY), Rest(DAY), Rest(WEEK)


def learn_rest(rests: tuple[Rest, ...], start: float, length: float) -> bool:
    """Take in a silence that has ended. Return whether it was one of these `possible_rests`."""
    if any(rest.repeats(start, length) for rest in rests):
        return True
    if not rests[0].suppose(start, length):
        rests[1].suppose(start, length)
    rests[2].suppose(start, length)
    return False

"""The engine's time, and the timers that run on it."""

import heapq
import math


class Timed:
    """Something with a deadline on the listening clock."""

    def __init__(self) -> None:
        self.scheduled = math.inf

    def due(self) -> float:
        raise NotImplementedError

    def expire(self) -> None:
        """The clock has reached `due()`, which must now move on."""
        raise NotImplementedError


class Clock:
    """The listening clock: wall time, less the time for which nobody could have been heard.

    A deadline that moves later costs nothing: it is looked at again when the earlier one comes.
    """

    def __init__(self) -> None:
        self.now = -math.inf
        self.away = 0.0
        self._timers: list[tuple[float, int, Timed]] = []
        self._serial = 0

    def wall(self) -> float:
        return self.now + self.away

    def resume(self, wall: float) -> None:
        """Go on from this wall time as if none had passed."""
        if self.now > -math.inf:
            self.away = wall - self.now

    def schedule(self, timed: Timed) -> None:
        due = timed.due()
        if due < timed.scheduled:
            timed.scheduled = due
            self._serial += 1
            heapq.heappush(self._timers, (due, self._serial, timed))

    def next_due(self) -> float:
        """The wall time at which a timer is next to be looked at."""
        return self._timers[0][0] + self.away if self._timers else math.inf

    def advance(self, wall: float) -> None:
        """Expire what is due by this wall time, in order. The clock never runs backwards."""
        until = max(self.now, wall - self.away)
        while self._timers and self._timers[0][0] <= until:
            scheduled, _, timed = heapq.heappop(self._timers)
            if scheduled != timed.scheduled:
                continue
            timed.scheduled = math.inf
            if timed.due() <= scheduled:
                self.now = max(self.now, scheduled)
                timed.expire()
            self.schedule(timed)
        self.now = until

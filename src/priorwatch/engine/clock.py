"""The engine's time, and the timers that run on it."""

import heapq
import math
from collections.abc import Callable

from priorwatch.core.state import Layout, Stateful


class Timer:
    """Calls `expire` once the clock reaches the time that it was last set to."""

    def __init__(self, expire: Callable[[], None]) -> None:
        self.expire: Callable[[], None] | None = expire
        self.due = math.inf
        self.queued = math.inf  # When the clock will next look at it.

    def cancel(self) -> None:
        """Stop it for good, and let go of its owner."""
        self.expire, self.due = None, math.inf


class Clock:
    """The listening clock: wall time, less the time for which nobody could have been heard.

    So an outage, a sleep of the machine and a step of its clock all count for nothing.
    """

    def __init__(self) -> None:
        self.now = -math.inf
        self.away = 0.0
        self._timers: list[tuple[float, int, Timer]] = []
        self._serial = 0

    def wall(self) -> float:
        return self.now + self.away

    def restore(self, now: float, away: float) -> None:
        """Stand as a clock once did, without expiring anything."""
        self.now, self.away = now, away

    def resume(self, wall: float) -> None:
        """Go on from this wall time as if none had passed."""
        if self.now > -math.inf:
            self.away = wall - self.now

    def discount(self, seconds: float) -> None:
        """Nobody listened for this much of the time that is about to pass."""
        self.away += seconds

    def set(self, timer: Timer, due: float) -> None:
        """A deadline that moves later costs nothing: it is looked at again when the earlier one comes."""
        timer.due = due
        if due < timer.queued:
            timer.queued = due
            self._serial += 1
            heapq.heappush(self._timers, (due, self._serial, timer))

    def next_due(self) -> float:
        """The wall time at which a timer is next to be looked at."""
        return self._timers[0][0] + self.away if self._timers else math.inf

    def advance(self, wall: float) -> None:
        """Expire what is due by this wall time, in order. The clock never runs backwards."""
        until = max(self.now, wall - self.away)
        while self._timers and self._timers[0][0] <= until:
            queued, _, timer = heapq.heappop(self._timers)
            if queued != timer.queued:
                continue
            timer.queued = math.inf
            expire = timer.expire
            if timer.due > queued or expire is None:
                self.set(timer, timer.due)
            else:
                self.now, timer.due = max(self.now, queued), math.inf
                expire()
        self.now = until


class StreamClock(Stateful):
    """The one time by which a stream's durations are measured.

    It is that of the last reading, and it runs on from there with the listening clock.
    """

    layout = Layout("stream clock", 1, "_lag")

    def __init__(self) -> None:
        self._lag = 0.0  # From this clock to the listening clock.

    def read(self, time: float, now: float) -> float:
        """Take a reading of this time, which is heard `now`. Return its time on this clock."""
        self._lag = now - time
        return time

    def listening_time(self, elapsed: float) -> float:
        """When the listening clock will have brought this one to `elapsed`."""
        return elapsed + self._lag

    def postpone(self, seconds: float) -> None:
        self._lag += seconds

"""The engine's time, and the timers that run on it."""

import heapq
import math
from collections.abc import Callable

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.inputs.pace import BURST, Pace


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
        """A deadline that moves later costs nothing: it is looked at again when the earlier one comes.

        One that moves earlier may do so with each reading, so it is looked at halfway there. Else the queue would grow.
        """
        timer.due = due
        if due < timer.queued:
            is_brought_forward = timer.queued < math.inf and -math.inf < self.now < due
            timer.queued = (self.now + due) / 2.0 if is_brought_forward else due
            self._serial += 1
            heapq.heappush(self._timers, (timer.queued, self._serial, timer))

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


@mypyc_attr(acyclic=True)
class StreamClock(Stateful):
    """The one time by which a stream's durations are measured. It never steps with anybody's clock.

    It runs with the listening clock. Readings that were held up move it on by the time that lay between them:
    by their timestamps, or else by their usual gap, for as long as the outage can have lasted.
    """

    layout = Layout("stream clock", 1, "time _lag _slack _stamp _stamped_at stamp_gap _away _missed")

    def __init__(self) -> None:
        self.time = math.nan  # That of the last reading, on this clock.
        self._lag = 0.0  # From this clock to the listening clock.
        self._slack = 0.0  # Where readings come in batches, timers wait for the next batch.
        self._stamp = math.inf  # The last timestamp,
        self._stamped_at = 0.0  # when it first came, on this clock,
        self.stamp_gap = math.inf  # and how far it was from the one before.
        self._away = math.inf  # The listening clock's time away, at the last reading.
        self._missed = 0.0  # Time away that the readings since have not yet accounted for.

    def now(self, clock: Clock) -> float:
        return clock.now - self._lag

    def listening_time(self, time: float) -> float:
        """When the listening clock will have brought this one to `time`."""
        return time + self._lag + self._slack

    def time_of(self, clock: Clock, stamp: float | None, pace: Pace, delayed: bool) -> float:
        """Take a reading that is heard now, and return its time on this clock."""
        time = self.now(clock)
        if math.isnan(self.time):
            self.time = time
        listened = max(time - self.time, 0.0)
        self._missed += max(clock.away - self._away, 0.0)
        if stamp is None:
            self._slack = 0.0
            caught_up = max(min(pace.usual() - listened, self._missed), 0.0)
            time, self._missed = time + caught_up, self._missed - caught_up
        elif stamp > self._stamp:
            claimed = stamp - self._stamp
            # A reading that is not rushed cannot have been much longer coming, whatever its sender's clock did.
            rushed = listened < min(self.stamp_gap / 2, BURST)
            time = self._stamped_at + (claimed if rushed else min(claimed, 4.0 * max(listened, self.stamp_gap)))
            self.stamp_gap = claimed
            self._slack = 1.25 * pace.usual() if rushed and pace.is_regular() else 0.0
        self.time = max(time, self.time)
        if stamp != self._stamp:
            self._stamp, self._stamped_at = math.inf if stamp is None else stamp, self.time
        self._lag, self._away, self._missed = clock.now - self.time, clock.away, self._missed if delayed else 0.0
        return self.time

    def postpone(self, seconds: float) -> None:
        self._lag += seconds

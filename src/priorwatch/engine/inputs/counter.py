"""A counter's totals, turned into rates."""

import math
from typing import Final

from priorwatch.core.reading import LARGEST
from priorwatch.core.state import Layout, Stateful

MOST_TICKS: Final = 5
NEW_PACE: Final = 3.0
"""A tick this many times sooner or later than those before means that the rate has changed."""

STOPPED: Final = 4.0
"""A counter that has not moved for this many of its usual ticks has stopped."""


class Counter(Stateful):
    """One channel's. A rate is the increase in `per` seconds.

    A coarse counter stands still for some readings and then ticks by its smallest step, so its rate is taken over
    the last few ticks.

    >>> meter = Counter(per=3600)
    >>> [meter.rate(500 + minute // 2 * 0.25, 60 * minute) for minute in range(7)]
    [None, 0.0, 0.0, 0.0, 7.5, 7.5, 7.5]
    """

    layout = Layout("counter", 1, "_count _time _step _ticks _coarse _still _peak _peak_time _low")

    def __init__(self, per: float) -> None:
        self._per = per
        self._count: float | None = None
        self._time = 0.0
        self._step = math.inf  # The smallest increase so far.
        self._ticks: list[float] = []  # The times of the latest increases of that size, in a row.
        self._coarse = False  # Whether it stood still between them.
        self._still = -math.inf  # When a reading last showed no increase.
        # After a decrease: the count before it and its time, and the count that it fell to.
        self._peak = math.inf
        self._peak_time = 0.0
        self._low = 0.0

    def has_started(self) -> bool:
        return self._count is not None

    def rate(self, count: float | None, time: float) -> float | None:
        """None at the start, and after a decrease."""
        before, then = self._count, self._time
        if count is None or (before is not None and time == then):
            return None
        self._count, self._time = count, time
        if before is None or time < then:
            self._ticks, self._coarse = [], False
            return None
        if count < before:
            if before < (self._peak + self._low) / 2 < math.inf:  # It is still down, and has fallen further.
                self._low = min(self._low, count)
            else:
                self._peak, self._peak_time, self._low = before, then, count
            return None
        if count >= self._peak:
            if before < (self._peak + self._low) / 2 and time > self._peak_time:
                before, then = self._peak, self._peak_time  # It has jumped back up, so that was a dip and no reset.
            self._peak = math.inf
        return min(self._per * self._per_second(count - before, then, time), LARGEST)

    def _per_second(self, increase: float, then: float, time: float) -> float:
        ticks = self._ticks
        if increase == 0.0:
            self._still = time
            ticking = self._coarse and time - ticks[-1] < STOPPED * self._tick()
            return self._step / max(self._tick(), time - ticks[-1]) if ticking else 0.0
        if increase > 1.5 * self._step or increase < self._step / 1.5:
            ticks.clear()
        single = increase <= 1.5 * self._step
        self._step = min(self._step, increase)
        if len(ticks) > 1 and not 1.0 / NEW_PACE < (time - ticks[-1]) / self._tick() < NEW_PACE:
            del ticks[:-1]
        ticks.append(time)
        del ticks[:-MOST_TICKS]
        if not single or self._still < (ticks[0] if len(ticks) > 1 else then):
            self._coarse = False
            return increase / (time - then)
        self._coarse = len(ticks) > 1
        return increase / self._tick() if self._coarse else 0.0  # Nobody knows how long the first tick took.

    def _tick(self) -> float:
        """The mean time between the latest ticks."""
        return (self._ticks[-1] - self._ticks[0]) / (len(self._ticks) - 1)

    def most_while_quiet(self, idle: float) -> float:
        """For a counter that reports each change: the highest that its rate can be after so long without one."""
        return 0.0 if self._step == math.inf else min(self._per * self._step / idle, LARGEST)

"""A counter's totals, turned into rates."""

import math

from priorwatch.core.reading import LARGEST
from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.inputs.ticks import Ticks


class Counter(Stateful):
    """One channel's. A rate is the increase in `per` seconds. Dips, spikes and resets give no wild ones.

    >>> meter = Counter(per=60)
    >>> [meter.rate(total, 60 * minute) for minute, total in enumerate([900, 902, 0, 906, 3, 5])]
    [None, 2.0, None, 2.0, None, 2.0]
    """

    layout = Layout("counter", 1, "_count _time _ticks _earlier _earlier_time _peak _peak_time _low")

    def __init__(self, per: float) -> None:
        self._per = per
        self._count: float | None = None
        self._time = 0.0
        self._ticks = Ticks()
        self._earlier = math.inf  # The count before the last, if the last was an increase,
        self._earlier_time = 0.0
        # After a decrease: the count before it and its time, and the count that it fell to.
        self._peak = math.inf
        self._peak_time = 0.0
        self._low = 0.0

    def has_started(self) -> bool:
        return self._count is not None

    def rate(self, count: float | None, time: float) -> float | None:
        """None while it cannot be known: at the start, and after a decrease."""
        before, then = self._count, self._time
        if count is None or (before is not None and time == then):
            return None
        self._count, self._time = count, time
        if before is None or time < then:
            self._ticks, self._earlier = Ticks(), math.inf
            return None
        if self._earlier <= count < (self._earlier + before) / 2:
            before, then = self._earlier, self._earlier_time  # The last count was a spike, and is taken back.
            self._ticks.restart()
        elif count < before:
            self._fall(before, then, count)
            return None
        elif count >= self._peak:
            if self._is_down(before) and time > self._peak_time:
                before, then = self._peak, self._peak_time  # It has jumped back up, so that was a dip and no reset.
            self._peak = math.inf
        self._earlier, self._earlier_time = before, then
        per_second = self._ticks.per_second(count - before, then, time)
        return None if per_second is None else min(self._per * per_second, LARGEST)

    def _is_down(self, count: float) -> bool:
        return count < (self._peak + self._low) / 2 < math.inf

    def _fall(self, before: float, then: float, count: float) -> None:
        if self._is_down(before):
            self._low = min(self._low, count)
        else:
            self._peak, self._peak_time, self._low = before, then, count
        self._earlier = math.inf

    def most_while_quiet(self, idle: float) -> float:
        """For a counter that reports each change: the highest that its rate can be after so long without one."""
        step = self._ticks.step
        return 0.0 if step == math.inf else min(self._per * step / idle, LARGEST)

"""What the last few readings show: glitches, steps, repeats and the sensor's resolution."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful

LONGEST_GAP: Final = 21600.0
"""A longer silence, or a clock that jumps, counts as this many seconds."""

GAP_SPAN: Final = 32.0
LATE: Final = 1.5
"""A reading this many usual gaps after the last has had time to move further."""


class Trace(Stateful):
    """The last three readings, and what follows from them.

    >>> trace = Trace()
    >>> for second, x in enumerate([20.0, 20.0, 20.5, 20.0, 20.5, 65535.0]):
    ...     ready = trace.add(x, second, reach=4.0)
    >>> trace.tamed, trace.step, trace.jitter, trace.resolution()
    (24.5, 4.0, 0.5, 0.5)
    """

    layout = Layout(
        "trace",
        1,
        "value median tamed step jitter repeats elapsed "
        "_count _time _usual_gap _value_before _step_before _finest _finest_seen",
    )

    def __init__(self) -> None:
        self.value = 0.0
        self.median = 0.0  # Of the last three readings.
        self.tamed = 0.0  # The reading, unless it is a lone glitch.
        self.step = 0.0  # How far `tamed` moved.
        self.jitter = 0.0  # The step, if the one two readings back was as large: a spike or a jump is not.
        self.repeats = 0.0  # How many readings in a row have equalled the one before.
        self.elapsed = 0.0  # Seconds since the reading before.
        self._count = 0.0
        self._time = 0.0
        self._usual_gap = 0.0
        self._value_before = 0.0
        self._step_before = 0.0
        self._finest = math.inf
        self._finest_seen = 0.0

    def add(self, x: float, time: float, reach: float) -> bool:
        """Take in a reading, tamed to within `reach` of the median. False until there are three."""
        last, before = self.value, self._value_before
        self.value, self._value_before = x, last
        self.elapsed, self._time = min(max(time - self._time, 0.0), LONGEST_GAP), time
        self._count += 1.0
        if self._count < 3.0:
            return False

        self.median = max(min(last, before), min(max(last, before), x))
        tamed = min(max(x, self.median - reach), self.median + reach)
        step = abs(tamed - self.tamed) if self._count > 3.0 else 0.0
        if self.elapsed > LATE * self._usual_gap > 0.0:
            step *= math.sqrt(LATE * self._usual_gap / self.elapsed)  # A random walk goes as √time.
        self._usual_gap += (self.elapsed - self._usual_gap) / min(self._count - 2.0, GAP_SPAN)
        self.jitter = min(step, self._step_before)
        self.tamed, self.step, self._step_before = tamed, step, self.step

        change = abs(x - last)
        self.repeats = self.repeats + 1.0 if change == 0.0 else 0.0
        if 0.0 < change < 0.7 * self._finest:
            self._finest, self._finest_seen = change, 1.0
        elif 0.0 < change < 1.5 * self._finest:
            self._finest_seen += 1.0
        return True

    def resolution(self) -> float:
        """The smallest change, once seen three times: a glitch there and back is two. Until then, 0."""
        return self._finest if self._finest_seen >= 3.0 else 0.0

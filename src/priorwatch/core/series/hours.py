"""A series as the means of its hours."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import HOUR

NO_HOUR: Final = -(10**15)
"""An hour from the epoch that no reading has."""

MOST_UNLEARNED: Final = 72
"""So many hours of a trouble are kept, to be learned if it turns out to have been a routine such as a weekend."""


@mypyc_attr(acyclic=True)
class HourlyMean(Stateful):
    """A value counts for as long as it stood, as some sensors send only changes. An hour with no reading is left out.

    >>> hourly = HourlyMean()
    >>> [hourly.add(x, minute * 60.0) for x, minute in [(10.0, 0), (30.0, 45), (0.0, 70)]], hourly.mean
    ([False, False, True], 15.0)
    """

    layout = Layout("hourly mean", 1, "hour mean _last _time _seconds _average")

    def __init__(self) -> None:
        self.hour = 0  # The last hour that has ended, counted from the epoch in local time,
        self.mean = math.nan  # and its mean.
        self._last = math.nan
        self._time = math.nan
        self._seconds = 0.0  # How much of the open hour has been seen,
        self._average = 0.0  # and the mean of that.

    def add(self, x: float, local_time: float) -> bool:
        """Take in a reading. Return whether an hour has ended."""
        last, time = self._last, self._time
        self._last, self._time = x, local_time
        if math.isnan(time):
            return False
        start = time - time % HOUR
        stood = min(local_time, start + HOUR) - time
        if stood > 0.0:
            self._seconds += stood
            self._average += (last - self._average) * (stood / self._seconds)
        if start <= local_time < start + HOUR or self._seconds == 0.0:
            return False
        self.hour, self.mean, self._seconds, self._average = int(start // HOUR), self._average, 0.0, 0.0
        return True

"""Readings that are no measurement: lone outliers, and sentinels such as 65535."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

REACH: Final = 6.0
"""A lone reading is taken to be at most this many sds from its neighbours."""

WILD: Final = 60.0
"""A reading that is this many sds from the mean may be a sentinel."""

FAMILIAR: Final = 7 * DAY
"""A sentinel that comes again within this time is no news."""

LONGEST_BURST: Final = 5
"""A sentinel that is sent more often than this in a row is what the sensor reads."""


def median_of_three(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


class Tamer(Stateful):
    """Pulls a lone outlier in to its neighbours. A step comes through one reading late.

    >>> tamer = Tamer()
    >>> [tamer.tame(x, sd=1.0) for x in (20.0, 21.0, 99.0, 20.0, 50.0, 50.0)]
    [20.0, 21.0, 27.0, 20.0, 50.0, 50.0]
    """

    layout = Layout("tamer", 1, "last _before")

    def __init__(self) -> None:
        self.last = math.nan
        self._before = math.nan

    def tame(self, x: float, sd: float) -> float:
        if math.isnan(self.last):
            self.start_at(x)
        median = median_of_three(x, self.last, self._before)
        self.last, self._before = x, self.last
        return min(max(x, median - REACH * sd), median + REACH * sd)

    def start_at(self, x: float) -> None:
        self.last = self._before = x


class Sentinels(Stateful):
    """Knows a sentinel by its coming again with exactly the same wild value. Real bursts differ from each other.

    >>> sentinels = Sentinels()
    >>> [sentinels.is_familiar(x, mean=20.0, sd=1.0, gap=60.0) for x in (65535.0, 65535.0, 20.0, 65535.0, 500.0)]
    [False, False, False, True, False]
    """

    layout = Layout("sentinels", 1, "recurs burst _high _low _quiet _familiar")

    def __init__(self) -> None:
        self.recurs = False  # The last reading was wild, and had the value of an earlier burst.
        self.burst = 0  # How many readings in a row have had that wild value.
        self._high = math.nan  # The last wild value on each side.
        self._low = math.nan
        self._quiet = 0.0  # The seconds since either was sent.
        self._familiar = False

    def is_familiar(self, x: float, mean: float, sd: float, gap: float) -> bool:
        """Take in a reading. Return whether it is a sentinel that was sent not long ago, and is no news."""
        self._quiet += gap
        if abs(x - mean) <= WILD * sd:
            self.recurs, self.burst = False, 0
            return False
        if x != self._high and x != self._low:
            self._high, self._low = (x, self._low) if x > mean else (self._high, x)
            self.recurs, self.burst = False, 0
        elif self.burst == 0:
            self.recurs, self._familiar = True, self._quiet <= FAMILIAR
        self.burst += 1
        self._quiet = 0.0
        return self.recurs and self._familiar and self.burst <= LONGEST_BURST

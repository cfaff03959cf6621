"""Readings that are no measurement: lone outliers, and sentinels such as 65535.

A test must judge each reading as it comes, so a `Tamer` limits an outlier at once. A forecast can wait for the next
readings, so a `Quarantine` leaves an outlier out altogether. `Tracking` uses neither: there the chance that a reading
is a glitch is a part of the published posterior.
"""

import math
from typing import Final

from mypy_extensions import mypyc_attr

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

HELD_BEYOND: Final = 7.0
"""A reading is held back if it is this many mean deviations from the level."""

LONGEST_QUARANTINE: Final = 3
"""More surprising readings than this in a row are a change of level."""


def median_of_three(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@mypyc_attr(acyclic=True)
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


class Quarantine(Stateful):
    """Holds surprising readings back, until those after them confirm them or take them back.

    >>> quarantine = Quarantine()
    >>> for time, x in enumerate([20.0, 99.0, 20.0, 50.0, 51.0]):
    ...     if not quarantine.admits(x, level=20.0, resolution=1.0, gain=0.1):
    ...         print(quarantine.hold(x, float(time), 0.0, level=20.0, resolution=1.0, patience=1.0)[::3])
    []
    []
    [50.0, 51.0]
    """

    layout = Layout("quarantine", 1, "_deviation _held")

    def __init__(self) -> None:
        self._deviation = 0.0  # How far a reading usually is from the level.
        self._held: list[float] = []  # The value, time and local time of each reading that awaits confirmation.

    def admits(self, x: float, level: float, resolution: float, gain: float) -> bool:
        """Whether a reading is no surprise. If so, it counts with this weight in the usual deviation."""
        off, reach = abs(x - level), HELD_BEYOND * self._usual(resolution)
        if self._held and off < max(0.5 * abs(self._held[0] - level), reach):
            self._held = []  # The sensor has taken them back.
        if off > reach:
            return False
        self._deviation += gain * (off - self._deviation)
        return True

    def hold(
        self, x: float, time: float, local_time: float, level: float, resolution: float, patience: float
    ) -> list[float]:
        """Keep a reading that was not admitted. Once it confirms the others, return the three numbers of each.

        It does so if there are more than LONGEST_QUARANTINE, or if it comes `patience` seconds after the first.
        """
        held = self._held
        held.extend([x, time, local_time])
        count = len(held) // 3
        if count == 1 or (count <= LONGEST_QUARANTINE and time - held[1] < patience):
            return []
        usual = self._usual(resolution)
        self._deviation = 1.3 * usual if usual > 0.0 else abs(x - level) / HELD_BEYOND
        self._held = []
        return held

    def held_value(self) -> float | None:
        """The last reading, if it awaits confirmation."""
        return self._held[-3] if self._held else None

    def _usual(self, resolution: float) -> float:
        return max(self._deviation, 0.25 * resolution)  # Rounding alone is a quarter of a step, on average.


@mypyc_attr(acyclic=True)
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
        return self.was_familiar()

    def was_familiar(self) -> bool:
        """The same of the last reading."""
        return self.recurs and self._familiar and self.burst <= LONGEST_BURST

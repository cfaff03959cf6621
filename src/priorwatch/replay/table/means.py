"""Finding the hourly means with which an export of a sensor's history may begin."""

import itertools
import math
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, Final

from priorwatch.core.times import HOUR
from priorwatch.replay.table.sorting import Columns, kept_rows

FEWEST_MEANS: Final = 6

Sensor = tuple[Any, ...]


class HourlyMeans:
    """A sensor's first rows are means if they are all on the hour and others follow.

    The columns `names` tell the sensors apart. `see` every row, `settle`, and then take the rows `without` the means.
    """

    def __init__(self, names: Sequence[int]) -> None:
        self._names = names
        self._on_the_hour: dict[Sensor, array[float]] = {}
        self._first_other: dict[Sensor, float] = {}
        self._ends: dict[Sensor, float] = {}  # For each sensor that has means, when they end.
        self._last_end = -math.inf

    def see(self, times: Sequence[float], columns: Columns) -> None:
        first_other = self._first_other
        for time, sensor in zip(times, self._sensors(columns), strict=False):
            if not time % HOUR:
                self._on_the_hour.setdefault(sensor, array("d")).append(time)
            elif time < first_other.get(sensor, math.inf):
                first_other[sensor] = time

    def settle(self) -> int:
        """Return how many rows are means."""
        total = 0
        for sensor, end in self._first_other.items():
            count = sum(time < end for time in self._on_the_hour.get(sensor, ()))
            if count >= FEWEST_MEANS:
                self._ends[sensor], self._last_end = end, max(self._last_end, end)
                total += count
        return total

    def without(self, times: Sequence[float], columns: Columns) -> tuple[Sequence[float], Columns]:
        """The other rows of a batch that is in order of time."""
        if times[0] >= self._last_end:
            return times, columns
        sensors = self._sensors(columns)
        kept = [time >= self._ends.get(sensor, -math.inf) for time, sensor in zip(times, sensors, strict=False)]
        return kept_rows(times, columns, kept)

    def _sensors(self, columns: Columns) -> Iterable[Sensor]:
        return zip(*(columns[name] for name in self._names), strict=True) if self._names else itertools.repeat(())

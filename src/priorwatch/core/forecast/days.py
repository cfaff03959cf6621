"""The daily swing as the last days showed it. Bins are too wide to tell its height and its hour well.

This is not `series.Cycle`, which says what a stream usually reads at each hour, and into which a steady drain would
put a sawtooth. The swing is what is left of the day once any trend is taken out, and it has a value at every moment.
"""

import math
from array import array
from typing import Any, Final

from priorwatch.core.series.spread import median
from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.core.times import DAY, HOUR

TURN: Final = 2.0 * math.pi / DAY  # Radians a second.
WIDEST_SPACING: Final = 7 * HOUR  # A day in which two readings are farther apart is left out.
DAYS_TO_AGREE: Final = 4
MOST_DAYS: Final = 14  # The swing rests on at most so many.
CLEAR: Final = 3.5  # A swing is believed when it is this many standard errors high.
UNALIKE: Final = 0.05  # However alike the past days were, the next one's swing is uncertain by this share.


class Days(Stateful):
    """Finds each day's two harmonics from the slopes between hourly means, to which a steady trend adds nothing.

    `swing` is their mean over the days that are alike, so it leaves out a refill. It is empty unless they agree.

    An hour is taken as a point: the mean of its readings, at the mean of their times. `HourlyMean` has no such time,
    and with one reading on each hour it would make the swing half an hour late.
    """

    layout = Layout("days", 2, "swing doubt offset _days _today _time _value _count _times _values _until")

    def __init__(self) -> None:
        self.swing: list[float] = []  # The weights of cos θ, sin θ, cos 2θ and sin 2θ, for the time of day θ,
        self.doubt = 0.0  # the sd of the swing that they give,
        self.offset = 0.0  # and the seconds from steady time to local time.
        self._days = array("d")  # Four such weights for each whole day,
        self._today: list[float] = []  # and for this one, unless a part of it was missed.
        self._time = self._value = 0.0  # The last hour's means.
        self._count = self._times = self._values = self._until = 0.0  # This hour's sums, and its end.

    def update(self, x: float, time: float, local_time: float) -> bool:
        """Takes in a reading. Returns whether the swing has changed."""
        changed = False
        if not self._until - 2.0 * HOUR < local_time < self._until:
            if self._count > 0.0 and self._pass_to(self._times / self._count, self._values / self._count):
                changed, self.offset = bool(self.swing), local_time - time
                self._agree()
                changed = changed or bool(self.swing)
            self._count = self._times = self._values = 0.0
            self._until = local_time - local_time % HOUR + HOUR
        self._count += 1.0
        self._times += local_time
        self._values += x
        return changed

    def at(self, time: float) -> float:
        """The swing at this steady time."""
        swing, angle = self.swing, (time + self.offset) % DAY * TURN
        if not swing:
            return 0.0
        cos, sin = math.cos(angle), math.sin(angle)
        return swing[0] * cos + swing[1] * sin + swing[2] * (cos * cos - sin * sin) + swing[3] * 2.0 * cos * sin

    def _pass_to(self, time: float, value: float) -> bool:
        """Goes on to the next hour's means. Returns whether a day has ended."""
        start, rise, midnight = self._time, value - self._value, time - time % DAY
        self._time, self._value = time, value
        if not 0.0 < time - start <= WIDEST_SPACING:
            self._today = []
        elif start >= midnight:
            self._add(start, time, rise / (time - start))
        else:
            self._add(start, midnight, rise / (time - start))
            self._days, self._today = (self._days + array("d", self._today))[-4 * MOST_DAYS :], [0.0] * 4
            self._add(midnight, time, rise / (time - start))
            return True
        return False

    def _add(self, start: float, end: float, slope: float) -> None:
        """The Fourier integrals, by parts."""
        for i in range(0, len(self._today), 2):
            turn = TURN * (i // 2 + 1)
            weight = 2.0 * slope / (DAY * turn * turn)
            self._today[i] += weight * (math.cos(turn * end) - math.cos(turn * start))
            self._today[i + 1] += weight * (math.sin(turn * end) - math.sin(turn * start))

    def _agree(self) -> None:
        days: list[list[float]] = [self._days[i : i + 4].tolist() for i in range(0, len(self._days), 4)]
        self.swing, self.doubt = [], 0.0
        if len(days) < DAYS_TO_AGREE:
            return
        middle = [median([day[k] for day in days]) for k in range(4)]
        usual = median([_squares(day, middle) for day in days])
        days = [day for day in days if _squares(day, middle) <= 9.0 * usual]
        mean = [sum([day[k] for day in days], 0.0) / len(days) for k in range(4)]
        variance = sum([_squares(day, mean) for day in days], 0.0) / (len(days) * (len(days) - 1))
        height = _squares(mean, [0.0] * 4)
        if height > CLEAR * CLEAR * variance:
            self.swing, self.doubt = mean, math.sqrt(variance + UNALIKE * UNALIKE * height)

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        """Version 1 held the days in a list, which takes more room."""
        return saved.fields | {"days": array("d", saved.fields["days"])}


def _squares(a: list[float], b: list[float]) -> float:
    return sum([(a[k] - b[k]) * (a[k] - b[k]) for k in range(4)], 0.0)

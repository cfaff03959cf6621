"""The daily and weekly cycle of a series."""

from array import array
from typing import Final

from priorwatch.core.reading import LARGEST_SINGLE
from priorwatch.core.state import Layout, Stateful

HOURS: Final = 24
WEEK_HOURS: Final = 7 * HOURS
SATURDAY: Final = 5 * HOURS
"""The hours of a day, those of a week, and the hour of the week at which the weekend begins."""

DAYS_REMEMBERED: Final = 14.0
LIKE_DAYS_REMEMBERED: Final = 6.0
"""An hour's mean rests on the first of these numbers of days, and a departure from it on the second."""

ALIKE_HOURS: Final = 2.0
"""The hours of a day go up and down together, so that chance departures have this many times the variance."""


def mean_of(values: list[float]) -> float:
    """It is exact where they are all the same."""
    first, total = values[0], 0.0
    for x in values:
        total += x - first
    return first + total / len(values)


def cell_of(hour: int) -> int:
    """The hour of the week, from Monday at 00:00. Hour 0 of the epoch began a Thursday.

    >>> cell_of(9), cell_of(4 * 24 + 9)
    (81, 9)
    """
    return (hour + 3 * HOURS) % WEEK_HOURS


class Cycle(Stateful):
    """A mean for each hour of the day, and how far each day of the week departs from it."""

    layout = Layout("cycle", 1, "_means _departures _days _like_days _squares")

    def __init__(self) -> None:
        self._means = array("d", [0.0] * HOURS)
        self._departures = array("f", [0.0] * WEEK_HOURS)  # They are most of a stream's memory, and need few digits.
        self._days = array("B", [0] * HOURS)  # How many days each mean rests on,
        self._like_days = array("B", [0] * WEEK_HOURS)  # and each departure.
        self._squares = [0.0] * 7  # The sum of each day's squared departures.

    def has_seen(self, hour: int) -> bool:
        """Whether it has seen this hour of the day."""
        return bool(self._days[hour % HOURS] > 0)

    def has_seen_like(self, hour: int) -> bool:
        """Whether it has seen this hour on a day like this one. Weekdays are alike until they have shown otherwise."""
        cell = cell_of(hour)
        like_days: int = self._like_days[cell]
        if like_days > 0:
            return True
        return cell < SATURDAY and any(self._like_days[cell % HOURS : SATURDAY : HOURS])

    def mean(self, hour: int, trust: float) -> float:
        """What is usual for this hour, where a share `trust` of the day's departure is believed."""
        mean: float = self._means[hour % HOURS] + trust * self._departures[cell_of(hour)]
        return mean

    def level(self) -> float:
        """The mean over the hours of the day that it has seen. It must have seen one."""
        means: list[float] = self._means.tolist()
        if 0 in self._days:
            means = [mean for slot, mean in enumerate(means) if self._days[slot] > 0]
        return mean_of(means)

    def trust(self, hour: int, variance: float) -> float:
        """The share of this day's departures that is real, for hours that scatter with this variance.

        Under a normal prior of variance τ², the posterior mean of a departure that rests on n days is
        1 − (σ²/n)/(τ² + σ²/n) of it. The mean square of the day's departures stands for τ² + σ²/n.
        """
        cell = cell_of(hour)
        days: int = self._like_days[cell]
        squares, noise = self._squares[cell // HOURS], ALIKE_HOURS * HOURS * variance
        return 1.0 - noise / (days * squares) if days * squares > noise else 0.0

    def doubt(self, hour: int, trust: float) -> float:
        """The variance of `mean`, as a share of that of one hour."""
        return 1.0 / max(float(self._days[hour % HOURS]), 1.0) + trust / max(float(self._like_days[cell_of(hour)]), 1.0)

    def learn(self, hour: int, x: float, trust: float) -> None:
        slot, cell = hour % HOURS, cell_of(hour)
        days = min(float(self._days[slot]) + 1.0, DAYS_REMEMBERED)
        like_days = min(float(self._like_days[cell]) + 1.0, LIKE_DAYS_REMEMBERED)
        if days == 1.0 or self.has_seen_like(hour):  # The first Saturday says how Saturdays depart, and nothing else.
            self._means[slot] += (x - self.mean(hour, trust)) / days
            self._days[slot] = int(days)
        before: float = self._departures[cell]
        departure: float = before + (x - self._means[slot] - before) / like_days
        self._departures[cell] = min(max(departure, -LARGEST_SINGLE), LARGEST_SINGLE)
        self._like_days[cell] = int(like_days)
        day, after = cell // HOURS, float(self._departures[cell])
        self._squares[day] += after * after - before * before
        if slot == 0 or self._squares[day] < before * before:  # So that rounding errors neither pile up nor dominate.
            self._sum_squares(day)

    def _sum_squares(self, day: int) -> None:
        departures: list[float] = self._departures[day * HOURS : (day + 1) * HOURS].tolist()
        squares = 0.0
        for departure in departures:
            squares += departure * departure
        self._squares[day] = squares

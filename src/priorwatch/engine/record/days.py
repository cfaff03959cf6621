"""What a stream's stretches come to: the figures of each day, its times beyond the limit, and its gaps."""

import math
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Final

from priorwatch.engine.record.stretches import UNUSUAL_GAP, Stretch

_EPOCH: Final = date(1970, 1, 1)


class LocalDays:
    """Days since 1970, in one zone."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._midnights: dict[int, float] = {}

    def date_of(self, day: int) -> date:
        return _EPOCH + timedelta(days=day)

    def start_of(self, day: int) -> float:
        if day not in self._midnights:
            self._midnights[day] = datetime.combine(self.date_of(day), time(), self._zone).timestamp()
        return self._midnights[day]


class Day:
    """One stream's. A reading stands until the next, and each day has its own part of the time between the two.

    `low` and `high` are infinite where no reading had a value.
    """

    def __init__(self, day: int) -> None:
        self.day = day
        self.readings = 0
        self.low = math.inf
        self.high = -math.inf
        self.has_limit = False
        self.beyond_limit = 0.0
        self.longest_gap = 0.0
        self._numbers = 0
        self._total = 0.0

    def mean(self) -> float:
        return min(max(self._total / self._numbers, self.low), self.high) if self._numbers else math.nan

    def add(self, stretch: Stretch) -> None:
        self.readings += stretch.readings
        self._numbers += stretch.numbers
        self._total += stretch.total
        self.low, self.high = min(self.low, stretch.low), max(self.high, stretch.high)
        self.beyond_limit += stretch.seconds_beyond
        self.longest_gap = max(self.longest_gap, stretch.longest_gap)
        self.has_limit = self.has_limit or not math.isnan(stretch.below)

    def add_gap(self, seconds: float, after: Stretch) -> None:
        self.longest_gap = max(self.longest_gap, seconds)
        self.beyond_limit += seconds if after.ends_beyond else 0.0
        self.has_limit = self.has_limit or not math.isnan(after.below)


class Breach:
    """A time beyond the limit. Its `seconds` are fewer than from `start` to `end` if it was so on and off."""

    def __init__(self, start: float) -> None:
        self.start = self.end = start
        self.seconds = 0.0
        self.worst = math.nan
        self.has_ended = True
        self._excess = -math.inf

    def add(self, stretch: Stretch, until: float) -> None:
        """`until` is the time of the reading after it."""
        self.end = until if stretch.ends_beyond else stretch.last
        self.seconds += stretch.seconds_beyond + self.end - stretch.last
        for value, excess in [(stretch.low, stretch.below - stretch.low), (stretch.high, stretch.high - stretch.above)]:
            if excess > self._excess:
                self.worst, self._excess = value, excess


class Timeline:
    """A stream's `stretches`, in order. Its last reading is known to have stood for `quiet_for` seconds."""

    def __init__(self, stretches: list[Stretch], quiet_for: float = 0.0) -> None:
        self.stretches = stretches
        self.end = stretches[-1].last + quiet_for if stretches else -math.inf

    def _next_reading(self, index: int) -> float:
        return self.stretches[index + 1].first if index + 1 < len(self.stretches) else self.end

    def days(self, calendar: LocalDays, first: int, last: int) -> list[Day]:
        """Those from `first` to `last` on which it is known, even if they have no reading."""
        days: dict[int, Day] = {}
        for index, stretch in enumerate(self.stretches):
            until = self._next_reading(index)
            for day in range(max(stretch.day, first), last + 1):
                if day > stretch.day and calendar.start_of(day) >= until:
                    break
                if day not in days:
                    days[day] = Day(day)
                if day == stretch.day:
                    days[day].add(stretch)
                gap = min(until, calendar.start_of(day + 1)) - max(stretch.last, calendar.start_of(day))
                days[day].add_gap(max(gap, 0.0), stretch)
        return [days[day] for day in sorted(days)]

    def breaches(self) -> list[Breach]:
        found: list[Breach] = []
        goes_on = False
        for index, stretch in enumerate(self.stretches):
            if stretch.readings_beyond:
                if not goes_on:
                    found.append(Breach(stretch.first))
                found[-1].add(stretch, self._next_reading(index))
            goes_on = stretch.ends_beyond
        if goes_on:
            found[-1].has_ended = False
        return found

    def gaps(self, shortest: float) -> list[tuple[float, float]]:
        """When each gap began and ended that is unusual for this stream, and has at least so many seconds."""
        gaps = [(stretch.last, self._next_reading(index)) for index, stretch in enumerate(self.stretches)]
        paces = [(stretch.pace(), stretch.readings - 1) for stretch in self.stretches]
        usual = _median(paces + [(end - start, 1) for start, end in gaps[:-1]])
        return [(start, end) for start, end in gaps if end - start >= max(shortest, UNUSUAL_GAP * usual)]


def _median(counted: list[tuple[float, int]]) -> float:
    """Of numbers that each occur so many times, or 0 if there are none."""
    left = sum([count for _, count in counted]) / 2
    for number, count in sorted(counted):
        left -= count
        if count and left <= 0:
            return number
    return 0.0

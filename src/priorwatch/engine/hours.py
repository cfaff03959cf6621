"""Hours, written as OpenStreetMap's `opening_hours`, as spans of wall time."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from typing import Any, Final

from priorwatch.core.times import DAY

Span = tuple[float, float]
"""It includes its start, and not its end."""

LOOK_AHEAD: Final = 8 * DAY

LOOK_AGAIN: Final = 60.0
"""Whoever waits for hours to change looks at the wall clock this often, since it may be set or may sleep."""

LONGEST_SHIFT: Final = 3 * 3600.0
"""No clock change is larger than this."""


class Calendar:
    """Where hours are kept: in this time zone, with the public holidays of this country."""

    def __init__(self, zone: tzinfo, country: str | None = None) -> None:
        self.zone = zone
        self.country = country


PLAIN_CALENDAR: Final = Calendar(UTC)


class Hours:
    """The hours of `text`, or all that are `outside` them. Each span goes on for `linger` seconds more.

    >>> Hours("22:00-07:00", PLAIN_CALENDAR).spans(0.0, DAY)
    [(0.0, 25200.0), (79200.0, 86400.0)]
    """

    def __init__(self, text: str, calendar: Calendar, outside: bool = False, linger: float = 0.0) -> None:
        from opening_hours import OpeningHours  # A config with no hours is spared its memory.

        # It is given no zone: it takes only one that has a name, which the machine's own may lack.
        self._parsed: Any = OpeningHours(text, country=calendar.country)
        self._zone = calendar.zone
        self._outside = outside
        self._linger = linger
        # The last answer, and the times for which it holds.
        self._includes = False
        self._from = self._until = math.nan

    def spans(self, start: float, end: float) -> list[Span]:
        """The parts of this time that are within the hours, in order."""
        earlier = start - self._linger - LONGEST_SHIFT  # An hour that the clocks repeat is known by what came before.
        limits = [self._local(earlier), self._local(end + LONGEST_SHIFT)]
        found = [
            (self._wall(begins), self._wall(ends) + self._linger)
            for begins, ends, state, _ in self._parsed.intervals(*limits)
            if (str(state) == "open") != self._outside
        ]
        return gaps(gaps(found, start, end), start, end)

    def _local(self, wall: float) -> datetime:
        return datetime.fromtimestamp(wall, self._zone).replace(tzinfo=None)

    def _wall(self, local: datetime) -> float:
        """When the clocks first show this time, or jump past it."""
        wall = min([local.replace(tzinfo=self._zone, fold=fold).timestamp() for fold in (0, 1)])
        while self._local(wall + 0.001) < local:
            wall += 60.0
        return wall

    def includes(self, wall: float) -> bool:
        if not self._from <= wall < self._until:
            spans = self.spans(wall, wall + LOOK_AHEAD)
            begins, ends = spans[0] if spans else (wall + LOOK_AHEAD, math.inf)
            self._includes = begins <= wall
            self._from, self._until = wall, ends if self._includes else begins
        return self._includes

    def holds_until(self, wall: float) -> float:
        """When `includes` will next be different. If that is far off, this is some days ahead instead."""
        self.includes(wall)
        return self._until

    def changes_soon(self, wall: float) -> bool:
        """Whether `holds_until` gives a true change."""
        return self.holds_until(wall) < self._from + LOOK_AHEAD


def gaps(spans: Iterable[Span], start: float, end: float) -> list[Span]:
    """The parts of this time that none of the spans covers.

    >>> gaps([(4.0, 6.0), (0.0, 2.0), (5.0, 7.0)], 1.0, 9.0)
    [(2.0, 4.0), (7.0, 9.0)]
    """
    found: list[Span] = []
    for begins, ends in sorted([*spans, (end, math.inf)]):
        if start < min(begins, end) and begins < ends:
            found.append((start, min(begins, end)))
        if begins < ends:
            start = max(start, ends)
    return found

"""Exact figures of every reading, in a form that is small and that can be added to in any order."""

import math
import struct
from collections.abc import Callable
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.times import DAY, ZONE_STEP
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.record.point import BEYOND, INFERRED, Point, without_copies

MOST_A_DAY: Final = 64
"""A stream with more stretches in one day has the shortest joined. The day's figures stay exact."""

UNUSUAL_GAP: Final = 3.5
"""A gap this many times the mean of a stretch ends it, so that late readings can fill the gap,"""

SHORTEST_BREAK: Final = 5.0
"""if it has at least so many seconds."""

_STORED: Final = struct.Struct("<iddQQQ?ddddddd")


@mypyc_attr(acyclic=True)
class Stretch:
    """Consecutive readings of one stream on one day. `day` is the local date, in days since 1970.

    A reading stands until the next. The limits are `below` and `above`, or NaN where there are none.
    """

    def __init__(self, day: int, time: float, below: float, above: float) -> None:
        self.day = day
        self.first = self.last = time
        self.readings = 0
        self.numbers = 0  # How many of them had a value,
        self.readings_beyond = 0  # and how many were beyond the limit.
        self.ends_beyond = False
        self.total = 0.0
        self.low = math.inf
        self.high = -math.inf
        self.seconds_beyond = 0.0  # From its first reading to its last,
        self.longest_gap = 0.0  # as this is.
        self.below = below
        self.above = above

    def add(self, time: float, value: float, is_beyond: bool) -> None:
        self._pass_time(time)
        self.ends_beyond = is_beyond
        self.readings += 1
        if is_beyond:
            self.readings_beyond += 1
        if not math.isnan(value):
            self.numbers += 1
            self.total += value
            if value < self.low:
                self.low = value
            if value > self.high:
                self.high = value

    def _pass_time(self, time: float) -> None:
        gap, self.last = time - self.last, time
        if gap > self.longest_gap:
            self.longest_gap = gap
        if self.ends_beyond:
            self.seconds_beyond += gap

    def goes_on_with(self, day: int, time: float, is_beyond: bool, pace: float) -> bool:
        """Whether a reading of this time belongs to it: the day and the side are the same, and the gap is usual."""
        gap = time - self.last
        if day != self.day or is_beyond != self.ends_beyond or gap < 0.0:
            return False
        return gap < SHORTEST_BREAK or gap <= UNUSUAL_GAP * pace

    def pace(self) -> float:
        """The mean gap between its readings, or 0 if it has only one."""
        return (self.last - self.first) / (self.readings - 1) if self.readings > 1 else 0.0

    def span(self) -> float:
        return self.last - self.first

    def join(self, later: "Stretch") -> None:
        """Take in one that begins no earlier. If the two overlap, the time beyond the limit is an estimate."""
        overlaps = later.first < self.last
        self.readings += later.readings
        self.numbers += later.numbers
        self.readings_beyond += later.readings_beyond
        self.total += later.total
        self.low, self.high = min(self.low, later.low), max(self.high, later.high)
        if not overlaps:
            self._pass_time(later.first)
        if later.last >= self.last:
            self.last, self.ends_beyond, self.below, self.above = (
                later.last,
                later.ends_beyond,
                later.below,
                later.above,
            )
            self.longest_gap = max(self.longest_gap, later.longest_gap)
        if overlaps:
            self.seconds_beyond = self.span() * self.readings_beyond / self.readings
        else:
            self.seconds_beyond += later.seconds_beyond

    def is_continued_by(self, later: "Stretch", pace: float) -> bool:
        """Whether they would have been one, had their readings been counted together."""
        one_sided = later.readings_beyond == (later.readings if later.ends_beyond else 0)
        same_limits = self.has_limits(later.below, later.above)
        return one_sided and same_limits and self.goes_on_with(later.day, later.first, later.ends_beyond, pace)

    def has_limits(self, below: float, above: float) -> bool:
        return math.isnan(below) if math.isnan(self.below) else below == self.below and above == self.above

    def pack(self) -> bytes:
        counts = self.readings, self.numbers, self.readings_beyond, self.ends_beyond
        figures = self.total, self.low, self.high, self.seconds_beyond, self.longest_gap, self.below, self.above
        return _STORED.pack(self.day, self.first, self.last, *counts, *figures)


def pack_stretches(stretches: list[Stretch]) -> bytes:
    return b"".join([stretch.pack() for stretch in stretches])


def unpack_stretches(packed: bytes) -> list[Stretch]:
    stretches: list[Stretch] = []
    for row in _STORED.iter_unpack(packed):
        one = Stretch(row[0], row[1], row[12], row[13])
        one.last, one.readings, one.numbers, one.readings_beyond = row[2], row[3], row[4], row[5]
        one.ends_beyond, one.total, one.low, one.high = row[6], row[7], row[8], row[9]
        one.seconds_beyond, one.longest_gap = row[10], row[11]
        stretches.append(one)
    return stretches


def day_of(time: float, zone: Zone) -> int:
    return math.floor((time + zone.utc_offset(time)) / DAY)


def stretches_of(points: list[Point], zone: Zone, below: float, above: float) -> list[Stretch]:
    """The points must be in order of time."""
    stretches: list[Stretch] = []
    day, same_day_until = 0, -math.inf
    for point in points:
        time, flags = point.time, point.flags
        if flags & INFERRED:
            continue
        if time >= same_day_until:
            day, same_day_until = day_of(time, zone), time - time % ZONE_STEP + ZONE_STEP
        is_beyond = flags & BEYOND != 0
        pace = _pace(stretches) if stretches and time - stretches[-1].last >= SHORTEST_BREAK else 0.0
        if not stretches or not stretches[-1].goes_on_with(day, time, is_beyond, pace):
            stretches.append(Stretch(day, time, below, above))
        stretches[-1].add(time, point.value, is_beyond)
    return _bounded(stretches)


def _pace(stretches: list[Stretch]) -> float:
    """The gap to be expected after these. One reading has no pace, so it goes by what came before it."""
    last = stretches[-1]
    if last.readings > 1 or len(stretches) == 1:
        return last.pace()
    return stretches[-2].pace() or last.first - stretches[-2].last


def extend(stretches: list[Stretch], more: list[Stretch]) -> None:
    """Add stretches that were counted later. They are only put in order by `in_order`."""
    for stretch in more:
        follows = bool(stretches) and stretch.first > stretches[-1].last
        if follows and stretches[-1].is_continued_by(
            stretch, stretches[-1].pace() or stretch.pace() or _pace(stretches)
        ):
            stretches[-1].join(stretch)
        else:
            stretches.append(stretch)


def in_order(stretches: list[Stretch], zone: Zone, kept: Callable[[float, float], list[Point]]) -> list[Stretch]:
    """The same readings as stretches that follow one another. Those given may be changed.

    Late readings make stretches overlap. Such a time is counted again if the points `kept` of it are all its readings.
    """
    ordered: list[Stretch] = []
    for group in _overlapping(sorted(stretches, key=_first_of)):
        whole = group[0]
        for other in group[1:]:
            whole.join(other)
        points = [point for point in kept(whole.first, whole.last) if not point.has(INFERRED)] if group[1:] else []
        is_complete = len(points) >= whole.readings
        extend(
            ordered, stretches_of(without_copies(points), zone, whole.below, whole.above) if is_complete else [whole]
        )
    return _bounded(ordered)


def _first_of(stretch: Stretch) -> float:
    return stretch.first


def _overlapping(stretches: list[Stretch]) -> list[list[Stretch]]:
    groups: list[list[Stretch]] = []
    last = -math.inf
    for stretch in stretches:
        if stretch.first > last:
            groups.append([])
        groups[-1].append(stretch)
        last = max(last, stretch.last)
    return groups


def by_day(stretches: list[Stretch]) -> dict[int, list[Stretch]]:
    days: dict[int, list[Stretch]] = {}
    for stretch in stretches:
        days.setdefault(stretch.day, []).append(stretch)
    return days


def _bounded(stretches: list[Stretch]) -> list[Stretch]:
    if len(stretches) <= MOST_A_DAY:
        return stretches
    return [stretch for day in by_day(stretches).values() for stretch in _shortest_joined(day)]


def _shortest_joined(stretches: list[Stretch]) -> list[Stretch]:
    """So long gaps and long excursions stay apart."""
    while len(stretches) > MOST_A_DAY:
        spans = sorted([stretches[i + 1].last - stretches[i].first for i in range(len(stretches) - 1)])
        longest = spans[min(len(stretches) - MOST_A_DAY, len(spans) // 2)]
        joined = stretches[:1]
        for stretch in stretches[1:]:
            if stretch.last - joined[-1].first <= longest:
                joined[-1].join(stretch)
            else:
                joined.append(stretch)
        stretches = joined
    return stretches

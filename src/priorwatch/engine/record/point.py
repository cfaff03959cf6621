"""A reading as charts and history keep it, and the bytes that it is stored as."""

import math
import struct
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.reading import LARGEST_SINGLE

# A point's flags.
AFTER_GAP: Final = 1
"""Nothing was heard for a while before it."""

BEYOND: Final = 2
"""It is beyond the limit that held at the time."""

LATE: Final = 4
"""It came after a newer reading, so it may be a copy of one that came on time."""

INFERRED: Final = 8
"""No sensor sent it: it is a value that still stands, or the most that a quiet counter can be running at."""

POINT_SIZE: Final = 25
_STORED: Final = struct.Struct("<ddffB")  # The range is kept as distances from the value, which need fewer digits.
_pack: Final = _STORED.pack


class Verdict:
    """What a stream made of a reading. `low` to `high` is the 95% credible band. It is never stored on disk."""

    def __init__(self, estimate: float, low: float, high: float, p_h1: float, alarm: bool) -> None:
        self.estimate = estimate
        self.low = low
        self.high = high
        self.p_h1 = p_h1
        self.alarm = alarm
        self.channels: list[float] = []  # Those of a vector whose value is a distance, or the signals of a value.


@mypyc_attr(acyclic=True)
class Point:
    """One number of one reading, and the range in which it would have been ordinary. What is undefined is NaN."""

    def __init__(
        self, time: float, value: float, expected_low: float = math.nan, expected_high: float = math.nan, flags: int = 0
    ) -> None:
        self.time = time
        self.value = value
        self.expected_low = expected_low
        self.expected_high = expected_high
        self.flags = flags
        self.verdict: Verdict | None = None

    def has(self, flag: int) -> bool:
        return self.flags & flag != 0

    def pack(self) -> bytes:
        below, above = self.expected_low - self.value, self.expected_high - self.value
        if abs(below) > LARGEST_SINGLE or abs(above) > LARGEST_SINGLE:
            below = above = math.nan
        return _pack(self.time, self.value, below, above, self.flags)


def pack_points(points: list[Point]) -> bytes:
    return b"".join([point.pack() for point in points])


def unpack_points(packed: bytes, start: float = -math.inf, end: float = math.inf) -> list[Point]:
    """Those from `start` to `end`, in order of time."""
    points: list[Point] = []
    in_order, previous = True, -math.inf
    for row in _STORED.iter_unpack(packed):
        time: float = row[0]
        if start <= time <= end:
            value: float = row[1]
            below: float = row[2]
            above: float = row[3]
            points.append(Point(time, value, value + below, value + above, row[4]))
            in_order, previous = in_order and time >= previous, time
    if not in_order:
        points.sort(key=time_of)
    return points


def time_of(point: Point) -> float:
    return point.time


def without_copies(points: list[Point], known: list[Point] | None = None) -> list[Point]:
    """Leave out each late point that has the time and the value of another, or of a `known` one.

    >>> points = [Point(1.0, 5.0, flags=LATE), Point(1.0, 5.0), Point(1.0, 5.0), Point(1.0, 6.0, flags=LATE)]
    >>> [point.value for point in without_copies(points)]
    [5.0, 5.0, 6.0]
    """
    if not [point for point in points if point.flags & LATE]:
        return points
    seen = {_identity(point) for point in points if not point.has(LATE)} | {_identity(point) for point in known or []}
    kept: list[Point] = []
    for point in points:
        if not point.has(LATE) or _identity(point) not in seen:
            kept.append(point)
            seen.add(_identity(point))
    return kept


def _identity(point: Point) -> tuple[float, float]:
    return point.time, math.inf if math.isnan(point.value) else point.value

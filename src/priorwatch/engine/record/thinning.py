"""The one way in which points are thinned, and how room for them is shared among streams."""

import math
from typing import Final

from priorwatch.engine.record.point import AFTER_GAP, Point

FEWEST_POINTS: Final = 4
"""The first, the last, the lowest and the highest."""


def thin(points: list[Point], most: int, spared: set[int] | None = None) -> list[Point]:
    """At most so many of these points: the first, the last, and the lowest and the highest of equal spans of time.

    They must be in order of time. Those whose indices are `spared` are kept as well. A gap moves to the next point.

    >>> points = [Point(float(t), 9.0 if t == 5 else 1.0) for t in range(100)]
    >>> [(point.time, point.value) for point in thin(points, 4)]
    [(0.0, 1.0), (5.0, 9.0), (99.0, 1.0)]
    """
    if len(points) <= most:
        return points
    chosen = _extremes(points, max(1, (most - 2) // 2)) | {0, len(points) - 1} | (spared or set())
    kept: list[Point] = []
    gap = 0
    for index in range(len(points)):
        point = points[index]
        gap |= point.flags & AFTER_GAP
        if index in chosen:
            point.flags, gap = point.flags | gap, 0
            kept.append(point)
    return kept


def _extremes(points: list[Point], spans: int) -> set[int]:
    start = points[0].time
    width = (points[-1].time - start) / spans or 1.0
    chosen: set[int] = set()
    span = lowest = highest = 0
    low, high, next_span = math.inf, -math.inf, start + width
    for index in range(len(points)):
        point = points[index]
        if point.time >= next_span and span < spans - 1:
            chosen.add(lowest)
            chosen.add(highest)
            span = min(max(int((point.time - start) / width), span + 1), spans - 1)
            lowest = highest = index
            low, high, next_span = math.inf, -math.inf, start + (span + 1) * width
        if point.value < low:
            lowest, low = index, point.value
        if point.value > high:
            highest, high = index, point.value
    return chosen | {lowest, highest}


def fair_share(sizes: list[int], room: int) -> int:
    """The size to which the largest must be cut for all to fit. What the small ones do not need goes to the others.

    >>> fair_share([1, 1, 50, 90], 62), fair_share([1, 5], 62)
    (30, 62)
    """
    left, room_left = len(sizes), room
    for size in sorted(sizes):
        if size * left > room_left:
            return room_left // left
        left, room_left = left - 1, room_left - size
    return room

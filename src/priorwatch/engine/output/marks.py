"""Readings as history keeps them, and how a run of them is thinned without losing its extremes."""

import math
import struct
from typing import Final

Mark = tuple[float, float, float, float, bool]
"""A reading's time and value, the range that was expected of it (or NaN), and whether a gap comes before it."""

MARK_SIZE: Final = 25
_MARK: Final = struct.Struct("<ddff?")  # The range is kept as distances from the value, which need fewer digits.
_pack: Final = _MARK.pack
_FARTHEST: Final = 3e38


def pack_mark(time: float, value: float, low: float, high: float, gap: bool) -> bytes:
    below, above = low - value, high - value
    if abs(below) > _FARTHEST or abs(above) > _FARTHEST:
        below = above = math.nan
    return _pack(time, value, below, above, gap)


def pack_marks(marks: list[Mark]) -> bytes:
    return b"".join([pack_mark(time, value, low, high, gap) for time, value, low, high, gap in marks])


def unpack_marks(packed: bytes, start: float = -math.inf, end: float = math.inf) -> list[Mark]:
    """Those from `start` to `end`, in order of time, and each only once."""
    marks: list[Mark] = []
    last_time = last_value = math.nan
    for row in sorted(_MARK.iter_unpack(packed)):
        time: float = row[0]
        value: float = row[1]
        if start <= time <= end and (time != last_time or value != last_value):
            below: float = row[2]
            above: float = row[3]
            marks.append((time, value, value + below, value + above, row[4]))
            last_time, last_value = time, value
    return marks


def thin(marks: list[Mark], most: int) -> list[Mark]:
    """At most so many of these marks: the first, the last, and the lowest and the highest of equal spans of time.

    >>> marks = [(float(t), 9.0 if t == 5 else 1.0, 0.0, 2.0, False) for t in range(100)]
    >>> [(time, value) for time, value, *_ in thin(marks, 4)]
    [(0.0, 1.0), (5.0, 9.0), (99.0, 1.0)]
    """
    if len(marks) <= most:
        return marks
    spans, start = (most - 2) // 2, marks[0][0]
    width = (marks[-1][0] - start) / spans or 1.0
    chosen = {0, len(marks) - 1}
    span = lowest = highest = 0
    low = high = marks[0][1]
    for index in range(len(marks)):
        time, value = marks[index][0], marks[index][1]
        here = min(int((time - start) / width), spans - 1)
        if here != span:
            chosen.update([lowest, highest])
            span, lowest, highest, low, high = here, index, index, value, value
        elif value < low:
            lowest, low = index, value
        elif value > high:
            highest, high = index, value
    chosen.update([lowest, highest])

    kept: list[Mark] = []
    gap = False
    for index in range(len(marks)):
        mark = marks[index]
        gap = gap or mark[4]
        if index in chosen:
            kept.append((mark[0], mark[1], mark[2], mark[3], gap))
            gap = False
    return kept

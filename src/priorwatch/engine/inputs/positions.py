"""Tells an array of several sensors, such as three phases, from a batch of one sensor's readings.

Where positions do name sensors, it tells when they no longer can.
"""

from itertools import pairwise
from typing import Final

from priorwatch.core.state import Layout, Stateful

MERGED: Final = (
    "the records of one message are of several sensors, and share a stream: set `id` to the path that tells them "
    'apart, or `id: "#"` to name them by position'
)

SHIFTED: Final = (
    "the array is shorter than it was, so its positions no longer say whose each reading is: mend the missing sensor, "
    "or send `forget` to the array's streams if it is gone for good"
)

GROWN: Final = 3
"""An array has grown once it has been longer in this many messages in a row."""

MOST_SENSORS: Final = 16
"""A longer array is a batch, even if it repeats itself as a waveform does."""

APART: Final = 4.0
CONCLUSIVE: Final = 10
"""It takes this many more messages that show several sensors than messages that do not."""

UNMOVED_FOR: Final = 20
"""A position is a dead sensor's once it has kept its value through so many messages that changed half of them all."""


class Positions(Stateful):
    """In a batch, each reading is about as near to the one before it as to the last message's at the same position.

    >>> mains = Positions()
    >>> [mains.are_sensors([230.0 + minute % 2, 0.0, 231.0]) for minute in range(12)][-3:]
    [False, True, True]
    """

    layout = Layout("positions", 1, "_last _most _stood _evidence _length _longer")

    def __init__(self) -> None:
        self._last: list[float | None] = []
        self._most = 0  # The most readings that one message has held.
        self._stood: list[int] = []  # For each position, the messages that have counted towards UNMOVED_FOR.
        self._evidence = 0
        self._length = 0  # That of the array with all its sensors,
        self._longer = 0  # and how many messages in a row have been longer.

    def has_shrunk(self, length: int) -> bool:
        """A sender that leaves out a dead sensor moves up those behind it, and nothing says which it was.

        >>> probes = Positions()
        >>> [probes.has_shrunk(length) for length in (3, 3, 3, 4, 3, 2, 3)]
        [False, False, False, False, False, True, False]
        """
        self._longer = self._longer + 1 if length > self._length else 0
        if self._longer == GROWN:
            self._length, self._longer = length, 0
        return length < self._length

    def are_sensors(self, values: list[float | None]) -> bool:
        """Take the array of one message, with None where it has no reading."""
        last, self._last = self._last, values
        self._most = max(self._most, len(values) - values.count(None))
        if self._most < 2:
            return False  # The other records are about something else, such as another measurement.
        if len(last) == len(values) and (self._has_stuck(last, values) or _keep_apart(last, values)):
            self._evidence = min(self._evidence + 1, 2 * CONCLUSIVE)
        else:
            self._evidence = max(self._evidence - 1, 0)
        return self._evidence >= CONCLUSIVE

    def _has_stuck(self, last: list[float | None], values: list[float | None]) -> bool:
        changed = [old != new for old, new in zip(last, values, strict=True)]
        counts = int(2 * changed.count(True) >= len(changed))
        stood = self._stood if len(self._stood) == len(values) else [0] * len(values)
        self._stood = [0 if changed[i] else min(stood[i] + counts, UNMOVED_FOR) for i in range(len(values))]
        return UNMOVED_FOR in self._stood


def _keep_apart(last: list[float | None], values: list[float | None]) -> bool:
    present = [value for value in values if value is not None]
    if present and any(old is None and new is None for old, new in zip(last, values, strict=True)):
        return True
    moved = [abs(new - old) for old, new in zip(last, values, strict=True) if old is not None and new is not None]
    return sum([abs(b - a) for a, b in pairwise(present)], 0.0) > APART * sum(moved, 0.0)

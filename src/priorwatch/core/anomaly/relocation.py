"""A series that has moved to another level and is otherwise as it was, like a sensor that is put in another room."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.anomaly.blocks import FEWEST_READINGS
from priorwatch.core.series.spread import median, median_deviation
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

ERRORS_KEPT: Final = 9
"""Where the readings of a trouble have settled is the median of this many."""

APART: Final = 3.0
"""Two levels are told apart if they differ by this many sds of a reading."""


@mypyc_attr(acyclic=True)
class Relocation(Stateful):
    """`offset` is how far the series has been moved since it was first heard.

    >>> relocation = Relocation()
    >>> for error in (-4.0, -9.1, 65535.0, -8.9, -9.0):
    ...     relocation.note(error)
    >>> relocation.is_displaced(scatter=0.2), relocation.move(), relocation.way_back()
    (True, -8.9, 8.9)
    """

    layout = Layout("relocation", 1, "offset _former _errors _weight _seconds")

    def __init__(self) -> None:
        self.offset = 0.0
        self._former = math.nan  # The offset before the last move.
        self._errors: tuple[float, ...] = ()  # Of the latest readings of a trouble.
        self._weight = 0.0  # How many readings the offset rests on, or 0 once it is settled.
        self._seconds = 0.0  # The time since the move.

    def note(self, error: float) -> None:
        self._errors = (error, *self._errors[: ERRORS_KEPT - 1])

    def forget_errors(self) -> None:
        self._errors = ()

    def keep_latest(self) -> None:
        self._errors = self._errors[:1]

    def latest_error(self) -> float:
        """Where the latest readings have settled, or 0 if there are none. Of two in the middle it is the smaller."""
        errors = self._errors or (0.0,)
        upper, lower = median(errors), -median([-error for error in errors])
        return min(max(lower, 0.0), upper)

    def typical_error(self) -> float:
        """The size of the latest errors, or 0 if there are none."""
        return median([abs(error) for error in self._errors] or [0.0])

    def way_back(self) -> float:
        """How far the level before the last move is from the present one, or NaN."""
        return self._former - self.offset

    def has_gone(self, way: float, scatter: float) -> bool:
        """Whether the latest readings have gone this far, for readings that scatter with this sd."""
        return bool(self._errors) and abs(median(self._errors) - way) < min(APART * scatter, abs(way) / 2.0)

    def is_displaced(self, scatter: float) -> bool:
        errors = self._errors
        return bool(errors) and abs(median(errors)) > APART * max(scatter, median_deviation(errors))

    def move(self) -> float:
        """Take the level of the latest readings, and return how far that is."""
        shift = median(self._errors)
        self._former, self.offset = self.offset, self.offset + shift
        self._weight, self._seconds, self._errors = float(len(self._errors)), 0.0, ()
        return shift

    def is_refining(self) -> bool:
        return self._weight > 0.0

    def refine(self, error: float, gap: float) -> None:
        """The offset is the mean error of all the readings since the move, until they span a day and a block."""
        self._weight += 1.0
        self._seconds += gap
        self.offset += error / self._weight
        if self._seconds >= DAY and self._weight >= FEWEST_READINGS:
            self._weight = 0.0

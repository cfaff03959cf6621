"""The views of hourly means, which find the faults that last.

A dead fridge, a compressor that never rests, a thaw and a leak that lifts the night's flow all move the level that
the means have stayed beyond. That level stays up for as long as the fault does, and falls with the first good hour.
"""

import math
from array import array
from typing import Final

from priorwatch.core.anomaly.readings import RESOLUTION_FLOOR
from priorwatch.core.anomaly.view import LASTING, TIMELY, View, ViewKind, ViewSet
from priorwatch.core.series.cycle import HOURS, mean_of
from priorwatch.core.series.spread import Spread
from priorwatch.core.state import Layout

FEW_HOURS: Final = 3

LEVEL_VIEWS: Final = [
    ViewKind("level", side, reason, LASTING, hours)
    for side, reason in ((1, "level up"), (-1, "level down"))
    for hours in (FEW_HOURS, HOURS)
]
"""The level that the means have stayed beyond."""

ERROR_VIEWS: Final = [ViewKind("error", side, "unusual for the hour", TIMELY, FEW_HOURS) for side in (1, -1)]
"""The same of their errors, in sds of the baseline's predictive."""

MEAN_ERROR_VIEWS: Final = [ViewKind("mean error", side, "unusual for the hour", TIMELY, HOURS) for side in (1, -1)]
"""The mean of those errors. It finds small faults, and stays up through the hours in which a fault cannot show."""

LEVEL_FLOOR: Final = 0.15
ERROR_FLOOR: Final = 0.45
"""A predictive's sd is at least the first share of the series' sd, or the second of the baseline's."""

LARGEST_ERROR: Final = 8.0
"""An error counts for at most this many sds, so that one bad hour does not make a bad day."""

FEWEST_DAYS: Final = 2.0
"""A view that learns from whole days may object once it has learned this many."""

PLAIN_ERROR: Final = 5.0
ORDINARY_ERROR: Final = 1.5
HOURS_OF_REPAIR: Final = 2
"""A plain error is repaired once the error is ordinary, and the level has clearly come back, for this many hours."""


class HourlyViews(ViewSet):
    """Their blocks are days. Hours with no reading are left out, so a slow stream's windows and days are longer."""

    layout = Layout("hourly views", 1, "numbers means errors _hours _wrong_level _wrong_side _hours_back")

    def __init__(self) -> None:
        super().__init__([View(kind) for kind in LEVEL_VIEWS + ERROR_VIEWS + MEAN_ERROR_VIEWS])
        self.means = array("d")  # Of the last day, the latest first.
        self.errors = array("f")
        self._hours = 0  # How many of the open block have been learned.
        self._wrong_level = 0.0  # The level at the last error that was plain,
        self._wrong_side = 0.0  # and the sign of that error, or 0 once it is repaired.
        self._hours_back = 0

    def see(self, mean: float, expected: float, sd: float, off: bool) -> None:
        """Take an hour's mean and the baseline's predictive for it, whose `sd` is infinite if there is none."""
        push(self.means, mean)
        if sd < math.inf:
            error = min(max((mean - expected) / sd, -LARGEST_ERROR), LARGEST_ERROR)
            if self._is_repaired(mean, error, sd, off):
                self._forget_windows(HOURS_OF_REPAIR)  # Or the alarm would outlast its fault by a day.
            push(self.errors, error)
        means: list[float] = self.means.tolist()
        errors: list[float] = self.errors.tolist()
        for view in self.views:
            kind = view.kind
            window = means if kind.rank == LASTING else errors
            if len(window) < kind.hours:
                view.skip()
            elif kind.rank == TIMELY and kind.hours == HOURS:
                view.see(kind.side * mean_of(window))
            else:
                view.see(stayed_beyond(window, kind.hours, kind.side))

    def _is_repaired(self, mean: float, error: float, sd: float, off: bool) -> bool:
        """Lights that were left on are ordinary by day. That is no repair: the level itself must come back."""
        side = self._wrong_side
        if abs(error) >= PLAIN_ERROR:
            latest: list[float] = self.means[:2].tolist()  # The repair may have come within the last hour.
            self._wrong_level = max(latest) if error > 0.0 else min(latest)
            self._wrong_side, self._hours_back = math.copysign(1.0, error), 0
        elif side != 0.0 and not off:
            is_back = side * error < ORDINARY_ERROR and side * (self._wrong_level - mean) > 2.0 * ORDINARY_ERROR * sd
            self._hours_back = self._hours_back + 1 if is_back else 0
        if self._hours_back < HOURS_OF_REPAIR:
            return False
        self._wrong_side, self._hours_back = 0.0, 0
        return any(view.kind.name == "mean error" and view.holds() for view in self.views)

    def can_judge_errors(self) -> bool:
        return self.views[-1].scale < math.inf

    def learn_hour(self) -> bool:
        """Count the last hour as healthy. Return whether it has closed a block."""
        self._hours = (self._hours + 1) % HOURS
        if self._hours == 0:
            for view in self.views:
                view.close_block()
        return self._hours == 0

    def fit(self, spread: Spread, resolution: float, error_floor: float) -> None:
        for view in self.views:
            if view.maxima.weight < FEWEST_DAYS:
                continue
            if view.kind.name == "level":
                view.fit(
                    max(LEVEL_FLOOR * spread.sd, RESOLUTION_FLOOR * resolution), 0.0, spread.independent_readings()
                )
            else:
                view.fit(error_floor)

    def settle(self) -> None:
        """What is left of a trouble in the windows must not begin another."""
        self._forget_windows(0)
        self._wrong_side = 0.0
        for view in self.views:
            view.skip()

    def _forget_windows(self, good_hours: int) -> None:
        self.means, self.errors = self.means[:good_hours], array("f", [0.0] * len(self.errors))


def push(window: "array[float]", x: float) -> None:
    """Put an hour at the front of a day's window."""
    if len(window) == HOURS:
        window.pop()
    window.insert(0, x)


def stayed_beyond(window: list[float], count: int, side: int) -> float:
    """The least of the first `count` values, each times `side`.

    >>> stayed_beyond([5.0, 7.0, 6.0, 0.0], 3, 1), stayed_beyond([5.0, 7.0, 6.0, 0.0], 3, -1)
    (5.0, -7.0)
    """
    least = math.inf
    for i in range(count):
        least = min(least, side * window[i])
    return least

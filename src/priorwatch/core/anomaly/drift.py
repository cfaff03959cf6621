"""The views of slow drift. Wear differs from a season by how far it has come, beside how much the level wanders."""

import math
from array import array
from typing import Final

from priorwatch.core.anomaly.hourly import FEW_HOURS, push, stayed_beyond
from priorwatch.core.anomaly.view import BLOCKS_REMEMBERED, LASTING, View, ViewKind, ViewSet
from priorwatch.core.models.normal import flat_prior
from priorwatch.core.series.cycle import HOURS, mean_of
from priorwatch.core.series.spread import SD_PER_DEVIATION, median
from priorwatch.core.state import Layout

UP: Final = ViewKind("drift", 1, "level up", LASTING, HOURS)
DOWN: Final = ViewKind("drift", -1, "level down", LASTING, HOURS)

HOME_DAYS: Final = 180.0
"""The level that has long been normal is the mean of about this many days."""

FEWEST_STEPS: Final = 6.0
"""The views may object once the wander rests on this many steps from one day to the next."""

DAYS_AWAY: Final = 3
"""A drift has been there for at least this many days, which is longer than a weekend."""

STRAYED: Final = 1.5
"""A level that is more than this many sds of the predictive from an earlier one may jump back to it."""

DRIFT_FLOOR: Final = 0.08
DRIFT_RESOLUTION_FLOOR: Final = 2.0
"""The predictive's sd is at least the first share of a usual day's range, and the second of its resolution."""


class Drift(ViewSet):
    """Takes the daily level for a random walk, which after n days is about √n steps from its home."""

    layout = Layout("drift", 1, "numbers home _bends level has_objected _lowest _highest _levels _days")

    def __init__(self) -> None:
        super().__init__([View(UP), View(DOWN)])
        self.home = flat_prior()  # Over the daily levels.
        self._bends = flat_prior()  # Over how much each day's step differs from the one before.
        self.level = math.nan  # The mean of the last day's hours, less their cycle.
        self.has_objected = False  # In the present trouble.
        self._lowest = math.inf  # Of the levels that have been usual.
        self._highest = -math.inf
        self._levels = array("d")
        self._days: list[float] = []  # The levels of the last healthy days, the latest first.

    def see(self, level: float) -> None:
        """Take an hour's mean, less its cycle."""
        push(self._levels, level)
        levels: list[float] = self._levels.tolist()
        self.level = mean_of(levels)
        if len(levels) == HOURS and len(self._days) == DAYS_AWAY:
            for view in self.views:
                # A drift has lasted some days, is in most hours of this one, and is over once the last few are back.
                side = view.kind.side
                view.value = min(stayed_beyond(self._days, DAYS_AWAY, side), -stayed_beyond(levels, FEW_HOURS, -side))
                if view.value > view.centre:  # Otherwise it is no surprise, and the sorting is saved.
                    view.value = min(view.value, side * median(levels))
                self.has_objected = self.has_objected or view.value > view.limit

    def has_level(self) -> bool:
        return len(self._levels) > 0

    def learn_day(self, usual_level: float) -> None:
        """A healthy day has ended. `usual_level` is the baseline's, which is that of the last two weeks."""
        if len(self._levels) < HOURS:
            return
        self.home.forget(HOME_DAYS)
        self.home.update(self.level)
        if len(self._days) >= 2:
            self._bends.forget(BLOCKS_REMEMBERED)
            self._bends.update(self.level - 2.0 * self._days[0] + self._days[1])
        if self.knows_wander():
            self._lowest, self._highest = min(self._lowest, usual_level), max(self._highest, usual_level)
        self._days.insert(0, self.level)
        del self._days[DAYS_AWAY:]

    def wander(self) -> float:
        """The variance of a day's step. It is taken from the bends, to which a steady drift adds nothing."""
        return self._bends.variance / 2.0

    def knows_wander(self) -> bool:
        return self._bends.weight >= FEWEST_STEPS

    def fit(self, width: float, resolution: float) -> None:
        """`width` is the range of a usual day's readings, apart from its stops."""
        if self.knows_wander():
            floor = max(DRIFT_FLOOR * width, DRIFT_RESOLUTION_FLOOR * resolution)
            scale = math.sqrt(self.wander() * min(self.home.weight, BLOCKS_REMEMBERED) + floor * floor)
            for view in self.views:
                view.predict(view.kind.side * self.home.mean, scale, self._bends.weight)

    def ways_back(self) -> list[float]:
        """How far it is to the lowest and the highest level that was long normal, if it is unlikely to wander there."""
        ways = [self._lowest - self._days[0], self._highest - self._days[0]] if self._days else []
        return [way for way in ways if STRAYED * self.views[0].scale < abs(way) < math.inf]

    def way_gone_back(self, usual_level: float, running: float) -> float:
        """How far it is to a level that was long normal, if a machine has run there for the last hours, or else NaN.

        `usual_level` is the baseline's. That is a mean over all hours, so a change in how the machine runs moves it
        only by the share of its time for which it is `running`.
        """
        latest: list[float] = self._levels[:FEW_HOURS].tolist()
        if len(latest) < FEW_HOURS:
            return math.nan
        scale = self.views[0].scale
        for way in (self._lowest - usual_level, self._highest - usual_level):
            missed = max([abs(running * (level - usual_level) - way) for level in latest])
            if STRAYED * scale * running < abs(way) and missed < min(scale, abs(way) / 2.0):
                return way / running
        return math.nan

    def go_back(self, way: float) -> None:
        """The series is about to be moved this way. That is its home from now on."""
        self.home.mean, self._lowest, self._highest = self._days[0], self._lowest - way, self._highest - way

    def settle(self) -> None:
        self._levels, self.level, self.has_objected = array("d"), math.nan, False
        for view in self.views:
            view.skip()


def wander_of(levels: list[float]) -> float:
    """The variance of a day's step among these daily levels, or 0 if they are too few. A jump or two add nothing.

    >>> round(wander_of([0.0, 20.0, 30.0, 31.0, 30.0, 31.0, 30.0, 31.0, 30.0]), 1)
    4.4
    """
    bends = [abs(levels[i] - 2.0 * levels[i + 1] + levels[i + 2]) for i in range(len(levels) - 2)]
    sd = SD_PER_DEVIATION * median(bends) if len(bends) >= FEWEST_STEPS else 0.0
    return sd * sd / 2.0

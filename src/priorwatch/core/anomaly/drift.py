"""The views of slow drift. Wear differs from a season by how far it has come, beside how much the level wanders."""

import math
from array import array
from typing import Final

from priorwatch.core.anomaly.hourly import FEW_HOURS, push
from priorwatch.core.anomaly.view import BLOCKS_REMEMBERED, LASTING, View, ViewKind, ViewSet
from priorwatch.core.models.normal import Belief
from priorwatch.core.series.cycle import HOURS
from priorwatch.core.series.spread import median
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
"""A level that is further from home than this many sds of the predictive may jump back, as a repaired bearing does."""

DRIFT_FLOOR: Final = 0.5
DRIFT_RESOLUTION_FLOOR: Final = 2.0
"""The predictive's sd is at least the first share of the series' sd, and the second of its resolution."""


class Drift(ViewSet):
    """Takes the daily level for a random walk, which after n days is about √n steps from its home."""

    layout = Layout("drift", 1, "numbers home wander level _levels _days")

    def __init__(self) -> None:
        super().__init__([View(UP), View(DOWN)])
        self.home = Belief(0.0, 0.0, 0.0, -1.0)  # Over the daily levels.
        self.wander = Belief(0.0, 0.0, 0.0, -1.0)  # Over their steps from one day to the next.
        self.level = math.nan  # The mean of the last day's hours, less their cycle.
        self._levels = array("d")
        self._days: list[float] = []  # The levels of the last healthy days, the latest first.

    def see(self, level: float) -> None:
        """Take an hour's mean, less its cycle."""
        push(self._levels, level)
        levels: list[float] = self._levels.tolist()
        self.level = level + sum([x - level for x in levels], 0.0) / len(levels)
        if len(levels) == HOURS and len(self._days) == DAYS_AWAY:
            for view in self.views:
                # A drift has lasted some days, is in most hours of this one, and is over once the last few are back.
                side = float(view.kind.side)
                today = min(median([side * x for x in levels]), max([side * x for x in levels[:FEW_HOURS]]))
                view.value = min(today, min([side * x for x in self._days]))

    def has_level(self) -> bool:
        return len(self._levels) > 0

    def learn_day(self) -> None:
        if len(self._levels) < HOURS:
            return
        self.home.forget(HOME_DAYS)
        self.home.update(self.level)
        if self._days:
            self.wander.forget(BLOCKS_REMEMBERED)
            self.wander.update(self.level - self._days[0])
        self._days = [self.level, *self._days[: DAYS_AWAY - 1]]

    def fit(self, sd: float, resolution: float) -> None:
        if self.wander.weight >= FEWEST_STEPS:
            floor = max(DRIFT_FLOOR * sd, DRIFT_RESOLUTION_FLOOR * resolution)
            scale = math.sqrt(self.wander.variance * min(self.home.weight, BLOCKS_REMEMBERED) + floor * floor)
            for view in self.views:
                view.predict(view.kind.side * self.home.mean, scale, self.wander.weight)

    def way_home(self) -> float:
        """How far home is from the last day's level, or NaN if the level is likely to wander that far."""
        way = self.home.mean - self._days[0] if self._days else 0.0
        return way if abs(way) > self.views[0].scale * STRAYED else math.nan

    def come_home(self) -> None:
        """The series is about to be moved by `way_home`, so that its last day's level will be its home."""
        self.home.mean = self._days[0]

    def settle(self) -> None:
        self._levels, self.level = array("d"), math.nan
        for view in self.views:
            view.skip()

"""The part of a profile that changes once an hour."""

import math

from priorwatch.core.anomaly.drift import Drift, wander_of
from priorwatch.core.anomaly.hourly import HourlyViews
from priorwatch.core.anomaly.odds import UNUSUAL
from priorwatch.core.anomaly.view import BLOCKS_REMEMBERED, View
from priorwatch.core.models.baseline import Baseline
from priorwatch.core.series.cycle import HOURS, mean_of
from priorwatch.core.series.hours import MOST_UNLEARNED
from priorwatch.core.series.spread import SD_PER_DEVIATION, median, median_deviation
from priorwatch.core.state import Layout, Stateful


class HourlyProfile(Stateful):
    """The baseline, and the views of hourly means and of drift. Each of those pays this `toll`."""

    layout = Layout("hourly profile", 1, "baseline hourly drift _unlearned _hours_waited _unlearned_days")

    def __init__(self, toll: float = 0.0) -> None:
        self.baseline = Baseline()
        self.hourly = HourlyViews()
        self.drift = Drift()
        self.views: list[View] = self.hourly.views + self.drift.views
        for view in self.views:
            view.toll = toll
        self._unlearned: list[float] = []  # Each hour that waits to be learned, and then its mean.
        self._hours_waited = 0
        self._unlearned_days: list[float] = []  # The daily levels of a young stream's trouble.

    def see(self, hour: int, mean: float, least_variance: float, stopped: bool) -> None:
        """Take the mean of an hour that has ended."""
        expected, variance = self.baseline.mean(hour), self.baseline.variance(hour)
        self.hourly.see(mean, expected, math.sqrt(variance + least_variance), stopped)
        if not math.isnan(expected) and not stopped:
            self.drift.see(mean - expected + self.baseline.level())
        self._unlearned += (float(hour), mean)
        del self._unlearned[: -2 * MOST_UNLEARNED]
        self._hours_waited += 1
        if self._hours_waited % HOURS == 0 and not self.drift.knows_wander():
            self._unlearned_days.append(mean_of(self.hourly.means.tolist()))
            del self._unlearned_days[: -int(BLOCKS_REMEMBERED)]

    def wander_in_trouble(self, healthy_level: float) -> float:
        """The variance of a day's step in the trouble, where the healthy days were too few to show it, or else 0.

        If the trouble's days are how the stream lives, the healthy ones were a sample of them. A dead fridge wanders
        with its garage, but those days say nothing of a level that would be unusual among them.
        """
        levels = self._unlearned_days
        if levels and abs(median(levels) - healthy_level) <= UNUSUAL * SD_PER_DEVIATION * median_deviation(levels):
            return wander_of(levels)
        return 0.0

    def surprise(self, side: int) -> float:
        """That of the view on this side which is furthest out."""
        surprise = 0.0
        for view in self.views:
            if view.kind.side == side:
                surprise = max(surprise, view.surprise())
        return surprise

    def learn_hour(self, least_variance: float) -> bool:
        """The last hour was healthy. Return whether it has closed a day."""
        self.teach_baseline(least_variance)
        closed_day = self.hourly.learn_hour()
        if closed_day:
            self.drift.learn_day(self.baseline.level())
        return closed_day

    def teach_baseline(self, least_variance: float) -> None:
        """Give it the hours that wait."""
        for i in range(0, len(self._unlearned), 2):
            self.baseline.learn(int(self._unlearned[i]), self._unlearned[i + 1], least_variance)
        self.discard()

    def discard(self) -> None:
        """Learn nothing from the hours that wait."""
        self._unlearned.clear()
        self._unlearned_days.clear()
        self._hours_waited = 0

    def settle(self) -> None:
        """What is left of a trouble in the windows must not begin another."""
        self.discard()
        self.hourly.settle()
        self.drift.settle()

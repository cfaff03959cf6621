"""The part of a profile that changes once an hour."""

import math

from priorwatch.core.anomaly.drift import Drift
from priorwatch.core.anomaly.hourly import HourlyViews
from priorwatch.core.anomaly.view import View
from priorwatch.core.models.baseline import Baseline
from priorwatch.core.series.hours import MOST_UNLEARNED
from priorwatch.core.state import Layout, Stateful


class HourlyProfile(Stateful):
    """The baseline, and the views of hourly means and of drift. Each of those pays this `toll`."""

    layout = Layout("hourly profile", 1, "baseline hourly drift _unlearned")

    def __init__(self, toll: float = 0.0) -> None:
        self.baseline = Baseline()
        self.hourly = HourlyViews()
        self.drift = Drift()
        self.views: list[View] = self.hourly.views + self.drift.views
        for view in self.views:
            view.toll = toll
        self._unlearned: list[float] = []  # Each hour that waits to be learned, and then its mean.

    def see(self, hour: int, mean: float, least_variance: float, stopped: bool) -> None:
        """Take the mean of an hour that has ended."""
        expected, variance = self.baseline.mean(hour), self.baseline.variance(hour)
        self.hourly.see(mean, expected, math.sqrt(variance + least_variance), stopped)
        if not math.isnan(expected) and not stopped:
            self.drift.see(mean - expected + self.baseline.level())
        self._unlearned += (float(hour), mean)
        del self._unlearned[: -2 * MOST_UNLEARNED]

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

    def settle(self) -> None:
        """What is left of a trouble in the windows must not begin another."""
        self.discard()
        self.hourly.settle()
        self.drift.settle()

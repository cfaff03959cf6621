"""What a series is expected to be, by the hour and the day."""

import math
from array import array
from typing import Final

from priorwatch.core.series.cycle import DAYS_REMEMBERED, HOURS, Cycle
from priorwatch.core.state import Layout, Stateful

POOLED_DAYS: Final = 4.0
"""The prior of each hour's variance is that of all hours together, and is worth this many days."""

SHIFT_DAYS: Final = 6.0
"""A shift that all hours share is followed over this many days, which is sooner than each hour could follow it."""

FEWEST_ERRORS: Final = 12.0
"""It predicts once it has measured this many of its errors."""

OUTLYING: Final = 4.0
"""An hour that is further than this many sds from its prediction is learned as if it were that far (Huber, 1964)."""


class Baseline(Stateful):
    """A regression of hourly means on the hour of the day and the kind of day, with a variance for each hour.

    Each hour of the day has a normal-inverse-χ² posterior. Its mean is kept by the cycle, and its variance here.

    >>> baseline = Baseline()
    >>> for hour in range(24 * 30):
    ...     baseline.learn(hour, (80.0 if 8 <= hour % 24 < 18 else 20.0) + (-1.0) ** (hour // 24))
    >>> round(baseline.mean(24 * 30 + 9)), round(baseline.mean(24 * 30 + 22)), round(baseline.variance(24 * 30))
    (80, 20, 1)
    """

    layout = Layout("hourly baseline", 1, "cycle shift pooled errors _variances _counts")

    def __init__(self) -> None:
        self.cycle = Cycle()
        self.shift = 0.0  # How far all the hours have moved together.
        self.pooled = 0.0  # The variance of the errors of all hours,
        self.errors = 0.0  # and how many of them it rests on.
        self._variances = array("d", [0.0] * HOURS)
        self._counts = array("f", [0.0] * HOURS)

    def mean(self, hour: int) -> float:
        """The centre of the predictive, for an hour that is counted from the epoch. It is NaN for one never seen."""
        return (
            self.shift + self.cycle.mean(hour, self.cycle.trust(hour, self.pooled))
            if self.cycle.has_seen(hour)
            else math.nan
        )

    def level(self) -> float:
        """The mean over the hours of the day. It must have seen one."""
        return self.shift + self.cycle.level()

    def variance(self, hour: int) -> float:
        """The variance of the predictive, which is infinite until it has seen this hour on this kind of day."""
        if self.errors < FEWEST_ERRORS or not self.cycle.has_seen_like(hour):
            return math.inf
        count: float = self._counts[hour % HOURS]
        own: float = (count * self._variances[hour % HOURS] + POOLED_DAYS * self.pooled) / (count + POOLED_DAYS)
        return own * (1.0 + self.cycle.doubt(hour, self.cycle.trust(hour, self.pooled)))

    def learn(self, hour: int, x: float, least_variance: float = math.inf) -> None:
        """Take in an hour's mean. It may be outlying, for a predictive that is widened by `least_variance`."""
        cycle, slot = self.cycle, hour % HOURS
        trust = cycle.trust(hour, self.pooled)
        if cycle.has_seen_like(hour):
            mean, reach = (
                self.shift + cycle.mean(hour, trust),
                OUTLYING * math.sqrt(self.variance(hour) + least_variance),
            )
            x = min(max(x, mean - reach), mean + reach)
            square = (x - mean) * (x - mean) / (1.0 + cycle.doubt(hour, trust))
            self._counts[slot] = min(self._counts[slot] + 1.0, DAYS_REMEMBERED)
            self._variances[slot] += (square - self._variances[slot]) / self._counts[slot]
            self.errors = min(self.errors + 1.0, DAYS_REMEMBERED * HOURS)
            self.pooled += (square - self.pooled) / self.errors
            self.shift += (x - mean) / (SHIFT_DAYS * HOURS)
        cycle.learn(hour, x - self.shift, trust)

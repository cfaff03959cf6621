"""The forecast as the limit test sees it: whether, and when, the trend crosses a limit."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.forecast.bins import Bin
from priorwatch.core.forecast.outlook import SWING_STEP, Outlook
from priorwatch.core.forecast.past import Past
from priorwatch.core.forecast.runaway import runaway
from priorwatch.core.forecast.series import Series
from priorwatch.core.state import Layout, Stateful

FEWEST_BINS: Final = 6
CLEAR_TREND: Final = 0.5  # A trend is clear if the belief in it is above this.
QUANTILES: Final = [0.5, 0.025, 0.975]  # The median, and the ends of the 95% interval.


@mypyc_attr(serializable=True)
class Forecast(Stateful):
    """Follows a stream's trend, and says when it will rise above `above` or fall below `below`.

    A tank that loses one unit a day, and holds 60 after 20 days, is at 55 five days later:

    >>> DAY = 86400.0
    >>> tank = Forecast(within=7 * DAY, below=55.0)
    >>> for hour in range(20 * 24 + 1):
    ...     tank.update(80 - hour / 24, hour * 3600.0, hour * 3600.0)
    >>> round(tank.chance(), 2), [round(seconds / DAY, 1) for seconds in tank.eta()]
    (1.0, [5.0, 4.6, 5.5])
    """

    layout = Layout("forecast", 1, "past now")

    def __init__(self, within: float, above: float = math.inf, below: float = -math.inf) -> None:
        self.within = within
        self.above = above
        self.below = below
        self.past = Past()
        self.now = 0.0
        # These follow from the past and the settings, and are worked out when first asked for.
        self._outlook: Outlook | None = None
        self._outlook_revision = -1
        self._outlook_within = within
        self._outlook_until = math.inf
        self._crossing = [math.inf, math.inf, math.inf]
        self._crossing_limit = math.nan

    def update(self, x: float, time: float, local_time: float) -> None:
        """Takes in a reading. `time` is steady elapsed seconds, and `local_time` gives the time of day."""
        if abs(x) < 1e100:  # Anything else is no measurement, and its square would overflow.
            self.now = max(time, self.now) if self.past.bins else time
            self.past.update(x, self.now, local_time, self.within)

    def chance(self) -> float:
        """The chance that the trend crosses a limit within `within` of the last reading. It is 0 with no trend."""
        outlook = self._heading()
        return 0.0 if outlook is None else outlook.chance_by(self._limit(outlook), self.now, self.now + self.within)

    def eta(self) -> tuple[float, float, float] | None:
        """The seconds from the last reading to the crossing: the median, then the ends of the 95% interval.

        The later end may be infinite. There is no answer where the stream is not heading for a limit.
        """
        outlook = self._heading()
        if outlook is None:
            return None
        limit = self._limit(outlook)
        if limit != self._crossing_limit:
            self._crossing, self._crossing_limit = [-math.inf] * 3, limit
        since = self.now - self.now % SWING_STEP
        for i in range(3):
            if self._crossing[i] < since:  # A peak that has passed gives way to the next day's.
                self._crossing[i] = outlook.crossing(limit, QUANTILES[i], since)
        median, early, late = self._crossing
        if median == math.inf:
            return None
        return max(median - self.now, 0.0), max(early - self.now, 0.0), max(late - self.now, 0.0)

    def rising(self) -> bool:
        """Whether the limit that `chance` and `eta` speak of is `above`."""
        outlook = self._heading()
        return self.below == -math.inf if outlook is None else outlook.sign > 0.0

    def is_set_back(self) -> bool:
        """Whether the last reading has leapt away from the limit. Until more come, it may be a refill or a glitch."""
        return self.past.doubted_move() * (1.0 if self.rising() else -1.0) < 0.0

    def ahead(self, seconds: float) -> tuple[float, float, float]:
        """The level this long after the last reading, without the daily swing: its median, then its 95% band.

        While too little is known, this is the last value in an infinite band.
        """
        outlook = self._current(for_chart=True)
        if outlook is None:
            return self.past.last_value(), -math.inf, math.inf
        time = self.now + max(seconds, 0.0)
        return outlook.quantile(time, 0.5), outlook.quantile(time, 0.025), outlook.quantile(time, 0.975)

    def _limit(self, outlook: Outlook) -> float:
        return self.above if outlook.sign > 0.0 else self.below

    def _heading(self) -> Outlook | None:
        """The outlook, if it has a trend and a limit is in sight on that side."""
        outlook = self._current()
        return outlook if outlook is not None and outlook.sees(self._limit(outlook)) else None

    def _current(self, for_chart: bool = False) -> Outlook | None:
        past, outlook = self.past, self._outlook
        until = self._habit_began()
        stale = past.revision != self._outlook_revision or self.within != self._outlook_within
        stale = stale or until != self._outlook_until
        if stale or (for_chart and outlook is not None and not outlook.trends):
            self._outlook_revision, self._outlook_within, self._outlook_until = past.revision, self.within, until
            self._crossing_limit = math.nan
            self._outlook = None
            bins = [each for each in past.bins if each.time <= until]
            if len(bins) >= FEWEST_BINS and past.closed_step > 0.0:
                self._outlook = self._fit(bins, for_chart)
        return self._outlook

    def _habit_began(self) -> float:
        """When a burst began that should turn back short of the limits, or infinity. It is no part of a trend."""
        bursts = self.past.bursts
        return bursts.now.began if bursts.now is not None and self.below < bursts.usual_end() < self.above else math.inf

    def _fit(self, bins: list[Bin], for_chart: bool) -> Outlook:
        """The outlook of the whole past or, if that has no clear trend, of a run that is about to reach a limit."""
        resolution, days = self.past.closed_step, self.past.days
        whole = Outlook(Series(bins, resolution, days, self.past.swing_in_bins()), self.within, for_chart)
        if whole.belief < CLEAR_TREND:
            for sign, limit in [(1.0, self.above), (-1.0, self.below)]:
                run = runaway(bins, sign, limit)
                if len(run) >= FEWEST_BINS:
                    outlook = Outlook(Series(run, resolution), self.within, False, is_run=True)
                    if outlook.sign == sign and outlook.belief > CLEAR_TREND and outlook.sees(limit):
                        return outlook
        return whole

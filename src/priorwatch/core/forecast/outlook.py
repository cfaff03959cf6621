"""What the past says of the future: all the accounts of the trend, each weighed by how well it predicted the past."""

import math
from typing import Final

from priorwatch.core.copyable import Copyable
from priorwatch.core.forecast.accounts import Accounts, normalise
from priorwatch.core.forecast.series import GROWN_UP, Series
from priorwatch.core.forecast.trend import CONSTANT, Trend
from priorwatch.core.times import DAY, HOUR

LEAST_WEIGHT: Final = 0.005  # An account that is less likely is dropped.
FARTHEST: Final = 1000.0  # A crossing that is more spans away than this is none.
# A wander can pass for a trend in any model, but it has turned back before. So a trend is believed only as the level
# comes from 1.2 to 2.2 times as far as it has ever gone back.
DOUBTFUL: Final = 1.2
ONE_SIDED: Final = 2.2
YOUNG_SIGHT: Final = 0.45  # A young trend is followed for this share of the way that it has come.
SWING_STEP: Final = 1800.0  # The daily swing is followed in steps of this many seconds.


class Outlook(Copyable):
    """The posterior of the level's path. Its times are steady seconds and its levels are in the stream's unit.

    Most streams plainly have no trend. Their accounts are fitted only if the outlook is `for_chart`.
    A series that `is_run` is only the latest run of a cycle, and is followed no farther than a young stream.
    """

    def __init__(self, series: Series, within: float, for_chart: bool, is_run: bool = False) -> None:
        self.end, self.span, self.origin, self.unit = series.end, series.span, series.origin, series.unit
        self.days = series.days
        self.peak = 0.0  # The farthest that the daily swing goes in the direction `sign`,
        self.peak_at = 0.0  # and a time at which it does.
        self.doubt = self.days.doubt / self.unit
        self.sign = 1.0
        self.belief = 0.0  # The chance that there is a trend at all.
        self.reach = 0.0  # A trend is followed for at most this many times as long as it has been seen.
        self.stretch = 0.0  # The longest that the stream has gone without a jump.
        self.credit = 0.0  # How much farther the level is trusted to go, for having come so far and so steadily.
        self.sight = 0.0  # Nothing is said of a limit that is farther from the level than this.
        self.trends: list[Trend] = []
        look_back = max(8.0 * within, 4.0 * DAY)
        upwards, downwards = series.one_sidedness(1.0, look_back), series.one_sidedness(-1.0, look_back)
        if max(upwards, downwards) <= DOUBTFUL and not for_chart:
            return
        trends = Accounts(series).trends
        moving = [trend for trend in trends if trend.degree != CONSTANT]
        self.sign = math.copysign(1.0, sum([math.copysign(trend.weight, trend.slope()) for trend in moving], 0.0))
        one_sidedness = upwards if self.sign > 0.0 else downwards
        share = sum([trend.weight for trend in moving], 0.0)
        # A level that has all but never gone back is a trend even if its pace is as erratic as a random walk's.
        favour = math.pow(min(max(one_sidedness / 8.0, 1.0), 6.0), 2.0)
        share = favour * share / (favour * share + 1.0 - share)
        self.belief = _eased(share, 0.5, 1.0) * _eased(one_sidedness, DOUBTFUL, ONE_SIDED)
        self.reach = min(one_sidedness / 3.0, 4.0)
        self.stretch = series.longest_stretch()
        travelled = series.travelled(self.sign)
        # Half of a daily swing is a perfect trend. The longer the horizon, the longer that could mislead.
        is_young = is_run or series.span < min(within * (2.0 + within / HOUR), GROWN_UP)
        self.sight = YOUNG_SIGHT * travelled * self.stretch if is_young else math.inf
        self.credit = min(travelled * (one_sidedness - 1.0) / 5.0, 0.5 * self.sight)
        self.trends = _likely(moving if self.belief > 0.0 else trends)
        if self.days.swing:
            self.peak, self.peak_at = max(
                [(self._lead(i * SWING_STEP), i * SWING_STEP) for i in range(int(DAY / SWING_STEP))]
            )

    def chance_by(self, limit: float, now: float, time: float) -> float:
        """The chance that there is a trend, and that with the daily swing it crosses `limit` from `now` to `time`."""
        chance = self._chance_at(limit, time)
        last_peak = time - (time - self.peak_at) % DAY
        return max(chance, self._chance_at(limit, max(last_peak, now))) if self.peak > 0.0 else chance

    def _lead(self, time: float) -> float:
        """How far the daily swing is ahead of the level. Its other half excuses no level that is beyond a limit."""
        return max(self.sign * self.days.at(time), 0.0)

    def _level_for(self, limit: float, lead: float) -> float:
        """The level, in the series' units, at which a swing with this lead touches `limit`."""
        return (limit - self.sign * lead - self.origin) / self.unit

    def _chance_at(self, limit: float, time: float) -> float:
        level, h = self._level_for(limit, self._lead(time)), (time - self.end) / self.span
        chance = 0.0
        for trend in self.trends:
            farthest = min(self.reach, trend.reach) * min(trend.age, self.stretch)
            chance += trend.weight * trend.beyond(level, self.sign, min(h, farthest), self.doubt)
        distance = self.sign * level
        trust = _eased(self.credit / distance, 0.5, 1.0) if distance > 0.0 else 1.0
        return min(self.belief * trust * chance, 1.0)

    def sees(self, limit: float) -> bool:
        """Whether there is a trend, and a limit near enough to speak of."""
        return self.belief > 0.0 and self.sign * (limit - self.origin) / self.unit < self.sight

    def crossing(self, limit: float, chance: float, since: float) -> float:
        """When `limit` is next crossed with this chance, or infinity. `since` is a multiple of SWING_STEP."""
        earliest = max(self._reaches(self._level_for(limit, self.peak), chance), since)
        if self.peak == 0.0 or earliest == math.inf:
            return earliest
        # From then on the day's peak is beyond the limit, so the crossing comes on the way up to the next one.
        start = earliest - earliest % SWING_STEP
        before = 0.0
        for i in range(int(DAY / SWING_STEP) + 2):
            time = start + i * SWING_STEP
            beyond = self._beyond(self._level_for(limit, self._lead(time)), self.sign, (time - self.end) / self.span)
            if beyond >= chance:
                return time - SWING_STEP * (beyond - chance) / (beyond - before) if i > 0 else time
            before = beyond
        return earliest

    def _reaches(self, level: float, chance: float) -> float:
        """Brackets the time by doubling, narrows that by halving, and then interpolates."""
        early, late = 0.0, 1.0 / 16.0
        before = self._beyond(level, self.sign, early)
        if before >= chance:
            return self.end
        while (after := self._beyond(level, self.sign, late)) < chance:
            if late > FARTHEST:
                return math.inf
            early, before, late = late, after, 2.0 * late
        while late - early > max(late, 1.0 / 256.0) / 100.0:
            middle = 0.5 * (early + late)
            beyond = self._beyond(level, self.sign, middle)
            if beyond < chance:
                early, before = middle, beyond
            else:
                late, after = middle, beyond
        return self.end + self.span * (early + (late - early) * (chance - before) / (after - before))

    def quantile(self, time: float, chance: float) -> float:
        """The value that the level is under, at this time, with this chance."""
        h = (time - self.end) / self.span
        low, high = math.inf, -math.inf
        for trend in self.trends:
            centre, scale = trend.predict(h)
            low, high = min(low, centre - 13.0 * scale), max(high, centre + 13.0 * scale)  # Enough for any Student's t.
        for _ in range(24):
            middle = 0.5 * (low + high)
            if self._beyond(middle, -1.0, h) < chance:
                low = middle
            else:
                high = middle
        return self.origin + self.unit * 0.5 * (low + high)

    def _beyond(self, level: float, sign: float, h: float) -> float:
        chance = 0.0
        for trend in self.trends:
            chance += trend.weight * trend.beyond(level, sign, h, self.doubt)
        return chance


def _likely(trends: list[Trend]) -> list[Trend]:
    """The accounts that matter, with their weights scaled to add up to 1."""
    least = LEAST_WEIGHT * sum([trend.weight for trend in trends], 0.0)
    kept = [trend for trend in trends if trend.weight >= least]
    normalise(kept)
    return kept


def _eased(x: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high`, and a smooth rise between them."""
    share = min(max((x - low) / (high - low), 0.0), 1.0)
    return share * share * (3.0 - 2.0 * share)

"""The bins made ready for fitting: without the daily swing, in units of their own span and range, with their noise."""

import math
from collections.abc import Sequence
from typing import Final

from priorwatch.core.forecast.bins import Bin
from priorwatch.core.forecast.days import Days
from priorwatch.core.forecast.swing import Swing
from priorwatch.core.series.spread import median
from priorwatch.core.times import DAY

GROWN_UP: Final = 2.1 * DAY  # Whatever happens daily has then been seen twice.
LEAST_VARIANCE: Final = 1e-8  # Even exact readings are given an sd of a ten-thousandth of their range.


class ScaledBin:
    """One bin as the filters see it."""

    def __init__(self, time: float, level: float, time_variance: float, jumped: bool) -> None:
        self.time = time
        self.level = level
        self.time_variance = time_variance
        self.jumped = jumped
        self.variance = 0.0
        self.spliced = 0.0  # The level as it would be if it had never jumped.


class Series:
    """Points whose times run from −1 to 0, and whose levels end at 0 and have a range of 1.

    `days` give the swing that is to be expected. The one in the bins is fitted, unless it is `known`.
    """

    def __init__(
        self, bins: list[Bin], resolution: float, days: Days | None = None, known: Sequence[float] = ()
    ) -> None:
        self.bins = bins
        # Where the level itself runs through the daily cycle, as a battery's does between charges, that is no swing.
        self.days = Days() if days is None or _jumps_within(bins, 2.0 * GROWN_UP) > 1 else days
        self.swing = swing = Swing(bins, list(known) if self.days.swing else [])
        self._is_swing_known = bool(known and self.days.swing)
        self.end = bins[-1].time
        self.span = self.end - bins[0].time
        self.origin = swing.level(bins[-1])
        levels = [swing.level(each) - self.origin for each in bins]
        self.unit = max(max(levels) - min(levels), resolution)
        self.step = resolution / self.unit
        self.points: list[ScaledBin] = []
        for i, each in enumerate(bins):
            time_variance = each.time_squares / (each.count * self.span * self.span)
            point = ScaledBin((each.time - self.end) / self.span, levels[i] / self.unit, time_variance, each.jumped)
            if i > 0:
                before = self.points[-1]
                point.spliced = before.spliced + (0.0 if each.jumped else point.level - before.level)
            self.points.append(point)
        self.least_scale = self._weigh()
        self.precision = sum([1.0 / point.variance for point in self.points], 0.0)
        recent = self.points[-max(len(bins) // 4, 4) :]
        self.spacing = max(-recent[0].time / (len(recent) - 1), 1e-6)
        self.recent_variance = len(recent) / sum([1.0 / point.variance for point in recent], 0.0)

    def _weigh(self) -> float:
        """Sets each point's variance. Returns the share of it that rounding alone accounts for."""
        bins, points = self.bins, self.points
        squares: list[float] = []
        for i in range(1, len(points) - 1):
            before, here, after = points[i - 1], points[i], points[i + 1]
            if not (here.jumped or after.jumped):
                late = (here.time - before.time) / (after.time - before.time)
                early = 1.0 - late
                off = here.level - early * before.level - late * after.level
                spread = 1.0 / bins[i].count + early * early / bins[i - 1].count + late * late / bins[i + 1].count
                squares.append(off * off / spread)
        noise = median(squares) / 0.455 if squares else 0.0  # The median of χ²(1) is 0.455.
        # Noise that often moves a reading by a step turns rounding into white noise, which is counted already.
        white = sum([each.white_squares for each in bins], 0.0) / sum([each.count for each in bins], 0.0)
        rounding = max(self.step * self.step / 12.0 - 0.5 * white / (self.unit * self.unit), 0.0)
        rests = self._rests()
        share = 0.0
        for i, each in enumerate(bins):
            floor = rounding * rests[i] / each.count + LEAST_VARIANCE
            points[i].variance = noise / each.count + floor
            share += floor / points[i].variance
        return 0.5 * share / len(bins)

    def _rests(self) -> list[float]:
        """For each bin, the number of readings that rest on the same step of a coarse sensor, and share its error."""
        bins = self.bins
        rests: list[float] = []
        start, count = 0, 0.0
        for end in range(1, len(bins) + 1):
            count += bins[end - 1].count
            if end == len(bins):  # The newest rest is not over, and will last about as long as the one before.
                count = max([count, *rests[-2:]])
            elif abs(bins[end].value - bins[start].value) < 0.4 * self.step * self.unit:
                continue
            rests += [count] * (end - start)
            start, count = end, 0.0
        return rests

    def travelled(self, sign: float) -> float:
        """How far the level has come in the direction `sign`, jumps aside."""
        return max([sign * (self.points[-1].spliced - point.spliced) for point in self.points])

    def longest_stretch(self) -> float:
        """The longest time without a jump."""
        longest, start = 0.0, -1.0
        for point in self.points:
            start = point.time if point.jumped else start
            longest = max(longest, point.time - start)
        return longest

    def one_sidedness(self, sign: float, shortest: float) -> float:
        """How many times farther the level has come in the direction `sign` than it has ever gone back.

        This is the best of all the looks back that last `shortest` seconds, or to the start.
        """
        points = self.points
        now = min([sign * point.spliced for point in points[-3:]]) - math.sqrt(points[-1].variance)
        lowest_since = math.inf
        advance = best = 0.0
        unalike = 4.0 * self.days.doubt if self._is_swing_known else 0.7 * self.swing.amplitude()
        setback = max(self.step, unalike / self.unit)
        squares = count = 0.0
        for i in range(len(points) - 1, -1, -1):
            level, sd = sign * points[i].spliced, math.sqrt(points[i].variance)
            advance = max(advance, now - level - sd)
            setback = max(setback, level - sd - lowest_since)
            lowest_since = min(lowest_since, level + sd)
            squares += self.bins[i].wobble_squares() - self.swing.squares(self.bins[i])
            count += self.bins[i].count
            ratio = advance / max(max(setback, 3.0 * math.sqrt(max(squares, 0.0) / count) / self.unit), 1e-3)
            looked = -points[i].time * self.span / shortest
            best = max(best, ratio if i == 0 or looked >= 1.0 else min(ratio, 5.0) * looked)
        return best

    def likeliest_bend(self) -> int:
        """The first point of the second line, where two straight lines fit best."""
        size = len(self.points)
        before, after = self._misfits(0, 1), self._misfits(size - 1, -1)
        best, least = 2, math.inf
        for i in range(2, size - 4):
            misfit = before[i - 1] + after[size - 1 - i]
            if misfit < least:
                best, least = i, misfit
        return best

    def _misfits(self, start: int, direction: int) -> list[float]:
        """The weighted squares that a line leaves, through the first point from `start`, the first two, and so on."""
        total = time = level = tt = tx = xx = 0.0
        misfits: list[float] = []
        for i in range(len(self.points)):
            point = self.points[start + direction * i]
            share = 1.0 / (1.0 + total * point.variance)
            later, higher = point.time - time, point.spliced - level
            weight = total * share
            tt, tx, xx = tt + weight * later * later, tx + weight * later * higher, xx + weight * higher * higher
            total, time, level = total + 1.0 / point.variance, time + share * later, level + share * higher
            misfits.append(xx - tx * tx / tt if tt > 0.0 else 0.0)
        return misfits


def _jumps_within(bins: list[Bin], seconds: float) -> int:
    """How often the level has jumped lately. One jump may take several bins."""
    recent = [each for each in bins if bins[-1].time - each.time < seconds]
    return len([i for i in range(1, len(recent)) if recent[i].jumped and not recent[i - 1].jumped])

"""All that is usual for one series of numbers: what is expected of it, and the views that say how far it departs."""

import math
from functools import partial
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.anomaly.blocks import Blocks
from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.hourly import ERROR_FLOOR, PLAIN_ERROR
from priorwatch.core.anomaly.hourly_profile import HourlyProfile
from priorwatch.core.anomaly.readings import JITTERS, ReadingViews
from priorwatch.core.anomaly.relocation import Relocation
from priorwatch.core.anomaly.trouble import LONGEST_ROUTINE, Ending, Trouble
from priorwatch.core.anomaly.view import BLOCKS_REMEMBERED, TIMELY, View
from priorwatch.core.series.cycle import HOURS
from priorwatch.core.series.glitches import WILD, Tamer
from priorwatch.core.series.hours import NO_HOUR, HourlyMean
from priorwatch.core.series.resolution import SMALLEST_STEP
from priorwatch.core.series.spread import Spread
from priorwatch.core.special import Z95
from priorwatch.core.state import Layout, Shelf, Stateful
from priorwatch.core.times import DAY, HOUR

BASELINE_FLOOR: Final = 0.05
"""However well the baseline has predicted, its sd is at least this share of the series' sd."""

SEASON_DAYS: Final = 30.0
"""A season may change the slope of a level within about this many days."""

WAY_BACK: Final = 6 * HOUR
"""A trouble that arrives at a level that was long normal within this time was only the way back to it."""

GROSS_NOISE: Final = 2.0
"""Noise that is this many times as far out as its limit is not mild. In time, a season may bring more."""

BLOCKS_IN_DOUBT: Final = 5.0
"""After a move, or a fault so long that the world has moved on, the views' posteriors count for this many blocks."""


@mypyc_attr(acyclic=True)
class Profile(Stateful):
    """It is shown every reading, and told to learn the healthy ones. Its views see readings less the offset."""

    layout = Layout(
        "profile",
        1,
        "spread readings _shelf hourly_above hourly_below blocks relocation "
        "_tamer _hour _has_new_hour reading tamed _time _resolution",
    )

    def __init__(self, error_floor: float = ERROR_FLOOR) -> None:
        self._error_floor = error_floor
        self.spread = Spread()
        self.readings = ReadingViews()
        self._shelf = Shelf(HourlyProfile)
        # The largest surprise on each side among the views on the shelf, so that an ordinary reading need not open it.
        self.hourly_above = 0.0
        self.hourly_below = 0.0
        self.blocks = Blocks()
        self.relocation = Relocation()
        self._tamer = Tamer()
        self._hour = HourlyMean()
        self._has_new_hour = False  # One has ended that is yet to be learned.
        self.reading = 0.0  # The last one, less the offset,
        self.tamed = 0.0  # and the same if it is pulled in where it is a lone outlier.
        self._time = 0.0  # Its local time.
        self._resolution = 0.0
        # The baseline from the middle of one hour to that of the next, so that it is not worked out for each reading.
        self._usual_hour = NO_HOUR
        self._usual_from = 0.0
        self._usual_rise = 0.0

    def hours(self) -> HourlyProfile:
        """Whoever changes its views must then call `note_hours`."""
        hours: HourlyProfile = self._shelf.open()
        return hours

    def note_hours(self) -> None:
        hours = self.hours()
        self.hourly_above, self.hourly_below = hours.surprise(1), hours.surprise(-1)

    def close_shelf(self) -> None:
        self._shelf.close()

    def views(self) -> list[View]:
        return self.readings.views + self.hours().views

    def set_toll(self, toll: float) -> None:
        """Before it has seen anything."""
        self._shelf = Shelf(partial(HourlyProfile, toll))
        for view in self.readings.views:
            view.toll = toll

    # Judging.

    def see(self, x: float, local_time: float, stride: float, stopped: bool, troubled: bool) -> None:
        """Show the views a reading. Its step counts `stride` times. A `stopped` machine says nothing of how it runs."""
        self.reading = self.tamed = x = x - self.relocation.offset
        self._time = local_time
        readings = self.readings
        if not self.spread.is_known():
            readings.high.value, readings.low.value = x, -x
            return
        moved = stride * (x - self._tamer.last)
        self.tamed = self._tamer.tame(x, self.spread.sd)
        readings.see_reading(x, moved, troubled)
        if not stopped:
            readings.see_averages(self.tamed, moved, troubled)
        readings.note_step(moved)
        if self._hour.add(self.tamed, local_time):
            self.hours().see(self._hour.hour, self._hour.mean, self._least_variance(), stopped)
            self._has_new_hour = True
            self.note_hours()

    def least_error(self) -> float:
        """The floor of the baseline's sd."""
        return max(BASELINE_FLOOR * self.spread.sd, self._resolution)

    def _least_variance(self) -> float:
        return self.least_error() * self.least_error()

    def usual(self, local_time: float) -> float:
        """What the baseline expects at this moment, less the offset, or else the mean of the readings."""
        hours = local_time / HOUR - 0.5  # An hour's mean belongs to its middle.
        hour = int(hours // 1.0)
        if hour != self._usual_hour:
            baseline = self.hours().baseline
            self._usual_hour, self._usual_from = hour, baseline.mean(hour)
            self._usual_rise = baseline.mean(hour + 1) - self._usual_from
        usual = self._usual_from + (hours - hour) * self._usual_rise
        return self.spread.mean() if math.isnan(usual) else usual

    def error(self) -> float:
        """How far the last reading is from that."""
        return self.reading - self.usual(self._time)

    def scatter(self) -> float:
        """The sd of a healthy reading's error: that of its hour, and its own noise."""
        baseline = self.hours().baseline
        if baseline.errors == 0.0:
            return self.spread.sd
        return math.sqrt(baseline.pooled + self.spread.square_step / 2.0 + self._least_variance())

    def plain_side(self) -> int:
        """+1 or −1 if the latest readings of a trouble are plainly too high or too low for their hour, and else 0."""
        error = self.relocation.latest_error()
        if self.hours().hourly.can_judge_errors() and abs(error) > PLAIN_ERROR * self.scatter():
            return 1 if error > 0.0 else -1
        return 0

    def is_mild(self, seconds: float, usual_gap: float, seasonal: float) -> bool:
        """Whether the level could have wandered as far as it has, in a trouble that has lasted this long.

        A random walk with daily steps of σ has the variance σ²·d after d days. A season also gives it a slope, which
        adds σ²·d³/D, where D is SEASON_DAYS or its age if that is less. It may also shift the level by an amount that
        is lost in the noise. `seasonal` is the share of that variance which this series has.

        Seasons turn, so neither term grows beyond what it is at d = D = SEASON_DAYS. Otherwise every fault would be
        mild in the end.

        A room that was first heard in an empty house has had no healthy days to show its σ, so the trouble's own days
        do. They may be a fault's, so they are allowed no season, and only the 95% range of the walk.
        """
        drift, baseline, readings = self.hours().drift, self.hours().baseline, self.readings
        is_noisy = readings.noise.excess() > GROSS_NOISE * (1.0 + min(seconds / DAY / SEASON_DAYS, 1.0))
        if is_noisy or any(view.holds() for view in drift.views):
            return False
        healthy_level = baseline.level() if drift.has_level() else self.spread.mean()
        shift = drift.level - healthy_level if drift.has_level() else self._mean_error(HOURS)
        days = min(seconds / max(DAY, HOURS * usual_gap), SEASON_DAYS)  # A slow stream has longer days.
        known, noise = min(max(self.blocks.age / DAY, 1.0), SEASON_DAYS), JITTERS * self.spread.jitter
        of_season = drift.wander() * min(days * days * days / known, SEASON_DAYS * SEASON_DAYS) + noise * noise
        of_walk = max(drift.wander(), Z95 * Z95 * self.hours().wander_in_trouble(healthy_level)) * days
        return shift * shift <= of_walk + seasonal * of_season + self._resolution * self._resolution

    # Learning.

    def learn(self, gap: float, resolution: float, bursty: bool) -> tuple[bool, bool]:
        """Learn the last reading. Return whether it has closed a block of readings, and whether a day."""
        spread, self._resolution, self.readings.is_bursty = self.spread, resolution, bursty
        if not spread.is_known():
            spread.update(self.reading, resolution)
            self._tamer.start_at(spread.mean())
            if spread.is_known():
                self.fit()
            return False, False
        spread.update(self.tamed, resolution)
        spread.note_movement(self.readings.moved, self.readings.jitter)
        if self.relocation.is_refining():
            self.relocation.refine(self.tamed - self.usual(self._time), gap)
        closed_day = self._has_new_hour and self._learn_hour()
        readings = self.blocks.add(gap, wait=self.readings.is_leaving())
        if readings:
            spread.belief.forget(readings * BLOCKS_REMEMBERED)
            for view in self.readings.views:
                view.close_block()
        if readings or closed_day or self.readings.high.maxima.weight == 0.0:
            self.fit()
        return readings > 0, closed_day

    def _learn_hour(self) -> bool:
        self._has_new_hour, self._usual_hour = False, NO_HOUR
        return self.hours().learn_hour(self._least_variance())

    def fit(self) -> None:
        hours = self.hours()
        self.readings.fit(self.spread, self._resolution)
        hours.hourly.fit(self.spread, self._resolution, self._error_floor)
        hours.drift.fit(self.readings.running_width(), self._resolution)
        self.note_hours()

    def end_trouble(self, ending: Ending, trouble: Trouble, any_time: bool, was_wild: bool) -> bool:
        """Learn as much of a trouble as its ending allows, and return whether it has become normal.

        A routine may come at `any_time`, or keep a timetable.
        """
        if not self.spread.is_known():
            return False
        readings, hours = self.readings, self.hours()
        views = readings.views + hours.hourly.views
        if ending is Ending.ACCEPTED and was_wild and self._furthest() > WILD * self.relocation.typical_error():
            # Accepting vouches for what it does now, and not for a far wilder reading that has passed.
            self.forget_what_has_passed()
        if ending is Ending.ACCEPTED and readings.is_thrown_about():
            # More noise reaches every view in time, and not only those that it has reached so far.
            self.spread.cover(readings.high.top + readings.low.top)
            self._doubt()
        is_normal = True in [view.end_trouble(ending, trouble, any_time) for view in views]
        if is_normal:
            self.spread.cover(readings.width())
            hours.teach_baseline(math.inf)  # None of its hours is an outlier.
        hours.discard()
        self._has_new_hour, self._usual_hour = False, NO_HOUR
        self.relocation.forget_errors()
        if trouble.seconds > LONGEST_ROUTINE and ending is Ending.REPAIRED:
            self._doubt()
        readings.settle()
        if was_wild or (trouble.is_lasting() and ending is not Ending.ACCEPTED):
            self._settle_hours()
        self.fit()
        return is_normal

    def forget_what_has_passed(self) -> None:
        """Leave nothing of the trouble to be learned but what the views show now."""
        self.hours().discard()
        for view in self.readings.views + self.hours().hourly.views:
            view.top = view.value

    def _furthest(self) -> float:
        """How far from the mean a reading has been, in the open block or the trouble."""
        return max(self.readings.high.top - self.spread.mean(), self.readings.low.top + self.spread.mean())

    def _settle_hours(self) -> None:
        self._hour, self._has_new_hour = HourlyMean(), False
        self.hours().settle()

    # Moving.

    def note_error(self) -> None:
        """The last reading is part of a trouble."""
        self.relocation.note(self.error())

    def return_if_home(self, seconds: float) -> bool:
        """Move, if a trouble of this length has come to a level that was long normal. Return whether it has.

        Unless it was a drift that is now repaired, it must have gone there at once: a dead fridge also ends at the
        temperature of the room in which its sensor used to lie.
        """
        relocation, drift = self.relocation, self.hours().drift
        if seconds > WAY_BACK and not drift.has_objected:
            return False
        if drift.has_objected:
            relocation.keep_latest()  # The first reading after a repair must not pass for a new trouble.
        ways = [way for way in drift.ways_back() if relocation.has_gone(way, self.scatter())]
        if ways:
            drift.go_back(ways[0])
        elif seconds > WAY_BACK or not relocation.has_gone(relocation.way_back(), self.scatter()):
            return False
        self._move()
        return True

    def is_repaired(self, running: float) -> bool:
        """Whether a machine that is `running` for this share of its time is back at a level that was long normal."""
        baseline, drift = self.hours().baseline, self.hours().drift
        way = drift.way_gone_back(baseline.level(), running) if drift.has_level() else math.nan
        return self.relocation.has_gone(way, math.inf)  # The hours may all be from before the trouble.

    def move_if_displaced(self) -> None:
        """Move, if the readings have settled at another level. Widening the views would blunt them."""
        if self.relocation.is_displaced(self.scatter()):
            self._doubt()
            self._move()

    def _move(self) -> None:
        """All that it has learned, its day too, holds for the new level."""
        shift = self.relocation.move()
        self.reading -= shift
        self.tamed = self.reading
        self._tamer.start_at(self.reading)
        self.readings.settle()
        self._settle_hours()
        for view in self.views():
            view.top = -math.inf
        self.fit()

    def _doubt(self) -> None:
        for view in self.views():
            view.maxima.forget(BLOCKS_IN_DOUBT)

    # Explaining.

    def ordinary_range(self, troubled: bool) -> tuple[float, float]:
        """The range in which the last reading would by itself have been ordinary. It may be infinite."""
        readings = self.readings
        low, high, before = -readings.low.limit, readings.high.limit, self.reading - readings.moved
        if self._resolution == SMALLEST_STEP and high < math.inf:
            low = high = self.spread.mean()  # It has only ever read zero, so its limits are an artefact of the floor.
        elif not troubled and low <= before <= high:
            low, high = max(low, before - readings.step.limit), min(high, before + readings.step.limit)
        return low + self.relocation.offset, high + self.relocation.offset

    def finding(self, view: View, usual_gap: float) -> Finding:
        kind, offset, readings = view.kind, self.relocation.offset, self.readings
        side = kind.side or (0 if view is readings.noise else 1 if readings.moved > 0.0 else -1)
        if kind.rank == TIMELY:
            finding = Finding(kind, side, side * view.value, side * view.centre, self.scatter())
        elif kind.side == 0:
            finding = Finding(kind, side, view.value, view.centre, max(view.centre, self._resolution))
        else:
            finding = Finding(kind, side, side * view.value + offset, side * view.centre + offset, self.spread.sd)
        finding.seconds = kind.hours * max(HOUR, usual_gap)
        finding.error = self._mean_error(kind.hours) if kind.hours else readings.average - self.usual(self._time)
        if kind.name == "drift":
            finding.error = finding.observed - finding.usual
        finding.low, finding.high = offset - readings.low.centre, offset + readings.high.centre
        if kind.rank == TIMELY:
            finding.low, finding.high = self.usual_band()
        return finding

    def _mean_error(self, hours: int) -> float:
        """Of the last hours, in the unit of the readings."""
        means: list[float] = self.hours().hourly.means[:hours].tolist()
        errors = [mean - self.usual((self._hour.hour - i + 0.5) * HOUR) for i, mean in enumerate(means)]
        return sum(errors, 0.0) / len(errors) if errors else self.error()

    def usual_band(self) -> tuple[float, float]:
        """Where most healthy readings are at this hour."""
        usual, half = self.usual(self._time) + self.relocation.offset, Z95 * self.scatter()
        return usual - half, usual + half

"""What is normal for one series of numbers, be it a scalar stream or a channel of a vector."""

import math
from array import array
from typing import Final

from priorwatch.core.anomaly.hours import DAYS, HourlyHabits
from priorwatch.core.anomaly.runs import FEW_REPEATS, RunHabits
from priorwatch.core.anomaly.views import FLAT, MEMORY, SUDDEN, WILD, AnomalyView, Ending, ViewKind, packed, unpack
from priorwatch.core.anomaly.words import WEEKEND, span
from priorwatch.core.reading import SMALLEST_VARIANCE, show
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

BLOCK: Final = 32
BLOCKS_PER_AGE: Final = 8.0
"""A block has at least BLOCK readings, and lasts an eighth of the stream's age, up to a day."""

LONGEST_GAP: Final = DAY / 4
"""An outage is no experience, so a longer gap counts as this long."""

REACH: Final = 6.0
"""A lone reading enters the averages as if it were at most this many sds from its neighbours."""

WANDER: Final = 16.0
MOST_WANDER: Final = 1.8
"""Margins are √(1 + WANDER / independent readings seen) times as wide, up to this."""

RESOLUTION: Final = 1.5
"""No margin is under this many steps of the last digit."""

UNMOVED: Final = 0.01
"""A channel that has never moved is taken to be rounded to this share of its value."""

STANDBY: Final = 0.03
"""A machine is off when it reads less than this share of its usual peak."""

REST: Final = 0.1
"""A channel is at rest in this lowest share of its range."""

BURSTS: Final = 1.3
"""At first, a channel that always rests is given the margins of a range this many times wider."""

CYCLING: Final = 0.25
"""A channel starts and stops if it often rests and its sd is this share of its range. Noise has about 0.15."""

NOISE_STEPS: Final = 4.0
"""A level that has moved by less than this many ordinary steps is never a gross fault."""

HIGH: Final = ViewKind("spike", SUDDEN, 1.0, 0.0, 0.3)
LOW: Final = HIGH.mirrored("spike")


def is_block(readings: int, seconds: float, age: float) -> bool:
    return readings >= BLOCK and seconds >= min(age / BLOCKS_PER_AGE, DAY)


class ChannelHabits(Stateful):
    """A channel's range, its runs of equal readings and its hours. It screens each reading for the other views."""

    layout = Layout(
        "channel habits",
        1,
        "numbers hours runs stops first guard raw last before tamed step jitter suspect idle count mean variance "
        "mean_jitter mean_square_step resting age gap resolution finest earlier_step _wild_high _wild_low "
        "_sightings _block_readings block_seconds",
    )

    def __init__(self, guard: float = 0.0) -> None:
        self.high = AnomalyView(HIGH)
        self.low = AnomalyView(LOW)
        self.runs = RunHabits()
        self.stops = RunHabits()  # The same, with the noise of a standby taken for zero.
        self.hours = HourlyHabits()
        self.first: list[float] = []  # The first block is kept until it is whole, to be screened by its quartiles.
        self.guard = guard  # The range that it had before it started over, to judge that block by.
        self.raw = 0.0
        self.last = 0.0  # The last two readings that were not suspect.
        self.before = 0.0
        self.tamed = 0.0  # The reading, unless it is suspect or a lone glitch.
        self.step = 0.0  # How far it moved, unless it is suspect.
        self.jitter = 0.0  # The step, if the one two readings back was as large. That of a spike or a jump is not.
        self.suspect = False
        self.idle = False
        self.count = 0.0  # The healthy readings that the next five averages rest on.
        self.mean = 0.0
        self.variance = 0.0
        self.mean_jitter = 0.0
        self.mean_square_step = 0.0
        self.resting = 0.0  # The share of them that were at rest.
        self.age = 0.0
        self.gap = 0.0  # The usual seconds between readings.
        self.resolution = math.inf
        self.earlier_step = 0.0
        self.finest = math.inf  # The smallest change, which becomes the resolution unless it was part of a fault.
        self._wild_high = math.nan  # The last wild value on each side, and how often lately one came again.
        self._wild_low = math.nan
        self._sightings = 0.0
        self._block_readings = 0
        self.block_seconds = 0.0

    def views(self) -> list[AnomalyView]:
        return [self.high, self.low, *self.runs.views(), self.stops.anywhere, *self.hours.views]

    @property
    def numbers(self) -> "array[float]":
        return packed([self.high, self.low])

    @numbers.setter
    def numbers(self, numbers: "array[float]") -> None:
        unpack([self.high, self.low], numbers)

    def width(self) -> float:
        return self.high.record + self.low.record

    def is_wild(self, x: float) -> bool:
        """Zero is never wild: it is what a machine reads when it is off."""
        return x != 0.0 and self.is_far(x)

    def is_far(self, x: float) -> bool:
        moves = self.resolution < math.inf or (self.high.blocks == 0.0 and self.width() > 0.0)
        width = self.width() if moves else abs(self.mean)
        return max(x - self.high.record, -x - self.low.record) > WILD * width > 0.0

    def cycles(self) -> bool:
        return self.resting > REST and math.sqrt(self.variance) > CYCLING * self.width()

    def _rest_level(self) -> float:
        return REST * self.width() - self.low.record

    def has_stopped_early(self) -> bool:
        """Whether it often rests, and has just come to rest at an hour at which it usually runs."""
        if not self.idle or self.resting <= CYCLING:
            return False
        return self.before > self._rest_level() and self.hours.usual_now() > self._rest_level()

    def see(self, raw: float, gap: float, alarmed: bool) -> None:
        """Screen a reading, and show it to the views of the range."""
        wild = self.is_wild(raw)
        lowest = raw <= UNMOVED * self.width() - self.low.record and not wild
        self.runs.see(raw, gap, self.gap, lowest, alarmed)
        self.stops.see(0.0 if abs(raw) < STANDBY * self.high.mean else raw, gap, self.gap, lowest, alarmed)
        if self.stops.watched > WEEKEND and self._may_be_dead():
            self.stops.lose_patience()
        self.raw = x = judged = raw
        self.suspect = wild and self._is_sentinel(raw)
        if self.suspect:
            x = self.last
            judged = x if self._sightings > 1.0 and self.runs.repeats == 0.0 else raw  # A known glitch wakes nobody.
        elif self.idle and x > self.high.record and self.resting > CYCLING and self.cycles() and not wild:
            x = judged = self.high.record  # A motor draws far more as it starts, and few readings catch that.
        self.high.see(x, False)
        self.low.see(-x, False)
        self.high.value, self.low.value = judged, -judged
        self.idle = x <= self._rest_level()
        self._follow(x, gap)
        counted = min(gap, LONGEST_GAP)
        self.age += counted
        self.block_seconds += counted
        self._block_readings += 1
        if not alarmed:
            self._learn()

    def _may_be_dead(self) -> bool:
        """Whether it ran for a fair share of its time, and has now been off for longer than ever before."""
        stops, fair = self.stops, CYCLING * self.high.record
        if stops.value != 0.0 or not stops.is_longest():
            return False
        squares = self.count * (self.variance + self.mean * self.mean)  # The stop has added next to nothing to them.
        return squares > fair * fair * max(self.count - stops.repeats, 1.0)

    def _is_sentinel(self, x: float) -> bool:
        """Whether a wild value is the first on its side, or the same as the last. Real bursts differ."""
        earlier = self._wild_high if x > self.mean else self._wild_low
        if x > self.mean:
            self._wild_high = x
        else:
            self._wild_low = x
        if x == earlier and self.runs.repeats == 0.0:
            self._sightings += 1.0
        elif x != earlier:
            self._sightings = 0.0
        is_mode = self._sightings > 0.0 and self.runs.repeats >= FEW_REPEATS  # Such as a valve that is fully open.
        return (x == earlier and not is_mode) or math.isnan(earlier)

    def _follow(self, x: float, gap: float) -> None:
        last, before = self.last, self.before
        self.last, self.before = x, last
        if 1e-9 * abs(x) < abs(x - last) < self.finest:  # Less than that is the rounding of floats.
            self.finest = abs(x - last)
        median = max(min(last, before), min(max(last, before), x))
        step, reach = abs(x - last), REACH * math.sqrt(self.variance) if self.high.blocks > 0.0 else self.width()
        if gap > 2.0 * self.gap > 0.0:
            step *= math.sqrt(2.0 * self.gap / gap)  # After a gap it has had time to move further, as √time.
        if gap > 0.0:
            self.gap += (min(gap, max(2.0 * self.gap, LONGEST_GAP)) - self.gap) / BLOCK
        self.jitter = min(step, self.earlier_step)
        self.tamed = min(max(x, median - reach), median + reach)
        self.step, self.earlier_step = step, self.step

    def _learn(self) -> None:
        self.count += 1.0
        gain, offset = 1.0 / self.count, self.tamed - self.mean
        self.mean += gain * offset
        self.variance += gain * ((1.0 - gain) * offset * offset - self.variance)
        self.mean_jitter += gain * (self.jitter - self.mean_jitter)
        step = min(self.step, self.width())
        self.mean_square_step += gain * (step * step - self.mean_square_step)
        self.resting += gain * ((1.0 if self.idle else 0.0) - self.resting)

    def range_score(self) -> float:
        return max(self.high.score(), self.low.score())

    def flat_score(self) -> float:
        return max(self.runs.score(), self.stops.score())

    def hours_score(self, local_time: float, alarmed: bool) -> float:
        if self.hours.add(self.last, local_time, alarmed):
            self.hours.fit(math.sqrt(self.variance), self.stretch(), self.least_margin())
        return self.hours.score

    def block_is_full(self) -> bool:
        return is_block(self._block_readings, self.block_seconds, self.age)

    def close_block(self, trusted: bool) -> None:
        self.count = min(self.count, max(self._block_readings, BLOCK) * MEMORY)
        self._block_readings, self.block_seconds = 0, 0.0
        self._sightings -= self._sightings / MEMORY
        if self.high.blocks > 0.0 and self._may_be_dead():
            self.high.digest(trusted)  # Its block stays open, or it would forget how high it runs and what a stop is.
        else:
            self.high.close_block(trusted)
        self.low.close_block(trusted)
        self.runs.close_block(trusted)
        if self.age > DAY * (self.stops.anywhere.blocks + 2.0):  # Each of its blocks must hold a whole night.
            self.stops.close_block(trusted)
        self.fit()

    def stretch(self) -> float:
        """A channel that moves in small steps through a wide range has shown little of that range yet."""
        independent = self.count * self.mean_square_step / (self.variance + SMALLEST_VARIANCE)
        return min(math.sqrt(1.0 + WANDER / independent), MOST_WANDER) if independent > 0.0 else 1.0

    def burstiness(self) -> float:
        """A channel that mostly rests has shown few of its bursts in its first days."""
        return BURSTS * self.resting * self.resting * self.width() / (1.0 + self.age / WEEKEND)

    def mostly_rests(self) -> bool:
        return self.resting > 1.0 - CYCLING

    def expects_bursts(self) -> bool:
        """Whether it is young, mostly rests and has burst before, so that the size of a burst is no news."""
        return self.age < WEEKEND and self.mostly_rests() and self.high.surprise > 0.0

    def least_margin(self) -> float:
        digit = self.resolution if self.resolution < math.inf else UNMOVED * abs(self.mean)
        return RESOLUTION * digit + math.sqrt(SMALLEST_VARIANCE)

    def fit(self) -> None:
        self.resolution = self.finest
        for view, level in [(self.high, self.hours.views[0]), (self.low, self.hours.views[1])]:
            if level.blocks > 0.0:  # The record of a spike fades within days, but not that of a weekend.
                view.record = max(view.record, level.record)
        for view in (self.high, self.low):
            view.fit(
                self.width() + self.burstiness(),
                self.stretch(),
                self.least_margin(),
            )
        self.runs.fit(has_seen_night=self.age > DAY + LONGEST_GAP)
        # Stops are judged where they are common, most days have a run too, and a weekend has been seen.
        if self.resting > CYCLING and self.high.mean > CYCLING * self.high.record and self.age > DAYS * DAY:
            self.stops.anywhere.fit(1.0)
        else:
            self.stops.anywhere.margin = math.inf

    def end_alarm(self, ending: Ending) -> None:
        if ending is Ending.ACCEPTED:
            self.runs.accept()
            self.stops.accept()
        for view in self.views():
            view.end_alarm(ending)
        if ending is Ending.REPAIRED or self.finest > self.width():
            self.finest = self.resolution
        self.hours.end_alarm(ending)
        if self.count > 0.0:
            self.fit()
            self.hours.fit(math.sqrt(self.variance), self.stretch(), self.least_margin())

    def is_gross(self) -> bool:
        return self.flat_score() > 1.0 or self.hours.is_gross(NOISE_STEPS * self.mean_jitter)

    def expected(self, view: AnomalyView, unit: str) -> str:
        if view is self.stops.anywhere and self.runs.score() <= 1.0:
            return "it to have run by now"
        if view.kind.rank == FLAT:
            return self.runs.expected(view)
        if view.kind.hours:
            return self.hours.expected(view, unit)
        return view.expected(unit) if view.kind.expects else span(-self.low.record, self.high.record, unit)

    def story(self, view: AnomalyView, unit: str) -> str:
        if view.kind.rank == FLAT:
            runs = self.stops if view is self.stops.anywhere else self.runs
            steady = self.runs.repeats > runs.repeats / 2.0
            return runs.story(view, f"{'at' if steady else 'near'} {show(self.raw, unit)}")
        return self.hours.story(view, self.gap, unit) if view.kind.hours else ""

"""What is normal for one stream: seven views of its readings, and how far each usually goes."""

import math
from typing import Final

from priorwatch.core.anomaly.daily import DAY, HOUR, DailyCycle
from priorwatch.core.anomaly.extremes import CLIP, View
from priorwatch.core.anomaly.trace import Trace
from priorwatch.core.reading import SMALLEST_VARIANCE
from priorwatch.core.state import Layout, Stateful

# How many readings each average spans.
FAST_SPAN: Final = 12.0
SLOW_SPAN: Final = 64.0
HOURLY_SPAN: Final = 16.0
NOISE_SPAN: Final = 16.0

BLOCK_READINGS: Final = 32.0
BLOCKS_PER_AGE: Final = 8.0
"""A block lasts at least an eighth of the stream's age, up to a day."""

GLITCH: Final = 6.0
"""A lone reading enters the averages as if it were at most this many sds from its neighbours."""

WANDER: Final = 10.0
MOST_WANDER: Final = 25.0
"""Variances are stretched by 1 + WANDER / (independent readings seen), up to this."""

STEP_WANDER: Final = 0.5
"""Steps depend less than levels on where the stream has wandered to."""

# Changes too small to matter, as shares of the readings' sd.
LEAST_LEVEL: Final = 0.06
LEAST_STEP: Final = 0.15

LEAST_RUN: Final = 0.3
"""The variance of √repeats in a stream that has never repeated itself."""

AVERAGE_TAIL: Final = 0.36
STEP_TAIL: Final = 0.8
"""These have lighter tails than untamed readings, so their variances count for this share."""

RESOLUTION_SCALE: Final = 0.3
"""No scale is under this share of the resolution: a move of one digit is no anomaly."""

ROUNDING: Final = 1e-13
AT_REST: Final = 0.02
"""Within this many sds of its lowest level a stream may rest, as a meter does at night, and not be stuck."""

LONG_REST: Final = 8.0


class Baseline(Stateful):
    """Each reading is first observed, which sets the views' values, and then learned from."""

    layout = Layout(
        "baseline",
        1,
        "trace cycle reading step fast slow hourly noise run _lowest _rest _age _block_readings _block_seconds",
    )

    def __init__(self) -> None:
        self.trace = Trace()
        self.cycle = DailyCycle()
        self.reading = View(two_sided=True)
        self.step = View(two_sided=False)
        self.fast = View(two_sided=True)
        self.slow = View(two_sided=True)
        self.hourly = View(two_sided=True)  # The average departure from the daily cycle.
        self.noise = View(two_sided=False)
        self.run = View(two_sided=False)  # √repeats, or −∞ at rest, which says nothing about them.
        self._lowest = math.inf
        self._rest = math.nan  # Where it last rested for long: a brief dip below does not move that.
        self._age = 0.0
        self._block_readings = 0.0
        self._block_seconds = 0.0

    def views(self) -> list[View]:
        return [self.reading, self.step, self.fast, self.slow, self.hourly, self.noise, self.run]

    def ready(self) -> bool:
        """Whether there is a posterior to judge by."""
        return self.reading.blocks > 0.0

    def observe(self, x: float, time: float, utc_offset: float) -> bool:
        """Look at a reading through every view. False while there are too few readings to."""
        trace, cycle = self.trace, self.cycle
        sd = math.sqrt(self.reading.variance)
        if not trace.add(x, time, GLITCH * sd):
            return False
        cycle.advance(time + utc_offset)
        self.reading.value = x
        self.step.value = trace.step
        self.fast.follow(trace.tamed, FAST_SPAN)
        self.slow.follow(trace.tamed, SLOW_SPAN)
        if not math.isnan(cycle.usual):
            self.hourly.follow(trace.tamed - cycle.usual, HOURLY_SPAN)
        self.noise.follow(trace.jitter, NOISE_SPAN)
        at_rest = x <= self._lowest + AT_REST * sd or x == self._rest
        if at_rest and trace.repeats >= LONG_REST:
            self._rest = x
        self.run.value = -math.inf if at_rest else math.sqrt(trace.repeats)
        return True

    def excess(self, view: View) -> float:
        """How many scales this view of the last reading lies beyond its usual extremes."""
        if view is self.run:
            return view.excess(0.0)
        if view is self.hourly and math.isnan(self.cycle.usual):
            return -math.inf
        return view.excess(RESOLUTION_SCALE * self.trace.resolution())

    def furthest(self) -> tuple[float, View]:
        """The largest excess, and the view that has it."""
        most, furthest = -math.inf, self.reading
        for view in self.views():
            z = self.excess(view)
            if z > most:
                most, furthest = z, view
        return most, furthest

    def learn(self, alarmed: bool, alarm_seconds: float) -> None:
        """Learn from the reading last observed.

        An alarm's extremes are noted, to be learned as one block when it is over. Its readings are kept
        out of the variances, unless it may be the stream's first sight of its own daily cycle.
        """
        trace = self.trace
        self._age += trace.elapsed
        self._block_seconds += trace.elapsed
        self._block_readings += 1.0
        if not alarmed:
            self._lowest = min(self._lowest, trace.median)
        healthy = not alarmed or (alarm_seconds > HOUR and self._age - alarm_seconds < 2.0 * DAY)

        # The first block has no posterior to clip a glitch by.
        self.reading.note(trace.value if self.ready() else trace.tamed)
        if healthy:
            self.reading.learn(trace.tamed)
            self.cycle.learn(trace.tamed)
        else:
            self.cycle.discard_hour()
        _learn(self.step, healthy)
        _learn(self.fast, healthy)
        _learn(self.slow, healthy)
        _learn(self.noise, healthy)
        if self.run.value >= 0.0:
            _learn(self.run, healthy)
        if not math.isnan(self.cycle.usual):
            _learn(self.hourly, healthy)

    def close_block_if_full(self, first_readings: float) -> None:
        """The first block may be cut to `first_readings`, for a user who wants decisions sooner."""
        if self.ready():
            seconds = min(self._age / BLOCKS_PER_AGE, DAY)
            full = self._block_readings >= BLOCK_READINGS and self._block_seconds >= seconds
        else:
            full = self._block_readings >= min(first_readings, BLOCK_READINGS)
        if full:
            self._close_block()

    def _close_block(self) -> None:
        readings, variance = self._block_readings, self.reading.variance
        self._block_readings = self._block_seconds = 0.0

        # A stream that moves in small steps through a wide range has shown little of that range yet:
        # n readings are worth about n·E[step²]/variance independent ones.
        mean_square_step = self.step.variance + self.step.mean * self.step.mean
        wander = WANDER * variance / (mean_square_step + SMALLEST_VARIANCE)
        rounding = ROUNDING * self.reading.mean
        least = rounding * rounding
        least_level = least + LEAST_LEVEL * LEAST_LEVEL * variance
        least_step = least + LEAST_STEP * LEAST_STEP * variance

        _close(self.reading, readings, least_level, wander, 1.0)
        _close(self.fast, readings, least_level, wander, AVERAGE_TAIL)
        _close(self.slow, readings, least_level, wander, AVERAGE_TAIL)
        _close(self.step, readings, least_step, wander * STEP_WANDER, STEP_TAIL)
        _close(self.noise, readings, least, wander * STEP_WANDER, 1.0)
        # These two see only some of the readings.
        if self.hourly.count >= BLOCK_READINGS:
            _close(self.hourly, readings, least_level, wander, AVERAGE_TAIL)
        if self.run.count >= BLOCK_READINGS:
            _close(self.run, readings, LEAST_RUN, wander, 1.0)

    def admit_spikes(self) -> None:
        """Take a brief episode as normal. The averages, which guard against lasting faults, yield less."""
        for view in self.views():
            view.admit(math.inf if view is self.reading or view is self.step else CLIP)

    def admit_mode(self) -> None:
        """Take the present state as normal beside the known one."""
        for average in (self.fast, self.slow):
            average.note(self.trace.median)  # They may still be on their way there.
        if not math.isnan(self.cycle.usual):
            self.hourly.note(self.trace.median - self.cycle.usual)
        for view in self.views():
            view.admit(math.inf)


def _learn(view: View, healthy: bool) -> None:
    view.note(view.value)
    if healthy:
        view.learn(view.value)


def _close(view: View, readings: float, floor: float, wander: float, tail: float) -> None:
    view.close(readings, floor, tail * min(1.0 + wander / (view.count + 1.0), MOST_WANDER))

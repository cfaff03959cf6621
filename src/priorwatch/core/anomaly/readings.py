"""The views of single readings, and of the last few."""

from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.anomaly.view import LASTING, SUDDEN, View, ViewKind, ViewSet
from priorwatch.core.series.spread import Spread
from priorwatch.core.state import Layout

HIGH_VIEW: Final = ViewKind("reading", 1, "spike", SUDDEN)
LOW_VIEW: Final = ViewKind("reading", -1, "spike", SUDDEN)
STEP_VIEW: Final = ViewKind("step", 0, "spike", SUDDEN)
ABOVE_VIEW: Final = ViewKind("average", 1, "level up", LASTING)
BELOW_VIEW: Final = ViewKind("average", -1, "level down", LASTING)
NOISE_VIEW: Final = ViewKind("noise", 0, "noisier", LASTING)

SPAN: Final = 8.0
"""The average and the noise are moving averages of about this many readings."""

# However alike the blocks have been, a predictive's sd is at least these shares:
READING_FLOOR: Final = 0.3  # of the series' sd, for a reading;
AVERAGE_FLOOR: Final = 0.1  # of the same, for an average;
BURST_FLOOR: Final = 0.5  # of a usual block's largest burst, for either, if the series is mostly off;
STEP_FLOOR: Final = 0.13  # of a usual block's largest step;
NOISE_FLOOR: Final = 0.2  # of its largest noise;
RESOLUTION_FLOOR: Final = 0.4  # and of the sensor's resolution, for all of them.

JITTERS: Final = 3.0
"""A shift of up to this many times the noise between readings is lost in that noise."""

UNSEEN_SCALE: Final = 3.0
"""Until a block has closed, the predictive of a reading is about the mean, with this many sds as its scale."""

CEILING: Final = 1.5
"""Once the readings are back, an average is at most this many times as far out as its limit."""


@mypyc_attr(acyclic=True)
class ReadingViews(ViewSet):
    """They find what is sudden, and a change that is large enough to show within a few readings."""

    layout = Layout("reading views", 1, "numbers is_bursty _steady count average jitter moved _moved_before")

    def __init__(self) -> None:
        self.high, self.low, self.step = View(HIGH_VIEW), View(LOW_VIEW), View(STEP_VIEW)
        self.above, self.below, self.noise = View(ABOVE_VIEW), View(BELOW_VIEW), View(NOISE_VIEW)
        super().__init__([self.high, self.low, self.step, self.above, self.below, self.noise])
        self.is_bursty = False  # It is mostly off, so its steps and its noise are only its bursts.
        self._steady = False  # Each block is worth an independent reading or more, so the series does not wander.
        self.count = 0.0  # How many readings the average rests on.
        self.average = 0.0
        self.jitter = 0.0
        self.moved = 0.0  # The last two steps.
        self._moved_before = 0.0

    def see_reading(self, x: float, moved: float, troubled: bool) -> None:
        self.high.see(x)
        self.low.see(-x)
        self.step.see(abs(moved))
        if troubled or self.is_bursty:  # In a trouble, the step may be the one back to normal.
            self.step.skip()

    def see_averages(self, tamed: float, moved: float, troubled: bool) -> None:
        """Move the averages on. While a machine is off this is not called, so that they stand until it runs again."""
        # A spike makes two large steps in a row, and a jump makes one. Only noise makes them two readings apart.
        jitter = min(abs(moved), abs(self._moved_before))
        self.count = min(self.count + 1.0, SPAN)
        self.jitter += (jitter - self.jitter) / SPAN
        self.average = tamed if self.count == 1.0 else self.average + (tamed - self.average) / self.count
        if self.count < SPAN:
            return
        if troubled:
            self.jitter = _capped(self.jitter, jitter, self.noise)
            self.average = -_capped(-_capped(self.average, tamed, self.above), -tamed, self.below)
        self.above.see(self.average)
        self.below.see(-self.average)
        self.noise.see(self.jitter)
        if self.is_bursty:
            self.noise.skip()

    def width(self) -> float:
        """From the lowest reading of a usual block to its highest."""
        return self.high.maxima.mean + self.low.maxima.mean

    def running_width(self) -> float:
        """The same, apart from any stops: the range of the average, and the noise that is above it on either side."""
        above = self.above.maxima
        if above.weight == 0.0:
            return self.width()
        return min(above.mean + self.below.maxima.mean + 2.0 * (self.high.maxima.mean - above.mean), self.width())

    def is_leaving(self) -> bool:
        """Whether a steady average is far out. A block must not close then, or each would learn a little of a thaw."""
        return self._steady and (self.above.value > self.above.far() or self.below.value > self.below.far())

    def is_thrown_about(self) -> bool:
        """Whether the noise has grown by so much that it alone explains where the average is."""
        shift = max(self.above.value - self.above.centre, self.below.value - self.below.centre)
        return (
            self.noise.top > self.noise.limit
            and self.noise.value > self.noise.centre
            and shift < JITTERS * self.noise.top
        )

    def note_step(self, moved: float) -> None:
        self.moved, self._moved_before = moved, self.moved

    def fit(self, spread: Spread, resolution: float) -> None:
        least, independent = RESOLUTION_FLOOR * resolution, spread.independent_readings()
        self._steady = independent >= self.above.maxima.weight
        for view in (self.high, self.low):
            if view.maxima.weight == 0.0:
                view.predict(view.kind.side * spread.mean(), UNSEEN_SCALE * spread.sd, min(independent, 1.0))
        for view in (self.high, self.low, self.above, self.below):
            floor = (READING_FLOOR if view.kind.rank == SUDDEN else AVERAGE_FLOOR) * spread.sd
            of_bursts = BURST_FLOOR * abs(view.maxima.mean) if self.is_bursty else 0.0
            view.fit(max(floor, of_bursts, least), spread.sd, independent)
        for view, floor in ((self.step, STEP_FLOOR), (self.noise, NOISE_FLOOR)):
            view.fit(max(floor * view.maxima.mean, least), view.maxima.mean)

    def settle(self) -> None:
        """What is left of a trouble in the averages must not begin another."""
        self.count = self.jitter = self.moved = self._moved_before = 0.0
        for view in self.views:
            view.skip()

    def reset_averages(self) -> None:
        self.count = 0.0
        for view in (self.above, self.below, self.noise):
            view.reset()


def _capped(average: float, x: float, view: View) -> float:
    """An average would otherwise take hundreds of readings to come down from a gross fault."""
    return min(average, max(x, view.centre + CEILING * (view.limit - view.centre)))

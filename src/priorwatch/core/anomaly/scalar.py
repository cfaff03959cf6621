"""H1: a stream of single numbers is doing something that it has not done before."""

import math
from array import array
from collections.abc import Sequence
from typing import Any, Final

from priorwatch.core.anomaly.channel import LONGEST_GAP, ChannelHabits
from priorwatch.core.anomaly.lifecycle import LEARN, LIFE_FIELDS, PRIOR_H1, AnomalyTest
from priorwatch.core.anomaly.opening import gather, take_first
from priorwatch.core.anomaly.released import adopt_channel, adopt_view
from priorwatch.core.anomaly.views import (
    LASTING,
    MEMORY,
    SUDDEN,
    AnomalyView,
    Ending,
    ViewKind,
    most_telling,
    packed,
    unpack,
)
from priorwatch.core.anomaly.words import WEEKEND
from priorwatch.core.anomaly.youth import disown_absence, first_runs, has_come_round, has_switched, leap, own_absence
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading
from priorwatch.core.state import Layout, Saved

SPAN: Final = 8.0
"""How many readings the averages of the level and of the steps span."""

STEP: Final = ViewKind("spike", SUDDEN, 1.0, 0.6, 0.7, "steps of up to {}")
NOISE: Final = ViewKind("noisier", LASTING, 1.0, 1.2, 0.34, "average steps of up to {}")
ABOVE: Final = ViewKind("level up", LASTING, 1.0, 1.2, 0.26, "an average of at most {}")
BELOW: Final = ABOVE.mirrored("level down", "an average of at least {}")


class Anomaly(AnomalyTest[float]):
    """Judges each reading by the view of it that lies furthest beyond its record. docs/anomaly.md explains how.

    >>> from priorwatch import Normal, Stream
    >>> room = Stream(Normal(), Anomaly())
    >>> for minute in range(1000):
    ...     decision = room.update(21.0 + minute * 7 % 11 / 10, time=60.0 * minute)
    >>> decision.h1, room.update(25.3, time=60000.0).reason, room.test.expected("°C")
    (False, 'spike', '21 to 22 °C')
    """

    layout = Layout("anomaly", 2, LIFE_FIELDS + " _channel numbers _former_low _former_high _cut_out _away")

    def __init__(
        self,
        prior_h1: float = PRIOR_H1,
        learn: int = LEARN,
        accept_readings: float | None = None,
        accept_seconds: float | None = None,
        given: Sequence[str] = (),
        peers: bool = False,
    ) -> None:
        super().__init__(prior_h1, learn, accept_readings, accept_seconds)
        self.given = list(given)
        self.peers = peers  # Their median is the last of a reading's signals.
        self._channel = ChannelHabits()
        self._step = AnomalyView(STEP)
        self._noise = AnomalyView(NOISE)
        self._above = AnomalyView(ABOVE)
        self._below = AnomalyView(BELOW)
        self._former_low = math.inf  # The range that the last accepted change left behind.
        self._former_high = -math.inf
        self._cut_out = False  # It fell to rest as it never had, and has not run since.
        self._away = False  # It left its range while learning, which is believed only once it has come back.

    def _views(self) -> list[AnomalyView]:
        return [self._step, self._noise, self._above, self._below]

    @property
    def numbers(self) -> "array[float]":
        return packed(self._views())

    @numbers.setter
    def numbers(self, numbers: "array[float]") -> None:
        unpack(self._views(), numbers)

    def look(self, model: Model[float], reading: Reading[float], gap: float, alarmed: bool) -> float | None:
        channel = self._channel
        if channel.count == 0.0:
            return self._begin(reading.value, gap, alarmed)
        if self._away and self.judging:
            disown_absence(channel)
        outside = not self.judging and channel.range_score() > 1.0 and not has_switched(channel)
        self._away = outside and self._average_is_outside()
        if alarmed:
            if LONGEST_GAP < self._seconds < WEEKEND and has_come_round(channel, self._step.top):
                self._digest_all()
                own_absence(channel)
                self._fit()
        elif channel.block_is_full() and not (self._away or (outside and self._step.top > leap(channel))):
            self._close_block(trusted=not self.judging)  # Not just after a leap, which the average has yet to follow.
        score = self._see(reading.value, gap, alarmed)
        score = max(score, channel.hours_score(reading.time + reading.utc_offset, alarmed))
        falls = self._step.score() > 1.0 and channel.has_stopped_early()
        self._cut_out = falls or (self._cut_out and alarmed and channel.idle)
        return score

    def _digest_all(self) -> None:
        for view in self._channel.views() + self._views():
            view.digest(trusted=True)

    def _average_is_outside(self) -> bool:
        return self._above.value > self._channel.high.bound() or self._below.value > self._channel.low.bound()

    def _begin(self, x: float, gap: float, alarmed: bool) -> float:
        channel = self._channel
        if gather(channel, x, gap, alarmed):
            block, rest = take_first(channel)
            self._above.value = channel.mean
            for value in block:
                self._see(value, 0.0, False)
            self._close_block(trusted=True)
            for value in rest:
                self._see(value, 0.0, False)
        return channel.range_score()

    def _see(self, x: float, gap: float, alarmed: bool) -> float:
        channel, above, below, noise = self._channel, self._above, self._below, self._noise
        channel.see(x, gap, alarmed)
        level = -_capped(-_capped(_averaged(above.value, channel.tamed), channel.tamed, above), -channel.tamed, below)
        jitter = _capped(_averaged(noise.value, channel.jitter), channel.jitter, noise)
        sudden = max(channel.range_score(), self._step.see(channel.step, alarmed))
        lasting = max(max(above.see(level, alarmed), below.see(-level, alarmed)), noise.see(jitter, alarmed))
        return max(max(sudden, lasting), channel.flat_score())

    def _close_block(self, trusted: bool) -> None:
        self._channel.close_block(trusted)
        for view in self._views():
            view.close_block(trusted)
        self._fit()

    def _fit(self) -> None:
        channel = self._channel
        sd, bursts, least = math.sqrt(channel.variance), channel.burstiness(), channel.least_margin()
        for view in (self._step, self._noise):
            view.fit(view.record + bursts, 1.0, least)
        for view in (self._above, self._below):
            view.fit(sd + bursts, channel.stretch(), least)

    def usual_range(self) -> tuple[float, float] | None:
        channel = self._channel
        low, high = -channel.low.bound(), channel.high.bound()
        previous = channel.last if channel.suspect else channel.before
        if not self.judging or high == math.inf:
            return None
        if channel.count > 0.0 and low <= previous <= high:
            return max(low, previous - self._step.bound()), min(high, previous + self._step.bound())
        return low, high

    def culprit(self) -> AnomalyView:
        channel = self._channel
        view = most_telling(channel.views() + self._views())
        if view is self._step and channel.range_score() > 1.0:  # Being out of range says more than having jumped.
            return most_telling([channel.high, channel.low])
        sides = [self._above, self._below]
        if view in sides and self._noise.held_score() > 1.0 and all(side.top > side.bound() for side in sides):
            return self._noise  # An average that has been out on both sides is being thrown about by the noise.
        return view

    def expected(self, unit: str) -> str:
        return self._channel.expected(self.culprit(), unit)

    def direction_of_fault(self) -> int:
        view = self.culprit()
        if view is self._step:
            return 1 if self._channel.raw > self._channel.before else -1
        return 0 if view.kind.reason in ("stuck", "noisier") else int(view.kind.sign)

    def tell(self, view: AnomalyView, unit: str) -> str:
        return self._channel.story(view, unit)

    def is_gross(self) -> bool:
        channel = self._channel
        if channel.count == 0.0:
            return channel.range_score() > 1.0
        return self._cut_out or self._average_is_outside() or self._noise.score() > 2.0 or channel.is_gross()

    def is_too_high(self) -> bool:
        return any(view.held_score() > 1.0 for view in [self._channel.high, self._above, self._noise])

    def is_stopped(self) -> bool:
        return self._channel.idle and self._channel.cycles() and not first_runs(self._channel)

    def awaits_return(self) -> bool:
        return self._cut_out or self._channel.hours.awaits_return()

    def is_bursty(self) -> bool:
        return self._channel.mostly_rests()

    def end_alarm(self, ending: Ending) -> None:
        self._cut_out = False
        if ending is Ending.RECURRED and self._channel.expects_bursts():
            self._digest_all()
        for side, average in [(self._channel.high, self._above), (self._channel.low, self._below)]:
            if ending is Ending.RECURRED and average.surprise > 0.0 and average.top > average.bound():
                side.memory = MEMORY  # This is a routine, which may be weekly, and not a spike.
        self._channel.end_alarm(ending)
        for view in self._views():
            view.end_alarm(ending)
        above, noise = self._above, self._noise  # What is left of the alarm in the averages must not raise another.
        above.value, noise.value = (
            max(min(above.value, above.record), -self._below.record),
            min(noise.value, noise.record),
        )
        self._fit()

    def move(self) -> bool:
        """Starting over keeps the test sharp. A stream that has gone back to where it was keeps both levels."""
        channel = self._channel
        returned = channel.count > 0.0 and self._former_low <= channel.raw <= self._former_high
        if returned or max(channel.range_score(), self._noise.score()) <= 1.0:
            return False
        self._former_low, self._former_high = -channel.low.bound(), channel.high.bound()
        if channel.is_wild(channel.raw) or channel.count == 0.0:
            self._former_low = math.inf
        self._channel = ChannelHabits(
            guard=max(channel.width(), channel.jitter if channel.count > 0.0 else channel.guard)
        )
        gather(self._channel, channel.raw, 0.0, False)
        self.numbers = packed([AnomalyView(view.kind) for view in self._views()])
        return True

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        old, baseline = saved.fields, saved.fields["baseline"].fields
        if adopt_channel(self._channel, baseline):
            adopt_view(self._step, baseline["step"], "high")
            adopt_view(self._noise, baseline["noise"], "high")
            adopt_view(self._above, baseline["fast"], "high")
            adopt_view(self._below, baseline["fast"], "low")
        kept = {name: old[name] for name in ("seen", "former_low", "former_high")}
        times = {"readings": old["alarm_readings"], "seconds": old["alarm_seconds"]}
        times["time"] = baseline["trace"].fields["time"]
        return kept | times | {"judging": old["seen"] > self.learn, "in_alarm": old["alarm_readings"] > 0}


def _averaged(average: float, x: float) -> float:
    return average + (x - average) / SPAN


def _capped(average: float, x: float, view: AnomalyView) -> float:
    """Once x is back, its average need not take hundreds of readings to come down from a gross fault."""
    return min(average, max(x, view.bound() + view.margin))

"""The rate of a counter that stands still between moves: it is coarse, or is read more often than it counts."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful

TICKS: Final = 6
READINGS: Final = 24
"""A rate is taken over this many ticks, or over this many readings if that is longer."""

SINGLE: Final = 1.5
"""An increase of up to this many times the smallest is a single step."""

NEW_PACE: Final = 3.0
"""A single step that comes this many times sooner or later than those before means that the rate has changed."""

REFRESH: Final = 1.3
SURE_REFRESH: Final = 5
"""Larger moves are ticks once so many have kept their pace to within that factor. Else they are bursts of use."""

STOPPED: Final = 4.0
"""A counter that has not moved for this many of its usual ticks has stopped."""

UNVOUCHED: Final = 2.0
"""A flow is no longer vouched for by its latest waits once the counter has stood for so many times the longest."""

FIRST_WAIT: Final = 1800.0
FIRST_READINGS: Final = 8.0
"""A new counter that stands still may only be slow. It gives no rate until it has been still for that long, or its
ticks span this many readings."""


class Ticks(Stateful):
    """
    >>> ticks = Ticks()
    >>> [ticks.per_second(minute % 3 == 0, minute - 1, minute) for minute in range(1, 15)][-4:]
    [None, 0.3333333333333333, 0.3333333333333333, 0.3333333333333333]
    """

    layout = Layout("ticks", 1, "step _times _increases _coarse _still _new _first_read _moved_at _waits _ended_by")

    def __init__(self) -> None:
        self.step = math.inf  # The smallest increase so far.
        self._times: list[float] = []  # Of the latest moves that kept one pace,
        self._increases: list[float] = []  # and their sizes.
        self._coarse = False  # Whether it stood still between them.
        self._still = -math.inf  # When a reading last showed no increase.
        self._new = True  # Until it has given a rate.
        self._first_read = math.inf
        self._moved_at = math.inf  # When it last moved, whatever the pace and the size.
        self._waits: list[float] = []  # The latest gaps between moves in which it was seen to stand still,
        self._ended_by: list[float] = []  # and the increases that ended them.

    def restart(self) -> None:
        self._times, self._increases, self._coarse = [], [], False

    def per_second(self, increase: float, then: float, time: float) -> float | None:
        """Take in the increase between two readings. None while the counter is too new to tell."""
        rate = self._standing(time) if increase == 0.0 else self._moved(increase, then, time)
        if increase > 0.0:
            if self._still > self._moved_at:
                self._waits = [*self._waits[1 - TICKS :], time - self._moved_at]
                self._ended_by = [*self._ended_by[1 - TICKS :], increase]
            self._moved_at = time
        rate = max(rate, self._least_rate(time))
        if self._new:
            self._first_read = min(self._first_read, then)
            times = self._times
            waited = time - (times[-1] if times else self._first_read) >= FIRST_WAIT
            span = times[-1] - times[0] if times else 0.0
            spanned = len(times) >= TICKS or span >= FIRST_READINGS * (time - then)
            if self._still > -math.inf and not (waited or spanned or time - self._first_read >= 2 * FIRST_WAIT):
                return None
            self._new = False
        return rate

    def _least_rate(self, time: float) -> float:
        """One step in the longest of the latest waits. Use on top of a leak breaks its pace, but only shortens them.

        Bursts of use with no single step among them show no flow in between.
        """
        if len(self._waits) < TICKS or min(self._ended_by) > SINGLE * self.step:
            return 0.0
        longest, idle = max(self._waits), time - self._moved_at
        return self.step / max(longest, idle) if idle < UNVOUCHED * longest else 0.0

    def _standing(self, time: float) -> float:
        self._still = time
        if not self._coarse:
            return 0.0
        idle, tick = time - self._times[-1], self._tick()
        return self._rate() * min(tick / idle, 1.0) if idle < STOPPED * tick else 0.0

    def _moved(self, increase: float, then: float, time: float) -> float:
        times, increases = self._times, self._increases
        self.step = min(self.step, increase)
        single = increase <= SINGLE * self.step and (not increases or increases[-1] <= SINGLE * self.step)
        factor = NEW_PACE if single else REFRESH
        kept_pace = len(times) > 1 and 1.0 / factor < (time - times[-1]) / self._tick() < factor
        times.append(time)
        increases.append(increase)
        if not kept_pace:
            del times[:-2], increases[:-2]
        while len(times) > TICKS and (len(times) > READINGS or time - times[1] >= READINGS * (time - then)):
            del times[0], increases[0]
        stood_still = self._still >= (times[0] if len(times) > 1 else then)
        self._coarse = stood_still and len(times) >= (2 if single else SURE_REFRESH)
        if self._coarse:
            return self._rate()
        return 0.0 if stood_still and single else increase / (time - then)  # Nobody knows how long a first tick took.

    def _tick(self) -> float:
        """The mean time between the latest moves."""
        return (self._times[-1] - self._times[0]) / (len(self._times) - 1)

    def _rate(self) -> float:
        return sum(self._increases[1:]) / (self._times[-1] - self._times[0])

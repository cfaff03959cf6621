"""When a stream's readings become part of what is normal for it."""

from typing import Final

import numpy as np

from priorwatch.core.anomaly.vector_baseline import FILTERS, QUARTER_DAY, WINDOW, Baseline, Yardstick
from priorwatch.core.anomaly.vector_views import Bounds
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array

BLOCK: Final = 32
LONGEST_WAIT: Final = 2000.0
"""The most readings for which a new yardstick waits."""

MATURE_SWINGS: Final = 4.0
MATURE_AGE: Final = 3 * 86400.0


class History(Stateful):
    """Feeds healthy readings to the baseline and the bounds, and hands out the yardstick to judge by.

    A baseline that kept up with the readings would follow a slow drift and never see it. So once a stream
    has shown its range, each yardstick waits to be used until the stream is half as old again.
    """

    layout = Layout(
        "vector history",
        1,
        "_baseline bounds yardstick _waiting recent _news count _usable _fresh _fresh_seconds _waited _stretch_start",
    )

    def __init__(self, channels: int, learn: int) -> None:
        self.count = 0
        self.recent: Array = np.zeros((BLOCK + WINDOW - 1, channels))  # Oldest first.
        self.bounds = Bounds()
        self.yardstick = Yardstick(np.zeros(channels), np.zeros((0, channels, channels)))
        self._waiting = Yardstick(self.yardstick.mean, self.yardstick.whiteners)
        self._waited = 0  # Readings learned since the waiting yardstick was made.
        self._channels = channels
        self._learn = learn
        self._news = 1.0  # The share of the channels that a reading brings, on average.
        self._baseline = Baseline(channels)
        self._usable = 0  # How many of the recent rows lie on this side of an alarm's start or end.
        self._fresh = 0  # Healthy readings that the baseline has yet to learn.
        self._fresh_seconds = 0.0
        self._stretch_start = 0.0  # The baseline's age when the bounds last learned.

    def has_yardstick(self) -> bool:
        return len(self.yardstick.whiteners) == len(FILTERS)

    def is_settled(self) -> bool:
        """Whether the baseline is good enough for distances from it to teach the bounds anything."""
        return self._baseline.weight > 2 * (self._channels + WINDOW)

    def add(self, x: Array, news: float, gap: float, healthy: bool) -> None:
        """Note a reading. A full block is learned only now, when it is known to have raised no alarm."""
        full = self._fresh >= min(BLOCK, max(4, self.count // 3))
        if healthy and self._fresh and (full or self.count == self._learn):
            self._learn_block()
        if healthy:
            self._fresh += 1
            self._fresh_seconds += min(gap, QUARTER_DAY)  # An outage is no experience.
        self.recent[:-1] = self.recent[1:]
        self.recent[-1] = x
        self._usable = min(self._usable + 1, len(self.recent))
        self.count += 1
        self._news += (news - self._news) / min(self.count, 10 * BLOCK)

    def cut(self, keep: int) -> None:
        """An alarm has begun or ended: drop the open block, and all but `keep` of the recent readings."""
        self._usable, self._fresh, self._fresh_seconds = min(keep, self._usable), 0, 0.0

    def _learn_block(self) -> None:
        baseline = self._baseline
        baseline.learn(self.recent[-self._usable :], self._fresh, self._fresh_seconds)
        self._waited += self._fresh
        self._fresh, self._fresh_seconds = 0, 0.0
        mature = baseline.swings() >= MATURE_SWINGS or baseline.age >= MATURE_AGE
        if self.count <= self._learn or not (mature and self.has_yardstick()):
            self._renew()
        elif self._waited >= min(baseline.weight / 3, LONGEST_WAIT):
            self.yardstick, self._waiting, self._waited = self._waiting, baseline.yardstick(self._news), 0
        if self.is_settled() and baseline.age - self._stretch_start >= min(QUARTER_DAY, baseline.age / 8):
            self.bounds.close_stretch()
            self._stretch_start = baseline.age

    def _renew(self) -> None:
        self.yardstick = self._waiting = self._baseline.yardstick(self._news)
        self._waited = 0

    def adopt(self) -> None:
        """Make the readings since the last cut the new normal."""
        self._baseline.adopt(self.recent[-max(self._usable, 1) :])
        self._stretch_start = self._baseline.age
        self._renew()

"""When a vector's readings become part of what is normal for it, and which yardstick they are judged by."""

from typing import Final

import numpy as np

from priorwatch.core.anomaly.channel import BLOCK, LONGEST_GAP
from priorwatch.core.anomaly.moments import MEMORY_SECONDS, SPIKE, WINDOW, Moments, Yardstick
from priorwatch.core.anomaly.views import Ending
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array, squared

LONGEST_WAIT: Final = 2000.0
"""The most readings for which a new yardstick waits."""

STALE: Final = 1 / 16
"""A young stream gets a new yardstick whenever this share of its readings is new."""

MATURE: Final = 4.0
"""The experience from which a stream is taken to have shown its range."""


class Relations(Stateful):
    """Feeds healthy readings to the normal moments, and those of an alarm to moments of their own.

    A yardstick that kept up with the readings would follow a slow drift and never see it. So once a stream
    has shown its range, each one waits to be used until the stream is half as old again.
    """

    layout = Layout(
        "vector relations",
        1,
        "normal yardstick count _waiting _waited _news _rows _fresh _fresh_seconds _alarm _stranger _stranger_age "
        "_former",
    )

    def __init__(self, channels: int) -> None:
        self.normal = Moments(channels)
        self.yardstick = Yardstick(np.zeros(channels), np.zeros((0, channels, channels)))
        self.count = 0
        self._channels = channels
        self._waiting = Yardstick(self.yardstick.mean, self.yardstick.whiteners)
        self._waited = 0  # Readings learned since the waiting yardstick was made.
        self._news = 1.0  # The share of the channels that a reading brings, on average.
        self._rows: list[list[float]] = []  # The latest readings on this side of an alarm's start or end.
        self._fresh = 0  # How many of them have yet to be learned.
        self._fresh_seconds = 0.0
        self._alarm: Moments | None = None
        self._stranger: Moments | None = None  # The last brief alarm, in case it comes again.
        self._stranger_age = 0.0
        self._former: list[float] = []  # The mean that the last accepted change left behind.

    def blank(self, field: str) -> Stateful | None:
        return Moments(self._channels)

    def is_ready(self) -> bool:
        return len(self.yardstick.whiteners) > 0

    def add(self, row: list[float], news: float, gap: float, alarmed: bool, eager: bool) -> None:
        """Note a reading. A block is learned only now, when it is known whether its last reading raised an alarm.

        While `eager`, each yardstick is used at once.
        """
        if alarmed and self._alarm is None:
            self._alarm = Moments(self._channels)
            self._cut(keep=1)
        if self._fresh >= BLOCK:
            self.learn_block(eager)
        self._rows.append(row)
        self._fresh += 1
        self._fresh_seconds += min(gap, LONGEST_GAP)
        self.count += 1
        self._news += (news - self._news) / min(self.count, 10 * BLOCK)

    def _cut(self, keep: int) -> None:
        self._rows = self._rows[max(len(self._rows) - keep, 0) :]
        self._fresh, self._fresh_seconds = len(self._rows), 0.0

    def learn_block(self, eager: bool) -> None:
        rows, fresh, seconds = np.array(self._rows), self._fresh, self._fresh_seconds
        self._rows, self._fresh, self._fresh_seconds = self._rows[-WINDOW:], 0, 0.0
        if fresh == 0:
            return
        if self._alarm is not None:
            self._alarm.learn(rows, fresh, seconds)
            return
        normal = self.normal
        normal.learn(rows if self.is_ready() and not eager else normal.screened(rows), fresh, seconds)
        self._waited += fresh
        is_stale = self._waited >= STALE * normal.weight
        if eager or not self.is_ready() or (is_stale and normal.experience() < MATURE):
            self._renew()
        elif self._waited >= min(normal.weight / 3, LONGEST_WAIT):
            self.yardstick, self._waiting, self._waited = self._waiting, normal.yardstick(self._news), 0

    def _renew(self) -> None:
        self.yardstick = self.normal.yardstick(self._news)
        self._waiting, self._waited = Yardstick(self.yardstick.mean, self.yardstick.whiteners), 0

    def end_alarm(self, ending: Ending) -> bool:
        """Take the alarm's readings as another mode if they are accepted or have recurred. True if so."""
        if self._alarm is None:  # It is accepted at its first reading.
            self._alarm = Moments(self._channels)
            self._cut(keep=1)
        self.learn_block(eager=False)
        mode, stranger, normal = self._alarm, self._stranger, self.normal
        self._alarm = None
        self._cut(keep=0)
        if ending is Ending.REPAIRED or mode.weight == 0.0 or not self.is_ready():
            return False
        recent = ending is Ending.RECURRED and normal.age - self._stranger_age < MEMORY_SECONDS
        if ending is Ending.ACCEPTED or (stranger is not None and recent and normal.explains(stranger, mode)):
            normal.merge(mode)
            self._stranger = None
            self._renew()
            return True
        self._stranger, self._stranger_age = mode, normal.age
        return False

    def move(self, latest: list[float], wild: bool) -> bool:
        """Make where the readings have settled the new normal. False if they have gone back to the former one."""
        whiten, here = self.yardstick.whiteners[SPIKE], np.array(latest)

        def apart(row: Array) -> float:
            return squared((row - here).dot(whiten))

        if self._former and apart(np.array(self._former)) < apart(self.yardstick.mean) / WINDOW:
            return False
        rows = self._rows if self._alarm is not None and self._rows[-1:] == [latest] else [latest]
        # Glitches, and the readings on the way here, are much further from the latest than its neighbours are.
        near = sorted([apart(np.array(row)) for row in rows[-WINDOW:]])
        settled = [row for row in rows if apart(np.array(row)) <= WINDOW * near[(len(near) - 1) // 2]]
        self._former = [] if wild else self.normal.mean.tolist()
        self.normal.move(np.array(settled))
        self._alarm = self._stranger = None
        self._cut(keep=0)
        self._renew()
        return True

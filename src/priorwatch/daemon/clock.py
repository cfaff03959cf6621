"""The daemon's clock, and the lapses that it shows: a stalled process, a sleeping machine or a clock that was set."""

import asyncio
import time
from collections.abc import Callable
from typing import Final

WallClock = Callable[[], float]
"""Gives epoch seconds. All waiting is done on the event loop's clock, so a test can replace both."""

SYSTEM_CLOCK: WallClock = time.time

LAPSE: Final = 2.0
"""Seconds between two looks at the clock beyond which nobody was listening."""

LONGEST_BACKLOG = 60.0


def steady() -> float:
    """Seconds on a clock that is never set."""
    return asyncio.get_running_loop().time()


class Lapse:
    """Nobody listened until this wall time, so the time before it is not the sensors' silence."""

    def __init__(self, time: float) -> None:
        self.time = time


class LapseDetector:
    """Reports each lapse. After one, messages may have been held up, which is a backlog."""

    def __init__(self, clock: WallClock, report: Callable[[Lapse], None]) -> None:
        self._clock = clock
        self._report = report
        self._looked = clock()
        self._backlog_until = 0.0

    def now(self) -> float:
        now = self._clock()
        if not -0.1 < now - self._looked < LAPSE:
            self._lapse(now)
        self._looked = now
        return now

    async def keep_looking(self) -> None:
        while True:
            self.now()
            await asyncio.sleep(LAPSE / 4)

    def mark_lapse(self) -> None:
        self._lapse(self.now())

    def _lapse(self, until: float) -> None:
        self._report(Lapse(until))
        self._backlog_until = until + LONGEST_BACKLOG

    def expect_backlog(self) -> None:
        self._backlog_until = self.now() + LONGEST_BACKLOG

    def has_backlog(self) -> bool:
        return self._looked < self._backlog_until

    def end_backlog(self) -> None:
        self._backlog_until = 0.0

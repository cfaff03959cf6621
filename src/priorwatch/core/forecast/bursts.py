"""Short excursions that turn back by themselves, as a disk's use does with each night's backup."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY, HOUR

LONGEST: Final = 8 * HOUR  # An excursion that lasts longer is a new level.
SMOOTHED_OVER: Final = 3 * HOUR
RESTING_READINGS: Final = 8  # It takes so many to know the resting level.
AWAY: Final = 4.0  # A burst begins this many mean deviations from that level,
BACK: Final = 0.3  # and ends when it is back to this share of its height.
SLOW_FALL: Final = 0.35  # If it spent more of its time than this on the way back, it was a refill and a drain.
HIGHER: Final = 1.2  # A burst is like an earlier one while it is at most so many times as high,
LONGER: Final = 1.5  # and as long.
BURSTS_REMEMBERED: Final = 3
FADES_IN: Final = 7 * DAY  # When another needs its place, an old burst counts for less than its height.
FORGOTTEN_AFTER: Final = 22 * DAY


@mypyc_attr(serializable=True)
class Burst(Stateful):
    layout = Layout("burst", 1, "began height high_at lasted")

    def __init__(self, began: float, height: float) -> None:
        self.began = began
        self.height = height  # The farthest that it has gone from the resting level, with its sign,
        self.high_at = began  # and when it was last near that.
        self.lasted = 0.0


class Bursts(Stateful):
    """Finds them, and remembers the highest few.

    >>> bursts = Bursts()
    >>> for minute in range(3 * 1440 + 10):
    ...     _ = bursts.update(70.0 + (minute % 1440 if minute % 1440 < 15 else 0), 60.0 * minute, 60.0, 0.1)
    >>> round(bursts.usual_end())
    84
    """

    layout = Layout("bursts", 1, "now _mean _lagging _deviation _count _rested_at _past")

    def __init__(self) -> None:
        self.now: Burst | None = None  # The one that is going on.
        self._mean = 0.0  # Of the readings at rest,
        self._lagging = 0.0  # and of that mean.
        self._deviation = 0.0
        self._count = 0
        self._rested_at = 0.0  # When a reading was last no farther from the resting level than usual.
        self._past: list[list[float]] = []  # When each began, how long it lasted, and its height.

    def blank(self, field: str) -> Stateful:
        return Burst(0.0, 0.0)

    def _level(self) -> float:
        """The resting level, by Brown's double smoothing, which keeps up with a trend."""
        return 2.0 * self._mean - self._lagging

    def update(self, x: float, time: float, gap: float, resolution: float) -> Burst | None:
        """Takes in a reading, `gap` after the last. Returns the burst that it ends, unless that may drain on."""
        off = x - self._level()
        if self.now is not None:
            return self._follow(self.now, off, time)
        if self._count >= RESTING_READINGS and abs(off) > AWAY * max(max(self._deviation, 0.5 * resolution), 1e-100):
            self.now = Burst(self._rested_at, off)
            return None
        self._count += 1
        if abs(off) <= self._deviation or self._count <= RESTING_READINGS:
            self._rested_at = time
        share = max(1.0 / self._count, min(gap / SMOOTHED_OVER, 0.25))
        self._mean += share * (x - self._mean)
        self._lagging += share * (self._mean - self._lagging)
        self._deviation += share * ((abs(off) if self._count > 1 else 0.0) - self._deviation)
        return None

    def _follow(self, burst: Burst, off: float, time: float) -> Burst | None:
        burst.lasted, reached = time - burst.began, off / burst.height
        if burst.lasted > LONGEST:
            self.now, self._count = None, 0
        elif reached > 1.0 - BACK:
            burst.height, burst.high_at = off if reached > 1.0 else burst.height, time
        elif reached < BACK:
            self.now, self._rested_at = None, time
            past = [*self._past, [burst.began, burst.lasted, burst.height]]
            self._past = sorted(past, key=lambda old: abs(old[2]) * math.exp((old[0] - time) / FADES_IN))[
                -BURSTS_REMEMBERED:
            ]
            return burst if time - burst.high_at <= SLOW_FALL * burst.lasted else None
        return None

    def usual_end(self) -> float:
        """The level at which the present burst should turn back, or NaN if there is none or it is unlike the past.

        It takes one earlier burst that went as far and lasted as long, and another that was at least half of that.
        """
        burst = self.now
        if burst is None:
            return math.nan
        past = [(old[1], old[2]) for old in self._past if burst.began - old[0] < FORGOTTEN_AFTER]
        heights = [
            height
            for lasted, height in past
            if HIGHER * height / burst.height >= 1.0
            and LONGER * lasted >= burst.lasted
            and len([other for _, other in past if other / height >= 0.5]) >= 2
        ]
        return self._level() + math.copysign(min([abs(one) for one in heights]), burst.height) if heights else math.nan

"""Angles laid out on a line, so that 359° and 1° are neighbours."""

import math

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful


@mypyc_attr(serializable=True)
class Unwrapper(Stateful):
    """Gives each angle the turn that puts it nearest the last one, but never lets the turns add up.

    If H0 is the arc between two `limits`, that arc is at the centre. Otherwise the first reading is.

    >>> vane = Unwrapper(360, [])
    >>> [vane.unwrap(degrees) for degrees in (350, 1, 355, 170, 171, 350)]
    [350.0, 361.0, 355.0, 530.0, 531.0, 350.0]
    """

    layout = Layout("unwrapper", 1, "_first _last")

    def __init__(self, period: float, limits: list[float]) -> None:
        self._period = period
        self._arc = (limits[0] + limits[1]) / 2 if limits else math.nan
        self._reach = 0.75 * period - ((limits[1] - limits[0]) / 4 if limits else 0.0)
        self._first = math.nan
        self._last = math.nan

    def unwrap(self, angle: float) -> float:
        if math.isnan(self._first):
            self._first = angle
        centre = self._first if math.isnan(self._arc) else self._arc
        x = self._nearest(angle, centre if math.isnan(self._last) else self._last)
        self._last = x if abs(x - centre) <= self._reach else self._nearest(angle, centre)
        return self._last

    def _nearest(self, angle: float, to: float) -> float:
        return angle + self._period * round((to - angle) / self._period, 0)

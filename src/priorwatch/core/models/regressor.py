"""One of the signals that explain a series."""

import math

from mypy_extensions import mypyc_attr

from priorwatch.core.series.glitches import Tamer
from priorwatch.core.series.hours import HourlyMean
from priorwatch.core.series.spread import Spread
from priorwatch.core.state import Layout, Stateful


@mypyc_attr(acyclic=True)
class Regressor(Stateful):
    """All that a reading needs of one signal, in one place. Among many streams, each further place costs time."""

    layout = Layout("regressor", 1, "hourly _spread _tamer centre usual")

    def __init__(self) -> None:
        self.hourly = HourlyMean()
        self._spread = Spread()
        self._tamer = Tamer()
        self.centre = math.nan  # Its recent mean. Its effect is measured from there, so a new slope does not move it.
        self.usual = math.nan  # At this hour.
        # As the regression has them.
        self.slope = 0.0
        self.usual_departure = 0.0  # From what is usual at the hour, as a root mean square.

    def add(self, value: float, local_time: float) -> None:
        """Take in a value, which is NaN if it is unknown."""
        self.hourly.add(value if math.isnan(value) else self._tamed(value), local_time)

    def _tamed(self, value: float) -> float:
        """A signal has glitches as any sensor does, and one 65535 would spoil its slope for months."""
        spread, tamer = self._spread, self._tamer
        if not spread.is_known():
            spread.update(value, 0.0)
            tamer.start_at(spread.mean())
            return spread.mean()
        tamed = tamer.tame(value, spread.sd)
        spread.update(tamed, 0.0)
        return tamed

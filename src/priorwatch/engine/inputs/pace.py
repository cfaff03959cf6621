"""How often an input reports, and whether it keeps to a beat."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful

BURST: Final = 5.0
"""Messages within this many seconds of one another are one report."""

ON_THE_BEAT: Final = 0.25
"""A gap within this share of the beat speaks for it."""

EXACT: Final = 0.02
SURE_IF_EXACT: Final = 3
SURE: Final = 6
MOST_SURE: Final = 12
"""How far the gaps that match the beat must outnumber the others, and how far they are counted."""

GAPS_AVERAGED: Final = 16.0


@mypyc_attr(acyclic=True)
class Pace(Stateful):
    """The beat is the gap that most reports keep, found by a majority vote (Boyer and Moore).

    >>> pace = Pace()
    >>> for second in (0, 60, 120, 180, 300, 360, 420, 480, 500):
    ...     pace.hear(second)
    >>> pace.beat, pace.came_early()
    (60.0, True)
    """

    layout = Layout("pace", 1, "beat votes mean _jitter _gap _gaps _heard")

    def __init__(self) -> None:
        self.beat = 0.0
        self.votes = 0
        self.mean = 0.0  # Of the recent gaps.
        self._jitter = 0.0  # How far the gaps that match the beat are from it, on average.
        self._gap = 0.0
        self._gaps = 0
        self._heard = math.nan

    def hear(self, now: float) -> None:
        heard = self._heard
        if now - heard < BURST:
            return
        self._heard = now
        if math.isnan(heard):
            return
        gap = self._gap = now - heard
        self._gaps += 1
        self.mean += (gap - self.mean) / min(float(self._gaps), GAPS_AVERAGED)
        if abs(gap - self.beat) <= ON_THE_BEAT * self.beat:
            self.votes = min(self.votes + 1, MOST_SURE)
            self._jitter += (abs(gap - self.beat) - self._jitter) / self.votes
            self.beat += (gap - self.beat) / (self.votes + 1)
        elif self.votes > 0:
            self.votes = max(self.votes - (1 if gap > self.beat else 2), 0)  # A long gap may be a lost message.
        else:
            self.beat, self._jitter = gap, 0.0

    def is_regular(self) -> bool:
        """The more exactly the gaps agree, the fewer it takes. For a young input, two can be enough."""
        if self._jitter <= EXACT * self.beat:
            return self.votes >= SURE_IF_EXACT or self.votes == self._gaps - 1 > 0
        return self.votes >= SURE

    def came_early(self) -> bool:
        """Whether the last report came ahead of the beat, and so was sent because something had changed."""
        return self._gap < self.beat - max(3.0 * self._jitter, EXACT * self.beat)

    def usual(self) -> float:
        return self.beat if self.is_regular() else self.mean

"""The decision with the flapping taken out."""

import math
from typing import Final

from priorwatch.core.costs import Costs
from priorwatch.core.state import Layout, Stateful

WITHDRAW_AFTER: Final = 1.5
"""A raise that is still held back has woken nobody, so it is dropped on this little regret."""


class Alarm(Stateful):
    """Flips once staying as it is has cost enough: Page's CUSUM, on regret.

    `raise_after` and `clear_after` are in readings' worth of certainty. A raise is held back until it
    has stood for `hold` seconds.

    >>> alarm, costs = Alarm(raise_after=1.5, clear_after=3), Costs()
    >>> for p_h1 in (1.0, 0.0, 1.0, 1.0, 0.0):
    ...     alarm.update(p_h1, costs, time=0.0)
    ...     print(int(alarm.on), end="")
    00011
    """

    layout = Layout("alarm", 1, "on tripped _tripped_at _standing _regret")

    def __init__(self, raise_after: float, clear_after: float, hold: float = 0.0) -> None:
        self.raise_after = raise_after
        self.clear_after = clear_after
        self.hold = hold
        self.on = False
        self.tripped = False  # The evidence calls for an alarm, which may still be held back.
        self._tripped_at = 0.0
        self._standing = False  # The latest reading spoke for H1.
        self._regret = 0.0

    def update(self, p_h1: float, costs: Costs, time: float) -> None:
        # risk(H0) − risk(H1)
        gain = p_h1 * costs.miss - (1.0 - p_h1) * costs.false_alarm
        self._standing = gain > 0.0
        if self.tripped:
            self._regret = max(0.0, self._regret - gain / costs.false_alarm)
            if self._regret > (self.clear_after if self.on else min(self.clear_after, WITHDRAW_AFTER)):
                self.clear()
        else:
            self._regret = max(0.0, self._regret + gain / costs.miss)
            if self._regret > self.raise_after:
                self.tripped, self._tripped_at, self._regret = True, time, 0.0
        self._tripped_at = min(self._tripped_at, time)  # The clock may have stepped back.
        self.advance(time)

    def due(self) -> float:
        """When the alarm will raise if no further reading comes."""
        return self._tripped_at + self.hold if self.tripped and self._standing and not self.on else math.inf

    def advance(self, time: float) -> None:
        """Let time pass with no new evidence."""
        if time >= self.due():
            self.on = True

    def clear(self) -> None:
        self.on, self.tripped, self._regret = False, False, 0.0

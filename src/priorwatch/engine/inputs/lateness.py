"""Telling readings that were stored and sent later from those of a sender whose clock was set back."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful

STEPPED_BACK: Final = 60.0
"""When only late readings have come for this long, all equally late, it is the sender's clock that moved."""

JITTER: Final = 2.0
SLIPPAGE: Final = 0.25
"""Two readings are equally late to within so many seconds, and this share of the time between their arrivals."""


class Lateness(Stateful):
    """A run of late messages. A logger sends what it has stored faster than it took it, or in no order."""

    layout = Layout("lateness", 1, "_since _stamp")

    def __init__(self, stamp: float, now: float) -> None:
        self._since = now
        self._stamp = stamp

    def is_clock_step(self, stamp: float, now: float) -> bool:
        """Take the first timestamp of one more late message. A clock that has stopped counts as one that stepped."""
        passed, claimed = now - self._since, stamp - self._stamp
        if claimed != 0.0 and math.fabs(claimed - passed) > JITTER + SLIPPAGE * passed:
            self._since, self._stamp = now, stamp
        return now - self._since >= STEPPED_BACK

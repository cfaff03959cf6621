"""How fast to publish to a broker that has throttled us."""

import math

from priorwatch.daemon.clock import steady

SLOWEST = 50.0
"""Messages a second. AWS IoT Core allows 100."""

DOUBLINGS = 10


class SendingRate:
    """It starts slow after each throttling, and doubles until it is no limit any more."""

    def __init__(self) -> None:
        self._since = -math.inf
        self._doubles_in = 1.0

    def slow_down(self, doubles_in: float) -> None:
        self._since, self._doubles_in = steady(), doubles_in

    def rate(self) -> float:
        """Messages a second, or infinity."""
        doublings = (steady() - self._since) / self._doubles_in
        return SLOWEST * math.exp2(doublings) if doublings < DOUBLINGS else math.inf

"""A counter's totals, turned into rates."""

from priorwatch.core.reading import LARGEST
from priorwatch.core.state import Layout, Stateful


class Counter(Stateful):
    """One channel's. A rate is the increase in `per` seconds."""

    layout = Layout("counter", 1, "_count _time")

    def __init__(self, per: float) -> None:
        self._per = per
        self._count: float | None = None
        self._time = 0.0

    def has_started(self) -> bool:
        return self._count is not None

    def rate(self, count: float | None, time: float) -> float | None:
        """None at the start, and after a reset."""
        before, then = self._count, self._time
        if count is None or (before is not None and time == then):
            return None
        self._count, self._time = count, time
        if before is None or count < before or time < then:
            return None
        return min((count - before) * self._per / (time - then), LARGEST)

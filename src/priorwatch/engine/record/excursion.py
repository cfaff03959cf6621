"""The readings of one stream since the first sign of trouble, which may or may not come to an alarm."""

import math

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.stream import Decision


class Excursion(Stateful):
    """It has the lowest and the highest of each channel, since it is known only later which channel is to blame.

    `usual` is where each channel was expected when it `began`. What is unknown is NaN.
    """

    layout = Layout("excursion", 1, "began lag channel _usual _lows _highs _rose _fell")

    def __init__(self, began: float, usual: list[float]) -> None:
        self.began = began
        self.lag = 0.0  # How far its latest reading's time was behind the daemon's clock.
        self.channel: int | None = None  # The one to blame, in a vector.
        self._usual = usual
        self._lows = [math.inf] * len(usual)
        self._highs = [-math.inf] * len(usual)
        self._rose = False
        self._fell = False

    def include(self, values: list[float]) -> bool:
        """Return whether they lie outside all that it has had."""
        widens = False
        for i in range(min(len(values), len(self._usual))):
            if values[i] < self._lows[i]:
                self._lows[i], widens = values[i], True
            if values[i] > self._highs[i]:
                self._highs[i], widens = values[i], True
        return widens

    def blame(self, decision: Decision, is_alarmed: bool) -> None:
        """The channel that was to blame when the alarm raised stays so."""
        if decision.channel is not None and decision.channel != self.channel:
            if is_alarmed and self.channel is not None:
                return
            self.channel, self._rose, self._fell = decision.channel, False, False
        self._rose = self._rose or decision.direction > 0
        self._fell = self._fell or decision.direction < 0

    def worst(self, channel: int, below: float, above: float) -> float | None:
        """The value farthest beyond these limits. If they are NaN, it is the farthest on the side of the trouble."""
        low, high = self._lows[channel], self._highs[channel]
        if low > high:
            return None
        if not math.isnan(below):
            return low if below - low > high - above else high
        if self._rose != self._fell:
            return high if self._rose else low
        usual = self._usual[channel]
        return low if usual - low > high - usual else high

"""How long one input of a stream may be quiet before that is silence."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful

AUTO: Final = -1.0
"""As `silent_after`: learn it from the gaps."""

UNLEARNED: Final = 86400.0
SHORTEST: Final = 300.0
MARGIN: Final = 4.0
"""Silence is a gap this many times the longest seen lately."""

MEMORY: Final = 10 * 86400.0
ENOUGH_GAPS: Final = 10.0


class SilenceDetector(Stateful):
    """Signs of life, timed on the listening clock."""

    layout = Layout("silence", 1, "heard ever_heard silent gap _longest _gaps")

    def __init__(self, silent_after: float, now: float) -> None:
        self._silent_after = silent_after
        self.heard = now  # Until the first sign of life, when the wait for it began.
        self.ever_heard = False
        self.silent = False
        self.gap = 0.0  # The latest.
        self._longest = 0.0
        self._gaps = 0.0

    def beat(self, now: float) -> None:
        gap = now - self.heard
        if self.ever_heard and gap > 0.0:
            self.gap = gap
            # An outage teaches no more than a gap that was just tolerable.
            self._longest = max(self._longest * math.exp(-gap / MEMORY), min(gap, self._learned()))
            self._gaps += min(1.0, max(0.2, gap / 30.0))  # A burst says little about the pace.
        self.heard, self.ever_heard, self.silent = now, True, False

    def _learned(self) -> float:
        return max(MARGIN * self._longest, SHORTEST if self._gaps >= ENOUGH_GAPS else UNLEARNED)

    def patience(self) -> float:
        return self._learned() if self._silent_after == AUTO else self._silent_after

    def due(self) -> float:
        """When it will be silent if nothing more is heard."""
        return math.inf if self.silent else self.heard + self.patience()

    def restored(self) -> None:
        self.silent = self.silent and self._silent_after < math.inf

    def postpone(self, seconds: float) -> None:
        self.heard += seconds

    def check(self, now: float) -> None:
        self.silent = self.silent or self.due() <= now

"""The decision with the flapping taken out."""

import math
from typing import Any, Final

from mypy_extensions import mypyc_attr

from priorwatch.core.costs import Costs
from priorwatch.core.state import Layout, Saved, Stateful

WITHDRAW_AFTER: Final = 1.5
"""A raise that is still held back has woken nobody, so it is dropped on this little regret."""

SLOW: Final = 900.0
"""A verdict that has stood for this many seconds counts as one more reading."""

RELAPSE: Final = 2 * 3600.0
"""An alarm that comes back after less calm than this is flapping."""

FIRST_BACK_OFF: Final = 1800.0
"""The most calm that an alarm waits for after one relapse. Each further relapse allows four times as much."""


@mypyc_attr(serializable=True, acyclic=True)
class Alarm(Stateful):
    """Flips once staying as it is has cost enough: Page's CUSUM, on regret.

    `raise_after` and `clear_after` are in readings' worth of certainty. A raise is held back until H1 has stood for
    `hold` seconds longer than H0 has. A limit's alarm clears only `margin` inside the limit. One that `backs_off`
    and comes back soon after clearing then waits for twice as long a calm before it clears again.

    >>> alarm, costs = Alarm(raise_after=1.5, clear_after=3), Costs()
    >>> for p_h1 in (1.0, 0.0, 1.0, 1.0, 0.0):
    ...     alarm.update(p_h1, costs, time=0.0)
    ...     print(int(alarm.on), end="")
    00011
    """

    layout = Layout(
        "alarm", 2, "on tripped _standing _warm _regret _time _held _calm_since _last_calm _relapses _back_off"
    )

    def __init__(
        self, raise_after: float, clear_after: float, hold: float = 0.0, margin: float = 0.0, backs_off: bool = False
    ) -> None:
        self.raise_after = raise_after
        self.clear_after = clear_after
        self.hold = hold
        self.margin = margin
        self.backs_off = backs_off
        self.on = False
        self.tripped = False  # The evidence calls for an alarm, which may still be held back.
        self._standing = False  # The latest reading spoke for H1.
        self._warm = False  # It did, or it would if it were believed.
        self._regret = 0.0
        self._time = -math.inf
        self._held = 0.0  # How much of `hold` had passed at that time.
        self._calm_since = math.inf  # When the readings began to speak for H0, if they do.
        self._last_calm = -math.inf  # When the calm began that cleared the last alarm.
        self._relapses = 0
        self._back_off = 0.0

    def update(self, p_h1: float, costs: Costs, time: float, stood: float = 0.0) -> None:
        """Take in a verdict. If it has `stood` for some seconds, it counts for more."""
        self._pass_time(time)
        gain = p_h1 * costs.miss - (1.0 - p_h1) * costs.false_alarm  # risk(H0) − risk(H1)
        self._standing = self._warm = gain > 0.0
        self._calm_since = math.inf if self._standing else min(self._calm_since, time)
        if self.tripped:
            enough = self.clear_after if self.on else min(self.clear_after, WITHDRAW_AFTER)
            self._add_regret(-gain / costs.false_alarm, enough, stood)
            if self._regret > enough and not self.on:
                self.tripped, self._regret = False, 0.0
        else:
            self._add_regret(gain / costs.miss, self.raise_after, stood)
            if self._regret > self.raise_after:
                self.tripped, self._regret = True, 0.0
        self.advance(time)

    def _add_regret(self, regret: float, enough: float, stood: float) -> None:
        if regret > 0.0:
            regret *= 1.0 + min(stood / SLOW, 2.0 * enough)  # However long it stood, a near tie is not enough.
        self._regret = max(0.0, min(self._regret + regret, enough + 1.0))

    def suspend(self, time: float, warm: bool) -> None:
        """A reading that speaks for H1 if `warm` is in doubt. Time alone must flip nothing until the next verdict."""
        self._pass_time(time)
        self._standing, self._warm, self._calm_since = False, warm, math.inf

    def skip(self, seconds: float) -> None:
        """So much time has passed that counts neither for nor against the alarm."""
        self._time += seconds
        self._calm_since += seconds

    def _pass_time(self, time: float) -> None:
        if self.hold > 0.0 and time > self._time:
            passed = time - self._time
            self._held = min(self._held + passed, self.hold) if self._warm else max(self._held - passed, 0.0)
        self._time = time

    def is_stirred(self) -> bool:
        """Whether it is tripped, or some of its `hold` has passed."""
        return self.tripped or self._held > 0.0

    def is_pending(self) -> bool:
        """Whether a raise is waiting for nothing but `hold` to pass."""
        return self.tripped and self._standing and not self.on

    def is_backing_off(self) -> bool:
        """Whether it is waiting for nothing but a long enough calm, to clear."""
        return self.on and self._regret > self.clear_after and self._calm_since < math.inf

    def due(self) -> float:
        """When the alarm will flip if no further reading comes."""
        if self.is_pending():
            return self._time + (self.hold - self._held)
        return self._calm_since + (self._back_off if self.backs_off else 0.0) if self.is_backing_off() else math.inf

    def advance(self, time: float) -> None:
        """Let time pass with no new evidence."""
        if not self.tripped or time < self.due():
            return
        if self.on:
            self._last_calm = self._calm_since
            self.clear()
            return
        self.on, self._regret = True, 0.0
        calm = time - self._last_calm
        if calm < RELAPSE:
            self._relapses = min(self._relapses + 1, 3)
            self._back_off = max(self._back_off, min(2.0 * calm, FIRST_BACK_OFF * math.pow(4.0, self._relapses - 1.0)))
        else:
            self._relapses, self._back_off = 0, 0.0

    def clear(self) -> None:
        self.on, self.tripped, self._regret, self._held = False, False, 0.0, 0.0

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        fields = dict(saved.fields)
        fields["time"], fields["warm"] = fields.pop("tripped_at"), fields["tripped"] and fields["standing"]
        return fields

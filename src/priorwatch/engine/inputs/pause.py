"""Pauses: times when a signal says that a stream's readings are not to be judged."""

import math
from typing import Any, Final

from priorwatch.core.hypotheses.equals import canonical
from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.decode.numbers import to_number
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.decode.signals import Signal
from priorwatch.engine.messages import Rejected

REMEMBERED: Final = 8


class PauseRule:
    """The `signal` comes in records of its own. With none, it is at `value` in the reading's record.

    It is on while it is one of `words`, or `above` or `below` a number.
    """

    def __init__(
        self,
        signal: Signal | None,
        value: str,
        words: list[str],
        above: float = math.inf,
        below: float = -math.inf,
        settle: float = 0.0,
        at_most: float = math.inf,
    ) -> None:
        self.signal = signal
        self.filter = None if signal is None else signal.source.filter
        self.value = Path(value)
        self.settle = settle
        self.at_most = at_most
        self._words = [canonical(word) for word in words]
        self._above = above
        self._below = below

    def is_on(self, field: Any) -> bool:
        """A signal that cannot be read is off, so that judging goes on."""
        if self._words:
            return field is not None and not isinstance(field, (dict, list)) and canonical(field) in self._words
        try:
            number = to_number(field)
        except Rejected:
            return False
        return number is not None and not self._below <= number <= self._above


class Pause(Stateful):
    """One stream's. Its times are on the stream's clock, except those of the pauses that are over."""

    layout = Layout("pause", 1, "active _signal _began _changed _heard _spent _past")

    def __init__(self, rule: PauseRule) -> None:
        self.rule = rule
        self.active = False
        self._signal = False
        self._began = 0.0
        self._changed = 0.0  # When the signal last went on or off,
        self._heard = 0.0  # and when it was last heard.
        self._spent = False  # Whether the last pause was ended by `at_most`.
        self._past: list[float] = []  # The wall times at which the last few began and ended.

    def signal(self, on: bool, time: float) -> None:
        """A signal that comes back on before it has settled goes on with the same pause, and cannot prolong it."""
        rule, lasted = self.rule, time - self._changed
        if on and self._signal:
            begins = time - self._heard >= 2.0 * rule.at_most  # The message that ended the last one was lost.
        elif on:
            begins = not self._spent or lasted >= rule.settle
        else:
            begins = self._signal and lasted >= rule.at_most and rule.settle > 0.0  # It stuck, and must still settle.
        if begins and not self.active:
            self.active, self._began = True, time
        if on != self._signal:
            self._signal, self._changed = on, time
        self._heard = time

    def due(self) -> float:
        """When it will end, if the signal stays as it is."""
        if not self.active:
            return math.inf
        latest = self._began + self.rule.at_most
        return latest if self._signal else min(self._changed, latest) + self.rule.settle

    def end(self, wall: float) -> float:
        """Return how long it lasted."""
        lasted = self.due() - self._began
        self.active, self._spent = False, lasted >= self.rule.at_most - 1e-3
        self._past = [*self._past[2 - 2 * REMEMBERED :], wall - lasted, wall]
        return lasted

    def covered(self, wall: float) -> bool:
        """Whether a reading of this time, which has come late, was taken during a pause that is over."""
        return any(self._past[i] <= wall < self._past[i + 1] for i in range(0, len(self._past), 2))

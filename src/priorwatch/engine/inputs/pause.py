"""Pauses: times when a signal says that a stream's readings are not to be judged."""

import math
from typing import Any

from priorwatch.core.hypotheses.equals import canonical
from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.decode.decoder import Decoder
from priorwatch.engine.decode.numbers import to_number
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.messages import Rejected
from priorwatch.engine.routing.topics import Filter


class PauseRule:
    """The signal is at `value`: on `topic`, or else in the reading's own record.

    It is on while it is one of `words`, or `above` or `below` a number.
    """

    def __init__(
        self,
        topic: str | None,
        decoder: Decoder,
        value: str,
        words: list[str],
        above: float = math.inf,
        below: float = -math.inf,
        settle: float = 0.0,
        at_most: float = math.inf,
    ) -> None:
        self.filter = Filter(topic) if topic else None
        self.decoder = decoder
        self.value = Path(value)
        self.settle = settle
        self.at_most = at_most
        self.pauses_all = self.filter is not None and "+" not in self.filter.levels and "#" not in self.filter.levels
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
    """One stream's. Its times are on the stream's clock."""

    layout = Layout("pause", 1, "active _signal _began _ended")

    def __init__(self, rule: PauseRule) -> None:
        self.rule = rule
        self.active = False
        self._signal = False
        self._began = 0.0
        self._ended = 0.0  # When the signal last went off.

    def signal(self, on: bool, time: float) -> None:
        """A signal that comes back on before the pause is over goes on with that pause, and so cannot prolong it."""
        if on and not self._signal and not self.active:
            self.active, self._began = True, time
        elif self._signal and not on:
            self._ended = time
            if not self.active and self.rule.settle > 0.0:  # It outlasted `at_most`, but needs to settle all the same.
                self.active, self._began = True, time
        self._signal = on

    def due(self) -> float:
        """When it will end, if the signal stays as it is."""
        if not self.active:
            return math.inf
        latest = self._began + self.rule.at_most
        return latest if self._signal else min(self._ended, latest) + self.rule.settle

    def end(self) -> float:
        """Return how long it lasted."""
        lasted = self.due() - self._began
        self.active = False
        return lasted

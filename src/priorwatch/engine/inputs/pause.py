"""Pauses: times when a signal or the hours say that a stream's readings are not to be judged."""

import math
import zlib
from collections.abc import Sequence
from typing import Any, Final

from priorwatch.core.hypotheses.equals import canonical
from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.decode.numbers import to_number
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.decode.signals import Signal
from priorwatch.engine.hours import Hours
from priorwatch.engine.messages import Rejected

REMEMBERED: Final = 8

FAR_LONGER: Final = 4.0
"""A pause that lasts this many times as long as any before it is taken to be stuck."""

SAME_LENGTH: Final = 1.25
"""Two stuck pauses whose lengths are within this ratio were a routine, such as the weekend, and no fault."""

FIRST_PATIENCE: Final = 36 * 3600.0
LEAST_PATIENCE: Final = 3600.0
"""No pause is stuck sooner. The first may be a whole day off, and each one that ends makes the next less of a guess."""


class PauseRule:
    """The `signal` comes in records of its own. With none, it is at `value` in the reading's record.

    It is on while it is one of `words`, or `above` or `below` a number. If it `may_stick`, that is reported.
    With `hours`, they are the signal. `why` says in words when it is on.
    """

    def __init__(
        self,
        identity: str,
        why: str,
        signal: Signal | None = None,
        value: str = ".",
        words: Sequence[str] = (),
        above: float = math.inf,
        below: float = -math.inf,
        settle: float = 0.0,
        at_most: float = math.inf,
        may_stick: bool = False,
        hours: Hours | None = None,
    ) -> None:
        self.identity = identity
        self.why = why
        self.digest = zlib.crc32(identity.encode())
        self.signal = signal
        self.hours = hours
        self.is_in_record = signal is None and hours is None
        self.may_stick = may_stick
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

    layout = Layout(
        "single pause", 1, "digest active is_stuck began longest _stuck_for _signal _changed _heard _spent _past"
    )

    def __init__(self, rule: PauseRule) -> None:
        self.rule = rule
        self.digest = rule.digest
        self.active = False
        self.is_stuck = False
        self.began = 0.0
        self.longest = 0.0  # Of those that were no fault.
        self._stuck_for = 0.0  # How long the last one lasted that was taken to be stuck.
        self._signal = False
        self._changed = 0.0  # When the signal last went on or off,
        self._heard = 0.0  # and when it was last heard.
        self._spent = False  # Whether the last pause was ended by `at_most`.
        self._past: list[float] = []  # The wall times at which the last few began and ended.

    def follow(self, rule: PauseRule) -> None:
        """Go on under this rule, which may have been edited."""
        self.rule, self.is_stuck = rule, self.is_stuck and rule.may_stick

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
            self.active, self.began = True, time
        if on != self._signal:
            self._signal, self._changed = on, time
        self._heard = time

    def due(self) -> float:
        """When it will end, if the signal stays as it is."""
        if not self.active:
            return math.inf
        latest = self.began + self.rule.at_most
        return latest if self._signal else min(self._changed, latest) + self.rule.settle

    def stuck_at(self) -> float:
        """When it will have lasted too long, if that is yet to come."""
        if self.is_stuck or not (self.active and self._signal and self.rule.may_stick):
            return math.inf
        seen = len(self._past) // 2 if self.longest else 0
        least = max(FIRST_PATIENCE / math.pow(FAR_LONGER, seen), LEAST_PATIENCE)
        return self.began + max(FAR_LONGER * self.longest, least)

    def end(self, wall: float) -> None:
        lasted = self.due() - self.began
        if not self.is_stuck or self._stuck_for / SAME_LENGTH <= lasted <= self._stuck_for * SAME_LENGTH:
            self.longest = max(self.longest, lasted)
        if self.is_stuck:
            self.is_stuck, self._stuck_for = False, lasted
        self.active, self._spent = False, lasted >= self.rule.at_most - 1e-3
        self._past = [*self._past[2 - 2 * REMEMBERED :], wall - lasted, wall]

    def account(self, now: float, wall: float) -> tuple[str, float]:
        """Why it is active, and the wall time at which it ends. That is infinite if it is not known."""
        hours = self.rule.hours
        if hours is not None:
            return self.rule.why, hours.holds_until(wall) if hours.changes_soon(wall) else math.inf
        return self.rule.why if self._signal else "it is settling after its signal", wall + self.due() - now

    def end_of(self, wall: float) -> float:
        """When the hours end, or the pause ended, in which a reading of this time was taken."""
        hours, past = self.rule.hours, self._past
        if hours is not None:
            return hours.holds_until(wall) if hours.includes(wall) else -math.inf
        for i in range(0, 0 if self.rule.is_in_record else len(past), 2):
            if past[i] <= wall < past[i + 1]:
                return past[i + 1]
        return -math.inf

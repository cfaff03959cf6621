"""What says, for a whole monitor, which of its streams are to pause: the signals' topics, and the hours."""

import math
from collections.abc import Callable

from priorwatch.engine.clock import Clock, Timer
from priorwatch.engine.hours import LOOK_AGAIN
from priorwatch.engine.routing.branches import above
from priorwatch.engine.rule import Rule


class Switchboard:
    """A pause is known by its index in the rule. `tell` is given that when its hours begin or end."""

    def __init__(self, rule: Rule, clock: Clock, tell: Callable[[int], None]) -> None:
        self._rule = rule
        self._clock = clock
        self._tell = tell
        self._names_on: list[set[str]] = [set() for _ in rule.pauses]  # For whom each topic last said that it is on.
        self._hours_on: dict[int, bool] = {}
        self._timer = Timer(self.keep_hours)

    def note(self, index: int, name: str, on: bool) -> bool:
        """A pause's topic has spoken of this name and all beneath it. Return whether they should hear of that."""
        names = self._names_on[index]
        if on == (name in names):
            return on
        if on and len(names) >= self._rule.max_streams:
            return False
        names ^= {name}
        return True

    def is_on(self, index: int, name: str) -> bool:
        hours, names = self._rule.pauses[index].hours, self._names_on[index]
        if hours is not None:
            return hours.includes(self._clock.wall())
        return bool(names) and not names.isdisjoint(above(name))

    def keep_hours(self) -> None:
        """Tell of the hours that have begun or ended, and set the timer. The wall clock may jump meanwhile."""
        clock, due = self._clock, math.inf
        for index, pause in enumerate(self._rule.pauses):
            if pause.hours is not None and clock.now > -math.inf:
                on = pause.hours.includes(clock.wall())
                if on != self._hours_on.get(index):
                    self._hours_on[index] = on
                    self._tell(index)
                change = max(pause.hours.holds_until(clock.wall()) - clock.away, clock.now + 1e-6)
                due = min(due, min(change, (clock.now // LOOK_AGAIN + 1.0) * LOOK_AGAIN))
        clock.set(self._timer, due)

    def saved(self) -> dict[str, list[str]]:
        return {self._key(index): sorted(names) for index, names in enumerate(self._names_on) if names}

    def restore(self, saved: dict[str, list[str]]) -> None:
        for index, names in enumerate(self._names_on):
            names.update(saved.get(self._key(index), []))

    def _key(self, index: int) -> str:
        return f"[{self._rule.name!r}, {self._rule.pauses[index].identity}]"

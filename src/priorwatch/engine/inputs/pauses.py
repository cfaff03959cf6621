"""All the pauses of one stream. It is paused while any of them is."""

import math
from typing import Any

from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.engine.decode.source import Sample
from priorwatch.engine.inputs.pause import Pause, PauseRule


class Pauses(Stateful):
    """Each `now` is on the stream's clock. Whoever owns it calls `step` whenever that is `due`."""

    layout = Layout("pause", 2, "_each")

    def __init__(self, rules: list[PauseRule]) -> None:
        self.active = False
        self._rules = rules
        self._each = [Pause(rule) for rule in rules]

    def take(self, sample: Sample, now: float, wall: float) -> None:
        """Read the signals in a reading's own record, and look at the hours."""
        for index, rule in enumerate(self._rules):
            if rule.is_in_record:
                self.signal(index, rule.is_on(rule.value.find(sample.record)), now)
            elif rule.hours is not None:
                self.signal(index, rule.hours.includes(wall), now)

    def signal(self, index: int, on: bool, now: float) -> None:
        pause = self._each[index]
        pause.signal(on, now)
        self.active = self.active or pause.active

    def due(self) -> float:
        """When one will next end or count as stuck, if the signals stay as they are."""
        due = math.inf
        for pause in self._each:
            due = min(due, min(pause.due(), pause.stuck_at()))
        return due

    def step(self, wall: float) -> float:
        """Do what is `due`. Return the time that this adds to all that the stream has been paused for."""
        due = self.due()
        ending = [pause for pause in self._each if pause.due() == due]
        if not ending:
            for pause in self._each:
                pause.is_stuck = pause.is_stuck or pause.stuck_at() == due
            return 0.0
        began = ending[0].began
        ending[0].end(wall)
        going_on = [pause.began for pause in self._each if pause.active]  # Each will count its own time.
        self.active = bool(going_on)
        return max(min([due, *going_on]) - began, 0.0)

    def withholds(self, sample: Sample) -> bool:
        """Whether a reading is not to be judged. Hours go by its own time, where it has one."""
        for pause in self._each:
            if pause.active and not (sample.stamped and pause.rule.hours is not None):
                return True
        return sample.stamped and self.end_of(sample.time) > sample.time

    def end_of(self, wall: float) -> float:
        """When the pause ends in which a reading was taken at this time. It is minus infinity if none is known."""
        end = -math.inf
        for pause in self._each:
            end = max(end, pause.end_of(wall))
        return end

    def account(self, now: float, wall: float) -> tuple[str, float | None]:
        """Why the one is active that will last longest, and the wall time at which it ends, if that is known."""
        why, end = max([pause.account(now, wall) for pause in self._each if pause.active], key=lambda pair: pair[1])
        return why, end if end < math.inf else None

    def stuck(self) -> Pause | None:
        for pause in self._each:
            if pause.is_stuck:
                return pause
        return None

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        """Version 1 was a single pause, by a signal."""
        past: list[float] = saved.fields["past"]
        longest = max([past[i + 1] - past[i] for i in range(0, len(past), 2)], default=0.0)
        digest = next((rule.digest for rule in self._rules if rule.hours is None), 0)
        return {"each": [Saved(Pause.layout.kind, 1, saved.fields | {"longest": longest, "digest": digest})]}

    def blank(self, field: str) -> Stateful | None:
        return Pause(self._rules[0])

    def restored(self) -> None:
        """An edit may have added, removed or moved some, so each rule takes what was saved of its own signal."""
        saved, self._each = self._each, []
        for rule in self._rules:
            own = [pause for pause in saved if pause.digest == rule.digest and pause not in self._each]
            self._each.append(own[0] if own else Pause(rule))
            self._each[-1].follow(rule)
        self.active = any(pause.active for pause in self._each)

"""How long one input of a stream may go without a reading before that is silence."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY
from priorwatch.engine.inputs.pace import Pace
from priorwatch.engine.inputs.rest import Rest, learn_rest, possible_rests

AUTO: Final = -1.0
"""As `silent_after`: learn it from the gaps."""

UNLEARNED: Final = 87000.0
"""A day, and a little more for a sensor that reports daily."""

SHORTEST: Final = 300.0
MARGIN: Final = 4.0
"""Silence is a gap this many times the longest seen lately."""

MEMORY: Final = 10 * 86400.0
BEATS_REMEMBERED: Final = 100.0
"""An input that keeps a beat forgets a long gap after about this many beats, and any other after ten times as many."""

ENOUGH_GAPS: Final = 10.0
HABIT: Final = 12
HABIT_ON_A_BEAT: Final = 2
"""A silence within this many gaps of the last one is the input's own way, and no dropout."""

SPORADIC: Final = 3600.0
"""An input with no beat whose gaps already vary widely, up to this, reports events. Its long gaps are no dropouts."""


@mypyc_attr(acyclic=True)
class SilenceDetector(Stateful):
    """Its times are on the listening clock. Only readings are signs of life."""

    layout = Layout(
        "silence",
        1,
        "pace heard _heard_at ever_heard silent gap _longest _gaps _since_silence _rests _resting _excused _hours_end "
        "_unreadable_at _faults _most_faults _given_up _withdrawn",
    )

    def __init__(self, silent_after: float, now: float, on_change: bool = False) -> None:
        self._silent_after = silent_after
        self._on_change = on_change
        self.pace = Pace()
        self.heard = now  # Until the first sign of life, when the wait for it began.
        self._heard_at = math.nan  # The same as a wall time, which an outage does not move.
        self.ever_heard = False
        self.silent = False
        self.gap = 0.0  # The latest.
        self._longest = 0.0
        self._gaps = 0.0
        self._since_silence = HABIT + 1
        self._rests: tuple[Rest, ...] = ()
        self._resting = 0.0  # How long a rest may last that began with the last reading.
        self._excused = -math.inf  # When its stream's last pause ended, or infinity during one.
        self._hours_end = -math.inf  # When the hours end that have paused it.
        # Messages with no reading in them.
        self._unreadable_at = -math.inf
        self._faults = 0  # Since the last reading,
        self._most_faults = 0  # and the most that have come between two readings that were on time.
        self._given_up = math.inf  # When it had sent more of them than can be usual.
        self._withdrawn = math.inf  # When it is silent whatever the settings, as its last reading no longer stands.

    def beat(self, now: float, wall: float) -> None:
        gap = now - self.heard
        if self.ever_heard and gap > 0.0:
            self.gap = gap
            if self._faults and gap <= self._learned():
                self._most_faults = max(self._most_faults, self._faults)
            self._learn(gap, wall)
        self.pace.hear(now)
        self._heard_at = wall
        self._resting = 0.0
        for rest in self._rests:
            self._resting = max(self._resting, rest.allowance(wall))
        self.heard, self.ever_heard, self.silent, self._faults, self._given_up = now, True, False, 0, math.inf
        self._withdrawn = math.inf

    def _learn(self, gap: float, wall: float) -> None:
        pace = self.pace
        regular = pace.is_regular() and not self._on_change
        learned = gap
        self._since_silence = min(self._since_silence + 1, HABIT + 1)
        if gap > self._learned() and self._excused > self.heard:
            learned = 0.0
        elif gap > self._learned() and not self._on_change:
            self._rests = self._rests or possible_rests()
            rested = learn_rest(self._rests, wall - gap, gap)
            habit = self._since_silence <= (HABIT_ON_A_BEAT if regular else HABIT)
            if rested or not (habit or (not regular and self._longest >= max(SPORADIC, 2.5 * pace.mean))):
                learned = 0.0
            elif regular:
                learned = min(gap, self._learned())
            self._since_silence = 0
        fading = gap / MEMORY + (1.0 if regular else 0.1) / BEATS_REMEMBERED
        self._longest = max(self._longest / (1.0 + fading), max(learned, min(gap, pace.beat)))
        self._gaps += min(1.0, max(0.2, gap / 30.0))  # A burst says little about the pace.

    def _learned(self) -> float:
        least = UNLEARNED
        if self._gaps >= ENOUGH_GAPS and not self._on_change:
            least = SHORTEST
        elif not self._on_change:
            least = max(UNLEARNED / math.pow(MARGIN, self.pace.votes), SHORTEST)  # Each gap on the beat makes it surer.
        return max(MARGIN * self._longest, least)

    def hear_unreadable(self, now: float, faulty: bool) -> None:
        """A message came with no reading in it. It is `faulty` unless it may be meant for someone else."""
        self._unreadable_at = now
        if faulty:
            self._faults += 1
            if self._faults == 3 + 4 * self._most_faults:
                self._given_up = max(now, self.heard + SHORTEST)

    def withdraw(self, now: float, deadline: float) -> None:
        self._unreadable_at, self._withdrawn = now, min(self._withdrawn, deadline)

    def is_unreadable(self, now: float) -> bool:
        """Whether messages still come, though no readings do."""
        return self._unreadable_at >= self.heard and now < self._unreadable_at + self.patience()

    def last_heard(self, away: float) -> float | None:
        """The wall time of the last sign of life. State that was saved without it gives the best guess."""
        if not self.ever_heard:
            return None
        return self.heard + away if math.isnan(self._heard_at) else self._heard_at

    def longest_gap(self) -> float:
        return self._longest

    def patience(self) -> float:
        return self._learned() if self._silent_after == AUTO else self._silent_after

    def due(self, now: float, held: bool) -> float:
        """When it will next be different, if nothing more is heard. One that is `held` may say nothing for ever."""
        if self.silent:
            return self._unreadable_at + self.patience() if self.is_unreadable(now) else math.inf
        return min(self._overdue(held), self._withdrawn)

    def _overdue(self, held: bool) -> float:
        if held and self.ever_heard:
            return self._given_up if self._silent_after < math.inf else math.inf
        if self._silent_after != AUTO:
            return self.heard + self._silent_after
        if self._resting > 0.0:
            return self.heard + max(self._learned(), self._resting)
        waiting_since = max(self.heard, min(self._excused, max(self.heard + UNLEARNED, self._hours_end)))
        return min(waiting_since + self._learned(), self._given_up)

    def excuse(self, paused: bool, now: float, hours_end: float) -> None:
        """A machine at rest may stop reporting, so `auto` allows it up to a day of a pause.

        Hours that begin within that day are allowed in full, since their end is known and may be a weekend away.
        """
        if now < self.heard + UNLEARNED:
            self._hours_end = max(self._hours_end, hours_end)
        self._excused = math.inf if paused else min(self._excused, now)

    def check(self, now: float, held: bool) -> None:
        self.silent = self.silent or self.due(now, held) <= now

    def declare_dead(self) -> None:
        self.silent, self._unreadable_at = True, -math.inf

    def end_if_unwanted(self) -> bool:
        """After an edit: end a silence that the settings no longer call one. Return whether there was such a one."""
        unwanted = self.silent and self._silent_after == math.inf
        self.silent = self.silent and not unwanted
        return unwanted

    def postpone(self, seconds: float) -> None:
        self.heard += seconds

    def blank(self, field: str) -> Stateful | None:
        return Rest(DAY)

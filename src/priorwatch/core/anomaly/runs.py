"""Faults that are flat: how long a channel's value has not changed."""

import math
from array import array
from typing import Final

from priorwatch.core.anomaly.views import FLAT, MEMORY, AnomalyView, ViewKind, packed, unpack
from priorwatch.core.anomaly.words import duration
from priorwatch.core.state import Layout, Stateful

FEW_REPEATS: Final = 6.0
"""Runs of equal readings are judged on a log scale, after adding this."""

OUTAGE: Final = 8.0
"""A gap of this many usual ones says nothing of how fast readings come."""

RUN: Final = ViewKind("stuck", FLAT, 1.0, 0.6, 0.53)


class RunHabits(Stateful):
    """Where a channel rests, as a panel does at night, its runs may be long. Those elsewhere have their own view."""

    layout = Layout("run habits", 1, "numbers value repeats seconds watched is_normal _rest _rest_repeats")

    def __init__(self) -> None:
        self.anywhere = AnomalyView(RUN)
        self.busy = AnomalyView(RUN)
        self.value = math.nan
        self.repeats = 0.0  # How many readings in a row have equalled the one before.
        self.seconds = 0.0
        self.watched = 0.0  # Those seconds, less outages.
        self.is_normal = False  # The stream began with this run, or a person has accepted it.
        self._rest = 0.0  # The value of the longest run, and its repeats.
        self._rest_repeats = 0.0

    def views(self) -> list[AnomalyView]:
        return [self.anywhere, self.busy]

    @property
    def numbers(self) -> "array[float]":
        return packed(self.views())

    @numbers.setter
    def numbers(self, numbers: "array[float]") -> None:
        unpack(self.views(), numbers)

    def see(self, x: float, gap: float, usual_gap: float, lowest: bool, alarmed: bool) -> None:
        """Take in a reading, which may be at the `lowest` level that the channel knows."""
        if x == self.value:
            self.repeats, self.seconds = self.repeats + 1.0, self.seconds + gap
            self.watched += usual_gap if gap > OUTAGE * usual_gap > 0.0 else gap
        else:
            if not self.is_normal:
                self._note()
            self.value, self.repeats, self.seconds, self.is_normal = x, 0.0, 0.0, math.isnan(self.value)
            self.watched = 0.0
        if self.repeats > self._rest_repeats and not alarmed:
            self._rest, self._rest_repeats = x, self.repeats
        rests = x == 0.0 or lowest or (x == self._rest and self._rest_repeats > self.repeats)
        self.anywhere.value = math.log(self.repeats + FEW_REPEATS)
        self.busy.value = 0.0 if rests else self.anywhere.value
        if self.is_normal:  # It is learned as it goes, and never objects however long it lasts.
            self._note()
            self.anywhere.skip()
            self.busy.skip()

    def _note(self) -> None:
        """A run is learned once it has ended, or one that never ends would become normal a day at a time."""
        if self.anywhere.value > 0.0:
            self.anywhere.top = max(self.anywhere.top, self.anywhere.value)
        if self.busy.value > 0.0:
            self.busy.top = max(self.busy.top, self.busy.value)

    def score(self) -> float:
        return max(self.anywhere.score(), self.busy.score()) if self.repeats > 0.0 else 0.0

    def is_longest(self) -> bool:
        return self.anywhere.value > max(self.anywhere.record, self.anywhere.top) and not self.is_normal

    def lose_patience(self) -> None:
        """The present run has outlasted any routine, so it is judged with no allowance for how few have been seen."""
        view = self.anywhere
        view.record, view.margin = max(view.record, view.top), min(view.margin, RUN.share)

    def accept(self) -> None:
        """Accepting an alarm vouches for the present run, if that is longer than any before it."""
        if not self.is_normal:
            self.is_normal = self.score() > 0.0
            self._note()

    def close_block(self, trusted: bool) -> None:
        self._rest_repeats -= self._rest_repeats / MEMORY
        for view in self.views():
            view.close_block(trusted)

    def fit(self, has_seen_night: bool) -> None:
        self.busy.fit(1.0)
        if has_seen_night:
            self.anywhere.fit(1.0)

    def expected(self, view: AnomalyView) -> str:
        longest = round(_readings(view))
        return f"at most {longest} equal readings in a row" if longest > 1 else "a new value each time"

    def story(self, view: AnomalyView, level: str) -> str:
        longest = duration(_readings(view) * self.watched / max(self.repeats, 1.0))
        return f"has stayed {level} for {duration(self.seconds)}; it usually changes within {longest}"


def _readings(view: AnomalyView) -> float:
    """The length of the longest run that the view remembers."""
    return math.exp(view.record) - FEW_REPEATS + 1.0

"""The views of faults that are flat: for how long a value has not changed, or a machine has been off."""

import math
from array import array
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.trouble import LONGEST_ROUTINE, Ending, Trouble
from priorwatch.core.anomaly.view import FLAT, PRIOR_DOF, View, ViewKind, give_numbers, numbers_of
from priorwatch.core.state import Layout, Stateful

STUCK: Final = ViewKind("stuck", 0, "stuck", FLAT)
OFF: Final = ViewKind("off", -1, "stuck", FLAT)

FEW_REPEATS: Final = 6.0
"""Spells are judged on a log scale, after adding this."""

SPELL_FLOOR: Final = 0.15
"""The least sd of the predictive, on that scale."""


@mypyc_attr(acyclic=True)
class FlatSpell(Stateful):
    """The readings in a row that have been the same, or have been off.

    A spell is learned only once it has ended, or one that never ends would become normal a day at a time.
    """

    layout = Layout("flat run", 1, "numbers repeats seconds is_normal")

    def __init__(self, kind: ViewKind) -> None:
        self.view = View(kind)
        self.repeats = 0.0
        self.seconds = 0.0
        self.is_normal = True  # The stream began with this spell, or a person has accepted it.

    def __getnewargs__(self) -> tuple[ViewKind]:
        return (self.view.kind,)

    @property
    def numbers(self) -> "array[float]":
        return numbers_of([self.view])

    @numbers.setter
    def numbers(self, numbers: "array[float]") -> None:
        give_numbers([self.view], numbers)

    def go_on(self, gap: float) -> None:
        self.repeats += 1.0
        self.seconds += gap
        if self.is_normal:
            self._note()
        else:
            self.view.value = math.log(self.repeats + FEW_REPEATS)

    def end(self) -> None:
        if self.repeats > 0.0 or self.view.top == -math.inf:
            self._note()
        self.repeats, self.seconds, self.is_normal = 0.0, 0.0, False

    def _note(self) -> None:
        self.view.see(math.log(self.repeats + FEW_REPEATS))
        self.view.skip()

    def close_block(self) -> None:
        """A block waits for its longest spell to end. That may be never, so the first predicts as if it ended now."""
        view = self.view
        if view.value <= view.top:
            view.close_block()
            view.fit(SPELL_FLOOR)
        elif view.scale == math.inf:
            view.predict(view.value, SPELL_FLOOR * math.sqrt(2.0), 1.0)

    def expect_soon(self, usual_gap: float) -> None:
        """However few its blocks, let it object to a spell that is both far out and longer than a long weekend."""
        view = self.view
        limit = max(view.far(), math.log(LONGEST_ROUTINE / usual_gap + FEW_REPEATS))
        if limit < view.limit < math.inf:
            scale = view.scale * (limit - view.centre) / (view.limit - view.centre)
            view.predict(view.centre, scale, view.dof - PRIOR_DOF)

    def end_trouble(self, ending: Ending, trouble: Trouble, any_time: bool) -> None:
        """A machine may be off by a timetable. A sensor that freezes is at fault however often it does."""
        view = self.view
        if ending is Ending.ACCEPTED and view.holds():
            self.is_normal = True
            self._note()
        if ending is Ending.PASSED and view.kind.name == STUCK.name and view.top > view.limit:
            ending = Ending.REPAIRED
        view.end_trouble(ending, trouble, any_time)
        view.fit(SPELL_FLOOR)

    def finding(self, usual_gap: float) -> Finding:
        longest = math.exp(self.view.centre) - FEW_REPEATS + 1.0
        return Finding(self.view.kind, self.view.kind.side, self.seconds, longest * usual_gap, 0.0)

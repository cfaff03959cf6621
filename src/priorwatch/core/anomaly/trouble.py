"""How a trouble begins, goes on and ends. It is the same for one number and for several.

          a view is unusual               a lasting view is unusual
    WELL ───────────────────▶ BRIEF ─────────────────────────────▶ CONFIRMED
      ▲                         │ no view is unusual                  │ no view holds
      └─────────────────────────┴─────────────────────────────────────┘ for some readings, or it is accepted

Nothing is learned while a trouble stands. Its `Ending` says how much of it is learned afterwards.
"""

from enum import Enum, auto
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.alarm import SLOW
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

WELL: Final = 0
BRIEF: Final = 1
CONFIRMED: Final = 2
"""These are the states. A trouble is confirmed once a view that is not sudden has been unusual, and it then lasts."""

CALM: Final = 8.0
"""A trouble is over after this many ordinary readings, and after fewer on a slow stream."""

LONGEST_ROUTINE: Final = 3 * DAY
"""A long weekend. What lasts longer was a fault."""

OUTLIVED: Final = 3.0
RELAPSES: Final = 3
"""A trouble of the first day is normal life if it relapses this often, after OUTLIVED times the healthy time."""

WORSE: Final = 4.0
"""A trouble is told again when it is this many times as large as when it was last told."""

ONSET: Final = 16.0
"""For this many readings after it was told, a trouble is still showing what it is, and how large."""


class Ending(Enum):
    PASSED = auto()  # It ended by itself. If it keeps a timetable, it is a routine and is learned.
    REPAIRED = auto()  # It was a fault, and none of it is learned.
    ACCEPTED = auto()  # All of it is learned.


@mypyc_attr(acyclic=True)
class Trouble(Stateful):
    """One stream's. Its times are in seconds for which the stream has been watched."""

    layout = Layout(
        "trouble",
        1,
        "state start readings seconds _earlier _calm _mild_for _was_unusual _relapses _told _told_size _told_at",
    )

    def __init__(self) -> None:
        self.state = WELL
        self.start = 0.0
        self.readings = 0.0  # These two are counted from the reading with which it began.
        self.seconds = 0.0
        self._earlier = 0.0  # How long all the troubles before this one lasted.
        self._calm = 0.0
        self._mild_for = 0.0
        self._was_unusual = True
        self._relapses = 0  # How often it has become unusual again, since it outlived the healthy time.
        self._told: tuple[str, ...] = ()  # The sorts of trouble that it has been, the present one last.
        self._told_size = 0.0
        self._told_at = 0.0

    def stands(self) -> bool:
        return self.state != WELL

    def is_lasting(self) -> bool:
        return self.state == CONFIRMED

    def begin(self, time: float) -> None:
        self.end()
        self.state, self.start = BRIEF, time

    def confirm(self) -> None:
        """A lasting view is unusual."""
        self.state = CONFIRMED

    def go_on(self, gap: float, unusual: bool, held: bool, mild: bool) -> None:
        """Another reading has come. A view may be `unusual` or still hold. It is `mild` if a season could bring it."""
        calm = not unusual and not held
        self._was_unusual, relapsed = unusual, unusual and not self._was_unusual
        self.readings += 1.0
        self.seconds += gap
        if relapsed and self._is_older_than_health():
            self._relapses += 1
        self._calm = self._calm + 1.0 + gap / SLOW if calm else 0.0
        self._mild_for = self._mild_for + gap if mild else 0.0

    def has_calmed(self) -> bool:
        return self._calm > CALM

    def is_mild(self) -> bool:
        """Whether it has been for a whole day, since a fault may hide at some hours."""
        return self._mild_for >= DAY

    def has_outlived_health(self) -> bool:
        """Whether it is how the stream lives, and the little that came before it was the exception.

        A fridge that is first heard between two runs comes back to that level again and again. A fault does not, and
        however long it is left, that is no sign of health.
        """
        return self._relapses >= RELAPSES

    def _is_older_than_health(self) -> bool:
        """A stream that has been healthy for a whole day has shown how it lives."""
        healthy = self.start - self._earlier
        return healthy < DAY and self.seconds > OUTLIVED * healthy

    def natural_ending(self) -> Ending:
        return Ending.REPAIRED if self.seconds > LONGEST_ROUTINE else Ending.PASSED

    def end(self) -> None:
        self._earlier += self.seconds
        self.state, self._told, self._was_unusual, self._relapses = WELL, (), True, 0
        self.readings = self.seconds = self._calm = self._mild_for = self._told_size = self._told_at = 0.0

    def sort(self) -> str:
        """The sort of trouble that it was last told to be, or "" if it has only been brief."""
        return self._told[-1] if self._told else ""

    def escalates(self, sort: str, size: float) -> bool:
        """Note what it is now. Return whether it has turned into a trouble that it has not been, or is much worse."""
        settled = bool(self._told) and self.readings - self._told_at > ONSET
        turned = settled and sort not in self._told
        worse = settled and size > WORSE * self._told_size
        if turned or worse or not self._told:
            self._told_size, self._told_at = max(size, 1.0), self.readings
        elif not settled:
            self._told_size = max(self._told_size, size)
        if sort != self.sort():
            self._told = (*[told for told in self._told if told != sort], sort)
        return turned or worse

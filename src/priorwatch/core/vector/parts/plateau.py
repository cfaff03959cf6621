"""When a short history has no better claim to be normal than the level that followed it."""

import math
from typing import Any, Final

from priorwatch.core.anomaly.base import AnomalyTest
from priorwatch.core.anomaly.blocks import FEWEST_READINGS
from priorwatch.core.anomaly.odds import UNUSUAL, t_at
from priorwatch.core.anomaly.view import FLAT, PRIOR_DOF, View
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

RISE: Final = 1.25
FALL: Final = 0.5
"""A trouble holds still for as long as its size keeps between these multiples of what it was."""


class Plateau(Stateful):
    """How long a trouble has held still.

    A young view has many short blocks, and so can tell that a level is new. It cannot tell that so long a stay there
    is rare: for that, its history is worth a block for each day, and the first day is one block however little of it
    has passed. Among many channels some will step to another level, as a flow does when a valve is set, and each would
    hold the alarm for good. A thaw differs from these in that it goes on rising, and in how far it goes.
    """

    layout = Layout("plateau", 1, "_size _readings _seconds")

    def __init__(self) -> None:
        self._size = 0.0
        self._readings = 0.0  # How long the trouble had lasted when it reached that size.
        self._seconds = 0.0

    def note(self, test: AnomalyTest[Any]) -> None:
        """The last reading is part of the test's trouble."""
        size, trouble = test.size(), test.trouble
        if trouble.readings == 0.0 or not FALL * self._size <= size <= RISE * self._size:
            self._size, self._readings, self._seconds = size, trouble.readings, trouble.seconds

    def has_outlived(self, test: AnomalyTest[Any], age: float) -> bool:
        """Whether the trouble has lasted the test's healthy `age`, held still for half of that, and is moderate.

        It is moderate if it would be usual beside a history of one block a day.

        While the test is learning, the user has said that the stream is healthy, so a block of readings is enough.
        """
        trouble = test.trouble
        if not trouble.is_lasting() or trouble.readings - self._readings < FEWEST_READINGS:
            return False
        outlasts = trouble.seconds >= age and trouble.seconds - self._seconds >= age / 2.0
        if test.judging and (test.accepts_gross or not outlasts):
            return False
        holding = [view for view in test.views() if view.holds()]
        return bool(holding) and not any(_is_unusual(view, max(age / DAY, 1.0)) for view in holding)


def _is_unusual(view: View, blocks: float) -> bool:
    """Whether a view would still be so if its predictive rested on only so many blocks."""
    reach = math.sqrt(1.0 + 1.0 / blocks) * view.scale * t_at(UNUSUAL + view.toll, blocks + PRIOR_DOF)
    return view.kind.rank == FLAT or view.value > view.centre + reach

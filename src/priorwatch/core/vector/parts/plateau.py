"""When the first hours of a stream have no better claim to be normal than the level that followed them."""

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

    A history says little of changes that last longer than it does: beside such a change it is all one block. Among
    many channels some will step to another level within hours, as a flow does when a valve is set, and each would
    hold the alarm for days. A thaw differs from these in that it goes on rising, and in how far it goes.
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

        It is moderate if it would not be unusual beside a history of one block.

        While the test is learning, the user has said that the stream is healthy, so a block of readings is enough.
        """
        trouble = test.trouble
        if age > DAY or not trouble.is_lasting() or trouble.readings - self._readings < FEWEST_READINGS:
            return False
        outlasts = trouble.seconds >= age and trouble.seconds - self._seconds >= age / 2.0
        if test.judging and (test.accepts_gross or not outlasts):
            return False
        holding = [view for view in test.views() if view.holds()]
        return bool(holding) and not any(_surprises_one_block(view) for view in holding)


def _surprises_one_block(view: View) -> bool:
    reach = math.sqrt(2.0) * view.scale * t_at(UNUSUAL + view.toll, 1.0 + PRIOR_DOF)
    return view.kind.rank == FLAT or view.value > view.centre + reach

"""Whether troubles of one kind come at regular times, so that they are a routine."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY, HOUR, WEEK

LEEWAY: Final = 6 * HOUR
"""A routine may be this early or late."""

OCCASIONAL: Final = 21 * DAY
"""A machine that is switched on now and then keeps no timetable. What it does twice in this time is a routine."""


@mypyc_attr(acyclic=True)
class Timetable(Stateful):
    """How large the `last` trouble of one kind was, when it began, and when the one `before` it did.

    >>> monday_and_thursday = Timetable().followed_by(0.0, 1.0).followed_by(3 * DAY, 1.0)
    >>> [day for day in range(5, 12) if monday_and_thursday.is_kept_by(day * DAY)]
    [6, 7, 10]
    """

    layout = Layout("timetable", 1, "size last before")

    def __init__(self, size: float = -math.inf, last: float = -math.inf, before: float = -math.inf) -> None:
        self.size = size
        self.last = last
        self.before = before

    def followed_by(self, start: float, size: float) -> "Timetable":
        return Timetable(size, start, self.last)

    def is_kept_by(self, start: float, any_time: bool = False) -> bool:
        """Whether a trouble that began then is a routine.

        A daily or a weekly one shows at its second time. One that comes every few days shows at its third, by coming
        as long after the second as that came after the first, or a week after the first.
        """
        apart, last_apart = start - self.last, self.last - self.before
        if apart <= (OCCASIONAL if any_time else DAY + LEEWAY) or abs(apart - WEEK) <= LEEWAY:
            return True
        return apart < WEEK and min(abs(apart - last_apart), abs(apart + last_apart - WEEK)) <= LEEWAY


NO_TROUBLE_YET: Final = Timetable()
"""Most views have had none, and share this."""

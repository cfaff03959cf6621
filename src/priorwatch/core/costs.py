"""What each decision costs, and so which one to take."""

import math
from collections.abc import Sequence

from priorwatch.core.copyable import Copyable
from priorwatch.core.special import logit


class Costs(Copyable):
    """The cost matrix: Cij is the cost of deciding Hi when Hj is true.

    >>> Costs(false_alarm=1, miss=19).threshold
    0.05
    >>> Costs(matrix=[[0, 10], [2, 1]]).risks(0.5)
    (5.0, 1.5)
    """

    def __init__(
        self, false_alarm: float = 1.0, miss: float = 1.0, matrix: Sequence[Sequence[float]] | None = None
    ) -> None:
        (c00, c01), (c10, c11) = matrix or [[0.0, miss], [false_alarm, 0.0]]
        self.c00, self.c01, self.c10, self.c11 = float(c00), float(c01), float(c10), float(c11)
        # What each wrong decision costs over the right one.
        self.false_alarm = self.c10 - self.c00
        self.miss = self.c01 - self.c11
        if not (0.0 < self.false_alarm < math.inf and 0.0 < self.miss < math.inf):
            raise ValueError("a wrong decision must cost more than the right one")
        self.threshold = self.false_alarm / (self.false_alarm + self.miss)
        self.log_odds_threshold = logit(self.threshold)

    def risks(self, p_h1: float) -> tuple[float, float]:
        """The expected cost of deciding H0, and of deciding H1."""
        return self.c00 * (1.0 - p_h1) + self.c01 * p_h1, self.c10 * (1.0 - p_h1) + self.c11 * p_h1

    def favour_h1(self, log_odds: float) -> bool:
        """Whether H1 has the smaller risk. A tie goes to H0."""
        return log_odds > self.log_odds_threshold

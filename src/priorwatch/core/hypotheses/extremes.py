"""How far a quantity goes when all is well, learned from its extremes."""

import math
from typing import Final

from priorwatch.core.reading import SMALLEST_VARIANCE
from priorwatch.core.tape import Tape

PRIOR_BLOCKS: Final = 8.0
MEMORY: Final = 100.0


class Peak:
    """A normal posterior over the largest value in a block of readings."""

    def __init__(self) -> None:
        self.top = -math.inf
        self.weight = 0.0
        self.mean = 0.0
        self.squares = 0.0
        self.scale = math.inf

    def close(self, prior_variance: float) -> None:
        if self.top == -math.inf:
            return
        offset = min(self.top - self.mean, 30.0 * self.scale)
        self.weight = min(self.weight + 1.0, MEMORY)
        self.mean += offset / self.weight
        self.squares += (offset * offset * (1.0 - 1.0 / self.weight) - self.squares) / self.weight
        variance = (self.weight * self.squares + PRIOR_BLOCKS * prior_variance) / (self.weight + PRIOR_BLOCKS)
        self.scale = math.sqrt(variance * (1.0 + 1.0 / self.weight) + SMALLEST_VARIANCE)
        self.top = -math.inf

    def persist(self, tape: Tape) -> None:
        self.top = tape.number(self.top)
        self.weight = tape.number(self.weight)
        self.mean = tape.number(self.mean)
        self.squares = tape.number(self.squares)
        self.scale = tape.number(self.scale)


class View:
    """One quantity derived from the readings, with a posterior for each side."""

    def __init__(self) -> None:
        self.value = 0.0
        self.count = 0.0
        self.mean = 0.0
        self.variance = 0.0
        self.high = Peak()
        self.low = Peak()

    def excess(self) -> float:
        return max(
            (self.value - self.high.mean) / self.high.scale, (-self.value - self.low.mean) / self.low.scale
        )

    def learn(self) -> None:
        self.count = min(self.count + 1.0, 5000.0)
        offset = self.value - self.mean
        self.mean += offset / self.count
        self.variance += (offset * (self.value - self.mean) - self.variance) / self.count
        self.high.top = max(self.high.top, self.value)
        self.low.top = max(self.low.top, -self.value)

    def close(self) -> None:
        self.high.close(self.variance)
        self.low.close(self.variance)

    def persist(self, tape: Tape) -> None:
        self.value = tape.number(self.value)
        self.count = tape.number(self.count)
        self.mean = tape.number(self.mean)
        self.variance = tape.number(self.variance)
        self.high.persist(tape)
        self.low.persist(tape)

"""How readings are cut into the blocks whose maxima are learned."""

from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

FEWEST_READINGS: Final = 32
BLOCKS_PER_AGE: Final = 16.0
"""A block has at least FEWEST_READINGS, and lasts this part of the stream's age, up to a day."""

LONGEST_GAP: Final = DAY / 4
"""An outage is no experience, so a longer gap counts as this long."""


@mypyc_attr(acyclic=True)
class Blocks(Stateful):
    """Counts healthy readings. A young stream has short blocks, so that it can soon judge."""

    layout = Layout("blocks", 1, "age readings _seconds")

    def __init__(self) -> None:
        self.age = 0.0  # The healthy seconds that it has seen.
        self.readings = 0  # In the open block.
        self._seconds = 0.0

    def add(self, gap: float, wait: bool = False) -> int:
        """Count a reading. If that fills the block, begin the next and return how many readings it had; else 0.

        A block that is told to `wait` is full only after a whole day.
        """
        gap = min(gap, LONGEST_GAP)
        self.age += gap
        self._seconds += gap
        self.readings += 1
        length = DAY if wait else min(self.age / BLOCKS_PER_AGE, DAY)
        if self.readings < FEWEST_READINGS or self._seconds < length:
            return 0
        readings, self.readings, self._seconds = self.readings, 0, 0.0
        return readings

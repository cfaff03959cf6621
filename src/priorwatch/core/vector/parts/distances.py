"""The views of how far a vector's latest rows are from the yardstick."""

import math
from typing import Final

import numpy as np

from priorwatch.core.anomaly.view import LASTING, SUDDEN, View, ViewKind, ViewSet
from priorwatch.core.state import Layout
from priorwatch.core.vector.arrays import Array
from priorwatch.core.vector.parts.moments import AVERAGE, FILTERS, READING, STEP, WINDOW

SPIKE: Final = ViewKind("distance", 0, "spike", SUDDEN)
JUMP: Final = ViewKind("distance of step", 0, "jump", SUDDEN)
SHIFT: Final = ViewKind("distance of average", 0, "change", LASTING)
SCATTER: Final = ViewKind("average distance", 0, "change", LASTING)

DISTANCE_FLOOR: Final = 0.5
"""The least sd of the predictive of a distance. For normal noise its sd is near 0.7, for any number of channels."""

SCATTER_FLOOR: Final = 0.25
"""The same for the average of WINDOW distances."""


class Distances(ViewSet):
    """Keeps the latest rows and makes the `sample` of them. A lone row that was far out is left out of the averages."""

    layout = Layout("distance views", 1, "numbers window filled _latest _far _lone")

    def __init__(self, channels: int) -> None:
        self.spike, self.jump, self.shift, self.scatter = View(SPIKE), View(JUMP), View(SHIFT), View(SCATTER)
        super().__init__([self.spike, self.jump, self.shift, self.scatter])
        self.window: Array = np.zeros((WINDOW, channels))  # Oldest first.
        self.filled = 0  # How many of its rows have come since it was last emptied.
        self.sample: Array = FILTERS.dot(self.window)
        self._latest: list[float] = []  # The distances of the latest readings.
        self._far = False  # The last row was far out,
        self._lone = False  # and the one before it was not.

    def restored(self) -> None:
        self.sample = FILTERS.dot(self.window)

    def add(self, row: list[float]) -> None:
        window = self.window
        if self._lone:
            window[-1] = window[-2]
        window[:-1] = window[1:]
        window[-1] = row
        if self.filled == 0:
            window[:] = row
        self.filled, self._lone = min(self.filled + 1, WINDOW), False
        self.sample = FILTERS.dot(window)

    def see(self, distances: list[float], may_step: bool, outlying: bool, stopped: bool) -> None:
        """Take the distances of the sample. While a machine is `stopped`, the averages stand until it runs again."""
        spike, jump = self.spike, self.jump
        spike.see(distances[READING])
        if may_step:
            jump.skip()
        else:
            jump.see(distances[STEP])
        far = outlying or spike.value > spike.limit or jump.value > jump.limit
        self._lone, self._far = far and not self._far, far
        if self._lone or stopped:
            return
        latest = self._latest = [distances[READING], *self._latest[: WINDOW - 1]]
        if len(latest) == WINDOW:
            self.shift.see(distances[AVERAGE])
            self.scatter.see(sum(latest, 0.0) / WINDOW)

    def fit(self) -> None:
        for view in self.views:
            view.fit(SCATTER_FLOOR if view is self.scatter else DISTANCE_FLOOR)

    def forget_block(self) -> None:
        for view in self.views:
            view.top = -math.inf

    def settle(self) -> None:
        """What is left of a trouble in the window must not begin another."""
        self.filled, self._latest, self._far, self._lone = 0, [], False, False
        self.forget_block()
        for view in self.views:
            view.skip()

"""The views of how far a vector's latest rows are from the yardstick."""

import math
from typing import Final

import numpy as np
from mypy_extensions import mypyc_attr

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

TURNED_FILTERS: Final[list[Array]] = [np.roll(FILTERS, newest + 1, axis=1) for newest in range(WINDOW)]
"""The filters for a ring of rows, by the place of the newest."""


@mypyc_attr(serializable=True)
class Distances(ViewSet):
    """Keeps the latest rows and makes the `sample` of them. A lone row that was far out is left out of the averages."""

    layout = Layout("distance views", 1, "numbers _window _newest filled _latest _far _lone")

    def __init__(self, channels: int) -> None:
        self.spike, self.jump, self.shift, self.scatter = View(SPIKE), View(JUMP), View(SHIFT), View(SCATTER)
        super().__init__([self.spike, self.jump, self.shift, self.scatter])
        self._window: Array = np.zeros((WINDOW, channels))  # A ring.
        self._newest = WINDOW - 1
        self.filled = 0  # How many of its rows have come since it was last emptied.
        self.sample: Array = FILTERS.dot(self._window)
        self._latest: list[float] = []  # The distances of the latest readings.
        self._far = False  # The last row was far out,
        self._lone = False  # and the one before it was not.

    def restored(self) -> None:
        self.sample = TURNED_FILTERS[self._newest].dot(self._window)

    def window(self) -> Array:
        """The latest rows, oldest first."""
        return np.roll(self._window, -1 - self._newest, axis=0)

    def add(self, row: list[float]) -> None:
        window, last = self._window, self._newest
        if self._lone:
            window[last] = window[last - 1]
        self._newest = (last + 1) % WINDOW
        window[self._newest] = row
        if self.filled == 0:
            window[:] = row
        self.filled, self._lone = min(self.filled + 1, WINDOW), False
        self.restored()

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
        latest, total = self._latest, 0.0
        latest.insert(0, distances[READING])
        if len(latest) > WINDOW:
            latest.pop()
        if len(latest) == WINDOW:
            for distance in latest:
                total += distance
            self.shift.see(distances[AVERAGE])
            self.scatter.see(total / WINDOW)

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

"""How far a vector's latest readings are from normal, seen four ways, and which channels are to blame."""

import math
from array import array
from typing import Final

import numpy as np

from priorwatch.core.anomaly.channel import BLOCK, LONGEST_GAP, is_block
from priorwatch.core.anomaly.moments import FILTERS, JUMP, SHIFT, SPIKE, WINDOW, Moments, Yardstick
from priorwatch.core.anomaly.views import DOUBT, LASTING, SUDDEN, AnomalyView, Ending, ViewKind, packed, unpack
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array, squared_rows

CHANGE: Final = ViewKind("change", LASTING, 1.0, 0.9, 0.35)
JOINT_KINDS: Final = [*[ViewKind(reason, SUDDEN, 1.0, 1.0, 0.9) for reason in ("spike", "jump")], CHANGE, CHANGE]
"""One for each of the FILTERS."""

LEAST_BOUNDS: Final = [4.0, 4.0, 2.2, 3.0]
"""For each view, an excess that normal noise all but never reaches."""

MOST_BLAMED: Final = 3


class Distances(Stateful):
    """Measures each view's excess: its Mahalanobis r less √d, the r that is usual for d channels.

    For normal noise the excess has an sd near 0.7 whatever d is, so the same margins serve every d.
    """

    layout = Layout(
        "vector distances", 1, "numbers whitened window _shift _spiked _lone _block_readings _block_seconds"
    )

    def __init__(self, channels: int) -> None:
        self.views = [AnomalyView(kind) for kind in JOINT_KINDS]
        self.whitened: Array = np.zeros((len(FILTERS), 1, channels))  # Each view, in unit normals.
        self.window: Array = np.zeros((0, channels))  # The latest readings, oldest first, less the lone wild ones.
        self._usual = math.sqrt(channels)
        self._shift = 0.0  # The average r² of the shift, which also shows noise.
        self._spiked = False  # The last reading was beyond a bound by itself.
        self._lone = False  # And the one before it was not.
        self._block_readings = 0
        self._block_seconds = 0.0
        for view in self.views:
            view.mean = view.record = 1.0  # About the largest excess in a block of normal noise.
            view.blocks = DOUBT
        self.fit()

    @property
    def numbers(self) -> "array[float]":
        return packed(self.views)

    @numbers.setter
    def numbers(self, numbers: "array[float]") -> None:
        unpack(self.views, numbers)

    def restart(self) -> None:
        """Leave the readings so far out of the averages."""
        self.window, self._shift, self._spiked, self._lone = self.window[:0], 0.0, False, False
        for view in self.views:
            view.skip()
            view.top = -math.inf

    def see(self, row: list[float], yardstick: Yardstick, alarmed: bool) -> float:
        if len(self.window) == 0:
            self.window = np.tile(yardstick.mean, (WINDOW, 1))
            self.window[-1] = row  # So that it has not jumped.
        window, views, usual = self.window, self.views, self._usual
        if self._lone:  # Neither the averages nor the step back are to count it again.
            window[-1] = window[-2]
        window[:-1] = window[1:]
        window[-1] = row
        self.whitened = (FILTERS.dot(window) - yardstick.centres)[:, None] @ yardstick.whiteners
        sizes = squared_rows(self.whitened[:, 0])
        sudden = max(views[SPIKE].see(math.sqrt(sizes[SPIKE]) - usual, alarmed), 0.0)
        sudden = max(views[JUMP].see(math.sqrt(sizes[JUMP]) - usual, alarmed), sudden)
        self._lone, self._spiked = sudden > 1.0 and not self._spiked, sudden > 1.0
        if self._lone:
            views[SHIFT].skip()
            views[-1].skip()
            return sudden
        # Once the readings are back, the average need not take long to come down from a gross fault.
        ceiling = views[SHIFT].bound() + views[SHIFT].margin + usual
        average = self._shift + 2.0 * (sizes[SHIFT] - self._shift) / (WINDOW + 1)
        self._shift = min(average, max(sizes[SHIFT], ceiling * ceiling))
        lasting = views[SHIFT].see(math.sqrt(self._shift) - usual, alarmed)
        return max(max(sudden, lasting), views[-1].see(math.sqrt(sizes[-1]) - usual, alarmed))

    def pass_time(self, gap: float, normal: Moments) -> None:
        """Close the block if it is full. Distances teach nothing until the yardstick rests on enough readings."""
        self._block_readings += 1
        self._block_seconds += min(gap, LONGEST_GAP)
        if not is_block(self._block_readings, self._block_seconds, normal.age):
            return
        self._block_readings, self._block_seconds = 0, 0.0
        for view in self.views:
            _cut_short(view)
            if normal.weight > 2 * (self._usual * self._usual + BLOCK):
                view.close_block(trusted=False)
            view.top = -math.inf
        self.fit()

    def end_alarm(self, ending: Ending) -> None:
        for view in self.views:
            _cut_short(view)
            view.end_alarm(ending)
        self.fit()

    def fit(self) -> None:
        for view, bound in zip(self.views, LEAST_BOUNDS, strict=True):
            view.fit(view.mean, least=bound - view.record)

    def blamed(self, view: int, yardstick: Yardstick) -> list[int]:
        return culprits(self.whitened[view, 0], yardstick.directions(view))


def _cut_short(view: AnomalyView) -> None:
    """A distance has no direction, so it cannot tell whether a surprise has recurred, and learns none."""
    view.top = min(view.top, view.bound())


def culprits(whitened: Array, directions: Array) -> list[int]:
    """The channels that best explain an offset, worst first.

    This is matching pursuit: take the channel whose correction would bring r down most, correct it, and
    go on while the next still matters.

    >>> culprits(np.array([1.0, -9.0, 0.5, 7.0]), np.eye(4))
    [1, 3]
    """
    blamed: list[int] = []
    least = 0.0
    while len(blamed) < MOST_BLAMED:
        shares = directions.dot(whitened)
        sizes: list[float] = np.abs(shares).tolist()
        most = max(sizes)
        worst = sizes.index(most)
        if most < least or worst in blamed:
            break
        # Of twins that have parted, either may be the one that is wrong.
        twins = [i for i, size in enumerate(sizes) if size > 0.99 * most and i != worst and i not in blamed]
        blamed += [worst, *twins]
        least = least or max(3.0, 0.3 * most)  # Beyond noise, and a fair part of the whole.
        whitened = whitened - shares[worst] * directions[worst]
    return blamed[:MOST_BLAMED]

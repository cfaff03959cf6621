"""How far the latest readings are from normal, seen four ways, and how far is too far."""

import math
from typing import Final

import numpy as np

from priorwatch.core.anomaly.vector_baseline import FILTERS, JUMP, SHIFT, SPIKE, WINDOW, Yardstick
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array, squared

LONE: Final = 2.0
"""In the averages, a reading's excess is cut down to this, unless a recent one was as far out."""

LEAST_BOUNDS: Final = [4.0, 4.0, 2.2, 3.0]
"""For each view, an excess that normal noise all but never reaches."""

MARGINS: Final = [2.5, 2.5, 1.2, 1.2]
"""How far each view's bound lies beyond its usual peak. Single readings have the heavier tails."""

PEAKS_REMEMBERED: Final = 60.0
MOST_BLAMED: Final = 3


class Views(Stateful):
    """Measures each view's excess: its Mahalanobis r less √d, the r that is usual for d channels.

    For normal noise the excess has an sd near 0.7 whatever d is, so one set of bounds serves every d.
    """

    layout = Layout("vector views", 1, "excesses _spikes _shifts whitened _tamed")

    def __init__(self, channels: int) -> None:
        self.excesses = [0.0] * len(FILTERS)
        self.whitened: Array = np.zeros((len(FILTERS), channels))  # Each view, in unit normals.
        self._usual = math.sqrt(channels)
        self._tamed: Array = np.zeros((WINDOW, channels))  # The latest offsets, lone spikes cut short.
        self._spikes = [0.0] * WINDOW  # The latest excesses of single readings.
        self._shifts = [0.0] * WINDOW  # The latest r² of the shift, whose mean also shows noise.

    def look(self, x: Array, step: Array, yardstick: Yardstick) -> None:
        whiteners, tamed = yardstick.whiteners, self._tamed
        offset = x - yardstick.mean
        r = math.sqrt(squared(offset.dot(whiteners[SPIKE])))
        reach = self._usual + max(LONE, *self._spikes)
        self._spikes = [*self._spikes[1:], r - self._usual]
        tamed[:-1] = tamed[1:]
        tamed[-1] = offset if r <= reach else offset * (reach / r)
        views = FILTERS.dot(tamed)
        views[SPIKE], views[JUMP] = offset, step
        self.whitened = (views[:, None] @ whiteners)[:, 0]
        sizes: list[float] = np.vecdot(self.whitened, self.whitened).tolist()
        self._shifts = [*self._shifts[1:], sizes[SHIFT]]
        sizes[SHIFT] = sum(self._shifts) / WINDOW
        self.excesses = [math.sqrt(size) - self._usual for size in sizes]


class Bounds(Stateful):
    """The excess at which each view is in doubt. Heavy tails and modes show in its peaks, and raise it."""

    layout = Layout("vector bounds", 1, "_limits _peaks _squares _stretches")

    def __init__(self) -> None:
        self._limits = list(LEAST_BOUNDS)
        self._peaks = [0.0] * len(FILTERS)  # Of the open stretch.
        self._squares = [0.0] * len(FILTERS)  # The mean square of the stretches' peaks.
        self._stretches = 0.0

    def ratios(self, excesses: list[float]) -> list[float]:
        """Above 1 where a view is beyond its bound."""
        return [excess / self._limits[view] for view, excess in enumerate(excesses)]

    def note(self, excesses: list[float]) -> None:
        for view, excess in enumerate(excesses):
            if excess > self._peaks[view]:
                self._peaks[view] = min(excess, 2.0 * self._limits[view])  # One glitch must not blind it.

    def close_stretch(self) -> None:
        # The first peaks are measured against a poor baseline, so later ones weigh more.
        self._stretches += 1.0
        gain = max(3.0 / (self._stretches + 2.0), 1.0 / PEAKS_REMEMBERED)
        for view, peak in enumerate(self._peaks):
            self._squares[view] += gain * (peak * peak - self._squares[view])
            self._limits[view] = max(LEAST_BOUNDS[view], MARGINS[view] * math.sqrt(self._squares[view]))
        self._peaks = [0.0] * len(FILTERS)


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

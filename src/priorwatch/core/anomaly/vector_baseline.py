"""What is normal for several channels together: their mean, and the covariance of each view of them."""

from typing import Final

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import linalg

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array, cholesky, whitener

SPIKE: Final = 0
JUMP: Final = 1
SHIFT: Final = 2
LEVEL: Final = 3
WINDOW: Final = 8
FILTERS: Final = np.array(
    [
        [0, 0, 0, 0, 0, 0, 0, 1],  # SPIKE: the reading
        [0, 0, 0, 0, 0, 0, -1, 1],  # JUMP: its step from the one before
        [0, 0, 0, 0, 0, 0, 1 / 2, 1 / 2],  # SHIFT: the mean of two
        [1 / 8] * 8,  # LEVEL: the mean of eight
    ]
)
"""Each view is a weighted sum of the latest readings, oldest first."""

GAINS: Final = FILTERS.sum(axis=1)
"""How much each view moves with the mean."""

SLACK: Final = np.array([0.0, 0.1, 0.0, 0.03])
"""The share of the readings' covariance that is added to each view's: less than this is no news."""

OVERLAP: Final = np.array([0.0, 0.0, 0.0, 2.0])
"""Long averages share most of their readings, so their covariance is in this much more doubt."""

WANDER: Final = 3000.0
"""How many times the variance seen so far a wandering direction may have, until it has shown its range."""

WANDER_SHARES: Final = np.array([1.0, 0.003, 1.0, 1.0])
"""How much of that room each view gets. However far a direction wanders, it does not jump."""

QUARTER_DAY: Final = 6 * 3600.0

UNMOVED: Final = 0.01
"""A channel that has never moved is taken to be rounded to this share of its value."""

WILD: Final = 10.0
"""A reading this many times further out than the rest of its block is a glitch."""

MEMORY_READINGS: Final = 5000.0
MEMORY_SECONDS: Final = 14 * 86400.0


class Yardstick(Stateful):
    """A baseline as it stood at one time. While all is well, view·whiteners[view] is unit normals."""

    layout = Layout("yardstick", 1, "mean whiteners")

    def __init__(self, mean: Array, whiteners: Array) -> None:
        self.mean = mean
        self.whiteners = whiteners
        self._directions: Array | None = None

    def directions(self, view: int) -> Array:
        """For each channel, the unit vector along which a fault in it alone moves the whitened view."""
        if self._directions is None:
            self._directions = self.whiteners / np.linalg.norm(self.whiteners, axis=2, keepdims=True)
        return np.asarray(self._directions[view])

    def implied(self, view: int, offset: Array, doubted: list[int]) -> Array:
        """The offset, with the doubted channels set to what the others imply, which makes r least."""
        whiten, implied = self.whiteners[view], offset.copy()
        implied[doubted] = 0.0
        shares = np.linalg.lstsq(self.directions(view)[doubted].T, -implied.dot(whiten))[0]
        implied[doubted] = shares / np.linalg.norm(whiten[doubted], axis=1)
        return implied


class Baseline(Stateful):
    """Learns from healthy readings a block at a time. It forgets once both memories are full."""

    layout = Layout("vector baseline", 1, "weight age mean _covs _resolution _side _crossings")

    def __init__(self, channels: int) -> None:
        self.weight = 0.0  # How many readings it rests on.
        self.age = 0.0  # How many seconds they span.
        self.mean: Array = np.zeros(channels)
        self._covs: Array = np.zeros((len(FILTERS), channels, channels))
        self._resolution: Array = np.full(channels, np.inf)  # The smallest step seen.
        self._side: Array = np.zeros(channels)  # Which side of the mean the last block lay on.
        self._crossings: Array = np.zeros(channels)

    def learn(self, readings: Array, count: int, seconds: float) -> None:
        """Take in the last `count` of these readings, which took `seconds` to arrive."""
        readings = self._without_glitches(readings)
        steps = np.abs(np.diff(readings, axis=0))
        self._resolution = np.minimum(self._resolution, steps.min(axis=0, where=steps > 0.0, initial=np.inf))
        centre, covs = _moments(readings, count)
        if self.weight > 0.0:
            side = np.sign(centre - self.mean)
            self._crossings += side * self._side < 0.0
            self._side = side
        self.weight += count - self.weight * min(count / MEMORY_READINGS, seconds / MEMORY_SECONDS)
        self.age += seconds
        # Pooled, the covariance is the mean of the two, plus that of their two means.
        share = count / self.weight
        apart = GAINS[:, None] * (centre - self.mean)
        self._covs += share * (covs - self._covs + (1.0 - share) * apart[:, :, None] * apart[:, None, :])
        self.mean = self.mean + share * (centre - self.mean)

    def adopt(self, readings: Array) -> None:
        """Move to where these readings have settled, and make room for their spread."""
        steps = np.abs(np.diff(readings, axis=0, prepend=readings[:1]))
        wild = self._wild(steps, np.sort(steps, axis=0)[(len(steps) - 1) // 2], readings[-1])
        settled = readings[np.flatnonzero(wild).max(initial=0) :]
        self.mean, covs = _moments(settled, len(settled))
        # The new mean is only as sure as the readings are many.
        self._covs += covs + GAINS[:, None, None] * self._covs[SPIKE] / len(settled)
        # What went before now counts for half.
        self.weight = max(self.weight / 2, min(self.weight, 4.0 * (len(self.mean) + WINDOW)))
        self.age, self._crossings = self.age / 2, self._crossings / 2

    def swings(self) -> float:
        """How often the slowest channel that moves at all has crossed its mean."""
        moving = self._resolution < np.inf
        return float(self._crossings[moving].min()) if moving.any() else 0.0

    def _rounding(self, level: Array) -> Array:
        return np.where(self._resolution < np.inf, self._resolution, UNMOVED * np.abs(level))

    def _without_glitches(self, readings: Array) -> Array:
        """Put the median in place of up to three readings that are far from all the others."""
        median = np.sort(readings, axis=0)[len(readings) // 2]
        sizes = np.abs(readings - median)
        usual = np.sort(sizes, axis=0)[-1 - min(3, len(readings) // 3)]
        return np.where(self._wild(sizes, usual, median)[:, None], median, readings)

    def _wild(self, sizes: Array, usual: Array, level: Array) -> NDArray[np.bool_]:
        """The rows in which some channel is far beyond both `usual` and what has been learned of it."""
        known = np.sqrt(self._covs[SPIKE].diagonal()) + self._rounding(level)
        return np.asarray((sizes > WILD * np.maximum(usual, known)).any(axis=1))

    def yardstick(self, news: float) -> Yardstick:
        """The covariances, widened by all that is not known about them, and factored.

        `news` is the share of the channels that a reading brings. The rest only seem to keep still.
        """
        channels = len(self.mean)
        # No channel is steadier than its rounding: a uniform error of variance step²/12.
        unseen = np.square(self._rounding(self.mean)) / 12.0 - self._covs[SPIKE].diagonal()
        rounding = np.diag(np.maximum(unseen, 0.0))
        covs = self._covs + rounding
        wander = self._wander(covs[SPIKE], covs[JUMP] / news + rounding)
        covs += SLACK[:, None, None] * covs[SPIKE] + WANDER_SHARES[:, None, None] * wander
        # Under a covariance measured on n readings, E r² = d·(n + 1)/(n − d − 2).
        doubt = (self.weight + 1.0) / max(self.weight - channels - 2.0, 1.0)
        covs *= (doubt + OVERLAP * (channels + 2.0) / self.weight)[:, None, None]
        return Yardstick(self.mean, np.array([whitener(cov, self.mean).T for cov in covs], order="C"))

    def _wander(self, cov: Array, step_cov: Array) -> Array:
        """Room for the directions in which the readings wander, as a room's temperature does.

        These are the slow features (Wiskott and Sejnowski, 2002). Widening them, not whole channels,
        keeps the relations between wandering channels as tight as they are. The room shrinks as time
        passes, and as every channel swings through its mean.
        """
        root = cholesky(cov, self.mean)
        whiten = whitener(cov, self.mean)
        roughness, directions = linalg.eigh(whiten @ step_cov @ whiten.T / 2.0, check_finite=False)
        memory = np.clip(1.0 - roughness, 0.0, 1.0)  # Each direction's autocorrelation.
        experience = 1.0 + self.age / QUARTER_DAY + self.swings() / 2.0
        slow = root @ directions
        # The sixth power leaves alone what is only noisy, and what wanders for a few readings at a time.
        return np.asarray(WANDER / experience**2 * (slow * memory**6) @ slow.T)


def _moments(readings: Array, count: int) -> tuple[Array, Array]:
    """The mean of the last `count` readings, and the covariance of each view of them."""
    lacking = count + WINDOW - 1 - len(readings)
    if lacking > 0:
        readings = np.pad(readings, ((lacking, 0), (0, 0)), "reflect")
    centre = readings[-1] + (readings[-count:] - readings[-1]).mean(axis=0)  # Exact for a constant.
    windows = sliding_window_view(readings - centre, WINDOW, axis=0)[-count:]
    views = (windows @ FILTERS.T).transpose(2, 0, 1)
    return centre, views.transpose(0, 2, 1) @ views / count

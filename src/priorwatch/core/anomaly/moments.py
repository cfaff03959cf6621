"""What is normal for several channels together: their mean, and the covariance of each view of them."""

from functools import lru_cache
from typing import Final

import numpy as np
from scipy import linalg

from priorwatch.core.anomaly.channel import LONGEST_GAP, UNMOVED
from priorwatch.core.anomaly.views import WILD
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY
from priorwatch.core.vector.arrays import Array, cholesky, whitener

SPIKE: Final = 0
JUMP: Final = 1
SHIFT: Final = 2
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

SLACK: Final = np.array([0.0, 0.25, 0.0, 0.035])
"""The share of the readings' covariance that is added to each view's: less than this is no news."""

ROOM: Final = np.array([6000.0, 9.0, 6000.0, 6000.0])
"""How many times the variance seen so far a wandering direction may have at first. It does not jump, though."""

SETTLE: Final = 7.0
"""The room is for directions whose autocorrelation is near 1, and falls as this power of it."""

FIRST_READINGS: Final = 300.0
"""Neighbouring readings are alike, so covariances that rest on so few count twice, and on more soon only once."""

MEMORY_READINGS: Final = 5000.0
MEMORY_SECONDS: Final = 14 * DAY


class Yardstick(Stateful):
    """The moments as they stood at one time. While all is well, view·whiteners[view] is unit normals."""

    layout = Layout("yardstick", 1, "mean whiteners")

    def __init__(self, mean: Array, whiteners: Array) -> None:
        self.mean = mean
        self.whiteners = whiteners
        self.centres: Array = GAINS[:, None] * mean  # The mean of each view.

    def restored(self) -> None:
        self.centres = GAINS[:, None] * self.mean

    def directions(self, view: int) -> Array:
        """For each channel, the unit vector along which a fault in it alone moves the whitened view."""
        return np.asarray(self.whiteners[view] / np.linalg.norm(self.whiteners[view], axis=1, keepdims=True))

    def implied(self, view: int, offset: Array, doubted: list[int]) -> Array:
        """The offset, with the doubted channels set to what the others imply, which makes r least."""
        whiten, implied = self.whiteners[view], offset.copy()
        implied[doubted] = 0.0
        shares = np.linalg.lstsq(self.directions(view)[doubted].T, -implied.dot(whiten))[0]
        implied[doubted] = shares / np.linalg.norm(whiten[doubted], axis=1)
        return implied


class Moments(Stateful):
    """Learns from readings a block at a time. It forgets once both memories are full."""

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
        steps = np.abs(readings[1:] - readings[:-1])
        self._resolution = np.minimum(self._resolution, steps.min(axis=0, where=steps > 0.0, initial=np.inf))
        centre, covs = _moments(readings, count)
        if self.weight > 0.0:
            side = np.sign(centre - self.mean)
            self._crossings += side * self._side < 0.0
            self._side = side
        self.weight += count - self.weight * min(count / MEMORY_READINGS, seconds / MEMORY_SECONDS)
        self.age += seconds
        self.mean, self._covs = self._pooled(centre, covs, count / self.weight)

    def _pooled(self, centre: Array, covs: Array, share: float) -> tuple[Array, Array]:
        """Pooled, the covariance is the mean of the two, plus that of their two means."""
        apart = GAINS[:, None] * (centre - self.mean)
        between = (1.0 - share) * apart[:, :, None] * apart[:, None, :]
        return self.mean + share * (centre - self.mean), self._covs + share * (covs - self._covs + between)

    def explains(self, earlier: "Moments", later: "Moments") -> bool:
        """Whether the later readings would have been ordinary, had the earlier ones been learned."""
        mean, covs = self._pooled(earlier.mean, earlier._covs, 0.5)
        whiten, offset = whitener(covs[SPIKE] + self._unseen(), mean), later.mean - mean
        mean_square = np.vdot(whiten @ (later._covs[SPIKE] + np.outer(offset, offset)), whiten)
        return bool(mean_square < 3.0 * (len(mean) + 1.0))

    def merge(self, mode: "Moments") -> None:
        """Take another mode as normal too. The line from one to the other widens, and the rest stays tight."""
        share = min(max(mode.weight / (self.weight + mode.weight), 0.25), 0.5)
        self.mean, self._covs = self._pooled(mode.mean, mode._covs, share)

    def move(self, readings: Array) -> None:
        """Move to where these readings are, and make room for their spread. What went before counts for half."""
        self.mean, covs = _moments(readings, len(readings))
        # The new mean is only as sure as the readings are many.
        self._covs += covs + GAINS[:, None, None] * self._covs[SPIKE] / len(readings)
        self.weight = max(self.weight / 2, min(self.weight, 4.0 * (len(self.mean) + WINDOW)))
        self.age, self._crossings = self.age / 2, self._crossings / 2

    def experience(self) -> float:
        """Grows from 1 as time passes, and as even the slowest channel swings through its mean."""
        moving = self._resolution < np.inf
        return 1.0 + self.age / LONGEST_GAP + (float(self._crossings[moving].min()) / 2.0 if moving.any() else 0.0)

    def _unseen(self) -> Array:
        """No channel is steadier than its rounding, which is a uniform error of variance step²/12."""
        step = np.where(self._resolution < np.inf, self._resolution, UNMOVED * np.abs(self.mean))
        return np.diag(np.maximum(np.square(step) / 12.0 - self._covs[SPIKE].diagonal(), 0.0))

    def screened(self, readings: Array) -> Array:
        """The readings, with a typical one in place of any that lie far outside their quartiles."""
        ordered, count = np.sort(readings, axis=0), len(readings)
        low, median, high = ordered[count // 4], ordered[count // 2], ordered[-1 - count // 4]
        widths = np.where(high > low, high - low, np.where(self._resolution < np.inf, self._resolution, np.abs(median)))
        far = (np.abs(readings - median) > WILD * widths) & (widths > 0.0)
        wild = far.any(axis=1)
        if not wild.any() or wild.all():
            return readings
        kept = readings[~wild]
        return np.where(wild[:, None], kept[np.arange(count) % len(kept)], readings)

    def yardstick(self, news: float) -> Yardstick:
        """The covariances, widened by all that is not known about them, and factored.

        `news` is the share of the channels that a reading brings. The rest only seem to keep still, and each may
        be as far from its last report as it usually moves between two.
        """
        channels, rounding = len(self.mean), self._unseen()
        steps = self._covs[JUMP] / news
        wander = self._wander(self._covs[SPIKE] + rounding, steps + rounding)
        covs = self._covs + rounding + (1.0 - news) * np.diag(steps.diagonal())
        covs += SLACK[:, None, None] * covs[SPIKE] + ROOM[:, None, None] * wander
        # Under a covariance measured on n readings, E r² = d·(n + 1)/(n − d − 2).
        covs *= (self.weight + 1.0) / max(self.weight - channels - 2.0, 1.0)
        covs *= 1.0 + (FIRST_READINGS / self.weight) ** 2
        return Yardstick(self.mean, np.array([whitener(cov, self.mean).T for cov in covs], order="C"))

    def _wander(self, cov: Array, step_cov: Array) -> Array:
        """The variance of the directions in which the readings wander, as a room's temperature does.

        These are the slow features (Wiskott and Sejnowski, 2002). Widening them, not whole channels,
        keeps the relations between wandering channels as tight as they are.
        """
        whiten = whitener(cov, self.mean)
        roughness, directions = linalg.eigh(whiten @ step_cov @ whiten.T / 2.0, check_finite=False)
        memory = np.clip(1.0 - roughness, 0.0, 1.0)  # Each direction's autocorrelation.
        slow = cholesky(cov, self.mean) @ directions
        return np.asarray((slow * memory**SETTLE) @ slow.T / self.experience() ** 2)


def _moments(readings: Array, count: int) -> tuple[Array, Array]:
    """The mean of the last `count` readings, and the covariance of each view of them."""
    lacking = count + WINDOW - 1 - len(readings)
    if lacking > 0:
        readings = np.pad(readings, ((lacking, 0), (0, 0)), "reflect")
    centre = readings[-1] + (readings[-count:] - readings[-1]).sum(axis=0) / count  # Exact for a constant.
    views = _sliding_filters(count) @ (readings[1 - WINDOW - count :] - centre)
    return centre, views.transpose(0, 2, 1) @ views / count


@lru_cache(maxsize=8)
def _sliding_filters(count: int) -> Array:
    """For each view, the matrix that gives its value at each of `count` readings."""
    filters = np.zeros((len(FILTERS), count, count + WINDOW - 1))
    for i in range(count):
        filters[:, i, i : i + WINDOW] = FILTERS
    return filters

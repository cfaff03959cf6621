"""What is normal for several channels together: their mean, and the covariance of each view of them."""

from typing import Final

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from priorwatch.core.tape import Tape
from priorwatch.core.vector.arrays import Array, cholesky, persisted, whitener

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

SLACK: Final = np.array([0.0, 0.1, 0.0, 0.03])
"""The share of the readings' covariance that is added to each view's: less than this is no news."""

OVERLAP: Final = np.array([0.0, 0.0, 0.6, 4.2])
"""Neighbouring averages share readings, and it takes this many more to learn as much from them."""

WANDER: Final = 3000.0
"""How many times the variance seen so far a wandering direction may have, until it has shown its range."""

WANDER_IN_A_STEP: Final = 0.003
QUARTER_DAY: Final = 6 * 3600.0
POW=6

UNMOVED: Final = 0.01
"""A channel that has never moved is taken to be rounded to this share of its value."""

WILD: Final = 10.0
MEMORY_READINGS: Final = 5000.0
MEMORY_SECONDS: Final = 14 * 86400.0
CW=.5

class Baseline:
    """Learns from healthy readings a block at a time. It forgets once both memories are full."""

    def __init__(self, channels: int) -> None:
        self.weight = 0.0  # How many readings it rests on.
        self.age = 0.0  # How many seconds they span.
        self.mean: Array = np.zeros(channels)
        self._covs: Array = np.zeros((len(FILTERS), channels, channels))
        self._resolution: Array = np.full(channels, np.inf)  # The smallest step seen.
        self._side: Array = np.zeros(channels)  # Which side of the mean the last block lay on.
        self._crossings: Array = np.zeros(channels)
        self._whiteners: Array | None = None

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
        apart = FILTERS.sum(axis=1)[:, None] * (centre - self.mean)
        self._covs += share * (covs - self._covs + (1.0 - share) * apart[:, :, None] * apart[:, None, :])
        self.mean = self.mean + share * (centre - self.mean)
        self._whiteners = None

    def adopt(self, readings: Array, weight: float) -> None:
        """Move to where these readings are, make room for their spread, and rest on `weight` at most."""
        self.mean, covs = _moments(self._without_glitches(readings), len(readings))
        self._covs += covs
        self.weight = min(self.weight, weight)
        self.age, self._crossings = self.age / 2, self._crossings / 2
        self._whiteners = None

    def _rounding(self, level: Array) -> Array:
        return np.where(self._resolution < np.inf, self._resolution, UNMOVED * np.abs(level))

    def _without_glitches(self, readings: Array) -> Array:
        """Put the median in place of up to three readings that are far from all the others."""
        median = np.sort(readings, axis=0)[len(readings) // 2]
        sizes = np.abs(readings - median)
        usual = np.sort(sizes, axis=0)[-1 - min(3, len(readings) // 3)]
        usual = np.maximum(usual, np.sqrt(self._covs[SPIKE].diagonal()) + self._rounding(median))
        return np.where((sizes > WILD * usual).any(axis=1)[:, None], median, readings)

    def whiteners(self) -> Array:
        """For each view, the W that makes (view − its mean)·W unit normals while all is well."""
        if self._whiteners is None:
            channels = len(self.mean)
            # No channel is steadier than its rounding: a uniform error of variance step²/12.
            unseen = np.square(self._rounding(self.mean)) / 12.0 - self._covs[SPIKE].diagonal()
            covs = self._covs + np.diag(np.maximum(unseen, 0.0))
            wander = self._wander(covs[SPIKE], self._covs[JUMP] + 2.0 * np.diag(np.maximum(unseen, 0.0)))
            covs += SLACK[:, None, None] * covs[SPIKE]
            covs += np.array([1.0, WANDER_IN_A_STEP, 1.0, 1.0])[:, None, None] * wander
            # Under a covariance measured on n readings, E r² = d·(n + 1)/(n − d − 2).
            doubt = (self.weight + 1.0) / max(self.weight - channels - 2.0, 1.0)
            covs *= (doubt + OVERLAP * (channels + 2.0) / self.weight)[:, None, None]
            self._whiteners = np.array([whitener(cov, self.mean).T for cov in covs])
        return self._whiteners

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
        moving = self._resolution < np.inf
        swings = float(self._crossings[moving].min()) if moving.any() else 0.0
        experience = 1.0 + self.age / QUARTER_DAY + swings * CW
        slow = root @ directions
        return np.asarray(WANDER / experience**2 * (slow * memory**POW) @ slow.T)

    def persist(self, tape: Tape) -> None:
        self.weight, self.age = tape.number(self.weight), tape.number(self.age)
        self.mean, self._covs = persisted(tape, self.mean), persisted(tape, self._covs)
        self._resolution = persisted(tape, self._resolution)
        self._side, self._crossings = persisted(tape, self._side), persisted(tape, self._crossings)
        if tape.loading:
            self._whiteners = None


def _moments(readings: Array, count: int) -> tuple[Array, Array]:
    """The mean of the last `count` readings, and the covariance of each view of them."""
    lacking = count + WINDOW - 1 - len(readings)
    if lacking > 0:
        readings = np.pad(readings, ((lacking, 0), (0, 0)), "reflect")
    centre = readings[-1] + (readings[-count:] - readings[-1]).mean(axis=0)  # Exact for a constant.
    windows = sliding_window_view(readings - centre, WINDOW, axis=0)[-count:]
    views = (windows @ FILTERS.T).transpose(2, 0, 1)
    return centre, views.transpose(0, 2, 1) @ views / count

"""The means and covariances of a vector's readings, of their steps and of their averages."""

from typing import Final

import numpy as np
from mypy_extensions import mypyc_attr
from scipy import linalg

from priorwatch.core.anomaly.blocks import FEWEST_READINGS
from priorwatch.core.anomaly.view import ROUTINE_SHARE
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array, cholesky, whitener

READING: Final = 0
STEP: Final = 1
AVERAGE: Final = 2

WINDOW: Final = 8
FILTERS: Final = np.array([[0.0] * 7 + [1.0], [0.0] * 6 + [-1.0, 1.0], [1.0 / WINDOW] * WINDOW])
"""A sample has those three rows. Each is a weighted sum of the latest WINDOW readings, oldest first."""

GAINS: Final = FILTERS.sum(axis=1, keepdims=True)
"""How much each row moves with the mean."""

LEVELS: Final = GAINS[:, :, None]
"""The same, for a matrix to each row."""


@mypyc_attr(serializable=True)
class Moments(Stateful):
    """The statistics of a normal-inverse-Wishart posterior for each row of a sample. They are learned in batches.

    >>> moments = Moments(channels=1)
    >>> for x in (1.0, 2.0, 6.0):
    ...     moments.add(np.array([[x], [0.0], [3.0]]))
    >>> moments.catch_up()
    >>> moments.mean.item(), round(moments.covs[READING].item() * moments.weight)
    (3.0, 14)
    """

    layout = Layout("vector moments", 1, "weight mean covs _batch")

    def __init__(self, channels: int) -> None:
        self.weight = 0.0  # How many samples they rest on.
        self.mean: Array = np.zeros(channels)
        self.covs: Array = np.zeros((len(FILTERS), channels, channels))
        self._batch: list[Array] = []

    def add(self, sample: Array) -> None:
        self._batch.append(sample)
        if len(self._batch) == FEWEST_READINGS:
            self.catch_up()

    def catch_up(self) -> None:
        """Learn the samples that wait."""
        if not self._batch:
            return
        count, mean = len(self._batch), self.mean
        samples = np.concatenate(self._batch).reshape(count, len(FILTERS), -1).transpose(1, 0, 2)
        first, self._batch = samples[READING, 0], []
        self.weight += count
        share = count / self.weight
        moved = share * (first + np.add.reduce(samples[READING] - first) / count - mean)  # Exact for a constant.
        self.mean = mean + moved
        offsets = samples - LEVELS * self.mean
        self.covs = (1.0 - share) * (self.covs + _outer(moved)) + offsets.mT @ offsets / self.weight

    def widen(self, other: "Moments", belief: float) -> None:
        """Make room for another mode, with a `belief` of up to 1.

        The line to its mean widens, and so does each direction in which it scatters more. The others stay as they are.
        """
        share, apart = belief * ROUTINE_SHARE, other.mean - self.mean
        wider = np.array([_excess(other.covs[i], cov) for i, cov in enumerate(self.covs)])
        self.covs = self.covs + belief * wider + share * (1.0 - share) * _outer(apart)
        self.mean = self.mean + share * apart

    def move(self, mean: Array, readings: int) -> None:
        """Move to the mean of so many readings, which is only as sure as they are many."""
        self.mean, self.covs = mean, self.covs + LEVELS * self.covs[READING] / readings

    def forget(self, weight: float) -> None:
        self.weight = min(self.weight, weight)


def _outer(offset: Array) -> Array:
    """What an offset of the mean adds to each covariance."""
    return np.asarray(LEVELS * (offset[:, None] * offset))


def _excess(cov: Array, over: Array) -> Array:
    """The positive part of their difference, in the directions in which both are uncorrelated."""
    whiten = whitener(cov + over)
    shares, axes = linalg.eigh(whiten @ (cov - over) @ whiten.T, check_finite=False)
    directions = cholesky(cov + over) @ axes
    return np.asarray((directions * np.maximum(shares, 0.0)) @ directions.T)

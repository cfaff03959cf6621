"""The covariance of several channels' noise, measured so that glitches, steps and drift leave it alone."""

from typing import Final

import numpy as np

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array, whitener

WARM_UP: Final = 5
"""The fewest readings among which a glitch stands out."""

BLOCK: Final = 32
MEMORY: Final = 500.0
"""Readings remembered, and 10 more for each channel."""

LARGEST_STEP: Final = 5.0
"""A step this many times the usual is not noise."""


class NoiseCovariance(Stateful):
    """Half the mean outer product of the steps between readings (von Neumann, 1941), a block at a time.

    `scatter` is `dof` times the covariance. The arguments are the prior's.
    """

    layout = Layout("noise covariance", 1, "scatter dof _closed _closed_dof _level readings")

    def __init__(self, scatter: Array, dof: float) -> None:
        self.scatter, self.dof = scatter, dof
        self.readings: list[Array] = []  # The open block.
        self._closed, self._closed_dof = scatter, dof
        self._level: Array = np.zeros(len(scatter))
        self._whiten: Array | None = None

    def update(self, x: Array) -> None:
        self.readings.append(x)
        full = len(self.readings) > BLOCK
        if not full and (self._closed_dof >= 2 * BLOCK or len(self.readings) < WARM_UP):
            return
        block = np.array(self.readings)
        steps = block[1:] - block[:-1]
        sizes = np.sort(np.abs(steps), axis=0)
        # A glitch makes two large steps, so the fifth largest is usual even after two glitches.
        known = np.sqrt(2.0 * self._closed.diagonal() / max(self._closed_dof, 1.0))
        usual = np.maximum(known, sizes[-min(5, len(steps) // 2 + 1)])
        steps[np.abs(steps) > LARGEST_STEP * usual] = 0.0
        self.scatter = self._closed + 0.5 * steps.T.dot(steps)
        self.dof = self._closed_dof + len(steps)
        self._level, self._whiten = x, None
        if full:
            self._forget(known > LARGEST_STEP * sizes[-1], 0.5 * np.square(steps).mean(axis=0))
            self._closed, self._closed_dof, self.readings = self.scatter, self.dof, [x]

    def _forget(self, calmed: Array, variances: Array) -> None:
        """Old blocks fade, and count for nothing in a channel that has become far quieter than they were."""
        if calmed.any():
            self.scatter = self.scatter * np.outer(1.0 - calmed, 1.0 - calmed)
            self.scatter += np.diag(calmed * variances * self.dof)
        memory = MEMORY + 10.0 * len(variances)
        if self.dof > memory:
            self.scatter, self.dof = self.scatter * (memory / self.dof), memory

    def whiten(self) -> Array:
        """The inverse root of the covariance. Correlations are played down while they rest on little."""
        if self._whiten is None:
            cov = self.scatter / self.dof
            doubt = min(1.0, (len(cov) / self.dof) ** 2)
            self._whiten = whitener((1.0 - doubt) * cov + doubt * np.diag(cov.diagonal()), self._level)
        return self._whiten

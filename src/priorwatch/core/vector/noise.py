"""The covariance of several channels' noise, measured so that glitches, steps and drift leave it alone."""

from typing import Any, Final

import numpy as np
from mypy_extensions import mypyc_attr

from priorwatch.core.series.resolution import Resolution
from priorwatch.core.series.spread import SD_PER_STEP
from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.core.vector.arrays import Array, Transform, whitener

WARM_UP: Final = 5
"""The fewest readings among which a glitch stands out."""

BLOCK: Final = 32
MEMORY: Final = 500.0
"""Readings remembered, and 10 more for each channel."""

LARGEST_STEP: Final = 5.0
"""A step this many times the usual is not noise."""

FEWEST_TICKS: Final = 3
"""A jump makes one step and a glitch two, so the smallest step is the last digit once there have been this many."""

ALIKE_STEPS: Final = 1.5
"""Steps that differ by less than this factor are of the same number of digits."""


@mypyc_attr(serializable=True)
class NoiseCovariance(Stateful):
    """Half the mean outer product of the steps between readings (von Neumann, 1941), a block at a time.

    `scatter` is `dof` times the covariance. The arguments are the prior's.
    """

    layout = Layout("noise covariance", 2, "scatter dof _closed _closed_dof _level readings _resolutions _ticks")

    def __init__(self, scatter: Array, dof: float) -> None:
        self.scatter, self.dof = scatter, dof
        self.readings: list[list[float]] = []  # The open block.
        self._closed, self._closed_dof = scatter, dof
        self._level: Array = np.zeros(len(scatter))
        self._resolutions = [Resolution() for _ in range(len(scatter))]
        self._ticks = [0] * len(scatter)  # How often each channel has moved by about its smallest step.
        self._whiten: Transform | None = None

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        return saved.fields | {"readings": [reading.tolist() for reading in saved.fields["readings"]]}

    def update(self, x: list[float]) -> None:
        self.readings.append(x)
        for i, resolution in enumerate(self._resolutions):
            if x[i] != resolution.last:
                self._note_step(i, x[i])
        full = len(self.readings) > BLOCK
        if not full and (self._closed_dof >= 2 * BLOCK or len(self.readings) < WARM_UP):
            return
        block = np.array(self.readings)
        steps = block[1:] - block[:-1]
        sizes = np.abs(steps)
        ranked = np.sort(sizes, axis=0)
        # A glitch makes two large steps, so the fifth largest is usual even after two glitches.
        known = np.sqrt(self._closed.diagonal() * (2.0 / max(self._closed_dof, 1.0)))
        usual = np.maximum(known, ranked[-min(5, len(steps) // 2 + 1)])
        steps[sizes > LARGEST_STEP * usual] = 0.0
        added = 0.5 * steps.T.dot(steps)
        self.scatter, self.dof = self._closed + added, self._closed_dof + len(steps)
        self._level, self._whiten = np.array(x), None
        if full:
            self._forget(known > LARGEST_STEP * ranked[-1], added.diagonal() / BLOCK)
        self._allow_for_rounding()
        if full:
            self._closed, self._closed_dof, self.readings = self.scatter, self.dof, [x]

    def _forget(self, calmed: Array, variances: Array) -> None:
        """Old blocks fade, and count for nothing in a channel that has become far quieter than they were."""
        if np.count_nonzero(calmed):
            self.scatter = self.scatter * np.outer(1.0 - calmed, 1.0 - calmed)
            self.scatter += np.diag(calmed * variances * self.dof)
        memory = MEMORY + 10.0 * len(variances)
        if self.dof > memory:
            self.scatter, self.dof = self.scatter * (memory / self.dof), memory

    def _note_step(self, channel: int, x: float) -> None:
        resolution = self._resolutions[channel]
        smallest, moved = resolution.step, abs(x - resolution.last)
        resolution.update(x)
        if moved < smallest / ALIKE_STEPS:
            self._ticks[channel] = 1
        elif moved < resolution.step * ALIKE_STEPS:
            self._ticks[channel] = min(self._ticks[channel] + 1, FEWEST_TICKS)

    def _allow_for_rounding(self) -> None:
        """A channel that seldom ticks over has no usual step, but its noise is no less than its rounding."""
        sums: list[float] = self.scatter.diagonal().tolist()
        for i, resolution in enumerate(self._resolutions):
            least = self.dof * (SD_PER_STEP * resolution.step) ** 2
            if sums[i] < least and self._ticks[i] >= FEWEST_TICKS:
                self.scatter[i, i] = least

    def whiten(self) -> Transform:
        """The inverse root of the covariance. Correlations are played down while they rest on little."""
        if self._whiten is None:
            size = len(self.scatter)
            doubt = min(1.0, (size / self.dof) ** 2)
            cov = self.scatter * ((1.0 - doubt) / self.dof)
            cov.flat[:: size + 1] = self.scatter.diagonal() / self.dof
            self._whiten = Transform(whitener(cov, self._level))
        return self._whiten

"""Telling glitches and changes from noise, by a model's errors of prediction.

This is West and Harrison's monitoring and intervention: a lone wild reading is left out, and errors that
keep to one side widen the posterior until it has caught up with them.
"""

import math
from typing import Final

import numpy as np

from priorwatch.core.special import logistic, logit
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import Array, squared_rows

GAINS: Final = np.array([[1.0], [1 / 3], [1 / 10], [1 / 40]])
"""Errors are averaged at several speeds: large changes show at once, and small ones in time."""

BLEND: Final = np.diag(1.0 - GAINS[:, 0]) + GAINS * np.eye(1, len(GAINS))
"""It moves each average towards the first, which is the latest error."""

WEIGHTS: Final[list[float]] = (2.0 / GAINS[:, 0] - 1.0).tolist()
"""How many independent readings each average is worth."""

OCCAM: Final = 3.0
"""The log-odds that a change pays for having its size fitted to the errors."""

DRIFT: Final = 0.3
"""The variance by which the unknowns wander per reading, in change rates times the noise variance."""

NEGLIGIBLE: Final = 0.01
"""A change less likely than this is not worth the time it takes to allow for it."""


def surprise(chi_squared: float, dof: int) -> float:
    """The log likelihood ratio of the best-fitting variance to the expected one.

    A χ²(dof) is this large with probability under exp(−surprise), whatever the dof.

    >>> round(surprise(25.0, 1), 2), round(surprise(25.0, 8), 2), surprise(25.0, 52)
    (10.39, 3.94, 0.0)
    """
    return 0.5 * (chi_squared - dof - dof * math.log(chi_squared / dof)) if chi_squared > dof else 0.0


class Intervention(Stateful):
    """Watches the errors of one model. `present` lists the channels that a reading has."""

    layout = Layout("intervention", 1, "_averages _wild")

    def __init__(self, channels: int, change_rate: float, outlier_rate: float) -> None:
        self.drift = DRIFT * change_rate
        self.changed = False  # Whether the last reading more likely than not followed a change.
        self._change_log_odds = logit(change_rate) - OCCAM
        self._outlier_log_odds = logit(outlier_rate)
        self._channels = channels
        self._averages: Array = np.zeros((len(GAINS), channels))
        self._wild: list[int] = []  # The channels whose last reading was wild.

    def is_glitch(self, present: list[int], r_squared: float) -> bool:
        """Whether to leave a reading out: it is wild, and its channels' last readings were not."""
        if self._outlier_log_odds + surprise(r_squared, len(present)) <= 0.0:
            if self._wild:
                self._wild = [channel for channel in self._wild if channel not in present]
            return False
        newly_wild = [channel for channel in present if channel not in self._wild]
        self._wild += newly_wild
        return bool(newly_wild)

    def jumps(self, present: list[int], error: Array, whiten: Array) -> Array | None:
        """The moves that the unknowns may have made, a row each, or None if all is steady.

        `whiten` maps errors to moves, in units of one reading's noise. Each move is scaled by the root
        of its probability, so that jumpsᵀ·jumps is the covariance to add to the posterior's.
        """
        averages = self._averages
        if len(present) == self._channels:
            averages[0] = error
            averages = self._averages = BLEND.dot(averages)
        else:
            averages[:, present] += GAINS * (error - averages[:, present])
        moves = averages.dot(whiten.T)
        sizes = [WEIGHTS[i] * square for i, square in enumerate(squared_rows(moves))]  # Each χ² under noise alone.
        likeliest = self._chance(max(sizes), len(whiten))
        self.changed = likeliest > 0.5
        if likeliest < NEGLIGIBLE:
            return None
        averages *= 1.0 - likeliest  # Evidence that has been acted on is spent.
        chances = [self._chance(size, len(whiten)) for size in sizes]
        return np.asarray(np.sqrt(chances)[:, None] * moves)

    def _chance(self, chi_squared: float, dof: int) -> float:
        return logistic(self._change_log_odds + surprise(chi_squared, dof))

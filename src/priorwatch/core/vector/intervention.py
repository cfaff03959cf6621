"""Telling glitches and changes from noise, by a model's errors of prediction.

This is West and Harrison's monitoring and intervention: a lone wild reading is left out, and errors that
keep to one side widen the posterior until it has caught up with them.
"""

import math
from typing import Any, Final

import numpy as np
from mypy_extensions import mypyc_attr
from scipy.linalg import blas

from priorwatch.core.special import logistic, logit
from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.core.vector.arrays import Transform, dot

GAINS: Final[list[float]] = [1.0, 1 / 3, 1 / 10, 1 / 40]
"""Errors are averaged at several speeds: large changes show at once, and small ones in time."""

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


@mypyc_attr(serializable=True)
class Intervention(Stateful):
    """Watches the errors of one model. `present` lists the channels that a reading has."""

    layout = Layout("intervention", 2, "_averages _wild")

    def __init__(self, channels: int, change_rate: float, outlier_rate: float) -> None:
        self.drift = DRIFT * change_rate
        self.changed = False  # Whether the last reading more likely than not followed a change.
        self._change_log_odds = logit(change_rate) - OCCAM
        self._outlier_log_odds = logit(outlier_rate)
        self._averages = [[0.0] * channels for _ in GAINS]
        self._wild: list[int] = []  # The channels whose last reading was wild.

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        return saved.fields | {"averages": saved.fields["averages"].tolist()}

    def convert(self, before: Transform | None, after: Transform) -> None:
        """The errors have been whitened by one lower triangle, if by any, and will be whitened by another."""
        plain = np.array(self._averages).T
        if before is not None:
            plain = blas.dtrsm(1.0, before.matrix, plain, lower=1)
        self._averages = after.matrix.dot(plain).T.tolist()

    def is_glitch(self, present: list[int], r_squared: float) -> bool:
        """Whether to leave a reading out: it is wild, and its channels' last readings were not."""
        if self._outlier_log_odds + surprise(r_squared, len(present)) <= 0.0:
            if self._wild:
                self._wild = [channel for channel in self._wild if channel not in present]
            return False
        newly_wild = [channel for channel in present if channel not in self._wild]
        self._wild += newly_wild
        return bool(newly_wild)

    def jumps(self, present: list[int], errors: list[float], to_moves: Transform | None = None) -> list[list[float]]:
        """The moves that the unknowns may have made, a row each. There are none if all is steady.

        Moves are in units of one reading's noise, as the errors are unless they come with a map `to_moves`. Each is
        scaled by the root of its probability, so that jumpsᵀ·jumps is the covariance to add to the posterior's.
        """
        averages, largest = self._averages, 0.0
        for speed, average in enumerate(averages):
            gain = GAINS[speed]
            for k, channel in enumerate(present):
                average[channel] = (1.0 - gain) * average[channel] + gain * errors[k]
        moves = averages if to_moves is None else [to_moves.of(average) for average in averages]
        for speed, move in enumerate(moves):
            largest = max(largest, _chi_squared(speed, move))
        likeliest = self._chance(largest, len(moves[0]))
        self.changed = likeliest > 0.5
        if likeliest < NEGLIGIBLE:
            return []
        self._averages = [_times(1.0 - likeliest, average) for average in averages]  # Evidence that is used is spent.
        chances = [self._chance(_chi_squared(speed, move), len(move)) for speed, move in enumerate(moves)]
        return [_times(math.sqrt(chances[speed]), move) for speed, move in enumerate(moves)]

    def _chance(self, chi_squared: float, dof: int) -> float:
        return logistic(self._change_log_odds + surprise(chi_squared, dof))


def _chi_squared(speed: int, move: list[float]) -> float:
    """It is so distributed under noise alone, as an average with the gain g is worth 2/g − 1 independent readings."""
    return (2.0 / GAINS[speed] - 1.0) * dot(move, move)


def _times(factor: float, vector: list[float]) -> list[float]:
    return [factor * x for x in vector]

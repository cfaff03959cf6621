"""H1: the vector comes from one given density, not the other."""

from collections.abc import Sequence

import numpy as np

from priorwatch.core.hypotheses.findings import AnyFinding, StatesFinding
from priorwatch.core.hypotheses.states import TwoStates
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Vector
from priorwatch.core.vector.arrays import (
    Array,
    Matrix,
    checked_array,
    checked_channels,
    checked_covariance,
    whitener,
)


class VectorStates(TwoStates[Vector]):
    """Two multivariate normal densities, each given as (mean, cov). Missing channels are marginalised.

    >>> unit = [[1, 0], [0, 1]]
    >>> test = VectorStates(h0=([0, 0], unit), h1=([2, 2], unit))
    >>> round(test.log_bayes_factor([2.0, 2.0]), 6), round(test.log_bayes_factor([2.0, None]), 6)
    (4.0, 2.0)
    """

    def __init__(
        self,
        h0: tuple[Sequence[float], Matrix],
        h1: tuple[Sequence[float], Matrix],
        prior_h1: float = 0.5,
        persistence: float = 0.0,
    ) -> None:
        super().__init__(prior_h1, persistence)
        channels = checked_channels("h0", len(h0[0]))
        self.mean0 = checked_array("h0.mean", h0[0], (channels,))
        self.cov0 = checked_covariance("h0.cov", h0[1], channels)
        self.mean1 = checked_array("h1.mean", h1[0], (channels,))
        self.cov1 = checked_covariance("h1.cov", h1[1], channels)
        self._present: list[int] = []
        self._whiteners: tuple[Array, Array] = (self.cov0, self.cov1)  # Of the channels last present.

    def log_bayes_factor(self, x: Vector) -> float:
        present = [i for i, value in enumerate(x) if value is not None]
        if not present:
            return 0.0
        if present != self._present:
            block = np.ix_(present, present)
            self._present, self._whiteners = present, (whitener(self.cov0[block]), whitener(self.cov1[block]))
        whiten0, whiten1 = self._whiteners
        offset = (np.array(x, dtype=np.float64) - self.mean0)[present]
        # ½ log |C0|/|C1| + (|z0|² − |z1|²)/2, with z0 − z1 formed so that it survives a far reading
        gap = (whiten0 - whiten1).dot(offset) + whiten1.dot((self.mean1 - self.mean0)[present])
        volume = np.log(whiten1.diagonal() / whiten0.diagonal()).sum()
        return float(volume + gap.dot(whiten0.dot(offset) - 0.5 * gap))

    def finding(self, model: Model[Vector]) -> AnyFinding:
        return StatesFinding(self.mean0.tolist())
